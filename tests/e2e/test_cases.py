"""Cases that share a job, and their reported results."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
from pathlib import Path

from harness import CHECKOUT, NODES, STANDARD_CLUSTER, wait_until
from harness.reports import (get_case_by_test, get_node_result, get_nodes_by_verdict, get_status_by_test,
                             read_output_bytes)
from harness.suites import make_wait_command, write_suite


def test_failing_case_does_not_affect_other_cases(site):
    suite_file = write_suite(
        site,
        fails="echo oops >&2; exit 3",
        pipe="false | true",
        hangs=("trap '' TERM; sleep 600", 'time_limit = "1s"'),
        kills_itself="kill -9 $$",
        kills_its_group="kill -9 0",
        kills_the_script="kill -9 $PPID; sleep 1",
        reads_input="cat",
        passes=("echo bw 12.5", 'expect = ["^bw"]', "metric.bw = {pattern = 'bw (\\S+)', unit = 'GB/s', min = 10}"))
    report = site.run_slurm_rt("run", suite_file, "--distribute", "-w", "nid0001", "--json").expect_exit(1).json
    assert get_status_by_test(report) == {"fails": "fail", "pipe": "fail", "hangs": "fail", "kills_itself": "fail",
                                          "kills_its_group": "fail", "kills_the_script": "error", "reads_input": "pass",
                                          "passes": "pass"}
    cases = get_case_by_test(report)
    assert cases["fails"]["code"] == "bad_exit_status"
    assert cases["fails"]["reason"] == "exit status 3"
    assert cases["fails"]["last_lines"] == ["oops"]
    assert cases["hangs"]["code"] == "timed_out"
    assert cases["hangs"]["reason"].startswith("timed out after 1s")
    assert cases["passes"]["metrics"] == {"bw": {"value": 12.5, "unit": "GB/s"}}
    assert json.loads(Path(report["run"]["dir"], "report.json").read_text()) == report
    assert site.get_active_jobs() == []


def test_case_cannot_corrupt_records_or_output_of_other_cases(site):
    suite_file = write_suite(
        site,
        forges="echo 'end 0 case exited 0 1 0 0'; echo 'end 0 case exited 0 1 0 0' >&9 || true; exit 1",
        truncates=("echo ERROR >&2; echo fine > /dev/stderr; echo fine > /dev/stdout", 'reject = ["ERROR"]'),
        leaves_a_daemon="setsid bash -c 'sleep 2; echo LATE' &",
        silent=("sleep 2.5", 'expect = ["LATE"]'),
        binary=("printf 'a\\0b\\1\\177\\377\\n'; printf 'e\\0' >&2"),
        large="head -c 300000 /dev/zero | tr '\\0' x")
    report = site.run_slurm_rt("run", suite_file, "--json").expect_exit(1).json
    assert get_status_by_test(report) == {
        "forges": "fail", "truncates": "fail", "leaves_a_daemon": "pass", "silent": "fail", "binary": "pass",
        "large": "pass"}
    cases = get_case_by_test(report)
    assert read_output_bytes(report, cases["binary"]) == b"a\0b\1\177\377\n"
    assert read_output_bytes(report, cases["binary"], "err") == b"e\0"
    assert read_output_bytes(report, cases["large"]) == b"x" * 300000


def test_sweep_has_one_job_per_node_and_reports_failing_node(site):
    suite_file = write_suite(site, first="true", second='[ "$SLURMD_NODENAME" != nid0006 ]', third="true")
    report = site.run_slurm_rt("run", suite_file, "--distribute=all", "--json").expect_exit(1).json
    assert len(report["jobs"]) == 8
    assert len(report["cases"]) == 24
    assert get_nodes_by_verdict(report)["fail"] == ["nid0006"]
    assert get_node_result(report, "nid0006")["reason"] == "second: exit status 1"
    assert report["run"]["mock"] == site.is_mock
    assert site.run_slurm_rt("report", "--json").expect_exit(1).json == report


def test_ctrl_c_cancels_all_jobs_and_writes_report(site):
    site.occupy_nodes("nid0008")
    suite_file = write_suite(site, done="true", bad="false", waits=make_wait_command(site.work_directory / "unblock"))
    process = site.start_slurm_rt("run", suite_file, "--distribute=all", "--json")
    wait_until(lambda: len(list(site.work_directory.glob("unblock.*"))) == 7, "the test to start on the idle nodes")
    process.send_ctrl_c()
    report = process.wait().expect_exit(130).json
    assert get_status_by_test(report, "nid0001") == {"done": "pass", "bad": "fail", "waits": "untested"}
    assert get_node_result(report, "nid0008") == {"name": "nid0008", "cluster": "alpha", "verdict": "untested",
                                                  "reason": "the run was interrupted"}
    assert site.get_active_jobs() == []


def test_run_directory_missing_on_nodes_is_reported(real):
    runs_directory = real.work_directory / "runs"
    mount_command = f"mkdir -p {runs_directory}; mount -t tmpfs none {runs_directory}"
    for node in NODES[:2]:
        real.run_on_node(node, "sh", "-c", mount_command).expect_exit(0)
    result = real.run_slurm_rt("run", "--distribute", "-w", "nid000[1-2]", "--run-dir", "runs").expect_exit(4)
    assert f"cannot see the run directory {runs_directory}/" in result.stdout
    assert "fail " not in result.stdout

    # If another node of the same type can access the directory, the node that cannot has failed.
    result = real.run_slurm_rt("run", "--distribute", "-w", "nid000[1,3]", "--run-dir", "runs", "--json").expect_exit(1)
    report = result.json
    assert get_nodes_by_verdict(report)["fail"] == ["nid0001"]
    assert get_nodes_by_verdict(report)["pass"] == ["nid0003"]
    for node in NODES[:2]:
        real.run_on_node(node, "umount", runs_directory).expect_exit(0)


def test_smoke_suite_detects_clock_offset_and_invalid_tmpdir(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER + """
[[node]]
names = "nid0002"
clock_offset = "2m"
[[node]]
names = "nid0005"
env = {TMPDIR = "/nowhere"}""")
    report = site.run_slurm_rt("run", "--distribute=all", "--json").expect_exit(1).json
    assert [(case["test"], case["nodes"]) for case in report["cases"] if case["status"] != "pass"] == [
        ("clock", ["nid0002"]), ("tmp", ["nid0005"])]


def test_demo_cluster_reports_clock_failure(make_mock_site):
    site = make_mock_site((CHECKOUT / "configs/mock/demo.toml").read_text())
    result = site.run_slurm_rt("run", "--distribute=all").expect_exit(1)
    assert "FAIL clock @ nid0011" in result.stdout
    assert "on a mock cluster" in result.stdout


def test_list_and_run_filter_by_name_and_tag(mock):
    suite_file = write_suite(mock, disk=("true", 'tags = ["io", "quick"]'), net=("true", 'tags = ["quick"]'))
    assert mock.run_slurm_rt("validate", suite_file).expect_exit(0).stdout == "valid: 2 tests, 2 variants\n"

    def list_test_names(*filters):
        result = mock.run_slurm_rt("list", suite_file, *filters).expect_exit(0)
        return [line.split()[0] for line in result.stdout.splitlines()]

    assert list_test_names() == ["disk", "net"]
    assert list_test_names("--tag", "io") == ["disk"]
    assert list_test_names("--name", "n*") == ["net"]
    result = mock.run_slurm_rt("run", suite_file, "--tag", "io", "--json").expect_exit(0)
    assert get_status_by_test(result.json) == {"disk": "pass"}


def run_on_terminal(site, *arguments, **variables):
    """Runs slurm-rt on a pseudo-terminal of 80 columns and 24 rows, and returns its output."""
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(master_fd, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    env = site.env | {"HOME": str(site.get_home_directory()), "TERM": "xterm"} | variables
    with subprocess.Popen(["slurm-rt", "--mock", site.cluster_file, *arguments], env=env, stdout=slave_fd,
                          stderr=slave_fd):
        os.close(slave_fd)
        output = b""
        try:
            while chunk := os.read(master_fd, 65536):
                output += chunk
        except OSError:  # EIO: slurm-rt has closed the slave side
            os.close(master_fd)
    return output.decode()


def test_terminal_summary_fits_screen_and_groups_equal_failures(make_mock_site):
    drained_nodes_toml = "".join(f'[[node]]\nnames = "n{i:05}"\nstate = "idle+drain"\nreason = "ticket {i}"\n'
                                 for i in range(100, 10000, 99))
    site = make_mock_site('[[node]]\nnames = "n[00001-10000]"\nstate = "down"\nreason = "off"\n'
                          '[[node]]\nnames = "n[00001-00006]"\nstate = "idle"\n' + drained_nodes_toml)
    suite_file = write_suite(site, loud="seq 100; printf '\\033[31mred\\a\\n'; sleep 0.3; exit 1")
    output = run_on_terminal(site, "run", suite_file, "--distribute=all")
    progress, summary = output.rsplit("\r\033[K", 1)
    assert "of 10000 cases done" in progress
    assert "\n" not in progress
    assert "\033[1;31mFAIL\033[0m loud @ n[00001-00006]" in summary
    assert "?[31mred?" in summary
    assert "scripts/0.0.sh" in summary
    assert len(summary.splitlines()) <= 22

    assert "\033[1" not in run_on_terminal(site, "report", NO_COLOR="1")
    assert "\033[1" not in run_on_terminal(site, "report", "--no-color")
    piped_result = site.run_slurm_rt("report")
    assert "\033" not in piped_result.stdout + piped_result.stderr
    assert "ticket 9901" in piped_result.stdout
