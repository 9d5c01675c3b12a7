"""Support for the tests of the health checks and the hook."""

import contextlib
import sys
import textwrap
from pathlib import Path

from .process import wait_until
from .site import require_root

EXIT_STATUS_BY_CHECK_STATUS = {"pass": 0, "warn": 0, "fail": 1, "unknown": 3}


def run_check(site, check_type, keys="", *options, prefix=(), **process_options):
    """Runs `health check` on one check with the TOML lines `keys`, and returns "status: message"."""
    config = f"[[check]]\nname = 'x'\ntype = '{check_type}'\n{textwrap.dedent(keys)}"
    config_file = site.write_file("one/health.toml", config)
    result = site.run_command(*prefix, "slurm-rt", "health", "check", "--json", "--config", config_file, *options,
                              **process_options)
    assert result.stdout, result.stderr
    (check,) = result.json["checks"]
    result.expect_exit(EXIT_STATUS_BY_CHECK_STATUS[check["status"]])
    return f"{check['status']}: {check['message']}"


class Hook:
    """slurm-rt-hook with a private configuration, started with the environment that slurmd provides.

    The default check, `fault`, fails while `fault_directory` contains a file with the node's name.
    """

    FAULT_CHECK = """
        [[check]]
        name = "fault"
        type = "command"
        run = 'if cat {fault_directory}/$SLURMD_NODENAME; then exit 1; fi'
        """

    def __init__(self, site, directory, settings="", checks=FAULT_CHECK):
        self.site = site
        self.directory = directory
        self.config_file = directory / "health.toml"
        self.state_directory = directory / "state"
        self.fault_directory = directory / "faults"
        self.fault_directory.mkdir()
        self.program = site.install_prefix / "bin/slurm-rt"
        if site.is_mock:
            self.program = site.write_file(directory / "slurm-rt", f"""\
                #!/bin/sh
                export SLURM_RT_MOCK_STATE={site.env["SLURM_RT_MOCK_STATE"]}
                exec {self.program} --mock {site.cluster_file} "$@"
                """, 0o755)
        self.write_config(settings, checks)

    def write_config(self, settings="", checks=FAULT_CHECK):
        """`settings` are lines of the [health] table. `checks` is a format string that can use {fault_directory}."""
        slurm_conf_line = "" if self.site.is_mock else f"slurm_conf = '{self.site.get_slurm_conf()}'"
        lines = ["[health]", f"state_dir = '{self.state_directory}'", f"program = '{self.program}'", slurm_conf_line,
                 settings, checks.format(fault_directory=self.fault_directory)]
        self.site.write_file(self.config_file, "\n".join(lines))

    def inject_fault(self, node="nid0001", message="7 of 8 GPUs"):
        (self.fault_directory / node).write_text(message)

    def clear_fault(self, node="nid0001"):
        (self.fault_directory / node).unlink(missing_ok=True)

    def start(self, context="periodic", node="nid0001", env=None, prefix=()):
        variables = {"SLURMD_NODENAME": node, "SLURM_CONF": None, "PATH": None, **(env or {})}
        if context != "periodic":
            variables["SLURM_SCRIPT_CONTEXT"] = f"{context}_slurmd"
        return self.site.start_command(*prefix, self.site.install_prefix / "bin/slurm-rt-hook", "--config",
                                       self.config_file, "--keep-dir", self.directory / "keep", env=variables)

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def get_drain_reason(self, node="nid0001"):
        return self.site.get_drain_reason(node)


@contextlib.contextmanager
def mount_faulty_filesystem(site, failure_mode):
    """Mounts a "stale" or "hung" file system in a private mount namespace.

    Yields the mount point, a command prefix that enters the namespace, and the FUSE server process.
    """
    require_root("to mount a file system")
    mount_point = site.work_directory / "scratch"
    mount_point.mkdir()
    server_script = Path(__file__).with_name("faulty_fuse.py")
    server = site.start_command("unshare", "--mount", sys.executable, server_script, mount_point, failure_mode)
    try:
        wait_until(lambda: server.stdout or not server.is_running, "the FUSE mount")
        assert server.is_running, server.stderr
        yield mount_point, ["/usr/bin/nsenter", f"--mount=/proc/{server.pid}/ns/mnt"], server
    finally:
        server.kill()
