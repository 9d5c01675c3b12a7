"""Runs that outlive their process: resume, cancel, --detach, status and rerun."""

import signal
from pathlib import Path

import pytest

from harness import NODES, STANDARD_CLUSTER, USER, wait_until
from harness.reports import get_nodes_by_verdict, get_status_by_test
from harness.suites import make_wait_command, write_suite


def write_logging_suite(site):
    log_command = f"echo $SLURMD_NODENAME {{}} >> {site.work_directory}/ran"
    return write_suite(site, first=log_command.format("first"),
                       second=(log_command.format("second"), 'depends_on = ["first"]'))


def read_execution_log(site):
    return sorted((site.work_directory / "ran").read_text().splitlines())


def find_journal(site):
    return next(site.get_home_directory().glob(".local/state/slurm-rt/runs/*/journal.jsonl"), None)


@pytest.mark.parametrize("line_count", [1, 3, 8, 20, 34])
def test_resume_after_kill_runs_each_case_once(site, line_count):
    process = site.start_slurm_rt("run", write_logging_suite(site), "--distribute", "--max-jobs=3")
    journal = wait_until(lambda: find_journal(site), "the journal to be created")
    wait_until(lambda: journal.read_text().count("\n") >= line_count, f"{line_count} journal line(s)")
    process.send_signal(signal.SIGKILL)
    process.wait()
    result = site.run_slurm_rt("resume", "--json", timeout=120).expect_exit(0)
    assert get_nodes_by_verdict(result.json) == {"pass": NODES}
    assert read_execution_log(site) == [f"{node} {test}" for node in NODES for test in ("first", "second")]
    assert site.get_active_jobs() == []


@pytest.mark.parametrize("lost_event", ["job_accepted", "cluster_planned"])
def test_resume_recovers_from_truncated_journal_line(mock, lost_event):
    suite_file = write_suite(mock, t=make_wait_command(mock.work_directory / "unblock"))
    process = mock.start_slurm_rt("run", suite_file, "--distribute", "-w", "nid0001")
    wait_until((mock.work_directory / "unblock.nid0001").exists, "the case to start")
    process.send_signal(signal.SIGKILL)
    process.wait()
    lines = find_journal(mock).read_text().splitlines(keepends=True)
    if lost_event == "cluster_planned":
        mock.cancel_job(1)
        mock.wait_for_no_jobs()
        mock.run_mock_slurm("reset")
        for file in find_journal(mock).parent.glob("results/*"):
            file.unlink()
    complete_line_count = 1 if lost_event == "cluster_planned" else 3
    find_journal(mock).write_text("".join(lines[:complete_line_count]) + lines[complete_line_count][:20])
    (mock.work_directory / "unblock").touch()
    assert get_status_by_test(mock.run_slurm_rt("resume", "--json").expect_exit(0).json) == {"t": "pass"}
    assert len(mock.get_jobs()) == 1


def test_resume_reads_results_of_purged_jobs(make_real_site):
    site = make_real_site(node_count=2, conf="MinJobAge=2")
    suite_file = write_suite(site, t=make_wait_command(site.work_directory / "unblock")
                             + '; [ "$SLURMD_NODENAME" = nid0001 ]')
    process = site.start_slurm_rt("run", suite_file, "--distribute")
    site.wait_for_jobs(2)
    process.send_signal(signal.SIGKILL)
    (site.work_directory / "unblock").touch()
    wait_until(lambda: not site.get_jobs(), "the purge", 120)
    result = site.run_slurm_rt("resume", "--json").expect_exit(1)
    assert get_nodes_by_verdict(result.json) == {"pass": ["nid0001"], "fail": ["nid0002"]}


def test_detached_run_supports_status_cancel_and_resume(site):
    suite_file = write_suite(site, done="true", waits=make_wait_command(site.work_directory / "unblock"))
    result = site.run_slurm_rt("run", suite_file, "--distribute", "-p", "debug", "--detach", "--run-dir", "runs")
    run_id = result.expect_exit(0).stdout.strip()
    wait_until(lambda: len(list(site.work_directory.glob("unblock.*"))) == 2, "the cases to start")
    assert site.run_slurm_rt("status", run_id, "--json").expect_exit(0).json["run"]["state"] == "running"
    assert "another process" in site.run_slurm_rt("resume", run_id).expect_exit(2).stderr
    assert "not over" in site.run_slurm_rt("rerun", run_id).expect_exit(2).stderr

    report = site.run_slurm_rt("cancel", "--json").expect_exit(0).json
    assert get_status_by_test(report, "nid0001") == {"done": "pass", "waits": "untested"}
    assert site.get_active_jobs() == []

    (site.work_directory / "unblock").touch()
    result = site.run_slurm_rt("resume", site.work_directory / "runs" / run_id, "--json").expect_exit(0)
    assert get_nodes_by_verdict(result.json)["pass"] == NODES[:2]
    assert "4 pass" in site.run_slurm_rt("status", "--watch").expect_exit(0).stdout


def test_usage_error_is_reported_despite_detach(mock):
    assert "unknown partition" in mock.run_slurm_rt("run", "--detach", "-p", "none").expect_exit(2).stderr


def test_cancel_finalizes_killed_run(site):
    process = site.start_slurm_rt("run", write_suite(site, t="sleep 600"), "--distribute", "-p", "debug")
    site.wait_for_jobs(2)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert site.run_slurm_rt("status", "--json").expect_exit(0).json["run"]["state"] == "stopped"
    assert get_nodes_by_verdict(site.run_slurm_rt("cancel", "--json").expect_exit(0).json)["untested"] == NODES[:2]
    assert site.get_active_jobs() == []


def test_rerun_selects_only_failed_and_untested_cases(site):
    site.drain_nodes("nid0003")
    fault_file = site.write_file("broken", "")
    suite_file = write_suite(site, good="true", bad=f'[ $SLURMD_NODENAME != nid0002 ] || [ ! -e {fault_file} ]',
                             after=("true", 'depends_on = ["bad"]'))
    site.run_slurm_rt("run", suite_file.name, "--distribute=all", "-w", "nid000[1-3]").expect_exit(1)
    result = site.run_slurm_rt("rerun", "--json", cwd="/").expect_exit(1)
    assert get_nodes_by_verdict(result.json)["untested"] == ["nid0003"]

    fault_file.unlink()
    site.resume_nodes("nid0003")
    report = site.run_slurm_rt("rerun", "--json").expect_exit(0).json
    assert sorted(case["name"] for case in report["cases"]) == [
        "after @ nid0002", "after @ nid0003", "bad @ nid0002", "bad @ nid0003", "good @ nid0003"]
    assert "nothing failed" in site.run_slurm_rt("rerun").expect_exit(0).stderr


def test_cancel_never_cancels_other_job_with_reused_id(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER)
    first_process = site.start_slurm_rt("run", write_suite(site, t="sleep 600"), "--distribute", "-w", "nid0001")
    site.wait_for_jobs(1)
    first_process.send_signal(signal.SIGKILL)
    first_process.wait()
    run_directory = find_journal(site).parent
    site.run_mock_slurm("reset")
    new_site = make_mock_site(STANDARD_CLUSTER)
    new_site.start_slurm_rt("run", write_suite(new_site, t="sleep 600"), "--distribute", "-w", "nid0001")
    assert new_site.wait_for_jobs(1)[0].id == 1
    new_site.run_slurm_rt("cancel", run_directory).expect_exit(0)
    assert [job.state for job in new_site.get_jobs()] == ["RUNNING"]


def test_damaged_or_newer_journal_is_rejected_and_unchanged(mock):
    journal = Path(mock.run_slurm_rt("run", "--json").expect_exit(0).json["run"]["dir"], "journal.jsonl")
    original_text = journal.read_text()
    for text, message in [(original_text.replace('"format":1', '"format":2'), "journal.jsonl:1: it has format 2"),
                          (original_text.replace('"lanes":[', '"lanes":[{},'), "journal.jsonl:3: the journal is"),
                          (original_text.replace('"job_offered"', "job"), "journal.jsonl:3: the journal is damaged")]:
        journal.write_text(text)
        assert message in mock.run_slurm_rt("resume").expect_exit(2).stderr
        assert journal.read_text() == text


def test_rerun_reports_removed_test_as_untested(mock):
    mock.run_slurm_rt("run", write_suite(mock, a="false", b="false"), "--distribute", "-w", "nid0001").expect_exit(1)
    write_suite(mock, a="true", renamed="false")
    result = mock.run_slurm_rt("rerun", "--json").expect_exit(3)
    assert get_status_by_test(result.json) == {"a": "pass", "b": "untested"}


def test_resume_by_other_user_is_rejected(mock):
    run_directory = mock.run_slurm_rt("run", "--json", user=USER).expect_exit(0).json["run"]["dir"]
    assert "run this as that user" in mock.run_slurm_rt("resume", run_directory).expect_exit(2).stderr
