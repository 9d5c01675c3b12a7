"""Measures the time and memory of a process. As a script, prints the exit status and Cost of the command in argv."""

import collections
import dataclasses
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path


@dataclasses.dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process


def measure_command(argv: Sequence[str | Path], env: dict[str, str] | None = None) -> tuple[int, Cost]:
    with tempfile.NamedTemporaryFile("r") as report_file:
        # Use GNU time, because a direct child would inherit the peak RSS of the Python process.
        start_time = time.perf_counter()
        status = subprocess.call(["/usr/bin/time", "-qo", report_file.name, "-f", "%U %S %M", *argv], env=env,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wall_seconds = time.perf_counter() - start_time
        user_seconds, system_seconds, kilobytes = map(float, report_file.read().split())
    return status, Cost(wall_seconds, user_seconds + system_seconds, kilobytes / 1024)


def measure_means(round_count: int, benchmarks: dict[str, Callable[[], Cost]]) -> dict[str, Cost]:
    """Runs `benchmarks` in round-robin order, and returns the mean Cost of each.

    Slurm's scheduling delay is uniformly distributed, so the mean converges faster than the median.
    """
    costs = collections.defaultdict(list)
    for _ in range(round_count):
        for name, benchmark in benchmarks.items():
            costs[name].append(dataclasses.astuple(benchmark()))
    for name, samples in costs.items():
        print(f"  {name} took", *(f"{sample[0]:.3f}" for sample in sorted(samples)), file=sys.stderr)
    return {name: Cost(*(statistics.fmean(column) for column in zip(*samples))) for name, samples in costs.items()}


if __name__ == "__main__":
    exit_status, cost = measure_command(sys.argv[1:])
    print(exit_status, *dataclasses.astuple(cost))
