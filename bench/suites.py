#!/usr/bin/env python3
"""Times `slurm-rt list` and the evaluation of test output, each against a baseline from the same run.

    SLURM_RT_BUILD=build bench/suites.py [--megabytes 1000]

Each result is the minimum of several repetitions: wall time for `list`, and slurm-rt's own CPU time for evaluation.
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

from table import PROGRAM, print_heading, print_row, print_timed_row

TEST_TEMPLATE = """
[[test]]
name = "test-{file}-{number}"
tags = ["nightly", "group{number}"]
modules = ["gcc"]
build = "cc -O2 -DN={{{{size}}}} bench.c -o bench"
run = "srun ./bench {{{{size * {file}{number} + 1}}}} {{{{node.cores}}}}"
expect = ["^Solution {number} validates"]
job = {{ tasks_per_node = 4, exclusive = true }}

[test.metric.rate]
pattern = 'Rate:\\s+(\\S+)'
unit = "MB/s"
min = {file}
"""

RARE_MATCH_CRITERIA = r"""
expect = ["^Solution validates$", 'finished in \d+ s']
reject = ["(?i)segmentation fault", 'ERROR|FAILED', '\bnan\b']
metric.rate = { pattern = 'Rate:\s+(\S+)', min = 1 }
"""
FREQUENT_MATCH_CRITERIA = r"""
expect = [{ pattern = '^step \d+', min_count = 1, max_count = 1_000_000_000 }]
reject = ["ERROR"]
metric.residual = { pattern = 'residual (\S+)', reduce = "max" }
"""
OUTPUT_SUFFIX = b"\nRate: 12.5\nSolution validates\nfinished in 3 s\n"


def measure_cpu_seconds(command: list[str | Path], repeat_count: int, directory: Path) -> float:
    times = []
    for _ in range(repeat_count):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              env={"PATH": os.environ["PATH"], "HOME": str(directory)}) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            # A zombie process keeps its CPU clock until it is reaped. Linux derives the clock id from the pid.
            times.append(time.clock_gettime((~process.pid << 3) | 2))
        if process.returncode != 0:
            raise SystemExit(f"exit status {process.returncode} from {command}")
        subprocess.run(["rm", "-rf", directory / ".local"], check=True)
    return min(times)


def measure_wall_seconds(command: list[str | Path], directory: Path) -> float:
    def run_command() -> None:
        subprocess.run(command, stdout=subprocess.DEVNULL, env={"HOME": str(directory)}, check=True)

    return min(timeit.repeat(run_command, number=1, repeat=10))


def benchmark_list(directory: Path) -> None:
    suite_directory = directory / "suites"
    suite_directory.mkdir()
    for file in range(200):
        tests = "".join(TEST_TEMPLATE.format(file=file, number=number) for number in range(5))
        (suite_directory / f"{file}.toml").write_text(f"vars = {{ size = {file + 1} }}\n{tests}")
    baseline = measure_wall_seconds([PROGRAM, "--version"], directory)
    baseline += measure_wall_seconds(["cat", *suite_directory.iterdir()], directory)
    seconds = measure_wall_seconds([PROGRAM, "list", suite_directory], directory)
    print_timed_row("`list` of 1,000 tests in 200 files", "No Slurm", seconds, baseline,
                    "startup and `cat` of the files")


def benchmark_evaluation(directory: Path, title: str, block: bytes, criteria: str, megabytes: int) -> None:
    output_file = directory / "output"
    with output_file.open("wb") as file:
        for _ in range(megabytes * 10**6 // len(block)):
            file.write(block)
        file.write(OUTPUT_SUFFIX)
        size_megabytes = file.tell() / 1e6
    suite_file = directory / "evaluate.toml"
    suite_file.write_text(f'[[test]]\nname = "evaluate"\nrun = "cat {output_file}"\n{criteria}')
    baseline = measure_cpu_seconds(["wc", "-l", output_file], 2, directory)
    seconds = measure_cpu_seconds([PROGRAM, "run", "--local", suite_file], 2, directory)
    print_row(f"Evaluating {title}", "No Slurm", f"{size_megabytes / seconds:,.0f} MB/s",
              f"`wc -l`: {size_megabytes / baseline:,.0f} MB/s", seconds / baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000, help="size of each kind of output")
    megabytes = parser.parse_args().megabytes
    rng = random.Random(1)
    log = "".join(f"step {step} of the solver: energy {rng.uniform(-9, 9):.8f} residual {rng.random():.6e} "
                  f"time {rng.random():.3f}\n" for step in range(20_000)).encode()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        print_heading("Suites")
        benchmark_list(directory)
        benchmark_evaluation(directory, "a log with 5 patterns and a metric", log, RARE_MATCH_CRITERIA, megabytes)
        benchmark_evaluation(directory, "a log in which every line matches a pattern and a metric", log,
                             FREQUENT_MATCH_CRITERIA, megabytes)
        benchmark_evaluation(directory, "binary output with 5 patterns and a metric", rng.randbytes(10**6),
                             RARE_MATCH_CRITERIA, megabytes)


if __name__ == "__main__":
    main()
