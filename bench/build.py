#!/usr/bin/env python3
"""Measures the CPU time of a clean scripts/install, and of the same in another checkout as the baseline.

    [BASELINE=/path/to/other-checkout] bench/build.py

Both build into temporary directories. The build dependencies must already be installed.
"""

import os
import sys
import tempfile
from pathlib import Path

from costs import Cost, measure_command
from table import CHECKOUT, print_heading, print_row


def measure_install(checkout: Path, extra_environment: dict[str, str]) -> Cost:
    with tempfile.TemporaryDirectory() as directory:
        environment = {**os.environ, **extra_environment, "SLURM_RT_BUILD": f"{directory}/build"}
        exit_status, cost = measure_command([checkout / "scripts/install", f"{directory}/prefix"], environment)
    if exit_status != 0:
        sys.exit(f"{checkout}/scripts/install failed with exit status {exit_status}")
    return cost


def format_cost(cost: Cost) -> str:
    return f"{cost.cpu_seconds:.0f} s of CPU, {cost.wall_seconds:.0f} s, {cost.peak_megabytes:.0f} MB"


def main() -> None:
    print_heading("Building")
    title = "A clean `scripts/install`"
    cost = measure_install(CHECKOUT, {})
    if "BASELINE" not in os.environ:
        print_row(title, "No Slurm", format_cost(cost), "set BASELINE to compare")
        return
    # Release 0.2.0 compiles with GCC 16 only with this option.
    baseline = measure_install(Path(os.environ["BASELINE"]), {"CXXFLAGS": "-include cstdint"})
    print_row(title, "No Slurm", format_cost(cost), format_cost(baseline), cost.cpu_seconds / baseline.cpu_seconds)


if __name__ == "__main__":
    main()
