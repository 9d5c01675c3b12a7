#!/usr/bin/python3
"""tidy.py BUILD_DIRECTORY FILE...: runs clang-tidy on the files, one module at a time.

Nearly all of clang-tidy's time goes on the standard headers, so each module's files form one translation unit, as they
do in the build.
"""

import collections
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def get_compiler_flags(build_directory: Path) -> list[str]:
    """Returns the build's standard library, and every include path and definition that any target uses."""
    commands = [shlex.split(entry["command"].replace("-isystem ", "-isystem"))
                for entry in json.loads((build_directory / "compile_commands.json").read_text())]
    flags = dict.fromkeys(word for words in commands for word in words if word.startswith(("-I", "-D", "-isystem")))
    libgcc = subprocess.check_output([commands[0][0], "-print-libgcc-file-name"], text=True)
    return ["-std=c++23", "-w", f"--gcc-install-dir={Path(libgcc.strip()).parent.resolve()}", *flags]


def get_unit_directory(source: Path) -> Path:
    parts = source.relative_to(CHECKOUT).parts
    depth = 3 if parts[0] == "tests" or parts[1] == "service" else 2
    return CHECKOUT.joinpath(*parts[:min(depth, len(parts) - 1)])


def run_tidy(sources: list[Path], flags: list[str]) -> str:
    """Returns clang-tidy's diagnostics for `sources`; empty if there are none."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        print(*(f'#include "{source}"' for source in sources), sep="\n", file=unit, flush=True)
        argv = ["clang-tidy-22", "--quiet", f"--config-file={CHECKOUT}/.clang-tidy", unit.name, "--", *flags]
        result = subprocess.run(argv, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return result.stdout or result.stderr or f"clang-tidy failed on {sources[0]}\n"


def main() -> int:
    flags = get_compiler_flags(Path(sys.argv[1]))
    units: dict[Path, list[Path]] = collections.defaultdict(list)
    for source in sorted({Path(name).resolve() for name in sys.argv[2:]}):
        # The build also compiles this file by itself, since it changes how fmt's headers are read.
        units[source if source.name == "static_fmt.cpp" else get_unit_directory(source)].append(source)
    largest_first = sorted(units.values(), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        diagnostics = "".join(pool.map(lambda sources: run_tidy(sources, flags), largest_first))
    print(diagnostics, end="")
    return 1 if diagnostics else 0


if __name__ == "__main__":
    sys.exit(main())
