#!/usr/bin/env python3
"""Times every command on small and large mock clusters, and measures the file I/O and time per case.

    bench/scale.py [start] [planning] [commands] [case]

`case` needs strace. The baseline of a command that queries the controller is bare libslurm on the same mock.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from costs import Cost, measure_command
from real_site import write_suite
from table import BUILD, PROGRAM, Argv, format_duration, print_heading, print_row, print_timed_row

ECHO_COMMAND = "echo ok bw 1"


class MockSite:
    def __init__(self, directory: Path, hostlists: list[str]) -> None:
        self.directory = directory
        cluster_file = directory / "cluster.toml"
        cluster_file.write_text("".join(f'[[node]]\nnames = "{names}"\ncpus = {16 << index % 3}\n'
                                        for index, names in enumerate(hostlists)))
        self.options: Argv = ["--mock", cluster_file]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "SLURM_RT_MOCK_STATE": str(directory / "state")}

    def measure_slurm_rt(self, *arguments: str | Path, repeat_count: int = 5) -> Cost:
        results = [measure_command([PROGRAM, *self.options, *arguments], self.env) for _ in range(repeat_count)]
        if any(status not in (0, 3) for status, _ in results):
            sys.exit(f"{arguments} failed")
        return min((cost for _, cost in results), key=lambda cost: cost.wall_seconds)

    def measure_baseline(self) -> float:
        env = {**self.env, "LD_LIBRARY_PATH": str(BUILD / "lib/slurm-rt/mock"), "SLURM_RT_MOCK": str(self.options[1])}
        return min(measure_command([BUILD / "bench/bare_libslurm"], env)[1].wall_seconds for _ in range(5))

    def run_command(self, *arguments: str | Path) -> str:
        return subprocess.check_output([*arguments], env=self.env, text=True)


@contextlib.contextmanager
def start_mock_site(hostlists: list[str]) -> Iterator[MockSite]:
    with tempfile.TemporaryDirectory() as directory:
        mock = MockSite(Path(directory), hostlists)
        with subprocess.Popen([BUILD / "bin/mock-slurm", *mock.options, "hold"], env=mock.env, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as hold_process:
            assert hold_process.stdout
            assert hold_process.stdout.readline() == b"up\n"
            yield mock
            mock.run_command(BUILD / "bin/mock-slurm", *mock.options, "reset")


def make_regular_hostlists(node_count: int) -> list[str]:
    return [f"nid[{first:06}-{min(first + 49_999, node_count):06}]" for first in range(1, node_count + 1, 50_000)]


def make_irregular_hostlists(node_count: int) -> list[str]:
    """Returns Cray-style names (cabinet, chassis, slot, board, node), with a third of the positions unused."""
    rng = random.Random(node_count)
    names = [f"x{1000 + n // 512}c{n // 64 % 8}s{n // 8 % 8}b{n // 4 % 2}n{n % 4}"
             for n in sorted(rng.sample(range(node_count * 3 // 2), node_count))]
    return [",".join(names[first:first + 2500]) for first in range(0, node_count, 2500)]


def measure_median_seconds(arguments: Argv, repeat_count: int = 200) -> float:
    argv = [str(argument) for argument in arguments]
    times = []
    null_redirections = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        os.waitpid(os.posix_spawn(argv[0], argv, {"PATH": os.defpath}, file_actions=null_redirections), 0)
        times.append(time.perf_counter() - start_time)
    return statistics.median(times)


def benchmark_startup() -> None:
    for option in ("--version", "--help"):
        print_timed_row(f"`{option}`", "No Slurm", measure_median_seconds([PROGRAM, option]),
                        measure_median_seconds(["/bin/true"]), "`true`")


def benchmark_planning() -> None:
    for naming, make_hostlists in (("regular", make_regular_hostlists), ("irregular", make_irregular_hostlists)):
        for node_count in (10_000, 100_000):
            with start_mock_site(make_hostlists(node_count)) as mock:
                cost = mock.measure_slurm_rt("run", write_suite(mock.directory, 20), "--distribute=all", "--dry-run",
                                             repeat_count=3)
                print_timed_row(f"`--dry-run`, {node_count:,} nodes with {naming} names x 20", "Mock",
                                cost.wall_seconds, mock.measure_baseline(), "loading the nodes",
                                f"{cost.peak_megabytes:.0f} MB")


def benchmark_commands() -> None:
    for node_count in (16, 10_000):
        with start_mock_site(make_irregular_hostlists(node_count)) as mock:
            run_cost = mock.measure_slurm_rt("run", write_suite(mock.directory, 2), "--distribute=all", repeat_count=1)
            request_counts = json.loads(mock.run_command(BUILD / "bin/mock-slurm", *mock.options, "show", "requests"))
            print_row(f"`run`, {node_count:,} nodes x 2, all on this machine", "Mock",
                      f"{format_duration(run_cost.wall_seconds)}, {run_cost.cpu_seconds:.2f} s of CPU, "
                      f"{run_cost.peak_megabytes:.0f} MB, {request_counts['submit']} submits")
            earlier_run = next((mock.directory / ".local/state/slurm-rt/runs").iterdir())
            mock.measure_slurm_rt("run", write_suite(mock.directory, 2), "--distribute=all", repeat_count=1)
            commands: list[Argv] = [["nodes"], ["nodes", "--explain"], ["status"], ["status", "--steps"], ["report"],
                                    ["report", "--json"], ["resume"], ["cancel"], ["rerun"], ["compare", earlier_run],
                                    ["history"], ["history", "untested"], ["validate", mock.directory / "suite2.toml"],
                                    ["doctor", "--dry-run"]]
            times = {}
            for arguments in commands:
                name = " ".join(argument for argument in arguments if isinstance(argument, str))
                times[name] = mock.measure_slurm_rt(*arguments).wall_seconds
                print(f"  {name}: {format_duration(times[name])}", file=sys.stderr)
            slowest = max(times, key=lambda name: times[name])
            print_timed_row(f"The slowest of {len(times)} other commands on that cluster, `{slowest}`", "Mock",
                            times[slowest], mock.measure_baseline(), "loading the nodes")


def count_file_syscalls(mock: MockSite, test_count: int) -> collections.Counter[str]:
    """Counts the system calls of slurm-rt and its job script on files in the run directory."""
    trace_file = mock.directory / "trace"
    mock.run_command("strace", "-fyqq", "-o", trace_file, PROGRAM, "run", "--local",
                     write_suite(mock.directory, test_count, ECHO_COMMAND))
    text = re.sub(r"AT_FDCWD<.*?>", "", trace_file.read_text())
    calls = re.findall(r"^\d+ +(\w+)\((.*/runs/.*/(?:results|work)/.*)$", text, re.M)
    return collections.Counter("open" if name.startswith(("open", "mkdir")) else name for name, _ in calls)


def benchmark_case_overhead() -> None:
    with start_mock_site(make_regular_hostlists(1)) as mock:
        calls_for_1 = count_file_syscalls(mock, 1)
        calls_for_101 = count_file_syscalls(mock, 101)
        calls_per_case = ", ".join(f"{(calls_for_101[name] - calls_for_1[name]) / 100:.2g} {name}"
                                   for name in ("open", "write", "pread64"))
        print_row("System calls on the run directory per passing case with one output line", "No Slurm", calls_per_case)

        report = json.loads(mock.run_command(PROGRAM, "run", "--local", "--json",
                                             write_suite(mock.directory, 500, ECHO_COMMAND)))
        script = next(Path(report["run"]["dir"], "scripts").iterdir())
        (mock.directory / "bare.sh").write_text(f"({ECHO_COMMAND})\n" * 500)
        seconds = measure_median_seconds(["/bin/bash", script], 5) / 500
        baseline = measure_median_seconds(["/bin/bash", mock.directory / "bare.sh"], 5) / 500
        print_timed_row("Job script overhead per case", "No Slurm", seconds, baseline, "a subshell")


def main() -> None:
    parts = {"start": benchmark_startup, "planning": benchmark_planning, "commands": benchmark_commands,
             "case": benchmark_case_overhead}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    names = parser.parse_args().parts
    print_heading("Scale")
    for name in names:
        parts[name]()


if __name__ == "__main__":
    main()
