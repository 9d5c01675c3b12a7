"""`slurm-rt service` on a site, with a configuration like an administrator's."""

import json

from .process import wait_until
from .site import USER, require_root

DISK_DRAIN_REASON = "slurm-rt:test:disk: exit status 1"


class Service:
    """The suite has one test, `disk`, which files in the site's work directory control.

    The test appends its node name to `started`, blocks while `block` exists, and fails if `bad.NODE` exists.
    """

    def __init__(self, site, directory, settings="", extra_tables=""):
        require_root("to run the service")
        self.site = site
        self.directory = directory
        self.site_file = directory / "site.toml"
        self.state_directory = directory / ("state/mock" if site.is_mock else "state")
        self._started_file = site.write_file("started", "", mode=0o666)
        self._event_file = site.write_file(directory / "events", "")
        self.suite_file = site.write_file(directory / "suites/disk.toml", f"""
            [[test]]
            name = "disk"
            run = '''cd {site.work_directory}; echo $SLURMD_NODENAME >> started; while [ -e block ]; do sleep 0.1; done
                     test ! -e bad.$SLURMD_NODENAME'''
            """)
        self.write_config(settings, extra_tables)

    def write_config(self, settings="", extra_tables=""):
        """`settings` are lines of the [service] table, which override the defaults. `extra_tables` is appended."""
        event_fields = "$SLURM_RT_EVENT|$SLURM_RT_NODE$SLURM_RT_ALERT|$SLURM_RT_CLUSTER|$SLURM_RT_REASON"
        default_lines = [
            f'user = "{USER}"', 'suites = ["suites"]', 'run_dir = "runs"', 'state_dir = "state"', 'poll = "100ms"',
            'retest_after = "1ms"', f"on_event = 'echo \"{event_fields}\" >> {self._event_file}'"]
        line_by_key = {line.split("=")[0].strip(): line for line in [*default_lines, *settings.splitlines()]}
        self.site.write_file(self.site_file, "\n".join(["[service]", *line_by_key.values(), extra_tables, ""]))

    def run_once(self, **options):
        return self.site.run_slurm_rt("--config", self.site_file, "service", "--once", timeout=120, **options)

    def start(self, **options):
        return self.site.start_slurm_rt("--config", self.site_file, "service", **options)

    def run_status(self, *options):
        return self.site.run_slurm_rt("--config", self.site_file, "service", "status", *options)

    def inject_fault(self, *nodes):
        for node in nodes:
            self.site.write_file(f"bad.{node}", "")

    def clear_fault(self, *nodes):
        for node in nodes:
            (self.site.work_directory / f"bad.{node}").unlink()

    def block_tests(self):
        self.site.write_file("block", "")

    def unblock_tests(self):
        (self.site.work_directory / "block").unlink()

    def get_started_nodes(self):
        """Returns the node of each test start since the last `pop_started_nodes`, in order."""
        return self._started_file.read_text().split()

    def pop_started_nodes(self):
        nodes = self.get_started_nodes()
        self._started_file.write_text("")
        return nodes

    def wait_for_tests(self, count):
        wait_until(lambda: len(self.get_started_nodes()) >= count, f"{count} test(s) to start")

    def get_events(self):
        """Returns a pair for each event: its name, and its node name or alert name."""
        return [tuple(line.split("|")[:2]) for line in self._event_file.read_text().splitlines()]

    def wait_for_event(self, *event):
        wait_until(lambda: event in self.get_events(), f"the event {event}")

    def read_audit_log(self):
        """Returns (action, node, ...) for each complete line."""
        audit_file = self.state_directory / "audit.jsonl"
        lines = audit_file.read_text().split("\n")[:-1] if audit_file.exists() else []
        return [(entry["action"], *entry["nodes"]) for entry in map(json.loads, lines)]

    def get_drain_reasons(self, cluster=None):
        return self.site.get_drain_reasons(cluster)

    def assert_no_jobs_or_reservations(self):
        assert self.site.get_reservations() == []
        assert [job for job in self.site.get_active_jobs() if job.state != "COMPLETING"] == []
