"""A real Slurm site with default scheduler settings, and the trivial tests that the benchmarks run on it."""

import collections
import contextlib
import dataclasses
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import costs
from table import BUILD, CHECKOUT, Argv

GOLDEN_RATIO = 0.618
TEST_COMMAND = "echo ok $(hostname) bw 100.5"

REFRAME_SITE_CONFIG = """site_configuration = {{"systems": [{{"name": "site", "hostnames": [".*"], "partitions": [{{
    "name": "p", "scheduler": "squeue", "launcher": "local", "access": ["-p {partition}"],
    "environs": ["builtin"], "max_jobs": 1000}}]}}]}}
"""
REFRAME_TEST = """import reframe
from reframe.utility import sanity

@reframe.simple_test
class Trivial(reframe.RunOnlyRegressionTest):
    number = parameter(range({test_count}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "{command}"

    @sanity_function
    def check_output(self):
        return sanity.assert_found("^ok ", self.stdout)

    @performance_function("MB/s")
    def bw(self):
        return sanity.extractsingle(r"bw (\\S+)", self.stdout, 1, float)
"""


def write_suite(directory: Path, test_count: int, command: str = TEST_COMMAND) -> Path:
    path = directory / f"suite{test_count}.toml"
    path.write_text("".join(f"[[test]]\nname = 't{index}'\nrun = '{command}'\nexpect = ['^ok ']\n"
                            "metric.bw = { pattern = 'bw (\\S+)', unit = 'MB/s' }\n" for index in range(test_count)))
    return path


@dataclasses.dataclass
class Site:
    directory: Path
    run_counts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def run_command(self, *argv: str | Path) -> str:
        return subprocess.check_output([CHECKOUT / "scripts/test-site", self.directory / "site", "exec", "env",
                                        f"HOME={self.directory}", *argv], cwd=self.directory, text=True)

    def measure_command(self, argv: Argv, expected_statuses: tuple[int, ...] = (0,)) -> costs.Cost:
        """Measures `argv` from inside the site, so the time to enter its namespaces is excluded."""
        status, *measurements = self.run_command(sys.executable, costs.__file__, *argv).split()
        if int(status) not in expected_statuses:
            sys.exit(f"{argv} exited with status {status}, expected one of {expected_statuses}")
        return costs.Cost(*map(float, measurements))

    def measure_when_idle(self, argv: Argv, delay_seconds: float = 0) -> costs.Cost:
        while self.run_command("squeue", "--noheader"):
            time.sleep(0.2)
        time.sleep(delay_seconds)
        # The scheduler checks for new jobs every 3 s. Start each command at the same, evenly distributed, phases.
        self.run_counts[str(argv)] += 1
        time.sleep((self.run_counts[str(argv)] * GOLDEN_RATIO * 3 - time.time()) % 3)
        return self.measure_command(argv)

    def install_for_user(self, user: str) -> Argv:
        """Copies slurm-rt to a new home directory of `user`, and returns the argv that runs it as that user."""
        home_directory = self.directory / user
        home_directory.mkdir()
        shutil.copy(BUILD / "bin/slurm-rt", home_directory)
        shutil.chown(home_directory, user)
        return ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "env", f"HOME={home_directory}",
                home_directory / "slurm-rt"]

    def compare_with_reframe(self, test_count: int, partition: str, action: str, slurm_rt_cost: costs.Cost) -> str:
        if "REFRAME" not in os.environ:
            return "set REFRAME to time it"
        (self.directory / "site.py").write_text(REFRAME_SITE_CONFIG.format(partition=partition))
        (self.directory / "trivial.py").write_text(REFRAME_TEST.format(test_count=test_count, command=TEST_COMMAND))
        cost = self.measure_command([os.environ["REFRAME"], "-C", "site.py", "-c", "trivial.py", "--distribute=all",
                                     action])
        ratio = cost.wall_seconds / slurm_rt_cost.wall_seconds
        return f"ReFrame {cost.wall_seconds:.3g} s, {cost.peak_megabytes:.0f} MB: {ratio:.0f}x slurm-rt"


@contextlib.contextmanager
def start_real_site(*options: str) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        test_site: Argv = [CHECKOUT / "scripts/test-site", f"{directory}/site"]
        subprocess.run([*test_site, "up", "--owner", str(os.getpid()), *options], check=True)
        try:
            yield Site(Path(directory))
        finally:
            subprocess.run([*test_site, "down"], check=True)
