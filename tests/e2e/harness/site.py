"""The interface that mock and real sites share."""

import abc
import dataclasses
import os
import pwd
import shutil
import textwrap
from pathlib import Path

import pytest

from .process import BackgroundProcess, wait_until

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SLURM_RT_BUILD", CHECKOUT / "build")).resolve()
NODES = [f"nid{number:04}" for number in range(1, 9)]
ODD_NODES = NODES[::2]
EVEN_NODES = NODES[1::2]
USER = "daemon"  # for `user=`: an unprivileged account that exists on every Debian system
ACTIVE_JOB_STATES = ("PENDING", "RUNNING", "COMPLETING", "CONFIGURING")


def require_root(reason):
    if os.geteuid() != 0:
        pytest.skip(f"needs root {reason}")


def find_packages():
    """Returns the paths of the slurm-rt-hook and slurm-rt .debs, in that order."""
    debs = sorted(BUILD.glob("packages/*.deb"))
    if len(debs) != 2:
        pytest.skip("needs the two packages of `scripts/build package`")
    return debs


@dataclasses.dataclass
class Node:
    state: set  # scontrol's state and flag names: {"IDLE", "DRAIN"}
    reason: str


@dataclasses.dataclass
class Job:
    id: int
    state: str  # squeue's state name: "PENDING", "RUNNING", "COMPLETING", "COMPLETED", ...
    nodes: str  # a hostlist; empty while pending
    partition: str
    name: str


class Site(abc.ABC):
    """A Slurm site under test.

    The standard site is the cluster alpha. It has NODES, each with 16 CPUs and 4096 MB. ODD_NODES have the features
    amd,gpu and the GRES gpu:2; EVEN_NODES have the feature intel. The default partition, main, has all nodes; debug has
    the first two and a time limit of 30 minutes.

    Commands run in `work_directory`, which is new for each test, writable by all users and mounted on all nodes. Their
    environment is `env`, which a test can modify. A parameter named `nodes` is a hostlist; `node` is one name.
    """

    is_mock = False

    def __init__(self, install_prefix, root_directory):
        self.install_prefix = install_prefix
        self.work_directory = root_directory / "work"
        self.work_directory.mkdir()
        self.work_directory.chmod(0o777)
        self.env = {"PATH": f"{install_prefix}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
        self.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # the mock preloads its clock library
        self.env.update((name, value) for name, value in os.environ.items() if name.endswith("SAN_OPTIONS"))
        self._root_directory = root_directory
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
        shutil.rmtree(self._root_directory, ignore_errors=True)

    # Files and commands

    def write_file(self, name, content, mode=0o644):
        """Writes bytes or dedented text to `name`, which is relative to `work_directory`. Returns the path."""
        path = self.work_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        path.chmod(mode)
        return path

    def get_home_directory(self, user=None):
        """Returns the HOME of `user` for this test, and creates it on first use."""
        home_directory = self._root_directory / f"home-{user or 'self'}"
        if not home_directory.exists():
            home_directory.mkdir()
            if user:
                shutil.chown(home_directory, user)
        return home_directory

    def run_slurm_rt(self, *arguments, timeout=60, **options):
        """Runs slurm-rt on this site and returns a ProcessResult. `options` are those of `start_command`."""
        return self.start_slurm_rt(*arguments, **options).wait(timeout)

    def start_slurm_rt(self, *arguments, **options):
        """Starts slurm-rt on this site and returns a BackgroundProcess, which is killed when the test ends."""
        program = self.install_prefix / "bin/slurm-rt"
        return self.start_command(program, *self._get_slurm_rt_options(), *arguments, **options)

    def run_command(self, *argv, timeout=60, **options):
        """Runs a command on the login host. On a real site, Slurm's commands are available."""
        return self.start_command(*argv, **options).wait(timeout)

    def start_command(self, *argv, user=None, env=None, stdin=None, cwd=None):
        """Starts a command. `env` overrides the site's variables, and a value of None unsets one. `stdin` is text."""
        if user:
            require_root("to run as another user")
            passwd_entry = pwd.getpwnam(user)
            user_prefix = ["setpriv", f"--reuid={user}", f"--regid={passwd_entry.pw_gid}", "--init-groups"]
        else:
            passwd_entry = pwd.getpwuid(os.geteuid())
            user_prefix = []
        variables = {"HOME": self.get_home_directory(user), "USER": passwd_entry.pw_name, **self.env, **(env or {})}
        assignments = [f"{name}={value}" for name, value in variables.items() if value is not None]
        command = [*self._get_login_host_prefix(), *user_prefix, "env", "-i", *assignments, *argv]
        process = BackgroundProcess(command, stdin, cwd=cwd or self.work_directory)
        self._processes.append(process)
        return process

    def _get_login_host_prefix(self):
        return []

    def _get_slurm_rt_options(self):
        return []

    # State queries

    @abc.abstractmethod
    def get_nodes(self, cluster=None):
        """Maps each node name to its Node."""

    def get_node(self, node, cluster=None):
        return self.get_nodes(cluster)[node]

    def get_drain_reasons(self, cluster=None):
        """Maps the name of each node that has the DRAIN flag to its reason."""
        return {name: node.reason for name, node in self.get_nodes(cluster).items() if "DRAIN" in node.state}

    def get_drain_reason(self, node, cluster=None):
        """Returns the reason of `node` if it has the DRAIN flag, otherwise None."""
        record = self.get_node(node, cluster)
        return record.reason if "DRAIN" in record.state else None

    @abc.abstractmethod
    def get_jobs(self, cluster=None):
        """Returns every Job submitted during this test, in any state, except those of `occupy_nodes`."""

    def get_active_jobs(self, cluster=None):
        return [job for job in self.get_jobs(cluster) if job.state in ACTIVE_JOB_STATES]

    def wait_for_jobs(self, count=1, state="RUNNING", cluster=None):
        """Waits until at least `count` jobs are in `state`, and returns them."""

        def find_jobs():
            jobs = [job for job in self.get_jobs(cluster) if job.state == state]
            return jobs if len(jobs) >= count else None

        return wait_until(find_jobs, f"{count} {state} job(s)")

    def wait_for_no_jobs(self, cluster=None):
        wait_until(lambda: not self.get_active_jobs(cluster), "all jobs to end")

    @abc.abstractmethod
    def get_reservations(self, cluster=None):
        """Returns the reservation names."""

    @abc.abstractmethod
    def get_request_counts(self, cluster=None):
        """Returns a Counter of the controller's requests during this test, by the call names of docs/mock.md.

        On a real site the harness's own commands are counted too, so subtract a Counter taken before the operation.
        """

    # State changes

    @abc.abstractmethod
    def drain_nodes(self, nodes, reason="maintenance", cluster=None):
        pass

    @abc.abstractmethod
    def set_nodes_down(self, nodes, reason="broken", cluster=None):
        pass

    @abc.abstractmethod
    def resume_nodes(self, nodes, cluster=None):
        pass

    def _wait_until_responding(self, node_names, cluster):
        def are_all_responding():
            nodes = self.get_nodes(cluster)
            return not any("NOT_RESPONDING" in nodes[name].state for name in node_names)

        wait_until(are_all_responding, "the nodes to respond")

    @abc.abstractmethod
    def occupy_nodes(self, nodes, cpus=None, cluster=None):
        """Allocates `nodes`, or `cpus` CPUs of each, to another user until `release_nodes` with the same hostlist."""

    @abc.abstractmethod
    def release_nodes(self, nodes, cluster=None):
        pass

    @abc.abstractmethod
    def create_reservation(self, name, nodes, users=None, maint=False, cluster=None):
        """Creates a reservation that starts now. Real Slurm sets the RESERVED flag up to 5 s later.

        `users` is a comma-separated list. The default is the current user and USER.
        """

    @staticmethod
    def _get_reservation_users(users):
        return users or f"{pwd.getpwuid(os.geteuid()).pw_name},{USER}"

    @abc.abstractmethod
    def cancel_job(self, job_id, cluster=None):
        pass

    @abc.abstractmethod
    def kill_node(self, node, cluster=None):
        """Simulates a power loss. A real controller detects it after about 40 s; `set_nodes_down` avoids that wait."""

    @abc.abstractmethod
    def boot_node(self, node, cluster=None):
        pass

    @abc.abstractmethod
    def apply_controller_action(self, action, cluster=None):
        """Applies `action` to slurmctld: "stop", "start", "stall" (SIGSTOP) or "continue" (SIGCONT)."""
