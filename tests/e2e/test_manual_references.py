"""Checks the options, links and codes in all manual pages and in --help, without running the examples."""

import functools
import re
import subprocess

import pytest

from harness import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


@pytest.fixture(scope="module")
def get_cli_output(install_prefix):
    @functools.cache
    def get_output(*arguments):
        return subprocess.check_output([install_prefix / "bin/slurm-rt", *arguments], text=True)

    return get_output


def get_completions(get_cli_output, line):
    return [entry.split("\t")[0] for entry in get_cli_output("complete", line).splitlines() if "\t" in entry]


def list_commands(get_cli_output, command="slurm-rt"):
    yield command
    for name in get_completions(get_cli_output, command + " "):
        yield from list_commands(get_cli_output, f"{command} {name}")


def find_unknown_options(get_cli_output, text):
    """Yields "command line: option" for each unknown option of the slurm-rt commands in `text`."""
    commands = sorted(list_commands(get_cli_output), key=len, reverse=True)
    for line in re.findall(r"\bslurm-rt [a-z][^`|;)#\n]*", text):
        command = next(command for command in commands if f"{line} ".startswith(command + " "))
        if command != "slurm-rt":
            for option in re.findall(r"[ \[](--[a-z-]+)", line):
                if option not in get_completions(get_cli_output, command + " -"):
                    yield f"{line}: {option}"


def test_help_of_every_command_has_valid_examples(get_cli_output):
    commands = list(list_commands(get_cli_output))
    assert "slurm-rt history node" in commands
    for command in commands:
        examples = get_cli_output(*command.split()[1:], "--help").partition("\nExamples:\n")[2]
        assert command in examples
        assert not list(find_unknown_options(get_cli_output, examples))


def test_manual_has_no_unknown_options(get_cli_output):
    assert list(find_unknown_options(get_cli_output, "`slurm-rt nodes --drain`")) == ["slurm-rt nodes --drain: --drain"]
    assert not [f"{page.name}: {error}" for page in PAGES
                for error in find_unknown_options(get_cli_output, page.read_text())]


def test_manual_has_no_broken_links():
    def get_anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken_links = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in get_anchors(target)):
                broken_links.append(f"{page.name}: {file}#{anchor}")
    assert not broken_links


def test_manual_lists_every_code_of_the_catalog():
    catalog = (CHECKOUT / "include/slurm_rt/model/error_catalog.h").read_text()
    error_definitions = re.findall(r'^ +\{\w+,\s+"(\w+)",\s+(\w+),', catalog, re.M)
    exclusion_names = re.findall(r'^ +\{ExclusionCode::\w+,\s+"(\w+)",', catalog, re.M)
    assert ("timed_out", "fail") in error_definitions
    assert "not_drained" in exclusion_names

    page = (CHECKOUT / "docs/reports.md").read_text()
    error_table, exclusion_table = page.split("\n### Codes of ")[1:]
    assert sorted(re.findall(r"^\| `(\w+)` \| `(\w+)` \|", error_table, re.M)) == sorted(error_definitions)
    assert sorted(re.findall(r"^\| `(\w+)` \|", exclusion_table, re.M)) == sorted(exclusion_names)
