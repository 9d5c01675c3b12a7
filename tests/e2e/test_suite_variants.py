"""The matrix, variables, conditions and dependencies."""

from harness import EVEN_NODES, NODES, ODD_NODES
from harness.reports import (find_cases, find_nodes_with_status, get_status_by_test, get_verdict_by_node,
                             read_output_text)
from harness.suites import run_suite

MATRIX_SUITE = '''
    vars = { unit = "k" }

    [[test]]
    name = "grid"
    tags = ["{{cc}}"]
    matrix = { size = [1, 2], cc = [{ name = "gnu", flag = "-g" }, { name = "llvm", flag = "-l" }] }
    exclude = [{ size = 2, cc = "llvm" }]
    run = "echo {{size * 1024}}{{unit}} {{cc.flag}}"
'''


def read_outputs(report):
    return [read_output_text(report, case).strip() for case in report["cases"]]


def test_matrix_expands_table_entries_and_applies_exclusions(mock):
    report = run_suite(mock, MATRIX_SUITE, "--local")
    assert read_outputs(report) == ["1024k -g", "1024k -l", "2048k -g"]
    assert report["cases"][1]["variant"] == {"size": "1", "cc": "llvm"}


def test_set_overrides_variables_and_restricts_matrix(mock):
    report = run_suite(mock, MATRIX_SUITE, "--local", "--set", "unit=M", "--set", "cc=llvm", "--set", "size=3")
    assert read_outputs(report) == ["3072M -l"]
    assert "did you mean 'unit'" in mock.run_slurm_rt("validate", "suite.toml", "--set", "uint=M").expect_exit(2).stderr


def test_list_filters_by_name_and_tag(mock):
    mock.write_file("suite.toml", MATRIX_SUITE)

    def list_test_names(*options):
        result = mock.run_slurm_rt("list", "suite.toml", "--json", *options).expect_exit(0)
        return [test["name"] for test in result.json["tests"]]

    assert list_test_names("--tag", "llvm") == ["grid[size=1,cc=llvm]"]
    assert list_test_names("--name", "grid[size=2,cc=gnu]") == ["grid[size=2,cc=gnu]"]
    assert len(list_test_names("--name", "gr*")) == 3
    mock.run_slurm_rt("list", "suite.toml", "--tag", "none").expect_exit(3)


def test_values_from_command_line_and_nodes_are_shell_quoted(make_mock_site):
    mock = make_mock_site('node = [{ names = "n1", arch = "x;echo $(echo run)" }]')
    input_text = "a; $(echo b) `echo c` 'd' \"e\" * \\ {{f}}"
    report = run_suite(mock, r'''
        [[test]]
        name = "quoting"
        vars = { text = "", through = "{{text}}" }
        env = { TEXT = "{{text}}" }
        run = """
        # an apostrophe's quote
        printf '%s\\n' {{text}} "{{text}}" "$(: '' $((1)); echo {{text}})" {{through}} "$TEXT" {{node.arch}}
        """
    ''', "--set", f"text={input_text}")
    assert read_outputs(report)[0].split("\n") == [input_text] * 5 + ["x;echo $(echo run)"]


def test_suite_dir_with_space_is_one_shell_word(mock):
    suite_file = mock.write_file("my tests/suite.toml", 'test = [{ name = "t", run = "test -d {{suite_dir}}" }]')
    mock.run_slurm_rt("run", suite_file, "--local").expect_exit(0)


def test_facts_overrides_and_requirements_resolve_per_node(site):
    report = run_suite(site, '''
        [[test]]
        name = "facts"
        vars = { word = "plain" }
        run = "echo {{cluster}} {{partition}} {{node.cpus // 4}} {{node.memory}} {{node.gpus}} {{word}}"

        [[test.override]]
        when = { features = "amd&gpu", cluster = "alpha" }
        vars = { word = "{{node.features}}" }

        [[test.override]]
        when = { partition = ["debug"] }
        run = "false"

        [[test]]
        name = "gpu"
        requires = { node.gpus = [2, 4] }
        run = "true"
        job = { tasks = "{{2 / node.gpus}}" }
    ''', "--distribute=all", "-w", "nid[0001-0002]")
    assert [read_output_text(report, case) for case in find_cases(report, "facts")] == [
        "alpha main 4 4096 2 amd,gpu\n", "alpha main 4 4096 0 plain\n"]
    assert {case["nodes"][0]: (case["status"], case["reason"]) for case in find_cases(report, "gpu")} == {
        "nid0001": ("pass", None), "nid0002": ("skip", "requires node.gpus 2 or 4")}


def test_overrides_change_limits_by_variant_and_site_partition(mock):
    site_file = mock.write_file("site.toml", 'partition = [{ name = "old", access = ["-C intel"] }, '
                                             '{ name = "new", access = ["-C amd"] }]')
    report = run_suite(mock, r'''
        [[test]]
        name = "speed"
        matrix = { size = ["small", "large"] }
        run = "echo 100"
        metric.speed = { pattern = '\d+', min = 50 }
        override = [{ when = { partition = "new", size = "large" }, metric.speed.min = 200 }]
    ''', "--distribute=all", "--config", site_file, exit_status=1)
    assert find_nodes_with_status(report, "speed", "fail") == ODD_NODES
    assert find_nodes_with_status(report, "speed", "pass") == sorted(NODES + EVEN_NODES)


def test_run_with_all_cases_skipped_exits_3(mock):
    report = run_suite(mock, '''
        test = [{ name = "big", run = "true", requires = { if = "node.memory > 1e6", reason = "needs 1 TB" } }]
    ''', "--distribute=all", exit_status=3)
    assert {(case["status"], case["code"], case["reason"]) for case in report["cases"]} == {
        ("skip", "requirement_not_met", "needs 1 TB")}


DEPENDENCY_SUITE = '''
    [[test]]
    name = "second"
    depends_on = ["first"]
    run = 'test -e {{suite_dir}}/$SLURMD_NODENAME'

    [[test]]
    name = "first"
    run = 'touch {{suite_dir}}/$SLURMD_NODENAME; test $SLURMD_NODENAME != nid0002'
'''


def test_dependencies_apply_per_node(site):
    report = run_suite(site, DEPENDENCY_SUITE, "--distribute=all", "-w", "nid[0001-0003]", "--name", "second",
                       exit_status=1)
    assert find_nodes_with_status(report, "second", "pass") == ["nid0001", "nid0003"]
    assert find_nodes_with_status(report, "second", "skip") == ["nid0002"]
    assert get_verdict_by_node(report) == {"nid0001": "pass", "nid0002": "fail", "nid0003": "pass"}


def test_undistributed_test_waits_for_dependency(mock):
    assert get_status_by_test(run_suite(mock, DEPENDENCY_SUITE, "-w", "nid0002", exit_status=1)) == {
        "first": "fail", "second": "skip"}
    assert get_status_by_test(run_suite(mock, DEPENDENCY_SUITE, "-w", "nid0003")) == {"first": "pass", "second": "pass"}


def test_defaults_merge_tables_and_test_keys_take_precedence(mock):
    report = run_suite(mock, '''
        defaults = { run = "echo $A $B", env = { A = "a", B = "b" } }
        test = [{ name = "same" }, { name = "merged", env.B = 2 }, { name = "own", run = "echo own" }]
    ''', "--local")
    assert read_outputs(report) == ["a b", "a 2", "own"]


def test_known_failure_is_reported_as_skip(mock):
    report = run_suite(mock, '''
        defaults = { known_failure = "ticket 12" }
        test = [{ name = "still", run = "false" }, { name = "fixed", run = "true" }]
    ''', "--local")
    assert [(case["status"], case["code"], case["reason"]) for case in report["cases"]] == [
        ("skip", "known_failure", "known failure: ticket 12 (exit status 1)"),
        ("pass", None, "passed, though it is marked as a known failure")]


def test_local_run_needs_no_slurm_and_ignores_pin_nodes(mock):
    report = run_suite(mock, '''
        [[test]]
        name = "here"
        build = "echo built > file"
        build_job = { pin_nodes = "elsewhere2" }
        run = "srun -n 1 --cpu-bind=none cat file"
        expect = ["built"]
        job = { pin_nodes = "elsewhere[1-2]", constraint = "none" }

        [[test]]
        name = "pair"
        run = "true"
        job = { nodes = 2 }
    ''', "--local")
    assert get_status_by_test(report) == {"here": "pass", "pair": "skip"}
    assert not mock.get_request_counts()


def test_local_run_never_calls_real_srun(mock):
    report = run_suite(mock, """test = [
        { name = "wrapped", run = "timeout 20 srun --cpu-bind cores -n1 --exclusive echo -n ran", expect = ["^ran"] },
        { name = "path", before = "PATH=/usr/bin:/bin", run = "env srun true" },
        { name = "value", run = "srun --job-name test /bin/false" },
        { name = "unknown", run = "srun --bogus true" },
        { name = "missing", run = "srun nope | grep ." }]
    """, "--local", exit_status=1)
    assert list(get_status_by_test(report).values()) == ["pass", "pass", "fail", "error", "error"]
    assert not mock.get_request_counts()


def test_job_that_no_node_can_run_is_untested(mock):
    report = run_suite(mock, """
        defaults.run = "true"
        test = [{ name = "ok" }, { name = "gpus", job.gpus_per_node = 99 },
                { name = "both", job.constraint = "amd&intel" }, { name = "elsewhere", job.constraint = "amd" },
                { name = "optional", job.gpus_per_node = 99, requires.if = "node.gpus >= 99" }]
    """, "-w", "nid0002", exit_status=3)
    assert list(get_status_by_test(report).values()) == ["pass", "untested", "untested", "skip", "skip"]


def test_same_seed_gives_same_sample(mock):
    mock.drain_nodes("nid[0001-0002]")

    def get_sampled_nodes(seed):
        report = run_suite(mock, 'test = [{ name = "t", run = "true" }]', "--distribute=all", "--dry-run",
                           "--sample", "3", "--seed", seed)
        return tuple(find_nodes_with_status(report, "t", "planned"))

    samples = [get_sampled_nodes(seed) for seed in (1, 1, 2, 3)]
    assert samples[0] == samples[1]
    assert len(set(samples)) > 1
    for nodes in samples:
        assert len(nodes) == 3
        assert set(nodes) <= set(NODES[2:])


def test_retries_run_on_same_node_and_record_each_attempt(site):
    report = run_suite(site, '''
        [[test]]
        name = "second-time"
        run = 'mark={{suite_dir}}/$SLURMD_NODENAME; test -e $mark || { touch $mark; exit 3; }'

        [[test]]
        name = "never"
        run = 'echo $SLURMD_NODENAME >> {{suite_dir}}/attempts; false'
    ''', "--retries", "2", exit_status=1)
    assert [(case["status"], [attempt["status"] for attempt in case["attempts"]]) for case in report["cases"]] == [
        ("flaky", ["fail", "pass"]), ("fail", ["fail"] * 3)]
    assert (site.work_directory / "attempts").read_text().split() == report["cases"][1]["nodes"] * 3
