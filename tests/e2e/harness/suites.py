"""Writes and runs suite files."""

import json


def write_suite(site, name="suite.toml", **tests):
    """Writes a suite file and returns its path.

    Each keyword is a test name. Its value is the `run` command, or a sequence of that command and more TOML lines.
    """
    text = ""
    for test_name, definition in tests.items():
        command, *extra_lines = [definition] if isinstance(definition, str) else definition
        text += "\n".join(["[[test]]", f'name = "{test_name}"', f"run = {json.dumps(command)}", *extra_lines, ""])
    return site.write_file(name, text)


def run_suite(site, toml, *options, exit_status=0, **process_options):
    """Writes `toml` to suite.toml, runs it, asserts `exit_status`, and returns the JSON report."""
    suite_file = site.write_file("suite.toml", toml)
    result = site.run_slurm_rt("run", suite_file, "--json", "--run-dir", site.work_directory / "runs", *options,
                               **process_options)
    return result.expect_exit(exit_status).json


def make_wait_command(path):
    """Returns a shell command that creates the file `path`.NODE, then blocks until `path` exists."""
    return f"touch {path}.$SLURMD_NODENAME; until [ -e {path} ]; do sleep 0.1; done"
