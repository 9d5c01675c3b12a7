"""A fault on one node of a wide job does not affect the results of the other nodes."""

import signal
import time

import pytest

from harness import NODES, STANDARD_CLUSTER, USER, wait_until
from harness.real import write_failing_prolog
from harness.reports import get_case_by_test, get_node_result, get_nodes_by_verdict, get_status_by_test
from harness.suites import make_wait_command, write_suite

WIDE_OPTIONS = ["--distribute", "--nodes-per-job=8", "--json"]


def start_blocked_run(site, *options, hanging_node="none"):
    """Starts one job with three tests on four nodes, and returns when the second test is blocked on each.

    That test continues when the file `unblock` exists, except on `hanging_node`.
    """
    wait_command = make_wait_command(site.work_directory / "unblock")
    wait_command += f'; [ $SLURMD_NODENAME != {hanging_node} ] || sleep 200'
    suite_file = write_suite(site, before="true", waits=wait_command, later="true")
    process = site.start_slurm_rt("run", suite_file, *WIDE_OPTIONS, "-w", "nid000[1-4]", *options)
    wait_until(lambda: len(list(site.work_directory.glob("unblock.*"))) == 4, "the cases to start")
    return process


def get_other_nodes(node, count=4):
    return [other for other in NODES[:count] if other != node]


@pytest.mark.parametrize("faulty_node", ["nid0001", "nid0003"], ids=["batch host", "other node"])
def test_only_node_that_dies_during_job_fails(site, faulty_node):
    process = start_blocked_run(site, hanging_node=faulty_node)
    site.kill_node(faulty_node)
    if not site.is_mock:
        site.set_nodes_down(faulty_node, "Not responding")
    wait_until(lambda: "DOWN" in site.get_node(faulty_node).state, "the node to be DOWN")
    (site.work_directory / "unblock").touch()
    report = process.wait(120).expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == [faulty_node]
    assert get_nodes_by_verdict(report)["pass"] == get_other_nodes(faulty_node)
    assert get_status_by_test(report, faulty_node) == {"before": "pass", "waits": "fail", "later": "untested"}
    assert get_case_by_test(report, faulty_node)["waits"]["code"] in ("node_died", "job_node_fail")
    assert [job for job in site.get_active_jobs() if job.state != "COMPLETING"] == []


@pytest.mark.parametrize("faulty_node", ["nid0001", "nid0003"], ids=["batch host", "other node"])
def test_only_node_that_died_before_job_fails(make_real_site, faulty_node):
    site = make_real_site(node_count=3, conf="MessageTimeout=2\nSlurmdTimeout=10")
    site.kill_node(faulty_node)
    report = site.run_slurm_rt("run", write_suite(site, t="sleep 1"), *WIDE_OPTIONS, timeout=240).expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": get_other_nodes(faulty_node, 3), "fail": [faulty_node]}


def test_only_node_with_failing_prolog_fails(make_real_site, make_temp_directory):
    site = make_real_site(node_count=3, conf=write_failing_prolog("nid0002", make_temp_directory))
    report = site.run_slurm_rt("run", write_suite(site, t="sleep 1"), *WIDE_OPTIONS, timeout=120).expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": get_other_nodes("nid0002", 3), "fail": ["nid0002"]}
    assert "Prolog error" in get_node_result(report, "nid0002")["reason"]
    assert site.get_active_jobs() == []


def test_failing_prolog_drains_no_good_node_with_short_kill_timeouts(make_real_site, make_temp_directory):
    site = make_real_site(node_count=8, conf=write_failing_prolog("nid0002", make_temp_directory)
                          + "\nKillWait=1\nUnkillableStepTimeout=10")
    report = site.run_slurm_rt("run", write_suite(site, t="true"), *WIDE_OPTIONS, timeout=120).expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": get_other_nodes("nid0002", 8), "fail": ["nid0002"]}
    site.wait_for_no_jobs()
    assert list(site.get_drain_reasons()) == ["nid0002"]
    assert "at most 6 nodes share a job" in site.run_slurm_rt("doctor", "--dry-run").expect_exit(0).stdout


@pytest.mark.parametrize("faulty_node", ["nid0001", "nid0006"])
@pytest.mark.parametrize("kind", ["node_dead_at_launch", "prolog_fails"])
def test_only_node_that_cannot_launch_fails(make_mock_site, kind, faulty_node):
    site = make_mock_site(f'{STANDARD_CLUSTER}\n[[fault]]\nkind = "{kind}"\nnodes = "{faulty_node}"')
    result = site.run_slurm_rt("run", *WIDE_OPTIONS).expect_exit(1)
    assert get_nodes_by_verdict(result.json) == {"fail": [faulty_node], "pass": get_other_nodes(faulty_node, 8)}


def test_only_node_with_read_only_run_directory_fails(make_real_site):
    site = make_real_site(node_count=4)
    runs_directory = site.work_directory / "runs"
    runs_directory.mkdir()
    site.run_on_node("nid0002", "mount", "--bind", "-o", "ro", runs_directory, runs_directory).expect_exit(0)
    suite_file = write_suite(site, t="true")
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS, "--run-dir", "runs").expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"fail": ["nid0002"], "pass": get_other_nodes("nid0002")}
    assert {job["nodelist"] for job in report["jobs"][1:]} == {"nid0002"}


def test_node_that_becomes_busy_does_not_block_other_nodes(site):
    # A local build blocks the run after it loads the node states and before its first submit.
    build_line = f"build = '{make_wait_command(site.work_directory / 'unblock')}'"
    suite_file = write_suite(site, t=(f"touch {site.work_directory}/ran.$SLURMD_NODENAME", build_line,
                                      "build_job = {local = true}"))
    process = site.start_slurm_rt("run", suite_file, *WIDE_OPTIONS, "-w", "nid000[2,4,6,8]")
    wait_until(lambda: list(site.work_directory.glob("unblock.*")), "the build to start")
    site.occupy_nodes("nid0004")
    (site.work_directory / "unblock").touch()
    wait_until(lambda: len(list(site.work_directory.glob("ran.*"))) == 3, "the idle nodes to run")
    site.release_nodes("nid0004")
    assert len(get_nodes_by_verdict(process.wait().expect_exit(0).json)["pass"]) == 4


def test_externally_cancelled_job_is_not_resubmitted(site):
    process = start_blocked_run(site)
    site.drain_nodes("nid0003")
    site.cancel_job(site.get_active_jobs()[0].id)
    report = process.wait().expect_exit(3).json
    assert len(report["jobs"]) == 1
    assert get_status_by_test(report, "nid0002") == {"before": "pass", "waits": "untested", "later": "untested"}


def test_all_nodes_pass_after_preemption_on_one_node(make_real_site):
    site = make_real_site(node_count=4, conf="PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                                             "PartitionName=urgent Nodes=nid0002 PriorityTier=9")
    process = start_blocked_run(site)
    site.run_slurm_command("sbatch", "-p", "urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    site.wait_for_jobs(1, "PREEMPTED")
    (site.work_directory / "unblock").touch()
    assert get_nodes_by_verdict(process.wait().expect_exit(0).json) == {"pass": NODES[:4]}


def test_out_of_memory_is_attributed_to_its_node(make_mock_site):
    site = make_mock_site(f'{STANDARD_CLUSTER}\n[[fault]]\nkind = "out_of_memory"\nnodes = "nid0003"')
    suite_file = write_suite(site, t='[ "$SLURMD_NODENAME" != nid0003 ] || sleep 60')
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": get_other_nodes("nid0003", 8), "fail": ["nid0003"]}


def test_ctrl_c_keeps_results_of_finished_nodes(site):
    wait_command = make_wait_command(site.work_directory / "unblock")
    suite_file = write_suite(site, t=f'[ "$SLURMD_NODENAME" != nid0001 ] || {{ {wait_command}; }}; '
                                     '[ "$SLURMD_NODENAME" != nid0002 ]')
    process = site.start_slurm_rt("run", suite_file, *WIDE_OPTIONS, "-w", "nid000[1-3]")

    def have_two_nodes_finished():
        files = site.get_home_directory().glob(".local/state/slurm-rt/runs/*/results/*.records")
        finished_count = sum("\nend " in file.read_text() for file in files)
        return finished_count == 2 and (site.work_directory / "unblock.nid0001").exists()

    wait_until(have_two_nodes_finished, "two nodes to finish")
    process.send_ctrl_c()
    report = process.wait().expect_exit(130).json
    assert [get_status_by_test(report, node)["t"] for node in NODES[:3]] == ["untested", "fail", "pass"]
    assert site.get_active_jobs() == []


def test_resume_reattaches_to_wide_job(site):
    process = start_blocked_run(site)
    process.send_signal(signal.SIGKILL)
    process.wait()
    (site.work_directory / "unblock").touch()
    report = site.run_slurm_rt("resume", "--json").expect_exit(0).json
    assert get_nodes_by_verdict(report)["pass"] == NODES[:4]
    assert len(report["jobs"]) == 1
    assert get_case_by_test(report, "nid0004")["later"]["output"]["files"] == "results/0.0-3"


def test_node_that_goes_down_after_its_job_passes(site):
    process = start_blocked_run(site)
    process.send_signal(signal.SIGKILL)
    process.wait()
    (site.work_directory / "unblock").touch()
    site.wait_for_no_jobs()
    site.set_nodes_down("nid0003", "rack maintenance")
    assert get_nodes_by_verdict(site.run_slurm_rt("resume", "--json").expect_exit(0).json)["pass"] == NODES[:4]


def test_recorded_failure_is_kept_after_cancel(mock):
    wait_command = make_wait_command(mock.work_directory / "unblock")
    suite_file = write_suite(mock, t=f"[ $SLURMD_NODENAME = nid0001 ] && {{ {wait_command}; }}")
    process = mock.start_slurm_rt("run", suite_file, *WIDE_OPTIONS, "-w", "nid000[1-2]")
    wait_until(lambda: any("\nend " in file.read_text() for file in mock.get_home_directory().rglob("*-1.records")),
               "the failure to be recorded")
    failure_time = time.monotonic()
    wait_until(lambda: time.monotonic() > failure_time + 1.5, "the job to be old enough for a progress check")
    poll_count = mock.get_request_counts()["load_jobs"]
    wait_until(lambda: mock.get_request_counts()["load_jobs"] >= poll_count + 2, "a complete poll cycle")
    mock.cancel_job(mock.get_active_jobs()[0].id)
    assert [case["status"] for case in process.wait().expect_exit(1).json["cases"]] == ["untested", "fail"]


def test_node_with_killed_script_is_suspect(site):
    marker_directory = site.work_directory / "once"
    suite_file = write_suite(site,
                             t=f"[ $SLURMD_NODENAME != nid0003 ] || ! mkdir {marker_directory} || kill -KILL $PPID")
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).json
    assert get_nodes_by_verdict(report) == {"pass": get_other_nodes("nid0003", 8), "suspect": ["nid0003"]}


def test_batch_host_environment_and_limits_are_not_propagated(make_real_site, make_temp_directory):
    prolog = make_temp_directory("prolog") / "prolog"
    prolog.write_text('#!/bin/sh\n[ "$SLURMD_NODENAME" = nid0003 ] || echo export LOCAL_SCRATCH=/tmp\n')
    prolog.chmod(0o755)
    site = make_real_site(node_count=4, conf=f"TaskProlog={prolog}")
    site.run_on_node("nid0001", "sh", "-c", 'prlimit --pid "$(pgrep -x slurmd)" --nofile=512:512').expect_exit(0)
    suite_file = write_suite(site, scratch='[ -n "$LOCAL_SCRATCH" ]', files='[ "$(ulimit -n)" -gt 512 ]')
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS, user=USER).expect_exit(1).json
    failed_cases = [case["name"] for case in report["cases"] if case["status"] != "pass"]
    assert failed_cases == ["scratch @ nid0003", "files @ nid0001"]
    assert len(report["jobs"]) == 1


def test_failure_on_all_nodes_is_confirmed_in_single_node_job(mock):
    suite_file = write_suite(mock, fine="true", t='[ -z "$SLURM_PROLOG" ]')
    report = mock.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).expect_exit(0).json
    assert [job["node_count"] for job in report["jobs"]] == [8] + [1] * 8
    report = mock.run_slurm_rt("run", write_suite(mock, t="false"), *WIDE_OPTIONS, "--max-jobs=1").expect_exit(1).json
    assert [job["node_count"] for job in report["jobs"]] == [8, 1, 7]
    assert get_nodes_by_verdict(report) == {"fail": NODES}
