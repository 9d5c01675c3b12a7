"""Build paths, and the Markdown table format of docs/performance.md."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SLURM_RT_BUILD", CHECKOUT / "build")).resolve()
PROGRAM = BUILD / "bin/slurm-rt"

Argv = list[str | Path]


def print_heading(title: str) -> None:
    print(f"\n| {title} | Backend | slurm-rt | Baseline | Ratio | Comparison |\n|---|---|---|---|---|---|", flush=True)


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def print_row(title: str, backend: str, result: str, baseline: str = "", ratio: float | None = None,
              comparison: str = "") -> None:
    ratio_text = "" if ratio is None else f"{ratio:.2f}x"
    print(f"| {title} | {backend} | {result} | {baseline} | {ratio_text} | {comparison} |", flush=True)


def print_timed_row(title: str, backend: str, seconds: float, baseline_seconds: float, baseline_name: str = "",
                    details: str = "", comparison: str = "") -> None:
    result = format_duration(seconds)
    if details:
        result += f", {details}"
    baseline = format_duration(baseline_seconds)
    if baseline_name:
        baseline = f"{baseline_name}: {baseline}"
    print_row(title, backend, result, baseline, seconds / baseline_seconds, comparison)
