"""A site of real Slurm daemons, started by scripts/test-site."""

import collections
import os
import re
import shutil
import textwrap

from .process import BackgroundProcess, wait_until
from .site import CHECKOUT, Job, Node, Site, require_root

TEST_SITE_SCRIPT = CHECKOUT / "scripts/test-site"
FAST_SCHEDULING_CONF = "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1"
OCCUPYING_USER = "bin"  # owns the jobs that `occupy_nodes` submits

CALL_NAME_BY_RPC = {
    "REQUEST_PING": "ping",
    "REQUEST_BUILD_INFO": "load_config",
    "REQUEST_NODE_INFO": "load_nodes",
    "REQUEST_NODE_INFO_SINGLE": "load_nodes",
    "REQUEST_PARTITION_INFO": "load_partitions",
    "REQUEST_RESERVATION_INFO": "load_reservations",
    "REQUEST_JOB_USER_INFO": "load_jobs",
    "REQUEST_JOB_STEP_INFO": "load_steps",
    "REQUEST_SUBMIT_BATCH_JOB": "submit",
    "REQUEST_JOB_WILL_RUN": "will_run",
    "REQUEST_KILL_JOB": "cancel",
    "REQUEST_UPDATE_NODE": "update_node",
    "REQUEST_CREATE_RESERVATION": "create_reservation",
    "REQUEST_DELETE_RESERVATION": "delete_reservation",
}


def write_failing_prolog(node, make_temp_directory):
    """Writes a prolog that fails only on `node`, and returns the slurm.conf line that enables it."""
    prolog = make_temp_directory("prolog") / "prolog"
    prolog.write_text(f'#!/bin/sh\n[ "$SLURMD_NODENAME" != {node} ]\n')
    prolog.chmod(0o755)
    return f"Prolog={prolog}"


class SlurmDaemons:
    """The daemons of one site.

    `conf` is appended to slurm.conf. `beta` adds a second cluster; `accounting` adds that cluster and slurmdbd.
    The packages in `debs` are installed on all hosts of the site.
    """

    def __init__(self, directory, node_count=8, controller_only_node_count=0, conf="", beta=False, accounting=False,
                 debs=()):
        require_root("to run real Slurm daemons")
        self.directory = directory
        self.undo_commands = []  # test-site commands that revert a test's changes to the daemons
        conf = textwrap.dedent(conf)
        if "SchedulerParameters=" not in conf:
            conf += f"\n{FAST_SCHEDULING_CONF}"
        options = ["--nodes", node_count, "--controller-only-nodes", controller_only_node_count, "--conf", conf,
                   "--owner", os.getpid()]
        if beta:
            options.append("--beta")
        if accounting:
            options.append("--accounting")
        for deb in debs:
            options += ["--install", deb]
        self.run_test_site("up", *options).expect_exit(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run_test_site("down").expect_exit(0)

    def run_test_site(self, *arguments):
        return BackgroundProcess([TEST_SITE_SCRIPT, self.directory, *arguments], cwd="/").wait(300)


class RealSite(Site):
    """Adds `run_slurm_command`, `run_on_node`, `get_node_directory` and `get_slurm_conf` to the Site interface."""

    def __init__(self, install_prefix, root_directory, daemons):
        super().__init__(install_prefix, root_directory)
        self.daemons = daemons
        self.env["SLURM_CONF"] = str(self.get_slurm_conf())
        self._previous_job_ids = set()

    def _get_login_host_prefix(self):
        return [TEST_SITE_SCRIPT, self.daemons.directory, "exec"]

    def get_slurm_conf(self, cluster=None):
        return self.daemons.directory / (cluster or "alpha") / "slurm.conf"

    def get_node_directory(self, node):
        """Returns the directory that is mounted at /run/node on `node`. It is emptied between tests."""
        return self.daemons.directory / "node" / node

    def run_on_node(self, node, *argv, **options):
        """Runs a command on a compute node, outside any job, and returns the ProcessResult."""
        return self.run_command(TEST_SITE_SCRIPT, self.daemons.directory, "on", node, *argv, **options)

    def run_slurm_command(self, *argv, cluster=None, **options):
        """Runs a Slurm command, asserts exit status 0, and returns its stdout."""
        result = self.run_command(*argv, env={"SLURM_CONF": self.get_slurm_conf(cluster)}, **options)
        return result.expect_exit(0).stdout

    def reset_state(self):
        """Reverts the changes that previous tests made to the shared daemons."""
        while self.daemons.undo_commands:
            # The exit status is ignored: the command fails if the test has already reverted the change.
            self.daemons.run_test_site(*self.daemons.undo_commands.pop())
        for path in self.daemons.directory.glob("node/*/*"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        if job_ids := self.run_slurm_command("squeue", "--all", "--noheader", "--format=%i").split():
            self.run_command("scancel", "--signal=KILL", "--full", *job_ids)
            self.run_command("scancel", *job_ids)
            wait_until(lambda: not self.run_slurm_command("squeue", "--all", "--noheader"), "previous jobs to end", 120)
        for name in self.get_reservations():
            self.run_slurm_command("scontrol", "delete", f"reservation={name}")

        def resume_nodes_and_check_idle():
            nodes = self.get_nodes()
            if unavailable := [name for name, node in nodes.items() if node.state & {"DOWN", "DRAIN", "FAIL"}]:
                self.run_command("scontrol", "update", f"nodename={','.join(unavailable)}", "state=resume")
            return all(node.state == {"IDLE"} for node in nodes.values())

        wait_until(resume_nodes_and_check_idle, "all nodes to be idle", 120)
        self._previous_job_ids = {job.id for job in self.get_jobs()}
        self.run_slurm_command("sdiag", "--reset")

    def get_nodes(self, cluster=None):
        nodes = {}
        output = self.run_slurm_command("scontrol", "show", "node", cluster=cluster) + "\n"
        for name, record in re.findall(r"^NodeName=(\S+)(.*?)\n\n", output, re.M | re.S):
            state = re.search(r" State=(\S+)", record)[1]
            reason_match = re.search(r"^ +Reason=(.*?)( \[\S+@\S+\])?$", record, re.M)
            nodes[name] = Node(set(state.split("+")), reason_match[1] if reason_match else "")
        return nodes

    def get_jobs(self, cluster=None):
        output = self.run_slurm_command("squeue", "--all", "--noheader", "--states=all", "--sort=i",
                                        "--format=%u|%A|%T|%N|%P|%j", cluster=cluster)
        rows = [line.split("|", 5) for line in output.splitlines()]
        return [Job(int(job_id), *fields) for user, job_id, *fields in rows
                if user != OCCUPYING_USER and int(job_id) not in self._previous_job_ids]

    def get_reservations(self, cluster=None):
        output = self.run_slurm_command("scontrol", "show", "res", cluster=cluster)
        return re.findall(r"^ReservationName=(\S+)", output, re.M)

    def get_request_counts(self, cluster=None):
        counts = collections.Counter()
        output = self.run_slurm_command("sdiag", cluster=cluster)
        for rpc, count in re.findall(r"(REQUEST_\w+) +\( *\d+\) count:(\d+)", output):
            if rpc in CALL_NAME_BY_RPC:
                counts[CALL_NAME_BY_RPC[rpc]] += int(count)
        return counts

    def _update_nodes(self, nodes, *settings, cluster):
        self.run_slurm_command("scontrol", "update", f"nodename={nodes}", *settings, cluster=cluster)

    def _expand_hostlist(self, nodes):
        return self.run_slurm_command("scontrol", "show", "hostnames", nodes).split()

    def drain_nodes(self, nodes, reason="maintenance", cluster=None):
        self._update_nodes(nodes, "state=drain", f"reason={reason}", cluster=cluster)

    def set_nodes_down(self, nodes, reason="broken", cluster=None):
        self._update_nodes(nodes, "state=down", f"reason={reason}", cluster=cluster)

    def resume_nodes(self, nodes, cluster=None):
        self._update_nodes(nodes, "state=resume", cluster=cluster)
        self._wait_until_responding(self._expand_hostlist(nodes), cluster)

    @staticmethod
    def _get_occupying_job_name(nodes):
        return f"occupy-{nodes.replace(',', '+')}"

    def _get_occupying_job_states(self, nodes, cluster):
        job_name = self._get_occupying_job_name(nodes)
        output = self.run_slurm_command("squeue", "--noheader", f"--name={job_name}", "--format=%T", cluster=cluster)
        return output.split()

    def occupy_nodes(self, nodes, cpus=None, cluster=None):
        cpu_option = f"--cpus-per-task={cpus}" if cpus else "--exclusive"
        self.run_slurm_command("sbatch", f"--job-name={self._get_occupying_job_name(nodes)}", f"--nodelist={nodes}",
                               f"--nodes={len(self._expand_hostlist(nodes))}", cpu_option, "--output=/dev/null",
                               "--wrap=exec sleep infinity", user=OCCUPYING_USER, cluster=cluster)
        wait_until(lambda: self._get_occupying_job_states(nodes, cluster) == ["RUNNING"], f"{nodes} to be allocated")

    def release_nodes(self, nodes, cluster=None):
        self.run_slurm_command("scancel", f"--name={self._get_occupying_job_name(nodes)}", cluster=cluster)
        wait_until(lambda: not self._get_occupying_job_states(nodes, cluster), f"{nodes} to be released")

    def create_reservation(self, name, nodes, users=None, maint=False, cluster=None):
        flags = "ignore_jobs,maint" if maint else "ignore_jobs"
        self.run_slurm_command("scontrol", "create", "reservation", f"reservation={name}", f"nodes={nodes}",
                               "starttime=now", "duration=1-0", f"users={self._get_reservation_users(users)}",
                               f"flags={flags}", cluster=cluster)

    def cancel_job(self, job_id, cluster=None):
        self.run_slurm_command("scancel", job_id, cluster=cluster)

    def kill_node(self, node, cluster=None):
        self.daemons.undo_commands.append(("boot", node))
        self.daemons.run_test_site("kill", node).expect_exit(0)

    def boot_node(self, node, cluster=None):
        self.daemons.run_test_site("boot", node).expect_exit(0)

    def apply_controller_action(self, action, cluster=None):
        cluster = cluster or "alpha"
        if undo_action := {"stop": "start", "stall": "continue"}.get(action):
            self.daemons.undo_commands.append((undo_action, cluster))
        self.daemons.run_test_site(action, cluster).expect_exit(0)
