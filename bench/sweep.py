#!/usr/bin/env python3
"""Times sweeps on real Slurm daemons, against bare libslurm and ReFrame from the same run. Needs root.

    sudo REFRAME=/path/to/reframe bench/sweep.py [--rounds 13] [sweep] [submit-limit] [rate] [plan] [polling] [clusters]

The programs run in round-robin order, and the results are means. ReFrame runs once.
"""

import argparse
import re
import subprocess
from collections.abc import Callable
from functools import partial

from costs import Cost, measure_means
from real_site import TEST_COMMAND, Site, start_real_site, write_suite
from table import BUILD, PROGRAM, Argv, print_heading, print_row, print_timed_row

BARE_LIBSLURM = BUILD / "bench/bare_libslurm"
USER = "daemon"
SLURM_VERSION = subprocess.check_output([PROGRAM, "--version"], text=True).split()[-1]
BACKEND = f"Slurm {SLURM_VERSION[:5]}"


def make_baselines(site: Site, test_count: int) -> dict[str, Callable[[], Cost]]:
    """Returns the bare libslurm benchmarks. They run as root, which is exempt from submit and rate limits."""
    nodes = site.run_command("sinfo", "--noheader", "--Node", "--partition=main", "--format=%N").split()
    script = f"sh -c '{TEST_COMMAND}'\n" * test_count
    (site.directory / "tests.sh").write_text(script)
    return {"one job per node": partial(site.measure_when_idle, [BARE_LIBSLURM, f"#!/bin/sh\n{script}", *nodes]),
            "one job": partial(site.measure_when_idle,
                               [BARE_LIBSLURM, "#!/bin/sh\nsrun sh tests.sh\n", ",".join(nodes)])}


def print_sweep_row(title: str, costs: dict[str, Cost], benchmark_name: str, comparison: str = "") -> None:
    baseline_name = min(("one job per node", "one job"), key=lambda name: costs[name].wall_seconds)
    print_timed_row(title, BACKEND, costs[benchmark_name].wall_seconds, costs[baseline_name].wall_seconds,
                    baseline_name, f"{costs[benchmark_name].peak_megabytes:.0f} MB", comparison)


def benchmark_sweep(round_count: int) -> None:
    with start_real_site("--nodes", "64") as site:
        for test_count in (10, 1):
            argv: Argv = [PROGRAM, "run", write_suite(site.directory, test_count), "--distribute=all"]
            costs = measure_means(round_count,
                                  {**make_baselines(site, test_count), "wide": partial(site.measure_when_idle, argv),
                                   "single-node": partial(site.measure_when_idle, [*argv, "--nodes-per-job=1"])})
            title = f"64 nodes x {test_count} trivial {'tests' if test_count > 1 else 'test'}"
            print_sweep_row(title, costs, "wide", site.compare_with_reframe(test_count, "main", "--run", costs["wide"]))
            print_timed_row("The same, `--nodes-per-job 1`", BACKEND, costs["single-node"].wall_seconds,
                            costs["one job per node"].wall_seconds, "one job per node")


def benchmark_as_user(site: Site, round_count: int, title: str, delay_seconds: float = 0) -> None:
    argv: Argv = [*site.install_for_user(USER), "run", write_suite(site.directory, 10), "--distribute=all"]
    costs = measure_means(round_count,
                          {**make_baselines(site, 10), "wide": partial(site.measure_when_idle, argv, delay_seconds)})
    single_node_cost = site.measure_when_idle([*argv, "--nodes-per-job=1"], delay_seconds)
    print_sweep_row(f"64 nodes x 10 tests, {title}", costs, "wide",
                    f"One job per node: {single_node_cost.wall_seconds:.3g} s")


def benchmark_submit_limit(round_count: int) -> None:
    with start_real_site("--nodes", "64", "--accounting", "--conf", "AccountingStorageEnforce=limits") as site:
        site.run_command("sacctmgr", "-i", "add", "account", "ops")
        site.run_command("sacctmgr", "-i", "add", "user", USER, "account=ops", "MaxSubmitJobs=4")
        benchmark_as_user(site, round_count, "`MaxSubmitJobs=4`")


def benchmark_rate_limit(round_count: int) -> None:
    title = "an unprivileged user under `rl_enable`"
    if SLURM_VERSION < "23.02":
        print_row(f"64 nodes x 10 tests, {title}", BACKEND, "needs Slurm 23.02")
        return
    with start_real_site("--nodes", "64", "--conf", "SlurmctldParameters=rl_enable") as site:
        benchmark_as_user(site, round_count, title, delay_seconds=15)  # the delay refills the user's token bucket


def benchmark_planning(round_count: int) -> None:
    with start_real_site("--nodes", "2", "--controller-only-nodes", "10000") as site:
        dry_run_argv: Argv = [PROGRAM, "run", "--dry-run", "--distribute=all", "--wake", "-p", "controller_only"]
        benchmarks: dict[str, Callable[[], Cost]] = {"baseline": partial(site.measure_command, [BARE_LIBSLURM])}
        for test_count in (1, 20):
            suite_file = write_suite(site.directory, test_count)
            benchmarks[str(test_count)] = partial(site.measure_command, [*dry_run_argv, suite_file])
        costs = measure_means(round_count * 3, benchmarks)
        for test_count in (1, 20):
            cost = costs[str(test_count)]
            comparison = site.compare_with_reframe(1, "controller_only", "--list", cost) if test_count == 1 else ""
            print_timed_row(f"`--dry-run`, 10,000 nodes x {test_count}", BACKEND, cost.wall_seconds,
                            costs["baseline"].wall_seconds, "loading nodes and partitions",
                            f"{cost.peak_megabytes:.0f} MB", comparison)


def benchmark_polling(_: int) -> None:
    with start_real_site("--nodes", "2") as site:
        site.run_command("sbatch", "--exclusive", "--nodes=2", "--output=/dev/null", "--wrap=sleep 600")
        # Each variant requests a different amount of memory, so each gets a separate job.
        (site.directory / "wait.toml").write_text(
            f"[[test]]\nname = 't'\nrun = 'true'\nmatrix.n = {list(range(1, 201))}\n" "job.options = ['--mem={{n}}']")
        site.run_command("sdiag", "--reset")
        site.measure_command([PROGRAM, "run", "wait.toml", "--deadline=60s"], (3,))
        counts = re.findall(r"REQUEST_(?!SUBMIT_BATCH_JOB|KILL_JOB|STATS_INFO)\w+ +\( *\d+\) count:(\d+)",
                            site.run_command("sdiag"))
        print_row("200 jobs pending for a minute", BACKEND,
                  f"{sum(map(int, counts))} requests, excluding submits and cancels")


def benchmark_clusters(round_count: int) -> None:
    """Disables the scheduling delay, which would otherwise dominate the difference between one cluster and two."""
    no_delay_conf = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0"
    with start_real_site("--nodes", "8", "--accounting", "--conf", no_delay_conf) as site:
        suite_file = write_suite(site.directory, 1, f"sleep 10; {TEST_COMMAND}")
        argv: Argv = [PROGRAM, "run", suite_file, "--distribute=all", "-M"]
        costs = measure_means(min(round_count, 3), {name: partial(site.measure_when_idle, [*argv, name])
                                                    for name in ("alpha", "beta", "alpha,beta")})
        baseline = max(costs["alpha"].wall_seconds, costs["beta"].wall_seconds)
        print_timed_row("Two clusters, with a test of 10 s and `batch_sched_delay=0`", BACKEND,
                        costs["alpha,beta"].wall_seconds, baseline, "the slower cluster")


def main() -> None:
    parts = {"sweep": benchmark_sweep, "submit-limit": benchmark_submit_limit, "rate": benchmark_rate_limit,
             "plan": benchmark_planning, "polling": benchmark_polling, "clusters": benchmark_clusters}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=13)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    print_heading("Sweeps")
    for name in arguments.parts:
        parts[name](arguments.rounds)


if __name__ == "__main__":
    main()
