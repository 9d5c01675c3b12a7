"""Runs under Slurm, node and file system faults. A test uses real Slurm if the fault can be injected there."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import NODES, STANDARD_CLUSTER, require_root, wait_until
from harness.real import write_failing_prolog
from harness.reports import get_case_by_test, get_node_codes, get_node_result, get_nodes_by_verdict, get_status_by_test
from harness.suites import make_wait_command, write_suite


def start_blocked_run(site, *options, nodes="nid000[1-2]", count=2, hanging_node="none"):
    """Starts a run of three tests, and returns when the second is blocked on `count` nodes.

    That test continues when the file `unblock` exists, except on `hanging_node`.
    """
    wait_command = make_wait_command(site.work_directory / "unblock")
    wait_command += f'; [ $SLURMD_NODENAME != {hanging_node} ] || sleep 200'
    suite_file = write_suite(site, before="true", waits=wait_command, later="true")
    process = site.start_slurm_rt("run", suite_file, "--distribute", "-w", nodes, "--json", *options)
    wait_until(lambda: len(list(site.work_directory.glob("unblock.*"))) == count, "the cases to start")
    return process


def get_job_id_on_node(site, node):
    return next(job.id for job in site.get_active_jobs() if job.nodes == node)


def make_site_with_fault(make_mock_site, fault, settings=""):
    return make_mock_site(f"{settings}\n{STANDARD_CLUSTER}\n[[fault]]\n{fault}")


@pytest.mark.parametrize("fault_action, recovery_action", [("stop", "start"), ("stall", "continue")])
def test_controller_outage_during_run_fails_no_case(site, fault_action, recovery_action):
    process = start_blocked_run(site, "--max-jobs=2", nodes="nid000[1-4]")
    site.apply_controller_action(fault_action)
    (site.work_directory / "unblock").touch()
    wait_until(lambda: "trying again" in process.stderr, "slurm-rt to detect the outage")
    site.apply_controller_action(recovery_action)
    report = process.wait(180).expect_exit(0).json
    assert get_nodes_by_verdict(report)["pass"] == NODES[:4]
    assert len(report["jobs"]) == 4


def test_accepted_submit_that_times_out_runs_once(make_real_site):
    site = make_real_site(node_count=3, conf="MessageTimeout=2")
    suite_file = write_suite(site, t=f"echo $SLURMD_NODENAME >> {site.work_directory}/ran")
    # A local build blocks the run between its first controller request and its first submit.
    build_command = make_wait_command(site.work_directory / "unblock")
    suite_file.write_text(suite_file.read_text() + f"build = '{build_command}'\nbuild_job = {{local = true}}\n")
    process = site.start_slurm_rt("run", suite_file, "--distribute", "-w", "nid0001", "--json")
    wait_until(lambda: list(site.work_directory.glob("unblock.*")), "the build to start")
    site.apply_controller_action("stall")
    (site.work_directory / "unblock").touch()
    wait_until(lambda: "submission is unknown" in process.stderr or "trying again" in process.stderr,
               "the submit to time out")
    site.apply_controller_action("continue")
    assert get_status_by_test(process.wait().expect_exit(0).json) == {"t": "pass"}
    assert (site.work_directory / "ran").read_text() == "nid0001\n"
    assert site.get_active_jobs() == []


def test_lost_submit_reply_creates_no_duplicate_job(make_mock_site):
    site = make_site_with_fault(make_mock_site, 'kind = "reply_lost"\nnth = 2', 'message_timeout = "100ms"')
    result = site.run_slurm_rt("run", "--distribute", "--json").expect_exit(0)
    assert get_nodes_by_verdict(result.json) == {"pass": NODES}
    assert len(site.get_jobs()) == 8


def test_purged_job_is_evaluated_from_its_records(make_mock_site):
    site = make_site_with_fault(make_mock_site, 'kind = "purged"')
    suite_file = write_suite(site, t='[ "$SLURMD_NODENAME" != nid0002 ]')
    report = site.run_slurm_rt("run", suite_file, "--distribute", "-p", "debug", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report)["pass"] == ["nid0001"]
    assert get_nodes_by_verdict(report)["fail"] == ["nid0002"]


def test_node_that_dies_during_job_fails(site):
    process = start_blocked_run(site, hanging_node="nid0002")
    site.kill_node("nid0002")
    if not site.is_mock:
        site.set_nodes_down("nid0002", "Not responding")
    (site.work_directory / "unblock").touch()
    report = process.wait().expect_exit(1).json
    assert get_status_by_test(report, "nid0002") == {"before": "pass", "waits": "fail", "later": "untested"}
    assert get_case_by_test(report, "nid0002")["waits"]["code"] == "job_node_fail"
    assert "NODE_FAIL" in get_node_result(report, "nid0002")["reason"]
    assert get_node_result(report, "nid0001")["verdict"] == "pass"


def test_node_that_died_before_job_fails(make_real_site):
    site = make_real_site(node_count=2, conf="MessageTimeout=2\nSlurmdTimeout=10")
    site.kill_node("nid0002")
    suite_file = write_suite(site, t="true")
    report = site.run_slurm_rt("run", suite_file, "--distribute=all", "--json", timeout=180).expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": ["nid0001"], "fail": ["nid0002"]}
    assert site.get_active_jobs() == []


def test_node_with_failing_prolog_fails(make_real_site, make_temp_directory):
    site = make_real_site(node_count=2, conf=write_failing_prolog("nid0002", make_temp_directory))
    report = site.run_slurm_rt("run", "--distribute=all", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"pass": ["nid0001"], "fail": ["nid0002"]}
    assert get_case_by_test(report, "nid0002")["job"]["code"] == "node_drained_at_launch"
    assert "Prolog error" in get_node_result(report, "nid0002")["reason"]
    assert site.get_active_jobs() == []


def test_failing_prolog_on_second_node_fails_only_that_node(make_real_site, make_temp_directory):
    site = make_real_site(node_count=2, conf=write_failing_prolog("nid0002", make_temp_directory))
    suite_file = site.write_file("pair.toml", "[[test]]\nname = 'pair'\nrun = 'srun true; sleep 60'\njob.nodes = 2")
    report = site.run_slurm_rt("run", suite_file, "--distribute=all", "--json", timeout=120).expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == ["nid0002"]
    assert "Prolog error" in get_node_result(report, "nid0002")["reason"]


def test_job_submit_plugin_rejection_is_reported(make_real_site):
    site = make_real_site(node_count=2)
    site.apply_controller_action("stop")
    site.get_slurm_conf().write_text(site.get_slurm_conf().read_text() + "JobSubmitPlugins=lua\n")
    site.get_slurm_conf().with_name("job_submit.lua").write_text("""
        function slurm_job_submit() slurm.log_user("name an account") return slurm.ERROR end
        function slurm_job_modify() return slurm.SUCCESS end""")
    site.apply_controller_action("start")
    wait_until(lambda: site.run_slurm_rt("nodes", "--state=idle").stdout == "nid[0001-0002]\n", "the nodes to be idle")
    report = site.run_slurm_rt("run", "--distribute=all", "--json").expect_exit(3).json
    assert all(case["code"] == "job_refused" and "name an account" in case["reason"] for case in report["cases"])
    assert len(report["jobs"]) <= 2


@pytest.mark.parametrize("kind", ["node_dead_at_launch", "prolog_fails"])
def test_node_that_cannot_launch_job_fails(make_mock_site, kind):
    site = make_site_with_fault(make_mock_site, f'kind = "{kind}"\nnodes = "nid0002"')
    report = site.run_slurm_rt("run", "--distribute", "-p", "debug", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report)["pass"] == ["nid0001"]
    assert get_nodes_by_verdict(report)["fail"] == ["nid0002"]
    assert site.get_active_jobs() == []


def test_externally_cancelled_job_fails_no_node(site):
    process = start_blocked_run(site, hanging_node="nid0002")
    site.cancel_job(get_job_id_on_node(site, "nid0002"))
    site.wait_for_jobs(1, "CANCELLED")
    (site.work_directory / "unblock").touch()
    report = process.wait().expect_exit(3).json
    assert get_status_by_test(report, "nid0002") == {"before": "pass", "waits": "untested", "later": "untested"}
    assert get_node_codes(report, "nid0002") == {"job_cancelled"}


def test_preempted_job_fails_no_node(make_real_site):
    site = make_real_site(node_count=2, conf="PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                                             "PartitionName=urgent Nodes=nid0001 PriorityTier=9")
    process = start_blocked_run(site, nodes="nid0001", count=1)
    site.run_slurm_command("sbatch", "-p", "urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    report = process.wait().expect_exit(3).json
    assert get_status_by_test(report) == {"before": "pass", "waits": "untested", "later": "untested"}
    assert get_case_by_test(report)["waits"]["code"] == "job_preempted"
    assert "PREEMPTED" in get_case_by_test(report)["waits"]["reason"]


def test_requeued_job_is_evaluated_from_last_attempt(real):
    process = start_blocked_run(real, nodes="nid0001", count=1)
    job_id = get_job_id_on_node(real, "nid0001")
    real.run_slurm_command("scontrol", "update", f"jobid={job_id}", "requeue=1")
    real.run_slurm_command("scontrol", "requeue", job_id)
    wait_until(lambda: any(job.id != job_id for job in real.get_jobs()), "a second job")
    (real.work_directory / "unblock").touch()
    report = process.wait().expect_exit(0).json
    assert [case["job_id"] == job_id for case in report["cases"]] == [True, False, False]
    assert real.get_active_jobs() == []


@pytest.mark.parametrize("fault, status, code, job_state", [
    ('kind = "out_of_memory"', "error", "job_out_of_memory", "OUT_OF_MEMORY"),
    ('kind = "time_out"', "error", "job_timed_out", "TIMEOUT"),
    ('kind = "node_dies"', "fail", "job_node_fail", "NODE_FAIL"),
    ('kind = "preempted"', "untested", "job_preempted", "PREEMPTED"),
    ('kind = "deadline"', "untested", "job_missed_deadline", "DEADLINE"),
])
def test_matching_output_does_not_pass_if_job_ends_abnormally(make_mock_site, fault, status, code, job_state):
    if "deadline" not in fault:
        fault += '\nafter = "500ms"'
    site = make_site_with_fault(make_mock_site, fault)
    report = site.run_slurm_rt("run", write_suite(site, t=("echo OK; sleep 60", 'expect = ["OK"]')), "--json").json
    assert report["cases"][0]["status"] == status
    assert report["cases"][0]["code"] == code
    assert job_state in report["cases"][0]["reason"]


def test_job_past_slurm_deadline_is_untested(real):
    real.occupy_nodes("nid0001")
    suite_file = write_suite(real, t="true")
    result = real.run_slurm_rt("run", suite_file, "-w", "nid0001", "-J", "time=1", "-J", "deadline=now+63", "--json")
    assert result.expect_exit(3).json["cases"][0]["code"] == "job_missed_deadline"


def test_job_time_limit_is_case_error(make_real_site):
    site = make_real_site(node_count=2)
    suite_file = write_suite(site, t=("echo OK; sleep 600", 'expect = ["OK"]', 'time_limit = "10m"'))
    case = site.run_slurm_rt("run", suite_file, "-J", "time=1", "--json", timeout=240).expect_exit(1).json["cases"][0]
    assert case["status"] == "error"
    assert case["code"] == "job_timed_out"


@pytest.fixture
def frozen_filesystem(make_temp_directory):
    """Yields a directory in which every write blocks uninterruptibly, and a function that unfreezes it."""
    require_root("to freeze a file system")
    image = make_temp_directory("image") / "image"
    mount_point = make_temp_directory("frozen")
    subprocess.run(f"truncate -s 16M {image} && mkfs.ext4 -q {image} && mount -o loop {image} {mount_point}",
                   shell=True, check=True)
    unfreeze_command = f"fsfreeze --unfreeze {mount_point}"
    subprocess.run(["fsfreeze", "--freeze", mount_point], check=True)
    yield mount_point, lambda: subprocess.run(unfreeze_command, shell=True, check=False)
    subprocess.run(f"{unfreeze_command}; umount --lazy {mount_point}", shell=True, check=True)


def test_unkillable_case_ends_only_its_job(frozen_filesystem, make_real_site):
    directory, unfreeze = frozen_filesystem
    site = make_real_site(node_count=2)
    try:
        suite_file = write_suite(site, stuck=(f"echo x > {directory}/file", 'time_limit = "1s"'), later="true")
        report = site.run_slurm_rt("run", suite_file, "--json", timeout=180).expect_exit(1).json
    finally:
        unfreeze()  # the site cannot shut down while a process is blocked
    assert get_status_by_test(report) == {"stuck": "fail", "later": "pass"}
    assert get_case_by_test(report)["stuck"]["code"] == "unkillable_process"
    assert len(report["jobs"]) == 2


def test_full_run_directory_gives_no_pass_or_fail_verdict(make_real_site):
    site = make_real_site(node_count=3)
    mount_command = f"mkdir -p {site.work_directory}/runs; mount -t tmpfs -o size=256k none {site.work_directory}/runs"
    site.run_command("sh", "-ec", mount_command).expect_exit(0)
    for node in NODES[:3]:  # a node copies the login host's mount table at boot
        site.kill_node(node)
        site.boot_node(node)
    suite_file = write_suite(site, first="true", floods="head -c 10M /dev/zero", later="echo x")
    result = site.run_slurm_rt("run", suite_file, "--distribute=all", "--run-dir", "runs", "--json",
                               timeout=120).expect_exit(4)
    assert "fail" not in get_nodes_by_verdict(result.json)
    assert "pass" not in get_nodes_by_verdict(result.json)
    assert "full" in result.stdout or "No space left" in result.stdout
    assert site.get_active_jobs() == []


def run_with_damaged_records(site, damage_records):
    """Runs one job to completion while its records file is replaced by the result of `damage_records`."""
    process = start_blocked_run(site, "--file-wait=4s", nodes="nid0001", count=1)
    records_file = next(site.get_home_directory().glob(".local/state/slurm-rt/runs/*/results/*.records"))
    intact_file = Path(shutil.move(records_file, site.work_directory / "moved"))
    records_file.write_bytes(damage_records(intact_file.read_bytes()))
    (site.work_directory / "unblock").touch()
    site.wait_for_no_jobs()
    return process, records_file, intact_file


def test_delayed_records_are_awaited(site):
    process, records_file, intact_file = run_with_damaged_records(site, lambda text: b"")
    records_file.write_bytes(intact_file.read_bytes())
    assert set(get_status_by_test(process.wait().expect_exit(0).json).values()) == {"pass"}


def test_truncated_record_is_error(site):
    process, _, _ = run_with_damaged_records(site, lambda text: text + b"end 1 case exited 0 1 0 0")
    assert get_status_by_test(process.wait().expect_exit(4).json) == {
        "before": "pass", "waits": "error", "later": "error"}


def test_job_moved_to_other_node_passes_no_node(real):
    real.occupy_nodes("nid0002")
    process = real.start_slurm_rt("run", write_suite(real, t="true"), "--distribute=avail", "-w", "nid0002", "--json")
    job_id = real.wait_for_jobs(1, "PENDING")[0].id
    real.run_slurm_command("scontrol", "update", f"jobid={job_id}", "reqnodelist=nid0003")
    report = process.wait().expect_exit(3).json
    assert get_node_codes(report, "nid0002") == {"job_ran_on_other_nodes"}
    assert get_node_result(report, "nid0002")["reason"] == "Slurm ran its job on nid0003 instead"


def start_run_that_fails_once(site):
    unblock_file = site.work_directory / "unblock"
    script = f"[ -e {unblock_file} ] || {{ {make_wait_command(unblock_file)}; false; }}"
    process = site.start_slurm_rt("run", write_suite(site, t=script), "--distribute", "-w", "nid0001", "--json")
    wait_until((site.work_directory / "unblock.nid0001").exists, "the case to start")
    return process


def test_failure_during_controller_outage_is_retried(mock):
    process = start_run_that_fails_once(mock)
    mock.apply_controller_action("stop")
    wait_until(lambda: "trying again" in process.stderr, "slurm-rt to detect the outage")
    (mock.work_directory / "unblock").touch()
    mock.apply_controller_action("start")
    assert len(process.wait().expect_exit(0).json["jobs"]) == 2


def test_failure_in_suspended_job_is_retried(real):
    process = start_run_that_fails_once(real)
    job_id = get_job_id_on_node(real, "nid0001")
    real.run_slurm_command("scontrol", "suspend", job_id)
    real.run_slurm_command("scontrol", "resume", job_id)
    (real.work_directory / "unblock").touch()
    assert len(process.wait().expect_exit(0).json["jobs"]) == 2


def test_crash_before_interrupt_is_reported_as_failure(mock):
    suite_file = write_suite(mock, crashes="kill -SEGV $$", waits=make_wait_command(mock.work_directory / "unblock"))
    process = mock.start_slurm_rt("run", suite_file, "--json")
    wait_until(lambda: list(mock.work_directory.glob("unblock.*")), "the second case to start")
    process.send_ctrl_c()
    assert get_status_by_test(process.wait().json) == {"crashes": "fail", "waits": "untested"}


def test_node_with_read_only_run_directory_fails(make_real_site):
    site = make_real_site(node_count=3)
    runs_directory = site.work_directory / "runs"
    runs_directory.mkdir()
    site.run_on_node("nid0001", "mount", "--bind", "-o", "ro", runs_directory, runs_directory).expect_exit(0)
    suite_file = write_suite(site, t="true")
    report = site.run_slurm_rt("run", suite_file, "--distribute", "--run-dir", "runs", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"fail": ["nid0001"], "pass": ["nid0002", "nid0003"]}
