"""Runs the commands of a manual page on a site.

A `console` block contains commands after `$ `, each followed by a subset of its output lines. An indented block
contains only commands. Any other block is a file, whose key is its first comment or else its index among the files.
"""

import re

from .site import CHECKOUT

CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$|(?<=\n\n)((?: {4}[^\n]*\n)+)", re.M | re.S)
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def normalize_line(line):
    """Removes what varies between runs: whitespace, run ids, and numbers outside node names."""
    line = re.sub(r"\d{8}-\d{6}-\w{6}", "RUN", " ".join(line.split()))
    return re.sub(r"(nid[\d\[\],-]+)|\d+(?:\.\d+)*", lambda match: match[1] or "0", line)


def assert_lines_in_output(expected_output, output):
    """Asserts that the non-empty lines of `expected_output` are a subsequence of `output`, after normalization."""
    remaining_lines = iter(map(normalize_line, output.splitlines()))
    for line in filter(str.strip, expected_output.splitlines()):
        assert normalize_line(line) in remaining_lines, f"the page shows\n{line}\nbut the output is\n{output}"


class ManualPage:
    """A context manager that fails the test on exit if any command or file of the page is unused."""

    def __init__(self, name, site=None, user=None):
        self.site = site
        self.user = user
        self.files = {}
        self.commands = []  # pairs of a command and its expected output
        for language, fenced_block, indented_block in CODE_BLOCK.findall((CHECKOUT / name).read_text()):
            if indented_block:
                self.commands += [(line.strip(), "") for line in indented_block.splitlines()]
            elif language == "console":
                self.commands += COMMAND_AND_OUTPUT.findall(fenced_block)
            else:
                name_match = re.search(r"^# (\S+)", fenced_block, re.M)
                key = name_match[1] if name_match else len(self.files)
                self.files[key] = fenced_block

    def __enter__(self):
        return self

    def __exit__(self, exception_type, *_):
        if exception_type is None:
            assert not self.commands, f"commands of the page were not run: {self.commands}"
            assert not self.files, f"files of the page were not used: {list(self.files)}"

    def save_file(self, name):
        return self.site.write_file(name, self.files.pop(name))

    def pop_command(self, expected_prefix):
        """Returns the next command, which must start with `expected_prefix`, and its expected output."""
        command, expected_output = self.commands.pop(0)
        assert command.startswith(expected_prefix), command
        return command, expected_output

    def run_next_command(self, expected_prefix, exit_status=0):
        command, expected_output = self.pop_command(expected_prefix)
        output = self.run_shell(command, exit_status)
        assert_lines_in_output(expected_output, output)
        return output

    def run_shell(self, command, exit_status=0):
        result = self.site.run_command("bash", "-o", "pipefail", "-c", f"exec 2>&1; {command}", user=self.user,
                                       timeout=300)
        print(f"$ {command}\n{result.stdout}")
        result.expect_exit(exit_status)
        return result.stdout.replace(str(self.site.get_home_directory(self.user)), "/home/you")
