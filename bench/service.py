#!/usr/bin/env python3
"""Measures the service: idle cycles on a mock of 10,000 nodes, and the time to a drain on real Slurm. Needs root.

    sudo bench/service.py [--cycles 1000] [--rounds 7] [idle] [fault]

The real site keeps Slurm's default scheduler settings, and the service its default `poll`.
"""

import argparse
import contextlib
import json
import os
import random
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from real_site import start_real_site
from table import BUILD, CHECKOUT, PROGRAM, Argv, format_duration, print_heading, print_row, print_timed_row


def write_site_file(directory: Path, settings: str) -> Path:
    (directory / "suite.toml").write_text("[[test]]\nname = 't'\nrun = 'test ! -e /run/node/bad'\n")
    (directory / "site.toml").write_text(
        f"[service]\nuser = 'daemon'\nsuites = ['suite.toml']\nrun_dir = 'runs'\nstate_dir = 'state'\n{settings}\n")
    return directory / "site.toml"


@contextlib.contextmanager
def run_in_background(argv: Argv) -> Iterator[int]:
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def wait_until(condition: Callable[[], object], poll_interval: float = 0.05) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the service did not reach the expected state within 600 s")
        time.sleep(poll_interval)


def read_resource_usage(pid: int) -> tuple[float, float]:
    """Returns the CPU seconds and resident megabytes of the service and its libslurm worker."""
    cpu_seconds = 0.0
    megabytes = 0.0
    for process_id in [pid, *subprocess.check_output(["pgrep", "--parent", str(pid)], text=True).split()]:
        fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
        cpu_seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        megabytes += int(fields[21]) * resource.getpagesize() / 2**20
    return cpu_seconds, megabytes


def measure_cpu_seconds(argv: Argv, repeat_count: int = 20) -> float:
    start_times = os.times()
    for _ in range(repeat_count):
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    return (sum(os.times()[2:4]) - sum(start_times[2:4])) / repeat_count


def benchmark_idle_cycles(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        directory = Path(name)
        directory.chmod(0o755)
        os.environ["SLURM_RT_MOCK_STATE"] = str(directory / "cluster")
        mock_options: Argv = ["--mock", CHECKOUT / "configs/mock/large.toml"]
        mock_slurm_argv: Argv = [BUILD / "bin/mock-slurm", *mock_options]
        service_argv: Argv = [PROGRAM, *mock_options, "--config", write_site_file(directory, "poll = '1ms'"), "service"]
        state_directory = directory / "state/mock"
        state_directory.mkdir(parents=True)

        def count_requests() -> int:
            return int(sum(json.loads(subprocess.check_output([*mock_slurm_argv, "show", "requests"])).values()))

        def count_cycles() -> int:
            metrics_file = state_directory / "metrics.prom"
            text = metrics_file.read_text() if metrics_file.exists() else ""
            return sum(map(int, re.findall(r"^slurm_rt_service_cycles_total\S* (\d+)", text, re.M)))

        with run_in_background([*mock_slurm_argv, "hold"]):
            initial_request_count = count_requests()
            service_state = json.loads((CHECKOUT / "tests/formats/0.2/service-state-1.json").read_text())
            test_history = {"tried": time.time(), "tested": time.time(), "failed": 0, "setbacks": 0, "exempt": False,
                            "nodes": [f"nid{number:05}" for number in range(1, 10_001)]}
            service_state.update(cluster="large", suites={str(directory / "suite.toml"): [test_history]}, dockets={},
                                 changes=[], has_jobs=False, reserved=False)
            (state_directory / "cluster-large.json").write_text(json.dumps(service_state))
            samples = []
            with run_in_background(service_argv) as pid:
                for target_cycle in (arguments.cycles // 20, arguments.cycles // 2, arguments.cycles):
                    wait_until(lambda: count_cycles() >= target_cycle)
                    samples.append((count_cycles(), *read_resource_usage(pid)))
            requests_per_cycle = (count_requests() - initial_request_count) / count_cycles()
            once_seconds = measure_cpu_seconds([*service_argv, "--once"])
            nodes_seconds = measure_cpu_seconds([PROGRAM, *mock_options, "nodes"])
        backend = "Mock, 10,000 nodes"
        first_cycle, first_cpu_seconds, _ = samples[0]
        last_cycle, last_cpu_seconds, _ = samples[-1]
        cycle_seconds = (last_cpu_seconds - first_cpu_seconds) / (last_cycle - first_cycle)
        print_timed_row("CPU time of an idle cycle", backend, cycle_seconds, nodes_seconds, "`nodes`",
                        f"{requests_per_cycle:.1f} requests")
        print_timed_row("CPU time of `--once` with no test due", backend, once_seconds, nodes_seconds, "`nodes`")
        print_row("Memory, including the libslurm worker", backend,
                  ", ".join(f"{megabytes:.1f} MB at cycle {count}" for count, _, megabytes in samples))
        del os.environ["SLURM_RT_MOCK_STATE"]


def benchmark_time_to_drain(arguments: argparse.Namespace) -> None:
    """A manual resume of the bad node makes its test due."""
    with start_real_site("--nodes", "8") as site:
        site_file = write_site_file(site.directory, "")

        def get_node_state() -> str:
            return site.run_command("sinfo", "--noheader", "--nodes=nid0003", "--partition=main", "--format=%t").strip()

        def count_drains() -> int:
            audit_file = site.directory / "state/audit.jsonl"
            return len(audit_file.read_text().splitlines()) if audit_file.exists() else 0

        site.run_command(PROGRAM, "--config", site_file, "service", "--once")
        site.run_command("scontrol", "update", "nodename=nid0003", "state=drain", "reason=repair")
        (site.directory / "site/node/nid0003/bad").touch()
        durations = []
        baselines = []
        with run_in_background([CHECKOUT / "scripts/test-site", site.directory / "site", "exec", PROGRAM, "--config",
                                site_file, "service"]):
            for round_index in range(arguments.rounds):
                start_time = time.perf_counter()
                for _ in range(2):
                    site.run_command("sbatch", "--wait", "--nodelist=nid0004", "--output=/dev/null", "--wrap=true")
                baselines.append(time.perf_counter() - start_time)
                time.sleep(random.uniform(5, 10))  # start at a random phase of the poll interval
                site.run_command("scontrol", "update", "nodename=nid0003", "state=resume")
                wait_until(lambda: get_node_state() in ("idle", "mix", "drain") or count_drains() > round_index)
                start_time = time.perf_counter()
                wait_until(lambda: count_drains() > round_index)
                durations.append(time.perf_counter() - start_time)
        print_timed_row("Time to drain a bad node that is idle and due for a test", "Slurm, 8 nodes",
                        statistics.median(durations), statistics.median(baselines), "two `sbatch --wait`",
                        f"at most {format_duration(max(durations))}")


def main() -> None:
    parts = {"idle": benchmark_idle_cycles, "fault": benchmark_time_to_drain}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    print_heading("The service")
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
