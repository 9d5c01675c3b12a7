"""The drain rules and security checks of slurm-rt-hook. In test_hook_under_slurmd.py, slurmd starts the hook."""

import os
import shutil

import pytest

from harness import STANDARD_CLUSTER, USER, require_root
from harness.health import Hook

FAULT_REASON = "slurm-rt:check:fault: exit status 1, expected 0: 7 of 8 GPUs"


@pytest.fixture
def hook(mock, make_temp_directory):
    return Hook(mock, make_temp_directory("hook"))


def run_hook_sequence(hook, results):
    """Runs the hook for each F (fail) or P (pass) in `results`. Returns a D (drained) or a dot for each run."""
    states = ""
    for result in results:
        if result == "F":
            hook.inject_fault()
        else:
            hook.clear_fault()
        hook.run()
        states += "D" if hook.get_drain_reason() else "."
    return states


def test_thresholds_apply_and_flapping_node_is_held(site, make_temp_directory):
    hook = Hook(site, make_temp_directory("hook"), "drain_after = 2\nmax_resumes = 1")
    assert run_hook_sequence(hook, "FPFFPPP") == "...DDD."
    assert run_hook_sequence(hook, "FFPPPP") == ".DDDDD"
    assert hook.get_drain_reason().startswith("slurm-rt:check:fault (held): ")
    shutil.rmtree(hook.state_directory)
    assert run_hook_sequence(hook, "PPPP") == "DDDD"


def test_lost_state_is_recovered_from_drain_reason(site, make_temp_directory):
    hook = Hook(site, make_temp_directory("hook"), "resume_after = 2", Hook.FAULT_CHECK + "contexts = ['prolog']")
    hook.inject_fault()
    hook.run("prolog").expect_exit(1)
    assert hook.get_drain_reason() == FAULT_REASON
    shutil.rmtree(hook.state_directory)
    assert run_hook_sequence(hook, "FP") == "DD"
    (hook.state_directory / "nid0001/state.toml").write_text("format = 1\nheld = [")
    assert run_hook_sequence(hook, "PP") == "D."


def test_foreign_drain_is_preserved(site, make_temp_directory):
    hook = Hook(site, make_temp_directory("hook"), "resume_after = 1\nbudget = '3s'")
    assert run_hook_sequence(hook, "F") == "D"
    site.drain_nodes("nid0001", "ADMIN SHUTDOWN")
    site.set_nodes_down("nid0002", "no power")
    hook.inject_fault("nid0002")
    hook.run(node="nid0002")
    assert run_hook_sequence(hook, "PFP") == "DDD"
    site.apply_controller_action("stop")
    hook.inject_fault()
    assert "could not DRAIN nid0001" in hook.run().stderr
    site.apply_controller_action("start")
    assert run_hook_sequence(hook, "PP") == "DD"
    assert hook.get_drain_reason() == "ADMIN SHUTDOWN"
    assert hook.get_drain_reason("nid0002") is None
    assert site.get_node("nid0002").reason == "no power"


@pytest.mark.parametrize("state", ["mixed+planned", "idle+planned", "idle+maintenance+reserved", "allocated"])
def test_failing_node_is_drained_in_any_in_service_state(make_mock_site, make_temp_directory, state):
    site = make_mock_site(STANDARD_CLUSTER + f"[[node]]\nnames = 'nid0001'\nstate = '{state}'")
    hook = Hook(site, make_temp_directory("hook"))
    assert run_hook_sequence(hook, "F") == "D"


def test_healthy_node_queries_controller_hourly_and_never_for_jobs(hook, mock):
    for context in ("prolog", "epilog"):
        assert hook.run(context).expect_exit(0).stderr == ""
    assert not mock.get_request_counts()
    for context in ("periodic", "periodic", "prolog", "periodic"):
        hook.run(context).expect_exit(0)
    assert mock.get_request_counts() == {"load_nodes": 1}


def test_stalled_controller_is_reported_and_drains_no_node(site, make_temp_directory):
    hook = Hook(site, make_temp_directory("hook"), "budget = '4s'")
    site.apply_controller_action("stall")
    assert "controller" in hook.run().expect_exit(0).stderr
    hook.run("prolog").expect_exit(0)
    site.apply_controller_action("continue")
    assert not hook.get_drain_reason()


def test_drain_with_lost_reply_is_resumed_later(make_mock_site, make_temp_directory):
    site = make_mock_site(STANDARD_CLUSTER + "[[fault]]\nkind = 'reply_lost'\ncall = 'update_node'\ntimes = 1")
    assert run_hook_sequence(Hook(site, make_temp_directory("hook"), "resume_after = 2"), "FPP") == "DD."


def test_slurm_rt_that_cannot_load_is_reported(hook, mock):
    mock.write_file(hook.program, "#!/bin/sh\necho 'libslurm.so.38: cannot open shared object file'; exit 127\n", 0o755)
    assert hook.run("prolog").expect_exit(0).stderr == ""
    assert "libslurm.so.38" in hook.run().expect_exit(0).stderr
    hook.inject_fault()
    assert "could not DRAIN" in hook.run("prolog").expect_exit(1).stderr


def test_hook_does_not_link_libslurm_or_muparser(mock):
    libraries = mock.run_command("ldd", mock.install_prefix / "bin/slurm-rt-hook").expect_exit(0).stdout
    assert "slurm" not in libraries
    assert "muparser" not in libraries


@pytest.mark.parametrize("context", ["prolog", "periodic"])
def test_check_that_exceeds_budget_is_unknown_and_does_not_drain(hook, context):
    hook.run()
    hook.write_config("budget = '1s'", "[[check]]\nname='slow'\ntype='command'\nrun='sleep 600'\ntimeout='9m'")
    for _ in range(2):
        assert "slow unknown: timed out" in hook.run(context).expect_exit(0).stderr
    assert not hook.get_drain_reason()


@pytest.mark.parametrize("keys, expects_drain", [
    ("run = 'false'\ndrain_after = 2", True),
    ("run = 'sleep 600'\ntimeout = '200ms'", True),
    ("run = '! mkdir {fault_directory}/once'\ndrain_after = 2", False)])
def test_unusable_state_directory_counts_failures_within_one_run(hook, keys, expects_drain):
    hook.write_config(checks=f"[[check]]\nname = 'a'\ntype = 'command'\n{keys}")
    hook.state_directory.mkdir()
    hook.state_directory.chmod(0o777)
    hook.run().expect_exit(int(expects_drain))
    assert bool(hook.get_drain_reason()) == expects_drain


def test_full_state_directory_does_not_prevent_drain(hook):
    require_root("to mount a file system")
    hook.write_config("drain_after = 2")
    hook.state_directory.mkdir()
    hook.inject_fault()
    fill_command = 'mount -t tmpfs -o size=4k,mode=755 none "$0" && head -c 4096 /dev/zero > "$0/fill" && exec "$@"'
    hook.run(prefix=["/usr/bin/unshare", "--mount", "/bin/sh", "-c", fill_command, hook.state_directory]).expect_exit(1)
    assert hook.get_drain_reason() == FAULT_REASON


def test_held_kernel_message_is_reported_until_it_causes_drain(hook, mock):
    require_root("to create a private /dev/kmsg")
    # A message is reported only once, so it could never reach drain_after = 2.
    hook.write_config(checks="[[check]]\nname = 'xid'\ntype = 'kernel_log'\nreject = '^Xid'\nhold = true\n"
                             "drain_after = 2")
    kmsg_command = 'mount -t tmpfs none /dev && mknod /dev/null c 1 3 && echo "4,7,1,-;Xid 79" > /dev/kmsg && exec "$@"'
    namespace_prefix = ["/usr/bin/unshare", "--mount", "/bin/sh", "-c", kmsg_command, "-"]
    mock.drain_nodes("nid0001", "new fan")
    hook.run(prefix=namespace_prefix)
    assert hook.get_drain_reason() == "new fan"
    mock.resume_nodes("nid0001")
    hook.run(prefix=namespace_prefix).expect_exit(1)
    assert hook.get_drain_reason() == "slurm-rt:check:xid (held): the kernel logged: Xid 79"
    mock.resume_nodes("nid0001")
    hook.run(prefix=namespace_prefix).expect_exit(0)


def test_report_only_and_warnings_change_no_node(hook, mock):
    hook.inject_fault()
    hook.write_config("report_only = true")
    assert "would drain nid0001" in hook.run("prolog").expect_exit(0).stderr
    hook.write_config(checks=Hook.FAULT_CHECK + "on_fail = 'warn'")
    assert "fault warn" in hook.run("prolog").expect_exit(0).stderr
    assert not mock.get_request_counts()


def test_features_are_confirmed_before_drain(hook, mock):
    conf = mock.write_file("slurm.conf", "NodeName=nid[0001-0002] Features=gpu")  # out of date for nid0002
    hook.write_config(checks=Hook.FAULT_CHECK + "features = 'gpu'")
    for node, expected_status in ("nid0001", 1), ("nid0002", 0):
        hook.inject_fault(node)
        hook.run("prolog", node, {"SLURM_CONF": conf}).expect_exit(expected_status)
        assert bool(hook.get_drain_reason(node)) == bool(expected_status)


def test_concurrent_hooks_update_node_once(hook, mock):
    hook.write_config("budget = '55s'")
    hook.inject_fault()
    processes = [hook.start("epilog") for _ in range(12)]
    assert [process.wait().exit_status for process in processes] == [1] * 12
    assert hook.get_drain_reason() == FAULT_REASON
    assert mock.get_request_counts()["update_node"] == 1
    assert run_hook_sequence(hook, "PPP") == "DD."


@pytest.mark.parametrize("damage_file", [lambda file: file.write_text("[[check"), lambda file: file.write_text(""),
                                         lambda file: file.unlink()])
def test_invalid_config_falls_back_to_last_good_copy(hook, damage_file):
    hook.run("prolog").expect_exit(0)
    damage_file(hook.config_file)
    assert "running the last good configuration" in hook.run("prolog").expect_exit(0).stderr
    hook.inject_fault()
    hook.run("prolog").expect_exit(1)
    assert hook.get_drain_reason() == FAULT_REASON
    shutil.rmtree(hook.directory / "keep")
    assert "NO CHECKS RUN" in hook.run("prolog").expect_exit(0).stderr


@pytest.mark.parametrize("insecure_part", ["file", "directory", "owner", "link"])
def test_config_writable_by_other_users_is_rejected(hook, insecure_part):
    if insecure_part == "file":
        hook.config_file.chmod(0o775)
    elif insecure_part == "directory":
        hook.directory.chmod(0o775)
    else:
        require_root("to change file ownership")
        if insecure_part == "link":
            hook.config_file.symlink_to(hook.config_file.rename(hook.directory / "real.toml"))
        os.lchown(hook.config_file, 1, 1)
    hook.inject_fault()
    assert "REFUSING" in hook.run("prolog").expect_exit(0).stderr
    assert not hook.get_drain_reason()


def test_symlinks_of_other_users_are_not_followed(hook, mock):
    require_root("to create symlinks as another user")
    target = hook.directory / "target"
    target.mkdir()
    for link, link_target in ("state", target), ("directory", target), ("node.prom", target / "file"):
        mock.run_command("ln", "-s", link_target, link, user=USER).expect_exit(0)
    hook.state_directory = mock.work_directory / "state"
    hook.inject_fault()
    for metrics_file in "directory/node.prom", "node.prom":
        hook.write_config(f"metrics_file = '{mock.work_directory / metrics_file}'")
        assert "state_dir is not used" in hook.run().stderr
    assert not list(target.iterdir())
    assert not (mock.work_directory / "node.prom").is_symlink()
    assert hook.get_drain_reason() == FAULT_REASON


def test_commands_inherit_only_slurmd_variables(hook):
    hook.write_config(checks="[[check]]\nname = 'env'\ntype = 'command'\nrun = 'env > {fault_directory}/env'")
    hook.run("prolog", env={"SLURM_JOB_ID": 7, "SLURM_JOB_USER": "$(x)", "SLURM_JOB_COMMENT": "x", "BASH_ENV": "/x"})
    lines = (hook.fault_directory / "env").read_text().splitlines()
    names = {line.split("=")[0] for line in lines} - {"_", "PWD", "SHLVL"}
    assert names == {"PATH", "SLURMD_NODENAME", "SLURM_RT_CONTEXT", "SLURM_JOB_ID"}


@pytest.mark.parametrize("name", ["ALL", "nid[0001-0008]", "../x"])
def test_invalid_node_name_drains_no_node(hook, mock, name):
    hook.write_config(checks="[[check]]\nname = 'never'\ntype = 'command'\nrun = 'false'")
    assert name in hook.run(node=name).stderr
    assert not mock.get_request_counts()["update_node"]


def test_metrics_file_reports_check_status_and_drain(hook):
    hook.write_config(f"metrics_file = '{hook.directory}/node.prom'")
    run_hook_sequence(hook, "F")
    lines = (hook.directory / "node.prom").read_text().splitlines()
    assert 'slurm_rt_health_check_status{node="nid0001",check="fault",status="fail"} 1' in lines
    assert 'slurm_rt_health_drained{node="nid0001"} 1' in lines


def test_failures_are_logged_to_syslog(hook, mock):
    require_root("to create a private /dev/log")
    listener_script = ("import socket, subprocess, sys; log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); "
                       "log.bind('/dev/log'); subprocess.run(sys.argv[1:]); print(log.recv(4096, socket.MSG_DONTWAIT))")
    mount_command = "mount -t tmpfs none /dev && mknod /dev/null c 1 3 && exec /usr/bin/python3 -c \"$0\" \"$@\""
    hook.write_config("report_only = true")
    hook.inject_fault()
    namespace_prefix = ["/usr/bin/unshare", "--mount", "/bin/sh", "-c", mount_command, listener_script]
    line = hook.run("epilog", prefix=namespace_prefix).stdout
    assert "<27>" in line
    assert "nid0001 epilog: fault fail: exit status 1, expected 0: 7 of 8 GPUs" in line
