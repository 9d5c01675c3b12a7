#!/usr/bin/env python3
"""Times slurm-rt-hook against NHC on the same 20 checks, on a small node and on a large one.

    sudo NHC=/path/to/nhc-checkout bench/hook.py [--runs N]

Needs root, to create PID and mount namespaces with a known number of processes and mounts. The hook's checks are the
output of `slurm-rt import nhc` for NHC's configuration. Neither program calls Slurm: the hook runs as a prolog, and NHC
runs with MARK_OFFLINE=0, which disables its call to sinfo.
"""

import argparse
import ctypes
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from table import BUILD, format_duration, print_heading, print_row

PROLOG_ENV = {"SLURM_SCRIPT_CONTEXT": "prolog_slurmd", "SLURMD_NODENAME": "nid0001"}
NODE_SIZES = [(80, 0), (5000, 1000)]  # process count, and number of additional mounts
PROCESS_SCAN_CHECK = "* || check_ps_blacklist no-such-program\n"


def make_nhc_checks() -> str:
    lines = subprocess.check_output(["lscpu", "--parse=SOCKET,CORE"], text=True).splitlines()
    cpus = [line.split(",") for line in lines if not line.startswith("#")]
    counts = f"{len({socket for socket, _ in cpus})} {len({core for _, core in cpus})} {len(cpus)}"
    checks = [f"fs_mount_rw -f {path}" for path in ("/", "/proc", "/sys", "/run")]
    checks += ["fs_free / 1%", "fs_used / 99%", "fs_ifree / 1k"]
    checks += ["file_test -r -w -x -d -k /tmp /var/tmp", "file_test -c -r -w /dev/null /dev/zero",
               "file_stat -m 0666 -t 1 -T 3 /dev/null", "file_contents /etc/passwd '/^root:x:0:0:/'",
               "file_contents /etc/hosts /localhost/"]
    checks += [f"hw_cpuinfo {counts}", "hw_physmem 1gb 64tb", "hw_physmem_free 1mb", "hw_swap 0 1tb", "hw_eth lo"]
    checks += ["ps_service -u root slurmd", "ps_service -u root munged", "ps_loadavg 1000 1000 1000"]
    return "".join(f"* || check_{check}\n" for check in checks)


def mount_tmpfs(path: Path) -> None:
    path.mkdir(exist_ok=True)
    if ctypes.CDLL(None, use_errno=True).mount(b"none", bytes(path), b"tmpfs", 0, b"mode=755"):
        raise OSError(ctypes.get_errno(), f"cannot mount {path}")


def populate_node(directory: Path, process_count: int, mount_count: int) -> None:
    """Creates the processes and mounts. munged and slurmd have indexes 78 and 79, as if after the kernel threads."""
    mount_tmpfs(Path("/run"))
    for index in range(mount_count):
        mount_tmpfs(directory / f"mount{index}")
    for index in range(process_count):
        process_name = {78: "munged", 79: "slurmd"}.get(index, "sleep")
        os.posix_spawn("/bin/sleep", [process_name, "1d"], os.environ)


def measure_milliseconds(argv: list[str]) -> float:
    null_redirections = [(os.POSIX_SPAWN_OPEN, stream, "/dev/null", os.O_RDWR, 0) for stream in (0, 1, 2)]
    start_time = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, PROLOG_ENV, file_actions=null_redirections, setsid=True), 0)
    elapsed = time.perf_counter() - start_time
    if status != 0:
        sys.exit(f"a check failed, so the measurement is invalid: {' '.join(argv)}")
    return elapsed * 1000


def measure_peak_memory(argv: list[str], directory: Path) -> str:
    """Uses GNU time, because a direct child would inherit the peak RSS of the Python process."""
    if not (gnu_time := shutil.which("time")):
        return "? (install GNU time)"
    measure_milliseconds([gnu_time, "-f", "%M", "-o", str(directory / "peak"), *argv])
    return f"{int((directory / 'peak').read_text()) / 1024:.1f} MB"


def compare_with_nhc(title: str, checks: str, directory: Path, run_count: int) -> None:
    nhc_conf = directory / "nhc.conf"
    health_toml = directory / "health.toml"
    nhc_conf.write_text(checks)
    imported = subprocess.run([BUILD / "bin/slurm-rt", "import", "nhc", nhc_conf], capture_output=True, check=True)
    # With this `program`, a failing check cannot drain a real node that has the same name.
    health_toml.write_bytes(b'[health]\nprogram = "/bin/false"\n' + imported.stdout)
    commands = {"hook": [str(BUILD / "bin/slurm-rt-hook"), "--config", str(health_toml), "--keep-dir", "/run/keep"]}
    # If the hook cannot run its checks, it exits 0 but writes to stderr.
    if stderr := subprocess.run(commands["hook"], env=PROLOG_ENV, capture_output=True, text=True).stderr:
        sys.exit(stderr)
    if nhc_directory := os.environ.get("NHC"):
        commands["NHC"] = ["/bin/bash", f"{nhc_directory}/nhc", "-c", str(nhc_conf), "-l", "-", "-t", "600",
                           f"INCDIR={nhc_directory}/scripts", "NHC_RM=slurm", "MARK_OFFLINE=0"]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(run_count):
        for name, argv in commands.items():
            times[name].append(measure_milliseconds(argv))
    medians = {name: statistics.median(series) for name, series in times.items()}
    cells = {name: f"{format_duration(medians[name] / 1000)}, {measure_peak_memory(argv, directory)}"
             for name, argv in commands.items()}
    baseline = statistics.median(measure_milliseconds(["/bin/true"]) for _ in range(100))
    comparison = "set NHC to time it"
    if nhc_directory:
        comparison = f"NHC {cells['NHC']}: {medians['NHC'] / medians['hook']:.0f}x slurm-rt"
    print_row(title, "No Slurm", cells["hook"], f"`true`: {baseline:.2g} ms", medians["hook"] / baseline, comparison)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100, help="run count on the small node; the large node uses 1/30")
    parser.add_argument("--inside", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        print_heading("The hook")
        for size in NODE_SIZES:
            with tempfile.TemporaryDirectory(dir="/tmp") as temp_directory:
                # The kernel kills every process in the PID namespace when its first process exits.
                subprocess.run(["unshare", "--pid", "--mount-proc", "--kill-child", sys.executable, *sys.argv,
                                "--inside", temp_directory, *map(str, size)], check=True)
        return
    directory = Path(options.inside[0])
    process_count, mount_count = map(int, options.inside[1:])
    populate_node(directory, process_count, mount_count)
    run_count = max(3, options.runs // 30) if mount_count else options.runs
    title = f"{process_count} processes, {len(Path('/proc/mounts').read_text().splitlines())} mounts"
    compare_with_nhc(f"20 checks, {title}", make_nhc_checks(), directory, run_count)
    if mount_count:
        compare_with_nhc("The same, plus a check that scans all processes", make_nhc_checks() + PROCESS_SCAN_CHECK,
                         directory, run_count)


if __name__ == "__main__":
    main()
