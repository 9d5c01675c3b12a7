"""Invalid suite and site files, file encodings, and the TOML examples in the manual."""

import json
import re
import tomllib

import pytest

from harness import CHECKOUT

# An invalid line of an otherwise valid test, and a substring of the expected error.
INVALID_LINES = [
    ("expcet = ['x']", "unknown key 'expcet'; did you mean 'expect'?"),
    ("job = { task_per_node = 2 }", "did you mean 'tasks_per_node'?"),
    ("job = { cpus = 64 }", "unknown key 'cpus'"),
    ("job = { nodes = 'many' }", "many"),
    ("job = { options = ['--no-such-option'] }", "no-such-option"),
    ("job = { flexible = 'idel' }", "idel"),
    ("job = { min_nodes = 2 }", "needs 'flexible'"),
    ("job = { pin_nodes = [] }", "is empty"),
    ("job = { pin_nodes = '' }", "pin_nodes"),
    ("job = { pin_nodes = 'n[3-' }", "n[3-"),
    ("job = { nodes = 2, tasks = 9, tasks_per_node = 2 }", "require 5 nodes, not 2"),
    ("job = { tasks = 2, options = ['-N 3'] }", "2 tasks cannot use 3 nodes"),
    ("job = { tasks = 3, tasks_per_node = 1, pin_nodes = 'n[1-2]' }", "needs 3 nodes, and 'pin_nodes' names 2"),
    ("job = { flexible = 'idle', min_nodes = 2, pin_nodes = 'n1' }", "needs 2 nodes"),
    ("build_job = { nodes = 4, tasks = 1 }", "cannot use 4 nodes"),
    ("override = [{ when = { features = 'gpu' }, job = { nodes = 4, tasks = 1 } }]", "cannot use 4 nodes"),
    ("tags = 'one'", "must be a list"),
    ("time_limit = 'soon'", "soon"),
    ("before = 'echo {{sise}}'", "unknown variable 'sise'"),
    ("before = 'echo {{cores}}'", "did you mean 'node.cores'?"),
    ("before = 'echo {{1 +}}'", "bad formula"),
    ("before = 'echo {{1 / 0}}'", "no finite value"),
    ("before = 'echo {{open'", "never closed"),
    ("env = { PATH = '/opt/bin:$PATH' }", "plain text"),
    ("expect = ['(open']", "bad regex"),
    ("expect = ['']", "empty pattern"),
    (r"reject = ['FAILED\n']", "write $"),
    (r"reject = ['[^]x]\r']", "write $"),
    ("override = [{ when = { if = '0' }, metrc = 1 }]", "did you mean 'metric'?"),
    ("exit_codes = [256]", "0 to 255"),
    ("exit_codes = []", "exit_codes"),
    ("metric.m = { unit = 's' }", "either 'pattern' or 'formula'"),
    ("metric.m = { pattern = 'x', reduce = 'avg' }", "avg"),
    ("metric.m = { pattern = 'x', min = 2, max = 1 }", "nothing could pass"),
    ("metric.m = { pattern = 'x', reference = 10, lower = 0.05 }", "-0.05 allows"),
    ("metric.m = { formula = 'other * 2' }", "'other' is not a metric"),
    ("sources = ['absent.c']", "absent.c"),
    ("builds = ['absent']", "no [[build]] is named 'absent'"),
    ("environment = 'gnu'", "no environment 'gnu'"),
    ("matrix = { a = [] }", "list with some values"),
    ("matrix = { a = [1, 1] }", "twice"),
    ("matrix = { " + ", ".join(f"a{axis} = [1, 2, 3, 4]" for axis in range(40)) + " }", "the limit is 10000"),
    ("override = [{ when = { features = 'gpu' }, befor = 'x' }]", "did you mean 'before'?"),
    ("override = [{ run = 'x' }]", "'when' is missing"),
    ("requires = { gpus = 1 }", "did you mean 'node.gpus'?"),
]


def test_all_errors_are_reported_with_line_numbers(mock):
    mock.write_file("bad.toml", "".join(f"[[test]]\nname = 't{number}'\nrun = 'true'\n{line}\n"
                                        for number, (line, _) in enumerate(INVALID_LINES)))
    stderr = mock.run_slurm_rt("run", "bad.toml").expect_exit(2).stderr
    unreported = [(line, expected_error) for number, (line, expected_error) in enumerate(INVALID_LINES, 1)
                  if not re.search(rf"bad.toml:{4 * number}: .*{re.escape(expected_error)}", stderr)]
    assert unreported == [], stderr
    assert not mock.get_jobs()


def test_errors_in_several_files_are_reported_together(mock):
    mock.write_file("suites/a.toml", "[[test]]\nname = 'a'\nrun = 'true'\ndepends_on = ['b']\n")
    mock.write_file("suites/b.toml", "[[test]]\nname = 'b'\nrun = 'true'\ndepends_on = ['a', 'absent']\n")
    mock.write_file("suites/c.toml", "[[test]]\nname = 'c'\nrun = ' '\n[[test]]\nname = 'c'\n")
    mock.write_file("suites/d.toml", "\n[[test]\n")
    mock.write_file("suites/e.toml", "[test]\nname = 'e'\n")
    mock.write_file("suites/f.toml", "vars = { a = '{{b}}', b = '{{a}}' }\n[[test]]\nname = 'f'\nrun = '{{a}}'")
    stderr = mock.run_slurm_rt("validate", "suites").expect_exit(2).stderr
    for expected_error in ["a.toml:1: dependency cycle: a -> b -> a", "c.toml:3: 'run' is empty",
                           "c.toml:4: 'run' is miss",
                           "c.toml:4: duplicate name 'c', also at suites/c.toml:1", "d.toml:2: not valid TOML",
                           "b.toml:1: depends_on: no test is named 'absent'", "e.toml:1: write [[test]]",
                           "f.toml:4: run: the variable"]:
        assert expected_error in stderr


def test_condition_with_unknown_matrix_value_is_rejected(mock):
    suite_toml = r"""[[test]]
        name = "t"
        run = "echo {{n}}"
        reject = ['a[^\n]', 'b\\n', '[[:alpha:]\r]', '\Q\n\E']
        matrix = { n = [0, 1], p = [{ name = "single", flag = "-s" }, { name = "double", flag = "-d" }] }
        exclude = [{ n = 1, p.flag = "-s" }]
        override = [{ when = { p = ["double"], n = 1 }, run = "echo {{1 / n}}" }]"""
    suite_file = mock.write_file("good.toml", suite_toml)
    mock.run_slurm_rt("validate", suite_file, "--set", "p=single", "--set", "n=0").expect_exit(0)
    mock.write_file("bad.toml",
                    suite_toml.replace('["double"]', '["doubel"]').replace('p.flag = "-s"', 'p.flag = "-x"'))
    stderr = mock.run_slurm_rt("validate", "bad.toml").expect_exit(2).stderr
    assert "bad.toml:6: the matrix has no p.flag '-x'" in stderr
    assert "bad.toml:7: the matrix has no p 'doubel'; did you mean 'double'?" in stderr


def test_override_must_name_existing_features_and_partitions(mock):
    def run_with_override(override, *options):
        suite_file = mock.write_file("s.toml",
                                     f"[[test]]\nname = 't'\nrun = 'true'\noverride = [{{ {override}, run = 'x' }}]")
        return mock.run_slurm_rt("run", suite_file, "--dry-run", *options)

    result = run_with_override("when.features = 'amd|intle'").expect_exit(2)
    assert "s.toml:4: when: unknown feature 'intle'; did you mean 'intel'?" in result.stderr
    result = run_with_override("when = { cluster = 'alpha', partition = ['main', 'Debug'] }").expect_exit(2)
    assert "unknown partition 'Debug'; did you mean 'debug'?" in result.stderr
    run_with_override("when.features = 'h100', optional = true").expect_exit(0)
    run_with_override("when = { cluster = 'beta', features = 'h100' }").expect_exit(0)
    run_with_override("when.features = 'h100'", "--local").expect_exit(0)
    site_file = mock.write_file("site.toml", "partition = [{ name = 'a', access = ['-p main'] }, { name = 'b' }]")
    run_with_override("when.partition = 'b'", "--config", site_file, "-p", "a").expect_exit(0)


@pytest.mark.parametrize("commands, value", [
    (['bash -c "echo {{x}}"'], "a;b"), (["bash -c 'echo {{x}}'"], "a;b"),
    (["bash -c '", "echo {{x}}'"], "a;b"), (["echo $(( (1) + {{x}} ))"], "a;b"),
    (["echo \"$(bash -c 'echo {{x}}')\""], "a;b"), (["(( {{x}} ))"], "a;b"), (["[[ {{x}} -gt 1 ]]"], "a[$(b)]")])
def test_value_that_allows_shell_injection_is_rejected(mock, commands, value):
    mock.write_file("s.toml", f"[[test]]\nname = 't'\nvars.x = 1\nrun = {json.dumps(commands)}")
    result = mock.run_slurm_rt("validate", "s.toml", "--set", f"x={value}").expect_exit(2)
    assert re.search("s.toml:4: .* pass it in env", result.stderr)
    mock.run_slurm_rt("validate", "s.toml", "--set", "x=2").expect_exit(0)


def test_site_file_errors_have_line_numbers(mock):
    mock.write_file("site.toml",
                    "[[partition]]\nname = 'a'\nacess = []\ntasks_per_node = [0]\n[[partition]]\nname = 'a'\n")
    stderr = mock.run_slurm_rt("validate", "--config", "site.toml").expect_exit(2).stderr
    assert sorted(re.findall(r"site.toml:(\d+):", stderr)) == ["3", "4", "6"]


def test_suite_with_bom_and_crlf_runs(mock):
    suite_toml = "[[test]]\nname = 'lines'\nrun = '''\nword=ok\necho \"$word.\"\n'''\nexpect = ['^ok\\.$']\n"
    mock.write_file("suites/SUITE.TOML", b"\xef\xbb\xbf" + suite_toml.replace("\n", "\r\n").encode())
    mock.run_slurm_rt("run", "suites", "--local").expect_exit(0)


def find_doc_examples():
    for page in [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/*.md"))]:
        for number, text in enumerate(re.findall(r"^ *```toml\n(.*?)^ *```", page.read_text(), re.M | re.S), 1):
            yield pytest.param(text, id=f"{page.name}-{number}")


@pytest.mark.parametrize("text", find_doc_examples())
def test_toml_example_in_manual_is_valid(mock, make_mock_site, text):
    tables = tomllib.loads(text)
    example_file = mock.write_file("example.toml",
                                   text.replace('"/etc/slurm-rt/health.toml', f'"{CHECKOUT}/configs/health.toml'))
    if tables.keys() & {"node", "fault", "cluster"}:
        assert make_mock_site(text).get_nodes()
    elif tables.keys() & {"check", "health"}:
        # The --only name is resolved after the file is accepted, so this validates the file and runs no check.
        result = mock.run_slurm_rt("health", "check", "--config", example_file, "--only", "no-such-check")
        stderr = result.expect_exit(2).stderr
        assert "no-such-check" in stderr
    elif "test" in tables:
        for paths in re.findall(r"^(?:sources|copy|link) = (\[.*?\])", text, re.M):
            for path in tomllib.loads(f"paths = {paths}")["paths"]:
                if not path.startswith("/"):
                    mock.write_file(path, "")
        mock.run_slurm_rt("validate", example_file, "--config", CHECKOUT / "configs/site.toml").expect_exit(0)
    else:
        mock.run_slurm_rt("validate", "--config", example_file).expect_exit(0)
