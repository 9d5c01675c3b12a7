"""`slurm-rt service` when it is killed, when Slurm or the disk fails, and when an administrator changes a node."""

import signal

import pytest

from harness import STANDARD_CLUSTER, USER, wait_until
from harness.service import DISK_DRAIN_REASON, Service

TWO_NODE_SETTINGS = 'options = ["-w nid[0001,0003]"]\nresume_after = 1'


def start_blocked_retest(site, directory, settings=""):
    """Starts a retest of nid0001 (repaired) and nid0003 (still bad). Both are undrained and their tests are blocked."""
    service = Service(site, directory, f"{TWO_NODE_SETTINGS}\n{settings}")
    site.drain_nodes("nid[0001,0003]", DISK_DRAIN_REASON)
    service.inject_fault("nid0003")
    service.block_tests()
    process = service.start()
    service.wait_for_tests(2)
    return service, process


def stop_service(process):
    process.send_signal(signal.SIGTERM)
    return process.wait().expect_exit(0)


def test_clean_stop_leaves_no_jobs_or_reservations(site, make_temp_directory):
    service, process = start_blocked_retest(site, make_temp_directory("service"))
    stop_service(process)
    assert service.get_drain_reasons() == {"nid0001": DISK_DRAIN_REASON, "nid0003": DISK_DRAIN_REASON}
    service.assert_no_jobs_or_reservations()


def test_killed_service_keeps_reservation_until_next_start(real, make_temp_directory):
    service, process = start_blocked_retest(real, make_temp_directory("service"))
    process.kill()
    real.wait_for_no_jobs()
    assert real.run_command("srun", "--immediate=1", "-w", "nid0003", "true", user=USER).exit_status != 0
    service.unblock_tests()
    service.run_once().expect_exit(1)
    assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    service.assert_no_jobs_or_reservations()


def test_next_start_cancels_orphaned_jobs(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), TWO_NODE_SETTINGS)
    service.block_tests()
    process = service.start()
    service.wait_for_tests(2)
    for child_pid in mock.run_command("pgrep", "--parent", process.pid, "--full", "service errand").stdout.split():
        process.send_signal(signal.SIGSTOP)
        mock.run_command("kill", "-KILL", child_pid)
    process.kill()
    assert len(mock.get_active_jobs()) == 2
    service.write_config('options = ["-w nid0004"]')
    service.start()
    wait_until(lambda: [job.nodes for job in mock.get_active_jobs()] == ["nid0004"], "the orphaned jobs to end")


@pytest.mark.parametrize("call, nth", [("update_node", 1), ("create_reservation", 1), ("update_node", 2), ("submit", 3),
                                       ("update_node", 3), ("delete_reservation", 1)])
def test_kill_at_any_step_returns_no_bad_node(make_mock_site, make_temp_directory, call, nth):
    site = make_mock_site(f'message_timeout = "60s"\n{STANDARD_CLUSTER}\n'
                          f'[[fault]]\nkind = "controller_stalls"\ncall = "{call}"\nnth = {nth}\n')
    service = Service(site, make_temp_directory("service"), 'options = ["-w nid0003"]')
    service.inject_fault("nid0003")
    process = service.start()
    wait_until(lambda: site.get_request_counts()[call] >= nth, f"the call {call}")
    process.kill()
    site.apply_controller_action("continue")
    wait_until(lambda: service.get_drain_reasons() or site.get_reservations(), "the stalled call to take effect")
    site.wait_for_no_jobs()
    service.write_config('options = ["-w nid0003"]\nretest_after = "1h"')
    service.run_once()
    assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    service.assert_no_jobs_or_reservations()


def test_manual_changes_during_retest_are_preserved(site, make_temp_directory):
    service, process = start_blocked_retest(site, make_temp_directory("service"))
    site.drain_nodes("nid0001", "new DIMM")
    site.create_reservation("admin", "nid0003", maint=True)
    service.unblock_tests()
    wait_until(lambda: site.get_reservations() == ["admin"], "the retest to end")
    stop_service(process)
    assert service.get_drain_reasons() == {"nid0001": "new DIMM", "nid0003": DISK_DRAIN_REASON}
    assert service.get_events() == []


def test_manual_drain_during_sweep_is_preserved(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), 'options = ["-w nid0003"]')
    mock.write_file(service.suite_file,
                    service.suite_file.read_text().replace("while", "! mkdir first || exit 1; while"))
    service.inject_fault("nid0003")
    service.block_tests()
    process = service.start()
    service.wait_for_tests(2)
    mock.drain_nodes("nid0003", "new DIMM")
    service.unblock_tests()
    wait_until(lambda: "someone else took it out of service" in process.stderr)
    stop_service(process)
    assert service.get_drain_reasons() == {"nid0003": "new DIMM"}
    assert service.get_events() == []


def test_manually_resumed_bad_node_is_retested_immediately(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), 'retest_after = "1h"')
    service.inject_fault("nid0003")
    service.start()
    service.wait_for_event("drain", "nid0003")
    mock.run_mock_slurm("resume", "nid0003")
    wait_until(lambda: service.get_events() == [("drain", "nid0003")] * 2, "the second drain")


def test_node_that_dies_during_retest_is_held_with_slurm_reason(site, make_temp_directory):
    service, process = start_blocked_retest(site, make_temp_directory("service"))
    site.kill_node("nid0003")
    site.set_nodes_down("nid0003", "Not responding")  # the controller would do this after 30 s
    service.unblock_tests()
    service.wait_for_event("hold", "nid0003")
    stop_service(process)
    assert service.get_drain_reasons() == {"nid0003": "Not responding"}
    assert site.get_reservations() == []


def test_retest_is_finalized_after_controller_outage(make_mock_site, make_temp_directory):
    site = make_mock_site(f'message_timeout = "200ms"\n{STANDARD_CLUSTER}')
    service, process = start_blocked_retest(site, make_temp_directory("service"))
    site.apply_controller_action("stop")
    stop_service(process)
    assert ("alert", "reservation") in service.get_events()
    site.apply_controller_action("start")
    service.unblock_tests()
    service.run_once().expect_exit(1)
    assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    assert ("alert_over", "reservation") in service.get_events()
    service.assert_no_jobs_or_reservations()


def test_full_disk_during_retest_returns_no_bad_node(real, make_temp_directory):
    directory = make_temp_directory("service")
    mount_point = make_temp_directory("disk")
    real.run_command("mount", "-t", "tmpfs", "-o", "size=2m,mode=755", "tmpfs", mount_point).expect_exit(0)
    try:
        service, process = start_blocked_retest(real, directory, f'state_dir = "{mount_point}"')
        # Wait for the metrics update: replacing that file after the disk is full would free a block.
        wait_until(
            lambda: 'testing_nodes{cluster="alpha"} 2' in real.run_command("cat", mount_point / "metrics.prom").stdout)
        real.run_command("dd", "if=/dev/zero", f"of={mount_point}/filler", "bs=4k").expect_exit(1)
        service.unblock_tests()
        service.wait_for_event("alert", "disk")
        wait_until(lambda: real.get_reservations() == [], "the reservation to be deleted")
        assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
        service.clear_fault("nid0003")
        real.run_command("rm", mount_point / "filler").expect_exit(0)
        service.wait_for_event("return", "nid0003")
        stop_service(process)
        assert ("alert_over", "disk") in service.get_events()
    finally:
        real.run_command("umount", "--lazy", mount_point)


def test_unwritable_audit_file_falls_back_to_log(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), TWO_NODE_SETTINGS)
    (service.state_directory / "audit.jsonl").mkdir(parents=True)
    service.inject_fault("nid0003")
    assert '"action": "drain"' in service.run_once().expect_exit(1).stderr
    assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}


def test_unknown_reservation_raises_alert_and_is_preserved(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"))
    mock.create_reservation("slurm-rt-service-1", "nid0001")
    service.run_once().expect_exit(4)
    assert service.get_events() == [("alert", "stray_reservation")]
    assert len(mock.get_reservations()) == 1
