#!/usr/bin/python3
"""Times the reports, the HTML page, history queries and vet, each against a baseline from the same run.

    SLURM_RT_BUILD=build bench/reports.py [reports] [page] [history] [vet]

The runs are synthetic. `page` needs chromium and chromedriver on PATH. `vet` starts a real site with
scripts/test-site, and so needs root. Each result is the minimum of several repetitions; for `vet`, the median.
"""

import argparse
import importlib
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from synthetic_run import write_run
from table import CHECKOUT, PROGRAM, print_heading, print_row, print_timed_row

SECONDS_PER_DAY = 86400
Argv = Sequence[str | Path]


def measure_min_seconds(argv: Argv, repeat_count: int = 3) -> float:
    """Returns the minimum wall time. Exit status 1 is accepted, because it only means that a node failed."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        durations.append(time.perf_counter() - start_time)
        if result.returncode > 1 or result.stderr:
            sys.exit(f"{argv}: {result.stderr}")
    return min(durations)


def benchmark_reports(run_directory: Path, temp_directory: Path) -> None:
    parse_script = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
    baseline = measure_min_seconds([sys.executable, "-c", parse_script, run_directory / "journal.jsonl"])
    options: dict[str, Argv] = {"Read the journal, evaluate, and print the summary": [], "The JSON report": ["--json"],
                                "The summary and JUnit": ["--junit", temp_directory / "junit.xml"],
                                "The summary and the HTML page": ["--html", temp_directory / "page.html"]}
    for title, arguments in options.items():
        print_timed_row(title, "No Slurm", measure_min_seconds([PROGRAM, "report", run_directory, *arguments]),
                        baseline, "Python parses the journal")


def benchmark_html_page(run_directory: Path, temp_directory: Path) -> None:
    sys.path.append(str(CHECKOUT / "tests/e2e"))
    browser = importlib.import_module("harness.browser").open_browser(temp_directory / "profile")
    page_file = temp_directory / "page.html"
    blank_file = temp_directory / "blank.html"
    measure_min_seconds([PROGRAM, "report", run_directory, "--html", page_file], 1)
    blank_file.write_text("<!DOCTYPE html>")
    await_paint_script = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() - startTime)))"
    with browser:
        def measure_render_seconds(path: Path) -> float:
            browser.get(path.as_uri())
            return float(browser.execute_async_script("const startTime = 0;" + await_paint_script)) / 1000

        baseline = min(measure_render_seconds(blank_file) for _ in range(3))
        seconds = min(measure_render_seconds(page_file) for _ in range(3))
        print_timed_row(f"Chromium renders the HTML page ({page_file.stat().st_size / 1e6:.1f} MB)", "No Slurm",
                        seconds, baseline, "an empty page")
        filter_script = "const startTime = performance.now(); searchInput.value = arguments[1]; applyFilter();"
        times = [browser.execute_async_script(filter_script.replace("arguments[1]", repr(text)) + await_paint_script)
                 for text in ("nid0[0100-4000]", "triad", "nid003")]
        print_row("The slowest of three filters on the page", "No Slurm", f"{max(times):.0f} ms")


def replicate_history_run(path: Path, run_count: int) -> int:
    """Copies the only run in the database to earlier days, up to `run_count` runs. Returns the number of results."""
    with sqlite3.connect(path) as history:
        (latest_id,) = history.execute("SELECT id FROM runs").fetchone()
        run_ids = [latest_id - day * SECONDS_PER_DAY * 10**6 for day in range(run_count - 1, -1, -1)]
        history.executemany("INSERT INTO runs SELECT ?, ?, folder, suites, exit_status FROM runs WHERE id = ?",
                            [(run_id, run_id, latest_id) for run_id in run_ids[:-1]])
        for table in ("run_suites", "tallies", "verdicts", "results", "measurements", "spreads"):
            columns = ", ".join("?" if column[1] == "run" else column[1]
                                for column in history.execute(f"PRAGMA table_info({table})"))
            history.execute(f"CREATE TEMP TABLE one AS SELECT * FROM {table}")
            history.execute(f"DELETE FROM {table}")
            history.executemany(f"INSERT INTO {table} SELECT {columns} FROM one", [(run_id,) for run_id in run_ids])
            history.execute("DROP TABLE one")
        return int(history.execute("SELECT count(*) FROM results").fetchone()[0])


def benchmark_history(run_directory: Path, temp_directory: Path) -> None:
    path = Path(os.environ["SLURM_RT_HISTORY"])
    baseline = measure_min_seconds([PROGRAM, "--version"], 9)
    measure_min_seconds([PROGRAM, "history", "rebuild", run_directory], 1)
    result_count = replicate_history_run(path, 50)
    queries = ("", "node nid00042", "node nid00042 --test *", "metric triad", "metric triad -w nid00042", "untested",
               "untested --test dgemm", "untested --suite /etc/slurm-rt/suites/nightly.toml",
               "untested --suite never.toml", "untested --test never")
    slowest = max(measure_min_seconds([PROGRAM, "history", *query.split()], 5) for query in queries)
    print_timed_row(f"The slowest of ten `history` queries over {result_count / 1e6:.0f} million results", "No Slurm",
                    slowest, baseline, "`--version`")


VET_JOB_SCRIPT = """#!/bin/bash
time_command() { local start_time=$EPOCHREALTIME; "${@:2}" >/dev/null 2>&1 && echo "$1 $start_time $EPOCHREALTIME"; }
for _ in {1..7}; do
  time_command baseline srun true
  time_command test srun bash -e -o pipefail -c true
  time_command vet "$1" vet one.toml
  time_command built-in "$1" vet
done
"""


def benchmark_vet(temp_directory: Path, node_count: int = 64) -> None:
    test_site: list[str | Path] = [CHECKOUT / "scripts/test-site", temp_directory / "site"]
    (temp_directory / "one.toml").write_text('[[test]]\nname = "true"\nrun = "true"\n')
    (temp_directory / "job").write_text(VET_JOB_SCRIPT)
    subprocess.run([*test_site, "up", "--nodes", str(node_count), "--owner", str(os.getpid())], check=True)
    try:
        subprocess.run([*test_site, "exec", "sbatch", "--quiet", "--wait", f"--nodes={node_count}", "--output=times",
                        "job", PROGRAM], cwd=temp_directory, check=True, timeout=900)
    finally:
        subprocess.run([*test_site, "down"], check=True)
    times: dict[str, list[float]] = {}
    for name, start_time, end_time in (line.split() for line in (temp_directory / "times").read_text().splitlines()):
        times.setdefault(name, []).append(float(end_time) - float(start_time))
    medians = {name: statistics.median(series) for name, series in times.items()}
    print_timed_row(f"`vet` on {node_count} nodes, with one empty test", "Real Slurm", medians["vet"], medians["test"],
                    "`srun` of its shell")
    print_timed_row("`vet` with its built-in suite", "Real Slurm", medians["built-in"], medians["baseline"],
                    "`srun true`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["reports", "page", "history", "vet"])
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--tests", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="slurm-rt-bench-") as directory:
        temp_directory = Path(directory)
        temp_directory.chmod(0o755)
        os.environ.update(SLURM_RT_HISTORY=str(temp_directory / "history.sqlite"), XDG_STATE_HOME=directory)
        run_directory = temp_directory / "run"
        print_heading(f"Reports of {options.nodes:,} nodes x {options.tests} tests, history and vet")
        if set(options.parts) != {"vet"}:
            write_run(run_directory, options.nodes, options.tests, time.time())
        for part in options.parts:
            if part == "page" and not (shutil.which("chromium") and shutil.which("chromedriver")):
                print_row("The HTML page", "", "needs chromium and chromedriver on PATH")
            elif part == "vet" and os.geteuid() != 0:
                print_row("`vet`", "", "needs root")
            elif part == "vet":
                benchmark_vet(temp_directory)
            else:
                benchmarks = {"reports": benchmark_reports, "page": benchmark_html_page, "history": benchmark_history}
                benchmarks[part](run_directory, temp_directory)


if __name__ == "__main__":
    main()
