"""A site that mock_slurm simulates."""

import collections
import subprocess
import textwrap

from .site import Job, Node, Site

# The standard site. A test can append [[node]] and [[fault]] tables, and prepend top-level settings.
STANDARD_CLUSTER = """
[[node]]
names = "nid[0001-0008]"
features = ["intel"]

[[node]]
names = "nid[0001,0003,0005,0007]"
features = ["amd", "gpu"]
gres = "gpu:2"

[[partition]]
name = "main"
default = true

[[partition]]
name = "debug"
nodes = "nid[0001-0002]"
max_time = "30m"
"""


class MockSite(Site):
    """`run_slurm_rt` and `start_slurm_rt` add `--mock` with the path `cluster_file`."""

    is_mock = True

    def __init__(self, install_prefix, root_directory, toml):
        super().__init__(install_prefix, root_directory)
        self.cluster_file = root_directory / "cluster.toml"
        self.cluster_file.write_text(textwrap.dedent(toml))
        self.env["SLURM_RT_MOCK_STATE"] = str(root_directory / "state")
        # `hold` keeps the controller running as the test's user, so it can run jobs of any user that the test uses.
        self._hold_process = subprocess.Popen(
            [install_prefix / "bin/mock-slurm", "--mock", self.cluster_file, "hold"], env=self.env,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        first_line = self._hold_process.stdout.readline()
        assert first_line == b"up\n", (first_line + self._hold_process.communicate()[0]).decode()

    def __exit__(self, *exception_info):
        self.run_mock_slurm("reset")
        self._hold_process.communicate()
        super().__exit__(*exception_info)

    def _get_slurm_rt_options(self):
        return ["--mock", self.cluster_file]

    def run_mock_slurm(self, *arguments, cluster=None):
        """Runs mock-slurm, asserts exit status 0, and returns the ProcessResult."""
        cluster_options = ["-M", cluster] if cluster else []
        return self.run_command("mock-slurm", "--mock", self.cluster_file, *cluster_options, *arguments).expect_exit(0)

    def get_nodes(self, cluster=None):
        nodes = self.run_mock_slurm("show", "nodes", cluster=cluster).json
        return {node["name"]: Node(set(node["state"].split("+")), node["reason"]) for node in nodes}

    def get_jobs(self, cluster=None):
        jobs = self.run_mock_slurm("show", "jobs", cluster=cluster).json
        return [Job(job["id"], job["state"], job["nodes"], job["partition"], job["name"]) for job in jobs]

    def get_reservations(self, cluster=None):
        reservations = self.run_mock_slurm("show", "reservations", cluster=cluster).json
        return [reservation["name"] for reservation in reservations]

    def get_request_counts(self, cluster=None):
        return collections.Counter(self.run_mock_slurm("show", "requests", cluster=cluster).json)

    def drain_nodes(self, nodes, reason="maintenance", cluster=None):
        self.run_mock_slurm("drain", nodes, reason, cluster=cluster)

    def set_nodes_down(self, nodes, reason="broken", cluster=None):
        self.run_mock_slurm("down", nodes, reason, cluster=cluster)

    def resume_nodes(self, nodes, cluster=None):
        responding = [name for name, node in self.get_nodes(cluster).items() if "NOT_RESPONDING" not in node.state]
        self.run_mock_slurm("resume", nodes, cluster=cluster)
        self._wait_until_responding(responding, cluster)

    def occupy_nodes(self, nodes, cpus=None, cluster=None):
        cpu_arguments = [cpus] if cpus else []
        self.run_mock_slurm("occupy", nodes, *cpu_arguments, cluster=cluster)

    def release_nodes(self, nodes, cluster=None):
        self.run_mock_slurm("release", nodes, cluster=cluster)

    def create_reservation(self, name, nodes, users=None, maint=False, cluster=None):
        flags = ["maint"] if maint else []
        self.run_mock_slurm("reserve", name, nodes, self._get_reservation_users(users), *flags, cluster=cluster)

    def cancel_job(self, job_id, cluster=None):
        self.run_mock_slurm("cancel", job_id, cluster=cluster)

    def kill_node(self, node, cluster=None):
        self.run_mock_slurm("kill", node, cluster=cluster)

    def boot_node(self, node, cluster=None):
        self.run_mock_slurm("boot", node, cluster=cluster)

    def apply_controller_action(self, action, cluster=None):
        self.run_mock_slurm(action, cluster=cluster)
