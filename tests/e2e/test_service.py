"""The test, drain and return decisions of `slurm-rt service`."""

import shutil
import time

from harness import CHECKOUT, NODES, STANDARD_CLUSTER, USER, wait_until
from harness.service import DISK_DRAIN_REASON, Service

ALWAYS_DUE = 'every = "1ms"'


def test_bad_node_is_drained_and_returned_after_repair(site, make_temp_directory):
    service = Service(site, make_temp_directory("service"))
    site.drain_nodes("nid0005", "bad fan")
    site.drain_nodes("nid0006", "slurm-rt:test:other: slow")
    site.occupy_nodes("nid0007", cpus=1)
    other_drains = service.get_drain_reasons()
    service.inject_fault("nid0002")
    service.run_once().expect_exit(1)
    assert sorted(service.pop_started_nodes()) == ["nid0001", "nid0002", "nid0002", "nid0003", "nid0004", "nid0008"]
    assert service.get_drain_reasons() == {**other_drains, "nid0002": DISK_DRAIN_REASON}
    assert f"nid0002 is drained, retest due: {DISK_DRAIN_REASON}" in service.run_status().expect_exit(3).stdout

    service.run_once().expect_exit(1)
    assert service.get_drain_reasons() == {**other_drains, "nid0002": DISK_DRAIN_REASON}
    service.clear_fault("nid0002")
    service.pop_started_nodes()
    service.run_once().expect_exit(0)
    assert service.get_started_nodes() == ["nid0002"] * 3
    assert service.get_drain_reasons() == other_drains
    assert service.get_events() == [("drain", "nid0002"), ("return", "nid0002")]
    assert [entry[0] for entry in service.read_audit_log()] == [
        "drain", "reserve", "undrain", "drain", "unreserve", "reserve", "undrain", "return", "unreserve"]
    service.assert_no_jobs_or_reservations()


def test_jobs_run_as_configured_user_with_clean_environment_and_low_priority(real, make_temp_directory):
    service = Service(real, make_temp_directory("service"), 'options = ["-w nid0001"]')
    real.write_file(service.suite_file, f"[[test]]\nname = 'who'\nrun = '(id; env) > {real.work_directory}/seen'\n")
    service.run_once(env={"SECRET": "root's"}).expect_exit(0)
    output = (real.work_directory / "seen").read_text()
    assert f"({USER})" in output
    assert "(root)" not in output
    assert "SECRET" not in output
    assert "Nice=10000" in real.run_slurm_command("scontrol", "show", "job", real.get_jobs()[0].id)
    assert {path.owner() for path in (service.directory / "runs").rglob("*")} == {USER}


def test_root_needs_no_access_to_suites_or_runs(real, make_temp_directory):
    """Simulates root_squash, with fewer capabilities than the systemd unit grants."""
    service = Service(real, make_temp_directory("service"), 'options = ["-w nid0001"]')
    for directory in (service.directory / "suites", service.directory / "runs"):
        directory.mkdir(exist_ok=True)
        directory.chmod(0o700)
        shutil.chown(directory, USER)
    service.inject_fault("nid0001")
    real.run_command("setpriv", "--no-new-privs", "--bounding-set=-all,+setuid,+setgid,+kill,+chown", "slurm-rt",
                     "--config", service.site_file, "service", "--once").expect_exit(1)
    assert service.get_drain_reasons() == {"nid0001": DISK_DRAIN_REASON}


def test_unconfirmed_failure_drains_no_node(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"))
    mock.write_file(service.suite_file,
                    f"[[test]]\nname = 't'\nrun = '[ $SLURMD_NODENAME != nid0002 ] || ! mkdir {mock.work_directory}/x'")
    service.run_once().expect_exit(0)
    assert service.get_events() == [("suspect", "nid0002")]
    assert service.get_drain_reasons() == {}
    assert "7 fresh" in service.run_status().stdout


def test_idle_cycle_makes_three_requests(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"))
    service.run_once().expect_exit(0)
    initial_counts = mock.get_request_counts()
    service.run_once().expect_exit(0)
    assert sum((mock.get_request_counts() - initial_counts).values()) == 3


def test_nodes_are_tested_in_priority_order_and_unavailable_nodes_are_skipped(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[1-5]"\n[[node]]\nnames = "n5"\nstate = "idle+cloud+powered_down"\n')
    service = Service(site, make_temp_directory("service"), "max_testing = 1")
    site.occupy_nodes("n1")
    service.run_once().expect_exit(0)
    test_time = time.time()
    assert service.pop_started_nodes() == ["n2", "n3", "n4"]
    site.set_nodes_down("n3")
    service.run_once().expect_exit(0)
    site.resume_nodes("n3")
    site.release_nodes("n1")
    wait_until(lambda: time.time() > test_time + 4, "the clock to advance; boot times have 1 s resolution")
    site.kill_node("n4")
    site.boot_node("n4")
    wait_until(lambda: site.get_node("n4").state == {"IDLE"}, "n4 to boot")
    service.write_config(f"max_testing = 1\n{ALWAYS_DUE}")
    service.run_once().expect_exit(0)
    assert service.get_started_nodes() == ["n3", "n4", "n1", "n2"]


def test_pending_job_is_cancelled_after_max_wait(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), 'options = ["-w nid0001"]\nmax_wait = "3s"')
    mock.write_file(service.suite_file, service.suite_file.read_text() + 'job = { options = ["--begin=now+1hour"] }\n')
    assert "did not start within 3s" in service.run_once().expect_exit(3).stderr
    service.assert_no_jobs_or_reservations()


def test_each_suite_has_separate_interval(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"),
                      'suites = ["slow.toml", { path = "suites", every = "1ms" }]')
    mock.write_file(service.directory / "slow.toml",
                    f"[[test]]\nname = 'slow'\nrun = 'echo slow >> {mock.work_directory}/started'")
    for _ in range(2):
        service.run_once().expect_exit(0)
    assert sorted(service.get_started_nodes()) == sorted(NODES * 2) + ["slow"] * 8


def test_drain_limit_accumulates_across_cycles(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), f'{ALWAYS_DUE}\nretest_after = "1h"')
    for node in NODES[:3]:
        service.inject_fault(node)
        service.run_once().expect_exit(1)
    assert list(service.get_drain_reasons()) == NODES[:2]
    assert "the test or a shared system" in service.run_status().expect_exit(1).stdout
    service.run_once().expect_exit(1)
    service.clear_fault(NODES[2])
    service.run_once()
    assert service.get_events() == [("drain", NODES[0]), ("drain", NODES[1]), ("alert", "cap"), ("alert_over", "cap")]


def test_failure_on_all_nodes_drains_no_node(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"))
    service.inject_fault(*NODES)
    service.run_once().expect_exit(1)
    assert service.get_drain_reasons() == {}
    assert service.get_events() == [("alert", "cap")]
    assert "8 failing but in service: nid[0001-0008]" in service.run_status().stdout
    mock.drain_nodes("nid[0001-0008]", "no scratch")
    service.run_once().expect_exit(0)
    assert service.get_events()[1:] == [("alert_over", "cap")]


def test_missing_test_program_raises_alert(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"))
    mock.write_file(service.suite_file, "[[test]]\nname = 't'\nrun = 'no-such-program'")
    service.run_once().expect_exit(4)
    assert service.get_drain_reasons() == {}
    assert service.get_events() == [("alert", "tests")]


def test_report_only_changes_no_node(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), "report_only = true")
    mock.drain_nodes("nid0003", DISK_DRAIN_REASON)
    service.inject_fault("nid0002")
    service.run_once().expect_exit(1)
    service.run_once().expect_exit(0)
    assert service.get_events() == [("would_drain", "nid0002")]
    assert service.get_drain_reasons() == {"nid0003": DISK_DRAIN_REASON}
    assert service.read_audit_log() == []


def test_flapping_node_is_held_until_manual_resume(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), f'{ALWAYS_DUE}\nmax_resumes = 1\noptions = ["-w nid0002"]')
    for change in (service.inject_fault, service.clear_fault) * 2:
        change("nid0002")
        service.run_once()
    assert service.get_drain_reasons() == {"nid0002": "slurm-rt:test:disk (held): exit status 1"}
    mock.resume_nodes("nid0002")
    service.inject_fault("nid0002")
    service.run_once().expect_exit(1)
    assert [event for event, _ in service.get_events()] == ["drain", "return", "hold", "drain"]


def test_retest_waits_for_retest_after(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), 'retest_after = "1h"')
    service.inject_fault("nid0002")
    service.run_once().expect_exit(1)
    service.clear_fault("nid0002")
    service.run_once().expect_exit(0)
    assert service.get_drain_reasons() == {"nid0002": DISK_DRAIN_REASON}
    assert "retest in " in service.run_status().stdout


def test_batch_is_filled_with_good_nodes_for_multi_node_test(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), extra_tables='[[partition]]\nname = "all"\n')
    mock.write_file(service.suite_file, "[[test]]\nname = 'pair'\nrun = 'true'\njob.nodes = 2")
    mock.occupy_nodes("nid0002")
    service.run_once().expect_exit(0)
    mock.release_nodes("nid0002")
    assert "testing nid[0002,0004,0006,0008]" in service.run_once().expect_exit(0).stderr


def make_service_with_peer_test(site, directory, settings):
    service = Service(site, directory, settings)
    site.write_file(service.suite_file, f"""
        [[test]]
        name = "bw"
        run = "if [ -e {site.work_directory}/bad.$SLURMD_NODENAME ]; then echo 50; else echo 100; fi"
        metric.m = {{ pattern = '(\\d+)', better = "higher", peers = "10%" }}
        """)
    return service


def test_slow_nodes_resumed_together_are_all_drained(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[01-24]"\n')
    service = make_service_with_peer_test(site, make_temp_directory("service"), 'max_drain = 10\nretest_after = "1h"')
    service.run_once().expect_exit(0)
    slow_nodes = ["n01", "n02", "n03", "n04", "n05"]
    service.inject_fault(*slow_nodes)
    site.drain_nodes("n[01-05]", "repair")
    service.run_once().expect_exit(0)
    site.resume_nodes("n[01-05]")
    service.run_once().expect_exit(1)
    assert list(service.get_drain_reasons()) == slow_nodes


def test_nodes_without_verified_peers_can_fail_but_not_pass(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[01-12]"\n')
    service = make_service_with_peer_test(site, make_temp_directory("service"), 'retest_after = "1h"')
    service.run_once().expect_exit(0)
    site.occupy_nodes("n[01-04]")
    site.drain_nodes("n[05-12]", "repair")
    service.run_once().expect_exit(0)
    service.inject_fault("n07")
    site.resume_nodes("n[05-12]")
    log = service.run_once().expect_exit(1).stderr
    assert list(service.get_drain_reasons()) == ["n07"]
    assert " passed" not in log
    assert "n[05-06,08-12] untested: too many of its peers" in log


def test_groups_pass_if_batch_limit_prevents_peer_comparison(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[01-12]"\n')
    service = make_service_with_peer_test(site, make_temp_directory("service"), "")
    site.write_file(service.suite_file, service.suite_file.read_text() + "job.nodes = 2")
    assert "requires 10 nodes of its type in a run" in service.run_once().expect_exit(0).stderr


def test_pass_without_peer_comparison_is_untested(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[1-8]"\n')
    service = make_service_with_peer_test(site, make_temp_directory("service"), "")
    site.occupy_nodes("n[5-8]")
    assert "too few nodes of its type were idle" in service.run_once().expect_exit(3).stderr
    assert "8 stale" in service.run_status().stdout


def test_broken_test_raises_alert_with_small_batches(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[01-60]"\n')
    service = Service(site, make_temp_directory("service"), "max_testing = 60")
    service.run_once().expect_exit(0)
    site.write_file(service.suite_file, "[[test]]\nname = 't'\nrun = 'false'")
    site.occupy_nodes("n[09-60]")
    service.write_config(f"max_testing = 2\n{ALWAYS_DUE}")
    service.run_once().expect_exit(1)
    assert len(service.get_drain_reasons()) == 2
    assert service.get_events()[2:] == [("alert", "cap")]


def test_node_that_dies_twice_during_test_is_held(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n1"\n[[fault]]\nkind = "node_dies"\n')
    service = Service(site, make_temp_directory("service"))
    service.block_tests()
    service.run_once().expect_exit(1)
    service.run_once()
    site.boot_node("n1")
    wait_until(lambda: site.get_node("n1").state == {"IDLE"}, "n1 to boot")
    service.run_once().expect_exit(1)
    assert service.get_events() == [("hold", "n1")]
    assert list(service.get_drain_reasons()) == ["n1"]


def test_outlier_is_compared_again_before_return(make_mock_site, make_temp_directory):
    site = make_mock_site('[[node]]\nnames = "n[1-8]"\n')
    service = make_service_with_peer_test(site, make_temp_directory("service"), "resume_after = 1")
    service.inject_fault("n3")
    for _ in range(2):
        service.run_once().expect_exit(1)
        assert "below the median" in service.get_drain_reasons()["n3"]
    service.clear_fault("n3")
    service.run_once().expect_exit(0)
    assert service.get_drain_reasons() == {}
    assert site.get_reservations() == []


def test_retest_report_matches_service_decision(mock, make_temp_directory):
    service = make_service_with_peer_test(mock, make_temp_directory("service"), 'options = ["-w nid0003"]')
    mock.drain_nodes("nid0003", "slurm-rt:test:bw: m 50, 50% below the median of 8 like nodes")
    service.run_once().expect_exit(3)
    assert "nid0003" in service.get_drain_reasons()
    report = mock.run_slurm_rt("report", service.directory / "runs", "--json").expect_exit(3).json
    assert [node["reason"][:17] for node in report["nodes"] if node["name"] == "nid0003"] == ["it was an outlier"]


def test_stopped_controller_does_not_block_other_cluster(make_mock_site, make_temp_directory):
    site = make_mock_site(f'message_timeout = "200ms"\n{STANDARD_CLUSTER}\n[[cluster]]\nname = "beta"\n'
                          'node = [{ names = "b[1-2]" }]\n')
    service = Service(site, make_temp_directory("service"),
                      extra_tables='[[partition]]\nname = "p"\nclusters = ["alpha", "beta"]\n')
    service.inject_fault("b2", "nid0001")
    site.apply_controller_action("stop", cluster="alpha")
    service.start()
    service.wait_for_event("drain", "b2")
    service.wait_for_event("alert", "controller")
    site.apply_controller_action("start", cluster="alpha")
    service.wait_for_event("drain", "nid0001")
    assert ("alert_over", "controller") in service.get_events()


def test_state_file_of_format_1_is_loaded(mock, make_temp_directory):
    service = Service(mock, make_temp_directory("service"), "report_only = true")
    service.state_directory.mkdir(parents=True)
    shutil.copy(CHECKOUT / "tests/formats/0.2/service-state-1.json", service.state_directory / "cluster-alpha.json")
    mock.create_reservation("slurm-rt-service-1798909200000", "nid0002")
    service.run_once()
    assert service.get_drain_reasons() == {"nid0002": DISK_DRAIN_REASON}
    assert mock.get_reservations() == []
    assert service.run_status("--json").json["clusters"][0]["drains"] == 1
