"""Builds, modules, and the commands that run before and after a test."""

import pytest

from harness import EVEN_NODES, NODES, ODD_NODES
from harness.reports import (find_cases, find_nodes_with_status, get_status_by_test, get_verdict_by_node,
                             read_output_text)
from harness.suites import run_suite


def test_build_runs_once_per_variant_and_node_type(site):
    site.write_file("say.c", '#include <stdio.h>\nint main(void) { printf("%d built on %s\\n", SIZE, NODE); }\n')
    report = run_suite(site, r'''
        [[test]]
        name = "say"
        sources = ["say.c"]
        matrix = { size = [1, 2] }
        build = 'cc -DSIZE={{size}} -DNODE=\"$SLURMD_NODENAME\" say.c -o say'
        run = "./say"
        expect = ["^{{size}} built"]
    ''', "--distribute=all", "-w", "nid[0001-0004]")
    assert [build["status"] for build in report["builds"]] == ["pass"] * 4
    assert len(report["cases"]) == 8
    for case in report["cases"]:
        assert (read_output_text(report, case).split()[-1] in ODD_NODES) == (case["nodes"][0] in ODD_NODES)
    assert not (site.work_directory / "say").exists()


def test_named_build_is_shared_and_fetches_once_locally(mock):
    report = run_suite(mock, '''
        [[build]]
        name = "tool"
        fetch = 'echo "fetched in ${SLURM_JOB_ID:-no} job" | tee -a {{suite_dir}}/fetches > source'
        build = 'cat source > tool; echo "built in job $SLURM_JOB_ID" >> tool'

        [defaults]
        builds = ["tool"]
        expect = ["fetched in no job", 'built in job \\d']

        [[test]]
        name = "plain"
        run = "cat tool"

        [[test]]
        name = "on-top"
        build = "cat tool > more"
        run = "cat more"
    ''', "--distribute=all")
    assert (mock.work_directory / "fetches").read_text().count("\n") == 1
    build_names = sorted(build.get("build", "fetch") for build in report["builds"])
    assert build_names == ["fetch", "on-top", "on-top", "tool", "tool"]
    assert get_verdict_by_node(report) == dict.fromkeys(NODES, "pass")


def test_build_job_selects_build_host(site):
    run_suite(site, '''
        [defaults]
        build = 'echo "on $SLURMD_NODENAME in job ${SLURM_JOB_ID:-none}" > where'
        run = "cat where"
        job = { pin_nodes = "nid0001" }

        [[test]]
        name = "pinned"
        build_job = { pin_nodes = ["nid0006"] }
        expect = ["on nid0006"]

        [[test]]
        name = "local"
        build_job = { local = true }
        expect = ["in job none"]
    ''')


BROKEN_TESTS = '''
    [[build]]
    name = "offline"
    fetch = "false"
    build = "true"

    [[test]]
    name = "fetch"
    builds = ["offline"]
    run = "true"

    [[test]]
    name = "build"
    build = "echo no compiler today >&2; false"
    run = "true"

    [[test]]
    name = "module"
    modules = ["no-such-module"]
    run = "true"

    [[test]]
    name = "before"
    before = "false"
    run = "true"

    [[test]]
    name = "program"
    run = "no-such-program"

    [[test]]
    name = "piped"
    run = "no-such-program | grep ."

    [[test]]
    name = "launched"
    run = "srun ./no-such-program"

    [[test]]
    name = "before-and"
    before = "cd /no-such-directory && . ./env.sh"
    run = "true"

    [[test]]
    name = "path-piped"
    run = "./no-such-program | grep ."
    after = "seq 20 >&2"

    [[test]]
    name = "launched-piped"
    run = "srun no-such-program | grep ."

    [[test]]
    name = "launched-merged"
    run = "srun no-such-program 2>&1"
'''


def test_broken_test_is_error_and_fails_no_node(site):
    report = run_suite(site, BROKEN_TESTS, "--distribute=all", "-w", "nid[0002,0004]", exit_status=1)
    assert [case["status"] for case in report["cases"]] == ["error"] * 22
    assert set(get_verdict_by_node(report).values()) == {"untested"}
    assert "no compiler today" in find_cases(report, "build")[0]["last_lines"]


def test_srun_controller_error_fails_no_node(mock):
    report = run_suite(mock, """
        [[test]]
        name = "t"
        run = '[ $SLURMD_NODENAME = nid0002 ] || ! echo "srun: error: Unable to confirm allocation for job 7: x" >&2'
    """, "--distribute=all", "-w", "nid[0002,0004]", exit_status=4)
    assert get_verdict_by_node(report) == {"nid0002": "pass", "nid0004": "untested"}


def test_hanging_before_command_is_error(mock):
    report = run_suite(mock, 'test = [{ name = "t", before = "sleep 600", run = "true", time_limit = "1s" }]',
                       "--local", exit_status=1)
    assert get_status_by_test(report) == {"t": "error"}


def test_missing_program_fails_node_if_same_node_type_has_it(mock):
    report = run_suite(mock, '''
        [[test]]
        name = "tool"
        run = 'case $SLURMD_NODENAME in nid000[13574]) no-such-program ;; esac'
    ''', "--distribute=all", exit_status=1)
    assert find_nodes_with_status(report, "tool", "fail") == ["nid0004"]
    assert find_nodes_with_status(report, "tool", "error") == ODD_NODES
    assert find_nodes_with_status(report, "tool", "pass") == [node for node in EVEN_NODES if node != "nid0004"]


@pytest.mark.parametrize("clean_env", ["false", "true"])
def test_lmod_loads_modules_for_build_and_run(site, clean_env):
    site.write_file("modules/greeting/1.0.lua", 'setenv("GREETING", "hello")')
    site_file = site.write_file("site.toml", f'partition = [{{ name = "all", clean_env = {clean_env} }}]')
    report = run_suite(site, '''
        [[test]]
        name = "greet"
        modules = ["{{suite_dir}}/modules", "greeting/1.0"]
        build = 'echo "$GREETING" > built'
        run = 'echo "$(<built) $GREETING ${MINE:-clean}"'

        [[test]]
        name = "later"
        run = 'test -z "$GREETING"'
    ''', "--config", site_file, env={"MINE": "inherited"})
    expected = "hello hello " + ("clean\n" if clean_env == "true" else "inherited\n")
    assert read_output_text(report, find_cases(report, "greet")[0]) == expected


def test_named_environments_expand_as_matrix(mock):
    mock.write_file("modules/fast/2.lua", 'setenv("SPEED", "fast")')
    site_file = mock.write_file("site.toml", '''
        environment = [{ name = "gnu", cc = "gcc", cflags = "-O2 -g", env = { SPEED = "slow" } },
                       { name = "llvm", cc = "clang", modules = ["fast"] }]
    ''')
    report = run_suite(mock, '''
        [[test]]
        name = "compilers"
        matrix = { environment = ["gnu", "llvm"] }
        build = 'echo $CC $CFLAGS > built'
        run = 'echo $(<built) $SPEED'
    ''', "--local", "--config", site_file, env={"MODULEPATH": mock.work_directory / "modules"})
    assert [read_output_text(report, case) for case in report["cases"]] == ["gcc -O2 -g slow\n", "clang fast\n"]


def test_before_and_after_commands_surround_run(mock):
    report = run_suite(mock, '''
        [defaults]
        before = ["word=kept"]
        after = 'echo "after $word"'

        [[test]]
        name = "order"
        run = 'echo "run $word"'

        [[test]]
        name = "failed"
        run = ["false", "echo not reached"]

        [[test]]
        name = "hung"
        run = "sleep 600"
        time_limit = "1s"

        [[test]]
        name = "bad-after"
        run = "true"
        after = "false"

        [[test]]
        name = "bad-after-with-an-allowed-status"
        run = "true"
        after = "false"
        exit_codes = [0, 1]
    ''', "--local", exit_status=1)
    assert list(get_status_by_test(report).values()) == ["pass", "fail", "fail", "fail", "fail"]
    outputs = [read_output_text(report, case) for case in report["cases"][:3]]
    assert outputs == ["run kept\nafter kept\n", "after kept\n", "after kept\n"]


def test_private_dir_gives_each_case_own_copy(mock):
    mock.write_file("input/deep/data", "original\n", mode=0o444)
    mock.write_file("large", "linked\n")
    report = run_suite(mock, '''
        [[test]]
        name = "files"
        copy = ["input"]
        link = ["large"]
        private_dir = true
        run = 'echo $SLURMD_NODENAME >> input/deep/data; test -L large; cat input/deep/data large'
    ''', "--distribute=all", "--repeat", "2")
    assert [read_output_text(report, case) for case in report["cases"]] == [
        f"original\n{node}\nlinked\n" for node in NODES for _ in range(2)]
    assert (mock.work_directory / "input/deep/data").read_text() == "original\n"
