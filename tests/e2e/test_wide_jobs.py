"""When idle nodes share a wide job, and that a test behaves as it does in a single-node job."""

from pathlib import Path

import pytest

from harness import NODES, STANDARD_CLUSTER, USER, wait_until
from harness.reports import (get_case_by_test, get_node_result, get_nodes_by_verdict, get_status_by_test,
                             read_output_bytes, read_output_text)
from harness.suites import write_suite

WIDE_OPTIONS = ["--distribute", "--nodes-per-job=8", "--json"]


def get_job_sizes(report):
    return [job["node_count"] for job in report["jobs"]]


def plan_run(site, suite_file, *options):
    return site.run_slurm_rt("run", suite_file, "--distribute=all", "--dry-run", "--json", *options).expect_exit(0).json


@pytest.fixture
def large_site(make_mock_site):
    return make_mock_site('node = [{names = "n[01-40]"}]')


def test_each_node_has_separate_result(site):
    suite_file = write_suite(
        site,
        says=("echo on $SLURMD_NODENAME; echo mine > file; hostname >&2", 'expect = ["^on"]'),
        fails='[ "$SLURMD_NODENAME" != nid0003 ]',
        hangs=('[ "$SLURMD_NODENAME" != nid0005 ] || sleep 60', 'time_limit = "5s"'))
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).expect_exit(1).json
    assert get_job_sizes(report) == [8]
    assert report["jobs"][0]["nodelist"] == "nid[0001-0008]"
    assert get_nodes_by_verdict(report)["fail"] == ["nid0003", "nid0005"]
    assert get_status_by_test(report, "nid0003") == {"says": "pass", "fails": "fail", "hangs": "pass"}
    assert get_case_by_test(report, "nid0005")["hangs"]["code"] == "timed_out"
    assert "after 5s" in get_node_result(report, "nid0005")["reason"]
    assert "nid0001" not in get_node_result(report, "nid0005")["reason"]
    for node in NODES:
        case = get_case_by_test(report, node)["says"]
        output = read_output_text(report, case) + read_output_text(report, case, "err")
        assert output == f"on {node}\n{node}\n"
    assert site.get_active_jobs() == []


@pytest.mark.parametrize("job", ["{}", "{exclusive = true}", "{cpus_per_task = 2, tasks = 1, options = ['--mem=100']}",
                                 "{gpus_per_node = 1}", "{gpus_per_node = 1, exclusive = true, tasks_per_node = 1}"])
def test_environment_in_wide_job_equals_single_node_job(real, job):
    suite_file = write_suite(real,
                             t=("env; ulimit -a; umask; grep Cpus_allowed_list /proc/self/status", f"job = {job}"))
    volatile_variables = {"PWD", "SLURM_JOBID", "SLURM_JOB_ID", "SLURM_JOB_NAME", "SLURM_TASK_PID", "SLURM_RT_JOB",
                          "SHLVL",
                          "SLURM_RT_CASE", "SLURM_RT_LANE_PID", "SLURM_PROLOG", "OLDPWD", "SLURM_JOB_START_TIME",
                          "SLURM_JOB_END_TIME"}

    def get_environment_lines(nodes_per_job):
        result = real.run_slurm_rt("run", suite_file, "--distribute", "-w", "nid000[1,3]",
                                   f"--nodes-per-job={nodes_per_job}", "--json")
        report = result.expect_exit(0).json
        assert get_job_sizes(report)[0] == nodes_per_job
        lines = read_output_text(report, get_case_by_test(report, "nid0003")["t"]).splitlines()
        return {line for line in lines if line.split("=")[0] not in volatile_variables}

    assert get_environment_lines(2) == get_environment_lines(1)


def test_command_with_srun_runs_in_single_node_job(site):
    report = site.run_slurm_rt("run", write_suite(site, t="srun hostname"), *WIDE_OPTIONS).expect_exit(0).json
    assert get_job_sizes(report) == [1] * 8
    # A static scan of this command cannot detect the call to srun.
    suite_file = write_suite(site, first="true",
                             t=f'"$(command -v sru\\n)" hostname | tee -a {site.work_directory}/ran')
    report = site.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).expect_exit(0).json
    assert get_job_sizes(report) == [8] + [1] * 8
    for node in NODES:
        assert read_output_bytes(report, get_case_by_test(report, node)["t"]) == f"{node}\n".encode()
    assert sorted((site.work_directory / "ran").read_text().split()) == NODES
    assert get_case_by_test(report, "nid0002")["first"]["job_id"] == report["jobs"][0]["id"]


def test_many_idle_nodes_share_job_by_default(large_site):
    large_site.occupy_nodes("n[39-40]")
    suite_file = write_suite(large_site, t="true")
    assert get_job_sizes(plan_run(large_site, suite_file)) == [38, 1, 1]
    assert get_job_sizes(plan_run(large_site, suite_file, "-w", "n[01-16]")) == [1] * 16
    assert get_job_sizes(plan_run(large_site, suite_file, "--nodes-per-job=16")) == [12, 13, 13, 1, 1]
    report = large_site.run_slurm_rt("run", "--distribute", "--json").expect_exit(0).json
    assert get_job_sizes(report) == [38]
    assert len(get_nodes_by_verdict(report)["pass"]) == 38


@pytest.mark.parametrize("test", [
    "mpirun ./a", "touch /scratch/$SLURM_JOB_ID", "cd /tmp && SCRIPT", ("./script", 'sources = ["script"]'),
    ("true", "job = {tasks = 2}"), ("true", "job = {options = ['--licenses=x']}"), ("true", "job = {nodes = 2}")])
def test_ineligible_test_does_not_share_job(large_site, test):
    script = large_site.write_file("script", '#!/bin/sh\nmkdir "/scratch/${SLURM_JOB_ID}"\n', 0o755)
    if isinstance(test, str):
        test = test.replace("SCRIPT", str(script))
    suite_file = write_suite(large_site, other="true", t=test)
    assert max(get_job_sizes(plan_run(large_site, suite_file, "--name=t"))) <= 2


def test_dry_run_counts_jobs_and_waves(large_site):
    suite_file = write_suite(large_site, first="true", second=("true", 'depends_on = ["first"]'))
    result = large_site.run_slurm_rt("run", suite_file, "--distribute", "--dry-run", "--nodes-per-job=8",
                                     "--max-jobs=3")
    output = result.expect_exit(0).stdout
    assert "5 jobs of 8 nodes" in output
    assert "in 10 jobs and 4 waves" in output
    assert [job["wave"] for job in plan_run(large_site, suite_file)["jobs"]] == [1, 2]


def test_ten_thousand_nodes_need_fewer_than_100_jobs(make_mock_site):
    site = make_mock_site('node = [{names = "n[00001-10000]"}]')
    report = plan_run(site, write_suite(site, t="true"))
    assert len(report["jobs"]) == 79
    assert sum(get_job_sizes(report)) == 10000


def test_partition_max_nodes_limits_job_size(make_mock_site):
    site = make_mock_site('node = [{names = "n[01-40]"}]\npartition = [{name = "p", default = true, max_nodes = 10}]')
    suite_file = write_suite(site, t="true")
    assert get_job_sizes(site.run_slurm_rt("run", suite_file, "--distribute", "--json").expect_exit(0).json) == [10] * 4


def test_few_nodes_share_job_under_submit_limit(make_mock_site):
    site = make_mock_site("max_submit_jobs = 1\n" + STANDARD_CLUSTER)
    suite_file = write_suite(site, t="sleep 1")
    assert get_job_sizes(site.run_slurm_rt("run", suite_file, "--distribute", "--json").expect_exit(0).json) == [1, 7]


@pytest.mark.parametrize("flags", ["DenyOnLimit", "NoDecay"])
def test_qos_limit_on_job_size_fails_no_node(make_real_site, flags):
    site = make_real_site(node_count=4, accounting=True, conf="AccountingStorageEnforce=associations,limits,qos")
    site.run_slurm_command("sacctmgr", "-i", "add", "qos", "small", "MaxTRESPerJob=node=2", f"flags={flags}")
    site.run_slurm_command("sacctmgr", "-i", "add", "account", "ops")
    site.run_slurm_command("sacctmgr", "-i", "add", "user", USER, "account=ops", "qos=small")
    wait_until(lambda: site.run_command("sbatch", "--test-only", "--wrap=true", user=USER).exit_status == 0,
               "the controller to load the new user")
    report = site.run_slurm_rt("run", write_suite(site, t="true"), *WIDE_OPTIONS, user=USER).expect_exit(0).json
    assert get_nodes_by_verdict(report) == {"pass": NODES[:4]}
    assert site.get_active_jobs() == []


def test_case_inherits_variables_with_names_used_by_job_script(mock):
    suite_file = write_suite(mock, t=('echo "$name $status $out"', 'expect = ["^a b c$"]'))
    mock.run_slurm_rt("run", suite_file, env={"name": "a", "status": "b", "out": "c"}).expect_exit(0)


def test_passing_case_creates_no_file(mock):
    def count_run_files(count):
        suite_file = write_suite(mock, **{f"t{index}": "echo ok" for index in range(count)})
        report = mock.run_slurm_rt("run", suite_file, *WIDE_OPTIONS).expect_exit(0).json
        return len(list(Path(report["run"]["dir"]).rglob("*")))

    assert count_run_files(20) == count_run_files(1)
