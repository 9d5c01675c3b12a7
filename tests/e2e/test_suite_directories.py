"""The files that one node writes or builds never affect the result of another node."""

from pathlib import Path

import pytest

from harness.reports import find_nodes_with_status, get_verdict_by_node
from harness.suites import run_suite

WRITE_LARGE_FILE = "head -c 3M /dev/zero > large"


@pytest.mark.parametrize("keys, log_file", [
    ("", "log"),
    ("build = 'mkdir out; ln -s $PWD/out latest; ln -s /absent dangling'", "latest/log"),
    (f"build = '{WRITE_LARGE_FILE}; mkdir out; touch out/log'", "out/log"),
    ("build = 'mkdir out; touch out/{1..200}'", "out/7"),
    ("copy = ['input']", "input/large"),
    (f"build = '{WRITE_LARGE_FILE}'\nshare_files = true\nbefore = 'test -L large'", "log"),
    ("copy = ['input']\nshare_files = true\nbefore = 'test -L input; test -s input/large'", "log")])
def test_file_written_by_one_node_passes_no_other_node(mock, keys, log_file):
    mock.write_file("input/large", "x" * (3 << 20))
    report = run_suite(mock, f"""
        [[test]]
        name = "t"
        {keys}
        run = '''
        if [ $SLURMD_NODENAME = nid0002 ]; then
          echo BAD > {log_file}; touch {mock.work_directory}/bad
          until [ -e {mock.work_directory}/good ]; do sleep 0.05; done
        else
          until [ -e {mock.work_directory}/bad ]; do sleep 0.05; done
          echo GOOD > {log_file}; touch {mock.work_directory}/good
        fi
        grep GOOD {log_file}'''
    """, "--distribute=all", "-w", "nid[0002,0004]", exit_status=1)
    assert get_verdict_by_node(report) == {"nid0002": "fail", "nid0004": "pass"}


def test_only_modified_files_of_large_copy_are_kept(site):
    report = run_suite(site, f"""
        [[test]]
        name = "t"
        build = "{WRITE_LARGE_FILE}; echo old > log"
        run = "test -s large; echo x | tee log new; touch -d '1 second' log new"
    """, "--distribute=all", "-w", "nid[0001-0002]")
    work_files = Path(report["run"]["dir"]).glob("work/*/*")
    assert sorted(file.name for file in work_files) == ["log", "log", "new", "new"]


def test_failed_copy_fails_no_node(mock):
    report = run_suite(mock, """
        [[test]]
        name = "blocks-directory-of-next-case"
        run = "if [ $SLURMD_NODENAME = nid0002 ]; then touch ../${SLURM_RT_CASE%.0.*}.1.${SLURM_RT_CASE##*.}; fi"
        [[test]]
        name = "t"
        copy = ["suite.toml"]
        run = "true"
    """, "--distribute=all", "-w", "nid[0002,0004]", exit_status=4)
    assert get_verdict_by_node(report) == {"nid0002": "untested", "nid0004": "pass"}


def test_dependent_builds_do_not_modify_shared_build(mock):
    run_suite(mock, """
        build = [{ name = "base", build = "mkdir out" }]
        [[test]]
        name = "t"
        builds = ["base"]
        matrix = { n = [1, 2] }
        build = "touch out/{{n}}"
        run = 'test "$(ls out)" = {{n}}'
    """, "--local")


NATIVE_BUILD_SUITE = """
    [[test]]
    name = "t"
    build = 'echo ${SLURMD_NODENAME:0:1} > built'
    run = '''srun bash -c '[[ $SLURMD_NODENAME == $(<built)* && $SLURMD_NODENAME != c3 ]]' '''
    job = { nodes = 2, tasks_per_node = 1 }
"""


@pytest.mark.parametrize("unique_node", ["a1", "d1"])
def test_node_fails_only_with_build_of_its_node_type(make_mock_site, unique_node):
    mock = make_mock_site(f"""node = [{{ names = "b[1-3]", cpus = 2 }}, {{ names = "c[1-5]", cpus = 4 }},
                                 {{ names = "{unique_node}", cpus = 8 }}]""")
    report = run_suite(mock, NATIVE_BUILD_SUITE, "--distribute=all", exit_status=1)
    assert {node: verdict for node, verdict in get_verdict_by_node(report).items() if verdict != "pass"} == {
        "c3": "fail", unique_node: "suspect"}
    assert not any(node.startswith("b") for node in find_nodes_with_status(report, "t", "fail"))
