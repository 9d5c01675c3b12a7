"""--drain, --return and the audit log."""

import json

import pytest

from harness import STANDARD_CLUSTER, USER, wait_until
from harness.health import Hook
from harness.reports import get_node_result, get_nodes_by_verdict
from harness.suites import write_suite

DISK_DRAIN_REASON = "slurm-rt:test:disk: exit status 1"


def write_disk_suite(site, *bad_nodes):
    """The test blocks while the file `block` or block.NODE exists, then fails if bad.NODE exists."""
    for node in bad_nodes:
        site.write_file(f"bad.{node}", "")
    return write_suite(site, disk=f"cd {site.work_directory}; touch started.$SLURMD_NODENAME; "
                                  "while [ -e block ] || [ -e block.$SLURMD_NODENAME ]; do sleep 0.1; done; "
                                  "test ! -e bad.$SLURMD_NODENAME")


def get_change_by_node(report):
    return {change["node"]: change["change"] for change in report["changes"]}


def read_audit_log(site):
    file_name = "mock-audit.jsonl" if site.is_mock else "audit.jsonl"
    audit_file = site.get_home_directory() / ".local/state/slurm-rt" / file_name
    return [(entry["action"], *entry["nodes"]) for entry in map(json.loads, audit_file.read_text().splitlines())]


def start_blocked_return(site, *bad_nodes):
    """Starts --return for nid0002 and nid0003, and waits until both tests have started and are blocked."""
    site.drain_nodes("nid[0002-0003]", DISK_DRAIN_REASON)
    site.write_file("block", "")
    process = site.start_slurm_rt("run", write_disk_suite(site, *bad_nodes), "--return", "--json")
    wait_until(lambda: len(list(site.work_directory.glob("started.*"))) == 2, "both tests to start")
    return process


def test_failed_nodes_are_drained_and_repaired_node_is_returned(site):
    suite_file = write_disk_suite(site, "nid0002", "nid0003")
    site.drain_nodes("nid0005", "bad fan")
    site.drain_nodes("nid0006", "slurm-rt:test:other: slow")
    site.drain_nodes("nid0007", "slurm-rt:test:disk (held): flaps")
    other_drains = site.get_drain_reasons()
    site.run_slurm_rt("run", suite_file, "--distribute", "--drain").expect_exit(1)
    assert site.get_drain_reasons() == {**other_drains, "nid0002": DISK_DRAIN_REASON, "nid0003": DISK_DRAIN_REASON}

    (site.work_directory / "bad.nid0002").unlink()
    report = site.run_slurm_rt("run", suite_file, "--return", "--json").expect_exit(1).json
    assert get_change_by_node(report) == {"nid0002": "returned", "nid0003": "drained_again"}
    assert len(report["cases"]) == 2
    assert site.get_drain_reasons() == {**other_drains, "nid0003": DISK_DRAIN_REASON}
    assert site.get_reservations() == []
    assert read_audit_log(site) == [
        ("drain", "nid0002"), ("drain", "nid0003"), ("reserve", "nid0002", "nid0003"), ("undrain", "nid0002"),
        ("undrain", "nid0003"), ("drain", "nid0003"), ("return", "nid0002"), ("unreserve", "nid0002", "nid0003")]


def test_return_without_candidates_exits_3(mock):
    suite_file = write_disk_suite(mock)
    assert "no selected node has a drain" in mock.run_slurm_rt("run", suite_file, "--return").expect_exit(3).stdout


def test_return_builds_and_runs_inside_maintenance_reservation(site):
    site.drain_nodes("nid0002", DISK_DRAIN_REASON)
    site.create_reservation("pm", "nid[0001-0008]", maint=True)
    suite_file = write_suite(site, first="true",
                             disk=["sh built", 'build = "echo true > built"', 'depends_on = ["first"]'])
    assert "reserved in pm" in site.run_slurm_rt("run", suite_file, "--return").expect_exit(3).stdout
    site.run_slurm_rt("run", suite_file, "--return", "--reservation", "pm").expect_exit(0)
    assert site.get_drain_reasons() == {}
    assert site.get_reservations() == ["pm"]


def test_failures_over_drain_limit_drain_no_node(mock):
    arguments = ["run", write_disk_suite(mock, "nid0001", "nid0002", "nid0003"), "--distribute", "--drain"]
    assert "3 of 8 nodes failed, which is over the cap of 2" in mock.run_slurm_rt(*arguments).expect_exit(1).stdout
    mock.run_slurm_rt(*arguments, "--max-drain", "25%").expect_exit(1)
    assert mock.get_drain_reasons() == {}
    mock.run_slurm_rt(*arguments, "--max-drain", "3").expect_exit(1)
    assert len(mock.get_drain_reasons()) == 3


def test_dry_run_changes_no_node(mock):
    mock.drain_nodes("nid0002", DISK_DRAIN_REASON)
    suite_file = write_disk_suite(mock, "nid0003")
    result = mock.run_slurm_rt("run", suite_file, "--distribute", "--drain", "--dry-run").expect_exit(0)
    assert "or none if over 2 of the 7 do" in result.stdout
    result = mock.run_slurm_rt("run", suite_file, "--return", "--dry-run").expect_exit(0)
    assert "--return would test nid0002" in result.stdout
    assert not {"submit", "update_node", "create_reservation"} & set(+mock.get_request_counts())


def test_errors_and_flaky_nodes_are_not_drained(mock):
    fail_once_command = f"test $SLURMD_NODENAME != nid0002 || ! mkdir {mock.work_directory}/once"
    suite_file = write_suite(mock, flaky=fail_once_command, missing="no-such-program")
    result = mock.run_slurm_rt("run", suite_file, "--distribute", "--retries", "1", "--drain", "--max-drain", "100%",
                               "--json")
    report = result.json
    assert get_nodes_by_verdict(report)["suspect"] == ["nid0002"]
    assert mock.get_drain_reasons() == {}


def test_interrupted_run_drains_only_after_resume(mock):
    mock.write_file("block.nid0008", "")
    process = mock.start_slurm_rt("run", write_disk_suite(mock, "nid0003"), "--distribute", "--drain", "-v")
    wait_until(lambda: "exit status 1" in process.stderr)
    process.send_ctrl_c()
    assert "not draining, since the run was interrupted" in process.wait().expect_exit(130).stdout
    assert mock.get_drain_reasons() == {}
    (mock.work_directory / "block.nid0008").unlink()
    mock.run_slurm_rt("resume").expect_exit(1)
    assert mock.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}


def test_resume_does_not_drain_manually_resumed_node_again(mock):
    mock.occupy_nodes("nid0008")
    suite_file = write_disk_suite(mock, "nid0003")
    mock.run_slurm_rt("run", suite_file, "--distribute=avail", "--drain", "--deadline", "5s").expect_exit(1)
    assert mock.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    mock.resume_nodes("nid0003")
    mock.release_nodes("nid0008")
    mock.run_slurm_rt("resume").expect_exit(1)
    assert mock.get_drain_reasons() == {}


def test_unwritable_audit_log_prevents_drain(mock):
    mock.write_file("file", "")
    arguments = ["run", write_disk_suite(mock, "nid0003"), "--distribute", "--drain", "--audit-log", "file/audit"]
    assert "1 node could not be drained" in mock.run_slurm_rt(*arguments).expect_exit(1).stdout
    assert mock.get_drain_reasons() == {}
    (mock.work_directory / "file").unlink()
    mock.run_slurm_rt("resume").expect_exit(1)
    assert mock.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}


def test_hook_writes_audit_log_and_drains_even_if_write_fails(mock, make_temp_directory):
    hook = Hook(mock, make_temp_directory("hook"), "resume_after = 1")
    audit_file = hook.state_directory / "audit.jsonl"
    hook.inject_fault()
    hook.run()
    hook.clear_fault()
    hook.run()
    assert [entry["action"] for entry in map(json.loads, audit_file.read_text().splitlines())] == ["drain", "undrain"]
    audit_file.unlink()
    audit_file.mkdir()
    hook.inject_fault()
    assert "not in the audit log" in hook.run().stderr
    assert hook.get_drain_reason()


def test_unprivileged_user_cannot_return_nodes(site):
    site.drain_nodes("nid0002", DISK_DRAIN_REASON)
    suite_file = write_disk_suite(site)
    assert "that requires root" in site.run_slurm_rt("run", suite_file, "--return", user=USER).expect_exit(4).stdout
    assert site.get_drain_reasons() == {"nid0002": DISK_DRAIN_REASON}
    assert site.get_reservations() == []


def test_killed_return_keeps_reservation_until_cancelled(site):
    start_blocked_return(site, "nid0003").kill()
    (site.work_directory / "block").unlink()
    site.wait_for_no_jobs()
    suite_file = write_suite(site, "user.toml", job="true")
    user_result = site.run_slurm_rt("run", suite_file, "--distribute=all", "-w", "nid0003", "--json",
                                    user=USER).expect_exit(3)
    assert "reserved" in get_node_result(user_result.json, "nid0003")["reason"]
    assert "slurm-rt cancel" in user_result.stderr
    if not site.is_mock:
        srun_result = site.run_command("srun", "--immediate=3", "-w", "nid0003", "true", user=USER)
        assert srun_result.exit_status != 0
        assert "allocate" in srun_result.stderr
    site.run_slurm_rt("cancel").expect_exit(0)
    assert site.get_drain_reasons() == {"nid0002": DISK_DRAIN_REASON, "nid0003": DISK_DRAIN_REASON}
    assert site.get_reservations() == []


@pytest.mark.parametrize("stop_method", ["kill", "ctrl_c"])
def test_stopped_return_can_be_resumed(site, stop_method):
    process = start_blocked_return(site, "nid0003")
    if stop_method == "kill":
        process.kill()
    else:
        process.send_ctrl_c()
        process.wait().expect_exit(130)
        assert len(site.get_drain_reasons()) == 2
        assert site.get_reservations() == []
    (site.work_directory / "block").unlink()
    site.run_slurm_rt("resume").expect_exit(1)
    assert site.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    assert site.get_reservations() == []


def test_manual_drain_during_return_is_preserved(site):
    process = start_blocked_return(site, "nid0003")
    site.drain_nodes("nid[0002-0003]", "new DIMM")
    (site.work_directory / "block").unlink()
    assert get_change_by_node(process.wait().json) == {"nid0002": "left", "nid0003": "left"}
    assert site.get_drain_reasons() == {"nid0002": "new DIMM", "nid0003": "new DIMM"}
    assert site.get_reservations() == []


def test_node_that_dies_during_return_stays_drained_after_boot(mock):
    process = start_blocked_return(mock)
    mock.kill_node("nid0003")
    (mock.work_directory / "block").unlink()
    assert get_change_by_node(process.wait().expect_exit(1).json) == {"nid0002": "returned", "nid0003": "left"}
    assert mock.get_drain_reasons() == {"nid0003": "Not responding"}
    mock.boot_node("nid0003")
    assert list(mock.get_drain_reasons()) == ["nid0003"]


@pytest.mark.parametrize("call, nth", [("create_reservation", 1), ("update_node", 1), ("update_node", 2),
                                       ("delete_reservation", 1)])
def test_lost_reply_at_any_step_returns_no_bad_node(make_mock_site, call, nth):
    site = make_mock_site(f'message_timeout = "200ms"\n{STANDARD_CLUSTER}\n'
                          f'[[node]]\nnames = "nid0003"\nstate = "idle+drain"\nreason = "{DISK_DRAIN_REASON}"\n'
                          f'[[fault]]\nkind = "reply_lost"\ncall = "{call}"\nnth = {nth}\n')
    assert site.run_slurm_rt("run", write_disk_suite(site, "nid0003"), "--return", "--json").json["run"]["errors"]
    assert site.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    site.run_slurm_rt("cancel").expect_exit(0)
    assert site.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    assert site.get_reservations() == []


@pytest.mark.parametrize("recovery_command", ["cancel", "resume"])
@pytest.mark.parametrize("call, nth", [("create_reservation", 1), ("update_node", 1), ("submit", 1), ("update_node", 2),
                                       ("delete_reservation", 1)])
def test_kill_at_any_step_returns_no_bad_node(make_mock_site, call, nth, recovery_command):
    site = make_mock_site(f'message_timeout = "60s"\n{STANDARD_CLUSTER}\n'
                          f'[[node]]\nnames = "nid0003"\nstate = "idle+drain"\nreason = "{DISK_DRAIN_REASON}"\n'
                          f'[[fault]]\nkind = "controller_stalls"\ncall = "{call}"\nnth = {nth}\n')
    process = site.start_slurm_rt("run", write_disk_suite(site, "nid0003"), "--return")
    wait_until(lambda: site.get_request_counts()[call] >= nth, f"the call {call}", 20)
    process.kill()
    site.apply_controller_action("continue")
    assert site.get_drain_reasons() or site.get_reservations()
    site.run_slurm_rt(recovery_command).expect_exit(0 if recovery_command == "cancel" else 1)
    assert site.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    assert site.get_reservations() == []
    assert site.get_active_jobs() == []


@pytest.mark.parametrize("options", [["--max-drain", "3"], ["--max-drain", "many"], ["--drain", "--local"],
                                     ["--return", "--sample", "2"], ["--all-pairs", "--group", "3"]])
def test_conflicting_options_are_rejected(mock, options):
    assert options[0] in mock.run_slurm_rt("run", *options).expect_exit(2).stderr
    assert mock.get_jobs() == []
