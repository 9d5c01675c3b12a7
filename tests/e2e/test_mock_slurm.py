"""The mock behaves like real Slurm, and injects the configured faults."""

import os
from pathlib import Path

import pytest

from harness import CHECKOUT, STANDARD_CLUSTER, USER, wait_until

BLOCKING_SCRIPT = "touch started; exec sleep 600"


def run_client(site, *arguments, **options):
    env = {}
    if site.is_mock:
        env = {"LD_LIBRARY_PATH": site.install_prefix / "lib/slurm-rt/mock", "SLURM_RT_MOCK": site.cluster_file}
    return site.run_command(site.install_prefix / "lib/tests/libslurm_client", *arguments, env=env, **options)


def submit_job(site, script, *settings, **options):
    return int(run_client(site, "submit", script, *settings, **options).expect_exit(0).stdout)


def run_job_and_read_output(site, script, *settings, **options):
    job_id = submit_job(site, script, *settings, **options)
    wait_until(lambda: not any(job.id == job_id for job in site.get_active_jobs()), "the job to end")
    return (site.work_directory / f"slurm-{job_id}.out").read_text()


def make_cluster_with_fault(kind, extra_keys=""):
    return f'{STANDARD_CLUSTER}\n[[fault]]\nkind = "{kind}"\n{extra_keys}'


def test_job_and_tasks_get_slurm_environment(site):
    script = """
        echo $(hostname) $SLURMD_NODENAME $SLURM_JOB_NODELIST $SLURM_JOB_CPUS_PER_NODE $SLURM_TASKS_PER_NODE $(id -un)
        echo in | srun -l bash -c 'echo $(hostname) $SLURM_PROCID/$SLURM_NTASKS $(cat)' | sort
        srun -N1 -n1 -w nid0003 bash -c 'exit 7' 2>/dev/null; echo $?
        srun -n 3 true 2>/dev/null; echo $?"""
    assert run_job_and_read_output(site, script, "nodelist=nid[0002-0003]", "nodes=2", user=USER).splitlines() == [
        f"nid0002 nid0002 nid[0002-0003] 1(x2) 1(x2) {USER}", "0: nid0002 0/2 in", "1: nid0003 1/2 in", "7", "1"]


@pytest.mark.parametrize("settings, message", [
    (["partition=none"], "Invalid partition name"),
    (["nodelist=nid0099"], "Invalid node name"),
    (["nodelist=nid0003", "partition=debug"], "configuration is not available"),
    (["constraint=amd|sparc"], "Invalid feature"),
    (["constraint=intel|amd&gpu", "nodelist=nid0002"], "configuration is not available"),
    (["gres=gres:gpu:3"], "configuration is not available"),
    (["gres=gres:fpga:1"], "Invalid generic resource"),
    (["gres=gpu:1"], "Invalid Trackable RESource"),
    (["reservation=none"], "reservation is invalid"),
])
def test_invalid_job_is_rejected(site, settings, message):
    assert message in run_client(site, "submit", "true", *settings).expect_exit(1).stderr


def test_hostlist_compression_matches_slurm(site):
    names = "n1 n2 n3 n9 n10 n012 n013 login m5 n4 r1n1 r1n2 r2n1 x099 x100".split()
    assert run_client(site, "hostlist", *names).stdout == "n[1-3,9-10,012-013],login,m5,n4,r1n[1-2],r2n1,x[099-100]\n"


def test_job_is_pending_on_drained_busy_and_reserved_nodes(site):
    site.drain_nodes("nid0001", "bad fan")
    site.occupy_nodes("nid0002")
    site.occupy_nodes("nid0004", cpus=4)
    site.create_reservation("kept", "nid0003")
    drained_job, busy_job, reserved_job = (submit_job(site, "true", f"nodelist=nid000{number}") for number in (1, 2, 3))
    assert run_job_and_read_output(site, "hostname", "reservation=kept") == "nid0003\n"
    assert [job.id for job in site.get_active_jobs()] == [drained_job, busy_job, reserved_job]
    assert run_client(site, "job", drained_job).json["node_unavailable"]
    assert site.get_node("nid0001").state == {"IDLE", "DRAIN"}
    assert site.get_node("nid0001").reason == "bad fan"
    assert "ALLOCATED" in site.get_node("nid0002").state
    assert "MIXED" in site.get_node("nid0004").state
    assert site.get_reservations() == ["kept"]
    assert site.get_request_counts()["submit"] >= 4

    site.resume_nodes("nid0001")
    site.release_nodes("nid0002")
    site.cancel_job(reserved_job)
    site.wait_for_no_jobs()
    assert [job.state for job in site.get_jobs()] == ["COMPLETED", "COMPLETED", "CANCELLED", "COMPLETED"]


def test_steps_are_listed_and_cancel_sends_sigterm_first(site):
    # Slurm signals the job's processes in any order, so the shell outlives its children and its trap starts none.
    script = ("trap ': > warned; exit 3' TERM; srun sh -c 'touch $(hostname); exec sleep 600' & "
              "while :; do sleep 1; done")
    job_id = submit_job(site, script, "nodelist=nid[0001-0002]", "nodes=2")
    wait_until(lambda: len(list(site.work_directory.glob("nid*"))) == 2, "both tasks to start")
    expected = ["batch nid0001 1", "sh nid0001 1", "sh nid0002 1"]
    site.env["LSAN_OPTIONS"] = "detect_leaks=0"  # libslurm 22.05 leaks a string of each step
    wait_until(lambda: sorted(run_client(site, "steps", job_id).stdout.splitlines()) == expected, "the steps")
    run_client(site, "cancel", job_id).expect_exit(0)
    site.wait_for_no_jobs()
    assert (site.work_directory / "warned").exists()
    assert "already completing or completed" in run_client(site, "cancel", job_id).expect_exit(1).stderr


def test_job_end_kills_all_its_processes(mock):
    pid = int(run_job_and_read_output(mock, "setsid sleep 600 & echo $!; exit 3"))
    assert not Path(f"/proc/{pid}").exists()
    assert run_client(mock, "job", 1).json["wait_status"] == 3 << 8


def test_controller_keeps_state_across_restarts(mock):
    state_directory = mock.work_directory / "own"  # no `mock-slurm hold` keeps this controller running
    mock.env["SLURM_RT_MOCK_STATE"] = state_directory
    mock.drain_nodes("nid0005", "kept")
    submit_job(mock, "until [ -e unblock ]; do sleep 0.01; done")
    mock.write_file("unblock", "")
    wait_until(lambda: mock.run_command("flock", "--nonblock", state_directory / "lock", "true").exit_status == 0,
               "the controller to exit")
    assert [job.state for job in mock.get_jobs()] == ["COMPLETED"]
    assert mock.get_node("nid0005").reason == "kept"


@pytest.mark.parametrize("kind, state", [
    ("node_dies", "NODE_FAIL"), ("prolog_fails", "CANCELLED"), ("preempted", "PREEMPTED"), ("time_out", "TIMEOUT"),
    ("out_of_memory", "OUT_OF_MEMORY"), ("deadline", "DEADLINE"), ("cancelled", "CANCELLED"),
    ("requeued", "PENDING"), ("node_dead_at_launch", "PENDING"),
])
def test_fault_affects_only_configured_node(make_mock_site, kind, state):
    site = make_mock_site(make_cluster_with_fault(kind, 'nodes = "nid0002"'))
    for node in ("nid0001", "nid0002"):
        submit_job(site, BLOCKING_SCRIPT, f"nodelist={node}")
    wait_until(lambda: [job.state for job in site.get_jobs()] == ["RUNNING", state], f"the job to be {state}")
    assert run_client(site, "job", 2).json["restarts"] == (state == "PENDING")


def test_step_with_no_kill_survives_node_failure(mock):
    submit_job(mock,
               "srun --no-kill sh -c 'touch $(hostname); until [ -e unblock ]; do sleep 0.01; done; hostname'; true",
               "nodelist=nid[0001-0002]", "nodes=2", "kill_on_node_fail=0")
    wait_until((mock.work_directory / "nid0002").exists)
    mock.kill_node("nid0002")
    wait_until(lambda: "DOWN" in mock.get_node("nid0002").state)
    mock.write_file("unblock", "")
    assert mock.wait_for_jobs(state="COMPLETED")[0].nodes == "nid0001"
    assert (mock.work_directory / "slurm-1.out").read_text() == "srun: error: Node failure on nid0002\nnid0001\n"


@pytest.mark.parametrize("kind, message, accepted", [
    ("reply_lost", "timed out", True), ("controller_stalls", "timed out", True),
    ("controller_down", "connect failure", False), ("submit_limit", "submit limit", False),
])
def test_failed_submit_is_accepted_depending_on_fault(make_mock_site, kind, message, accepted):
    site = make_mock_site('message_timeout = "50ms"' + make_cluster_with_fault(kind, "nth = 1"))
    assert message in run_client(site, "submit", "true").expect_exit(1).stderr
    site.apply_controller_action("start")
    site.apply_controller_action("continue")
    assert submit_job(site, "true") == 1 + accepted


def test_random_faults_are_determined_by_seed(make_mock_site):
    def get_submit_statuses(seed):
        site = make_mock_site(f"seed = {seed}" + make_cluster_with_fault("submit_limit", "probability = 0.5"))
        return [run_client(site, "submit", "true").exit_status for _ in range(12)]

    assert get_submit_statuses(1) == get_submit_statuses(1) != get_submit_statuses(2)


def test_time_limit_purge_and_submit_limit_are_enforced(make_mock_site):
    site = make_mock_site('minute = "20ms"\nmax_submit_jobs = 1' + make_cluster_with_fault("purged", "nth = 2"))
    submit_job(site, BLOCKING_SCRIPT, "minutes=1")
    site.wait_for_jobs(state="TIMEOUT")
    job = submit_job(site, BLOCKING_SCRIPT)
    assert "submit limit" in run_client(site, "submit", "true").expect_exit(1).stderr
    site.cancel_job(job)
    wait_until(lambda: [job.id for job in site.get_jobs()] == [1], "the purge")


def test_node_overrides_apply_only_to_their_node(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER + """
[[node]]
names = "nid0001"
env = { SPEED = "slow" }
clock_offset = "-24h"
[[node]]
names = "nid0003"
sees_work_dir = false""")
    site.write_file("marker", "")
    script = """srun -l bash -c 'echo ${SPEED:-fast} $(((%d - $(date +%%s) + 600) / 3600)) $(ls %s 2>&- | wc -l)' | sort
             """ % (os.stat(site.work_directory).st_mtime, site.work_directory / "marker")
    assert run_job_and_read_output(site, script, "nodelist=nid[0001-0003]", "nodes=3").splitlines() == [
        "0: slow 24 1", "1: fast 0 1", "2: fast 0 0"]


def test_cluster_file_error_reports_line_number(mock):
    file = mock.write_file("bad.toml", '[[node]]\nnames = "n1"\nstate = "idel"\n')
    result = mock.run_command("mock-slurm", "--mock", file, "show", "nodes",
                              env={"SLURM_RT_MOCK_STATE": mock.work_directory / "own"})
    assert "bad.toml:3: state: unknown state 'idel'; did you mean 'idle'?" in result.expect_exit(1).stderr


@pytest.mark.parametrize("name, count", [("demo", 16), ("large", 10_000)])
def test_sample_cluster_has_expected_node_count(make_mock_site, name, count):
    site = make_mock_site((CHECKOUT / f"configs/mock/{name}.toml").read_text())
    assert len(site.get_nodes()) == count
