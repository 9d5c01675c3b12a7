"""Runs with other users' jobs, submit limits, and node state changes."""

from harness import NODES, STANDARD_CLUSTER, USER, wait_until
from harness.reports import get_node_codes, get_node_result, get_nodes_by_verdict
from harness.suites import make_wait_command, write_suite


def test_deadline_tests_idle_nodes_first_and_leaves_no_jobs(site):
    site.occupy_nodes("nid000[1-4]")
    suite_file = write_suite(site, t="true")
    result = site.run_slurm_rt("run", suite_file, "--distribute=avail", "--max-jobs=4", "--deadline=8s", "--json")
    report = result.expect_exit(3).json
    assert get_nodes_by_verdict(report) == {"untested": NODES[:4], "pass": NODES[4:]}
    assert [job["nodelist"] for job in report["jobs"]][:4] == NODES[4:]
    assert get_node_codes(report, "nid0001") == {"run_stopped"}
    assert get_node_result(report, "nid0001")["reason"] == "the deadline of 8s passed"
    assert site.get_active_jobs() == []


def test_pending_job_yields_to_node_that_becomes_idle(site):
    site.occupy_nodes("nid0001")
    site.occupy_nodes("nid0002")
    suite_file = write_suite(site, t=f"touch {site.work_directory}/ran.$SLURMD_NODENAME")
    process = site.start_slurm_rt("run", suite_file, "--distribute=avail", "-w", "nid000[1-2]", "--max-jobs=1",
                                  "--json")
    site.wait_for_jobs(1, "PENDING")
    site.release_nodes("nid0002")
    wait_until((site.work_directory / "ran.nid0002").exists, "the test to run on nid0002")
    site.release_nodes("nid0001")
    assert get_nodes_by_verdict(process.wait().expect_exit(0).json)["pass"] == NODES[:2]


def test_pending_job_waits_for_busy_node_and_is_cancelled_on_drain(site):
    site.occupy_nodes("nid0001")
    site.occupy_nodes("nid0002")
    suite_file = write_suite(site, t="true")
    process = site.start_slurm_rt("run", suite_file, "--distribute=avail", "-w", "nid000[1-2]", "--json")
    site.wait_for_jobs(2, "PENDING")
    site.drain_nodes("nid0001", "new DIMM")
    site.wait_for_jobs(1, "CANCELLED")
    site.release_nodes("nid0002")
    report = process.wait().expect_exit(3).json
    assert get_node_codes(report, "nid0001") == {"node_unavailable"}
    assert get_node_result(report, "nid0001")["reason"].endswith("DRAIN: new DIMM")
    assert get_node_result(report, "nid0002")["verdict"] == "pass"


def test_max_wait_leaves_busy_nodes_untested_within_max_untested(site):
    site.occupy_nodes("nid000[1-3]")
    arguments = ["run", write_suite(site, t="true"), "--distribute=all", "--max-wait=3s", "--max-jobs=2", "--json"]
    report = site.run_slurm_rt(*arguments, "--max-untested=40%").expect_exit(0).json
    assert get_nodes_by_verdict(report)["untested"] == NODES[:3]
    assert get_node_codes(report, "nid0003") == {"max_wait_exceeded"}
    assert "within 3s" in get_node_result(report, "nid0003")["reason"]
    assert site.get_active_jobs() == []


def test_run_with_no_tested_node_exits_3_despite_max_untested(mock):
    mock.drain_nodes("nid000[1-2]")
    mock.run_slurm_rt("run", "--distribute=all", "--max-untested=1").expect_exit(3)
    mock.run_slurm_rt("run", "--distribute=all", "--max-untested=2").expect_exit(0)
    mock.run_slurm_rt("run", "--distribute=all", "-p", "debug", "--max-untested=100%").expect_exit(3)


def test_submit_limit_fails_no_case(make_mock_site):
    site = make_mock_site("max_submit_jobs = 2\n" + STANDARD_CLUSTER)
    result = site.run_slurm_rt("run", write_suite(site, t="sleep 0.2"), "--distribute", "--json").expect_exit(0)
    assert get_nodes_by_verdict(result.json) == {"pass": NODES}
    assert result.stderr.count("Slurm takes no more jobs for now") == 1


def test_accounting_submit_limit_fails_no_case(make_real_site):
    site = make_real_site(node_count=5, accounting=True, conf="AccountingStorageEnforce=associations,limits")
    site.run_slurm_command("sacctmgr", "-i", "add", "account", "ops")
    site.run_slurm_command("sacctmgr", "-i", "add", "user", USER, "account=ops", "MaxSubmitJobs=3")
    sbatch_command = ["sbatch", "--hold", "--output=/dev/null", "--wrap=true"]
    wait_until(lambda: site.run_command(*sbatch_command, user=USER).exit_status == 0,
               "the controller to load the new user")
    site.run_slurm_command(*sbatch_command, user=USER)
    result = site.run_slurm_rt("run", write_suite(site, t="true"), "--distribute", "--json", user=USER).expect_exit(0)
    assert get_nodes_by_verdict(result.json) == {"pass": NODES[:5]}
    assert "Slurm takes no more jobs for now" in result.stderr
    assert len(site.get_active_jobs()) == 2

    report = site.run_slurm_rt("run", "-A", "nobodys", "--json", user=USER).expect_exit(3).json
    assert report["cases"][0]["code"] == "job_refused"
    assert "Invalid account" in report["cases"][0]["reason"]


def test_full_job_queue_fails_no_case(make_real_site):
    site = make_real_site(node_count=4, conf="MaxJobCount=2\nMinJobAge=2")
    result = site.run_slurm_rt("run", "--distribute", "--json", timeout=180).expect_exit(0)
    assert get_nodes_by_verdict(result.json) == {"pass": NODES[:4]}


def test_poll_is_one_request_for_all_jobs(site):
    suite_file = write_suite(site, t=make_wait_command(site.work_directory / "unblock"))
    process = site.start_slurm_rt("run", suite_file, "--distribute", "--json")
    wait_until(lambda: len(list(site.work_directory.glob("unblock.*"))) == 8, "the test to start on all nodes")
    (site.work_directory / "unblock").touch()
    assert {case["status"] for case in process.wait().expect_exit(0).json["cases"]} == {"pass"}
    requests = site.get_request_counts()
    assert requests["submit"] == 8
    assert requests["cancel"] == 0
    assert requests["load_steps"] == 0
    assert 0 < requests["load_jobs"] <= 60


def test_twenty_tests_on_500_nodes_need_500_jobs(make_mock_site):
    site = make_mock_site('node = [{names = "n[001-500]"}]')
    suite_file = write_suite(site, **{f"t{index}": "true" for index in range(20)})
    result = site.run_slurm_rt("run", suite_file, "--distribute", "--dry-run", "--nodes-per-job=1", "--json")
    report = result.expect_exit(0).json
    assert len(report["jobs"]) == 500
    assert len(report["cases"]) == 10000
