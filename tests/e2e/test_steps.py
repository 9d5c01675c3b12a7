"""Resource usage of running job steps."""

from harness import wait_until
from harness.suites import write_suite

SPIN_THEN_SLEEP = ("srun bash -c 'x=$(head -c 20000000 /dev/zero | tr \"\\0\" x); "
                   "until (( $(cut -d\" \" -f14 /proc/$$/stat) > 60 )); do for i in {{1..20000}}; do :; done; done; "
                   "touch {0}/sleeping.$SLURMD_NODENAME; sleep 600; echo $x'")


def start_two_node_step(site):
    suite_file = write_suite(site, t=(SPIN_THEN_SLEEP.format(site.work_directory), "job = {nodes = 2}"))
    site.start_slurm_rt("run", suite_file, "-w", "nid000[1-2]")
    wait_until(lambda: len(list(site.work_directory.glob("sleeping.*"))) == 2, "the tasks to sleep")
    steps = site.run_slurm_rt("status", "--steps", "--json").expect_exit(0).json["steps"]
    return [step for step in steps if step["step"] == "0"]


def test_status_reports_cpu_time_and_memory_per_step_node(site):
    steps = start_two_node_step(site)
    assert [(step["node"], step["tasks"]) for step in steps] == [("nid0001", 1), ("nid0002", 1)]
    for step in steps:
        assert 0.5 <= step["cpu_seconds"] < 10
        assert step["rss_bytes"] > 20e6
    assert "batch" in site.run_slurm_rt("status", "--steps").expect_exit(0).stdout
    if not site.is_mock:
        sstat_output = site.run_slurm_command("sstat", "-nP", "--noconvert", "-j", f"{steps[0]['job_id']}.0", "-o",
                                              "TRESUsageInTot")
        sstat_totals = dict(item.split("=") for item in sstat_output.strip().split(","))
        assert abs(sum(step["rss_bytes"] for step in steps) / int(sstat_totals["mem"]) - 1) < 0.02
        assert abs(sum(step["cpu_seconds"] for step in steps) - int(sstat_totals["cpu"].split(":")[-1])) <= 1


def test_usage_of_unresponsive_node_is_not_available(make_real_site):
    site = make_real_site(node_count=2, conf="MessageTimeout=2")
    start_two_node_step(site)
    site.kill_node("nid0002")
    steps = site.run_slurm_rt("status", "--steps", "--json").expect_exit(0).json["steps"]
    assert [step["cpu_seconds"] for step in steps if step["node"] == "nid0002"] == [None]
    site.apply_controller_action("stop")
    assert "not available" in site.run_slurm_rt("status", "--steps").expect_exit(0).stdout


def test_timeout_reason_lists_nodes_still_running(site):
    script = ("srun bash -c 'case $SLURMD_NODENAME in nid0001) exit ;; nid0002) sleep 600 ;; "
              "*) while :; do :; done ;; esac'")
    suite_file = write_suite(site, t=(script, 'time_limit = "8s"', "job = {nodes = 3}"))
    summary = site.run_slurm_rt("run", suite_file, "-w", "nid000[1-3]").expect_exit(1).stdout
    assert "timed out after 8s; still running on nid0002 (not using CPU), nid0003 (using CPU)" in summary
