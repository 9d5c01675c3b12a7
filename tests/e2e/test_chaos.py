"""Random combinations of faults on the mock. SLURM_RT_CHAOS_SEEDS sets the number of seeds (default 200)."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import MockSite, wait_until
from harness.suites import write_suite

SEED_COUNT = int(os.environ.get("SLURM_RT_CHAOS_SEEDS", 200))
BATCH_SIZE = 50
NODES = ["n1", "n2", "n3"]
CALL_FAULTS = ["controller_down", "controller_stalls", "reply_lost", "submit_limit", "node_drained"]
JOB_FAULTS = ["node_dies", "node_dead_at_launch", "prolog_fails", "preempted", "requeued", "out_of_memory",
              "time_out", "cancelled", "deadline", "purged"]
NODE_FAULTS = {"node_dies", "node_dead_at_launch", "prolog_fails", "out_of_memory", "time_out"}


def make_random_fault(rng, kind):
    lines = ["[[fault]]", f'kind = "{kind}"', f"times = {rng.randint(1, 3)}"]
    if kind in ("controller_down", "controller_stalls"):
        lines += [f'call = "{rng.choice(["submit", "load_jobs", "cancel"])}"', f'for = "{rng.randint(20, 300)}ms"']
    if kind == "requeued" or (kind == "preempted" and rng.random() < 0.5):
        lines.append('for = "50ms"')
    if kind in JOB_FAULTS:
        lines.append('jitter = "100ms"')
    return "\n".join([*lines, f"probability = {rng.choice([0.3, 0.6, 1.0])}", ""])


def run_with_faults(site, rng, bad_node):
    """Returns the final ProcessResult. With probability 0.3, the run is killed and resumed first."""
    log_command = f"echo $SLURMD_NODENAME $SLURM_RT_JOB >> {site.work_directory}/"
    suite_file = write_suite(site, one=f"{log_command}one", two=f"[ $SLURMD_NODENAME != {bad_node} ]; {log_command}two")
    process = site.start_slurm_rt("run", suite_file, "--distribute=all", "--json", f"--max-jobs={rng.randint(1, 3)}",
                                  "--file-wait=200ms", f"--nodes-per-job={rng.randint(1, 3)}")
    if rng.random() < 0.3:
        wait_until(lambda: "started" in process.stderr or not process.is_running, "the run to start")
        runs_directory = site.get_home_directory() / ".local/state/slurm-rt/runs"
        wait_until(lambda: list(runs_directory.glob("*/results/*")) or not process.is_running, "the first result file")
        time.sleep(rng.random() * 0.1)
        process.send_signal(signal.SIGKILL)
        process.wait()
        return site.run_slurm_rt("resume", "--json", timeout=120)
    return process.wait(120)


def check_seed(install_prefix, root_directory, seed):
    rng = random.Random(seed)
    kinds = rng.sample(CALL_FAULTS + JOB_FAULTS, rng.randint(1, 4))
    cluster_toml = f'seed = {seed}\nmessage_timeout = "100ms"\nslurmd_timeout = "50ms"\nnode = [{{names = "n[1-3]"}}]\n'
    cluster_toml += "".join(make_random_fault(rng, kind) for kind in kinds)
    bad_node = rng.choice([*NODES, "none"])
    with MockSite(install_prefix, root_directory, cluster_toml) as site:
        result = run_with_faults(site, rng, bad_node)
        report = result.json
        assert [node["name"] for node in report["nodes"]] == NODES
        assert len(report["cases"]) == 6

        for case in report["cases"]:
            execution_log = site.work_directory / case["test"]
            assert case["reason"] or case["status"] == "pass"
            assert case["code"] or case["status"] == "pass"
            if case["status"] == "pass":
                assert case["nodes"][0] in execution_log.read_text().split(), "the case passed but did not run"
        for node in report["nodes"]:
            node_statuses = {case["status"] for case in report["cases"] if case["nodes"] == [node["name"]]}
            assert (node["verdict"] == "pass") == (node_statuses == {"pass"})
            if node["verdict"] == "fail" and node["name"] != bad_node:
                assert NODE_FAULTS & set(kinds), f"the node failed without a node fault: {node}"
        assert (result.exit_status == 0) == all(node["verdict"] == "pass" for node in report["nodes"])
        assert result.exit_status in (0, 1, 3, 4)
        assert not [job for job in site.get_active_jobs() if job.state != "COMPLETING"], "a job is still active"


@pytest.mark.parametrize("first_seed", range(0, SEED_COUNT, BATCH_SIZE))
def test_invariants_hold_under_random_faults(install_prefix, make_temp_directory, first_seed):
    def get_seed_error(seed):
        try:
            check_seed(install_prefix, make_temp_directory("chaos"), seed)
        except (AssertionError, ValueError) as error:
            return f"seed {seed}: {error}"
        return None

    seeds = range(first_seed, min(first_seed + BATCH_SIZE, SEED_COUNT))
    with ThreadPoolExecutor(10) as pool:
        assert [error for error in pool.map(get_seed_error, seeds) if error] == []
