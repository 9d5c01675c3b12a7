"""`health check` and `health init` on this machine. Hardware is tested on fixture trees, in tests/unit/health."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import CHECKOUT, USER, require_root, wait_until
from harness.health import Hook, mount_faulty_filesystem, run_check


def find_pids(pattern):
    return subprocess.run(["pgrep", "-f", str(pattern)], capture_output=True).stdout.split()


def test_init_output_passes_on_this_machine(mock):
    config_file = mock.write_file("health.toml", mock.run_slurm_rt("health", "init").expect_exit(0).stdout)
    checks = mock.run_slurm_rt("health", "check", "--config", config_file, "--json").json["checks"]
    status_by_name = {entry["name"]: entry["status"] for entry in checks}
    assert [status_by_name[name] for name in ("cpu", "memory", "mount-root")] == ["pass"] * 3
    assert not mock.get_request_counts()


def test_sample_config_is_valid(mock):
    result = mock.run_slurm_rt("health", "check", "--config", CHECKOUT / "configs/health.toml", "--only", "root")
    assert "PASS" in result.stdout


def test_empty_selection_exits_3_and_writes_no_state(mock, make_temp_directory):
    hook = Hook(mock, make_temp_directory("hook"),
                checks="[[check]]\nname='a'\ntype='clock'\nnodes='g1'\ncontexts='epilog'")
    assert "no check is for" in mock.run_slurm_rt("health", "check", "--config", hook.config_file).expect_exit(3).stderr
    result = mock.run_slurm_rt("health", "check", "--config", hook.config_file, "--node", "g1", "--context", "prolog")
    result.expect_exit(3)
    assert "clock is" in mock.run_slurm_rt("health", "check", "--config", hook.config_file, "--node", "g1").stdout
    assert not hook.state_directory.exists()


def test_command_check_evaluates_exit_status_and_output(mock):
    assert run_check(mock, "command", "run = 'echo a; echo b >&2; exit 3'") == "fail: exit status 3, expected 0: b"
    assert run_check(mock, "command", "run = 'false | cat'\non_fail = 'warn'") == "warn: exit status 1, expected 0"
    assert run_check(mock, "command", "run = 'exit 3'\nexit_codes = [0, 3]") == "pass: exit status 3"
    assert run_check(mock, "command", "run = 'echo a'\nexpect = '^b'") == "fail: no line of the output matches '^b'"
    assert run_check(mock, "command",
                     r"""run = "printf 'ok\\nbad\\033[m'" """ + "\nreject = 'bad'").endswith(": bad?[m")
    for plugin_status, status in enumerate(["pass", "warn", "fail", "unknown", "unknown"]):
        keys = f"run = 'echo \"DISK | 1\"; exit {plugin_status}'\nnagios = true"
        assert run_check(mock, "command", keys) == f"{status}: DISK"


def test_timed_out_command_is_killed_with_descendants(mock):
    marker = f"600.{os.getpid()}1"
    command = f"export SECRET=1\\nset -m; sleep {marker} & (setsid sleep {marker} &); setsid -w sleep {marker}"
    assert run_check(mock, "command", f'run = "{command}"\ntimeout = "500ms"').startswith(
        "fail: timed out: no answer from `set -m; sleep")
    wait_until(lambda: not find_pids(marker), "the command to exit")


def test_ctrl_c_kills_running_command(mock):
    marker = f"600.{os.getpid()}2"
    command = f"setsid -w sleep {marker}; true"
    config_file = mock.write_file("health.toml",
                                  f"check = [{{name='a', type='command', run='{command}', timeout='9m'}}]")
    process = mock.start_slurm_rt("health", "check", "--config", config_file)
    wait_until(lambda: find_pids(marker), "the command to start")
    process.send_ctrl_c()
    wait_until(lambda: not find_pids(marker), "the command to exit")


def test_slow_checks_run_concurrently(mock):
    """Each check blocks until all nine have started."""
    barrier_directory = mock.work_directory / "barrier"
    barrier_directory.mkdir()
    command = f"touch {barrier_directory}/$$; until [ $(ls {barrier_directory} | wc -l) = 9 ]; do sleep 0.05; done"
    checks = "".join(f"[[check]]\nname = 'c{n}'\ntype = 'command'\nrun = '{command}'\ntimeout = '25s'\n"
                     for n in range(9))
    mock.run_slurm_rt("health", "check", "--config", mock.write_file("health.toml", checks)).expect_exit(0)


def test_file_check_evaluates_type_mode_age_and_content(mock):
    path = mock.write_file("data", "secret=1\n", 0o640)
    os.mkfifo(mock.work_directory / "pipe")
    assert run_check(mock, "file", f"path = '{path}'\nis = ['file', '!executable']\nexpect = '=1$'").startswith("pass")
    assert run_check(mock, "file", f"path = '{path}'\nmode = '644'") == f"fail: {path} has mode 0640, expected 0644"
    assert run_check(mock, "file", f"path = '{path}'\nreject = '=1'") == f"fail: line 1 of {path} matches '=1'"
    assert run_check(mock, "file", f"path = '{path}'\nmin_age = '1h'").endswith("expected at least 1h")
    assert run_check(mock, "file", f"path = '{path}.no'") == f"fail: {path}.no is missing"
    assert run_check(mock, "file", f"path = '{path}.no'\nis = '!present'") == f"pass: {path}.no is absent"
    assert run_check(mock, "file",
                     f"path = '{path}.no'\nis = '!symlink'\nmode = '644'") == f"fail: {path}.no is missing"
    assert "not a regular file" in run_check(mock, "file", f"path = '{mock.work_directory}/pipe'\nexpect = 'x'")


def test_space_check_evaluates_size_and_free_space(mock):
    assert run_check(mock, "space", "path = '/'\nmin_size = '1M'").startswith("pass: the size of / is")
    assert run_check(mock, "space", "path = '/'\nmin_free = '1000P'").endswith("expected at least 1000 PiB")
    assert run_check(mock, "space", "path = '/nowhere'\nmin_free = '1%'") == "fail: /nowhere: No such file or directory"


def test_process_check_evaluates_count_user_and_usage(mock):
    name = f"daemon{os.getpid()}"
    assert run_check(mock, "process", f"program = '{name}'") == f"fail: 0 {name} processes, expected at least 1"
    mock.start_command(shutil.copy("/bin/sleep", mock.work_directory / name), "600")
    wait_until(lambda: run_check(mock, "process",
                                 f"program = '{name}'\nuser = {os.getuid()}").startswith("pass: found"))
    assert run_check(mock, "process", f"program = '{name}'\nuser = '!{os.getuid()}'").startswith("fail")
    assert run_check(mock, "process", f"command_line = '*/{name} 600'\ncount = 2").startswith("fail: 1 of 2 processes")
    assert run_check(mock, "process",
                     f"program = '{name}'\nmax_rss = '4K'").startswith("fail: the resident size of daemon")
    assert run_check(mock, "process", f"program = '{name}'\nmax_cpu_time = '1h'").startswith("pass")


def test_process_check_ignores_health_check_processes(mock, make_temp_directory):
    name = f"gpfsd{os.getpid()}"
    started_file = mock.work_directory / "started"
    end_file = mock.work_directory / "end"
    checks = f"""
        [[check]]
        name = "command"
        type = "command"
        run = "touch {started_file}; until test -e {end_file}; do sleep 0.05; done # {name}"
        timeout = "30s"
        [[check]]
        name = "no-{name}"
        type = "process"
        command_line = "*{name}*"
        max_count = 0
        """
    hook = Hook(mock, make_temp_directory("hook"), checks=checks)
    process = hook.start()
    wait_until(started_file.exists, "the command to start")
    mock.run_command("timeout", "60", "slurm-rt", "health", "check", "--config", hook.config_file,
                     "--only", f"no-{name}").expect_exit(0)
    end_file.touch()
    assert process.wait().expect_exit(0).stderr == ""
    parent_program = shutil.copy("/usr/bin/timeout", mock.work_directory / name)  # a parent process, like slurmd
    assert run_check(mock, "process", f"program = '{name}'", prefix=[parent_program, "60"]).startswith("pass")


def test_socket_check_matches_tcp_and_unix_listeners(mock):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        keys = f"protocol = 'tcp'\nstate = 'listen'\nlocal = '127.0.0.1:*'\nport = {port}\n"
        assert run_check(mock, "socket", keys + "program = '*py*'").startswith("pass: 1 sockets")
        assert run_check(mock, "socket", keys + "program = 'sshd'").startswith("fail: 0 sockets")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(mock.work_directory / "s"))
        server.listen()
        assert run_check(mock, "socket", f"local = '{mock.work_directory}/s'\nstate = 'LISTEN'").startswith("pass")


def test_check_without_required_privileges_is_unknown(mock):
    require_root("to own a process that the user cannot inspect")
    assert run_check(mock, "socket", "program = '*py*'", user=USER).startswith("unknown: only root can see the sockets")
    hidepid_prefix = ["unshare", "--mount", "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc && exec "$@"', "sh",
                      "setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
    assert run_check(mock, "process", "program = '*py*'", prefix=hidepid_prefix).startswith("unknown: /proc hides")


def test_ping_check_reports_replies_on_private_network(mock):
    require_root("to create a network namespace")

    def run_ping_check(host, setup="true"):
        prefix = ["unshare", "--net", "sh", "-c", f'ip link set lo up && {setup} && exec "$@"', "-"]
        return run_check(mock, "ping", f"hosts = '{host}'\ntimeout = '2s'", prefix=prefix)

    assert run_ping_check("127.0.0.1") == "pass: 127.0.0.1 answers"
    assert run_ping_check("127.0.0.1", "echo 0 0 > /proc/sys/net/ipv4/ping_group_range") == "pass: 127.0.0.1 answers"
    assert run_ping_check("127.0.0.1",
                          "echo 1 > /proc/sys/net/ipv4/icmp_echo_ignore_all").endswith("answered 0 of 3 pings")
    if Path("/proc/sys/net/ipv6/conf/lo").exists():
        assert run_ping_check("::1", "echo 0 > /proc/sys/net/ipv6/conf/lo/disable_ipv6") == "pass: ::1 answers"


def test_stale_mount_fails(mock):
    with mount_faulty_filesystem(mock, "stale") as (path, namespace_prefix, _):
        assert run_check(mock, "mount", f"path = '{path}'", prefix=namespace_prefix) == (
            f"fail: {path} is mounted but unusable: Stale file handle")
    assert run_check(mock, "mount", f"path = '{path}'") == f"fail: {path} is not mounted"


@pytest.mark.parametrize("probe", ["type = 'mount'\npath = '{}'", "type = 'command'\nrun = 'ls {}'"])
def test_hung_mount_fails_after_timeout_with_one_blocked_probe(mock, make_temp_directory, probe):
    with mount_faulty_filesystem(mock, "hung") as (path, namespace_prefix, server):
        checks = f"[[check]]\nname = 'scratch'\ntimeout = '2s'\n{probe.format(path)}\n"
        hook = Hook(mock, make_temp_directory("hook"),
                    checks=checks + "[[check]]\nname = 'root'\ntype = 'mount'\npath = '/'")
        # slurmd reads the output through a pipe. A blocked process that kept the pipe open would hang the job.
        pipe_prefix = [*namespace_prefix, "/bin/bash", "-o", "pipefail", "-c", '"$@" 2>&1 | /bin/cat', "-"]
        assert str(path) in hook.run("prolog", prefix=pipe_prefix).expect_exit(0).stdout
        assert not hook.get_drain_reason()
        wait_until(lambda: hook.run("prolog", prefix=pipe_prefix).exit_status == 1, "the check to time out again")
        assert hook.get_drain_reason().startswith("slurm-rt:check:scratch: still no answer from ")
        result = mock.run_command(*namespace_prefix, "slurm-rt", "health", "check", "--config", hook.config_file,
                                  "--node", "nid0001", "--json")
        assert [entry["status"] for entry in result.json["checks"]] == ["fail", "pass"]
        assert server.stdout.count("hanging") == 1
    wait_until(lambda: "fail: still no answer" not in hook.run().stderr, "the probe to exit after the unmount")


@pytest.fixture
def run_gpu_check(mock):
    """Returns a function that runs a GPU check on the fake NVML, which reads each value of `nvml_state` from a file."""
    library = Path(shutil.copy(mock.install_prefix / "lib/tests/libfake_nvml.so", mock.work_directory))

    def run_with_state(nvml_state, keys="", *options, **process_options):
        files = [mock.write_file(name, str(value)) for name, value in {"count": 8, **nvml_state}.items()]
        result = run_check(mock, "gpu", f"library = '{library}'\n{keys}", *options, **process_options)
        for file in files:
            file.unlink()
        return result

    return run_with_state


@pytest.mark.parametrize("nvml_state, expected_result", [
    ({"1.throttle": 0x5, "2.corrected": 9, "3.no_ecc": 1, "3.uncorrected": 1}, "pass: 8 of 8 GPUs; 8 examined"),
    ({"count": 7}, "fail: 7 of 8 GPUs"),
    ({"init": 9}, "fail: no usable GPU: Driver Not Loaded"),
    ({"init": 4}, "unknown: nvmlInit_v2: Insufficient Permissions"),
    ({"crash": 1}, "unknown: the check crashed or was killed"),
    ({"3.error": 15}, "fail: GPU 3: GPU is lost"),
    ({"3.uncorrected": 2}, "fail: 2 uncorrected ECC errors on GPU 3, expected at most 0"),
    ({"3.remap_failed": 1}, "fail: GPU 3 has failed to remap a memory row"),
    ({"3.remap_pending": 1}, "fail: GPU 3 needs a reset to remap bad memory"),
    ({"3.old": 1, "3.pages_pending": 1}, "fail: GPU 3 needs a reset to remap bad memory"),
    ({"3.throttle": 0x48}, "fail: GPU 3 is slowed by overheating"),
    ({"3.old": 1, "3.throttle": 0x48}, "fail: GPU 3 is slowed by overheating"),
    ({"init": 17}, "unknown: nvmlInit_v2: Other"),
    ({"3.error": 20}, "unknown: GPU 3: nvmlDeviceGetHandleByIndex_v2: Other"),
    ({"3.throttle": 0x20}, "warn: GPU 3 is slowed by software thermal throttling"),
])
def test_gpu_check_reports_nvml_state(run_gpu_check, nvml_state, expected_result):
    assert run_gpu_check(nvml_state, "count = 8") == expected_result


def test_hung_gpu_is_named_in_timeout_message(run_gpu_check):
    assert run_gpu_check({"5.hang": 1}, "timeout = '2s'") == "fail: timed out: no answer from GPU 5 in 2s"


def test_prolog_checks_only_gpus_of_job(run_gpu_check):
    def run_prolog_check(**env):
        return run_gpu_check({"3.uncorrected": 1}, "", "--context", "prolog", env={"SLURM_JOB_ID": 7, **env})

    assert run_prolog_check(SLURM_JOB_GPUS="0,2") == "pass: 8 GPUs; 2 examined"
    assert run_prolog_check() == "pass: the job has no GPUs"
    assert run_prolog_check(SLURM_JOB_GPUS="3").startswith("fail")
    assert run_prolog_check(SLURM_JOB_GPUS="0", CUDA_VISIBLE_DEVICES="MIG-1f").startswith("fail")


def test_stray_process_on_gpu_fails(mock, run_gpu_check):
    require_root("to run as another user")
    stray_process = mock.start_command("setpriv", "--reuid=4321", "sleep", "600")
    system_process = mock.start_command("sleep", "600", user=USER)
    wait_until(lambda: Path(f"/proc/{stray_process.pid}/comm").read_text() == "sleep\n")
    nvml_state = {"1.pid": system_process.pid, "2.pid": stray_process.pid, "2.others": 1100}
    assert run_gpu_check(nvml_state, "stray_processes = true") == (
        f"fail: sleep (pid {stray_process.pid}, user 4321) is on GPU 2 but in no job")
    assert run_gpu_check({"1.drawing": stray_process.pid},
                         "stray_processes = true").endswith("is on GPU 1 but in no job")


def test_failed_before_command_is_error(mock):
    mock.write_file("health.toml", "check = [{ name = 'root', type = 'mount', path = '/' }]")
    mock.write_file("suite.toml", "[defaults]\nbefore = 'false'\n[[test]]\nname = 'health'\nhealth = 'health.toml'")
    report = mock.run_slurm_rt("run", "suite.toml", "--distribute=all", "--json").json
    assert {case["status"] for case in report["cases"]} == {"error"}


def test_health_suite_has_one_case_per_check_and_node(site):
    site.write_file("health.toml", """
        check = [{ name = "disk", type = "command", run = "test $SLURMD_NODENAME != nid0002 || { echo full; false; }" },
                 { name = "first", type = "mount", path = "/", nodes = "nid0001" },
                 { name = "no-such-daemon", type = "process", command_line = "*no-such-daemon*", max_count = 0 },
                 { name = "unsure", type = "command", run = "echo no idea; exit 3", nagios = true, nodes = "nid0003" }]
        """)
    site.write_file("suite.toml", "[[test]]\nname = 'health'\nhealth = 'health.toml'")
    result = site.run_slurm_rt("run", "suite.toml", "--distribute=all", "-w", "nid[0001-0003]", "--json").expect_exit(1)
    report = result.json
    assert len(report["cases"]) == 12
    assert sorted((case["nodes"][0], case["status"], case["code"], case["reason"]) for case in report["cases"]
                  if case["status"] not in ("pass", "skip")) == [
        ("nid0002", "fail", "health_check_failed", "exit status 1, expected 0: full"),
        ("nid0003", "untested", "health_check_not_run", "no idea")]
    assert [node["verdict"] for node in report["nodes"][:3]] == ["pass", "fail", "untested"]
