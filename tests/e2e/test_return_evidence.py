"""The passes that --return requires, the runs that form a baseline, and inconclusive results."""

from harness.reports import get_nodes_by_verdict
from harness.suites import write_suite

UNIFORM_CLUSTER = '[[node]]\nnames = "n[1-8]"\n'


def make_metric_test(site, comparison_key):
    """Returns a test that prints the content of the file speed.NODE (default 100), and fails if crash.NODE exists."""
    command = (f"cd {site.work_directory}; echo speed $(cat speed.$SLURMD_NODENAME || echo 100); "
               "test ! -e crash.$SLURMD_NODENAME")
    return [command, "[test.metric.m]", r"pattern = 'speed (\S+)'", 'better = "higher"', f'{comparison_key} = "10%"']


def is_drained(site, node):
    return "DRAIN" in site.get_node(node).state


def test_outlier_needs_comparison_even_if_reason_names_other_test(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    suite_file = write_suite(site, disk=f"test ! -e {site.work_directory}/bad.$SLURMD_NODENAME",
                             bw=make_metric_test(site, "peers"))
    site.write_file("speed.n3", "50")
    site.write_file("bad.n3", "")
    site.run_slurm_rt("run", suite_file, "--distribute", "--drain").expect_exit(1)
    assert site.get_node("n3").reason == "slurm-rt:test:disk: (outlier: bw/peers) exit status 1"
    (site.work_directory / "bad.n3").unlink()
    site.run_slurm_rt("run", suite_file, "--return", "--name", "disk").expect_exit(3)
    site.write_file("crash.n3", "")
    site.run_slurm_rt("run", suite_file, "--return", "-w", "n3").expect_exit(1)
    (site.work_directory / "crash.n3").unlink()
    junit_file = site.work_directory / "junit.xml"
    result = site.run_slurm_rt("run", suite_file, "--return", "-w", "n3", "--junit", junit_file).expect_exit(3)
    assert "5 idle like nodes" in result.stdout
    assert junit_file.read_text().count('<skipped message="untested: it was an outlier') == 2
    assert "nothing failed" not in site.run_slurm_rt("rerun").expect_exit(3).stderr
    assert is_drained(site, "n3")
    site.write_file("speed.n3", "100")
    site.run_slurm_rt("run", suite_file, "--return").expect_exit(0)
    assert not is_drained(site, "n3")


def test_node_that_was_not_outlier_returns_without_peers(mock):
    mock.drain_nodes("nid0002", "slurm-rt:test:bw: exit status 1")
    mock.run_slurm_rt("run", write_suite(mock, bw=make_metric_test(mock, "peers")), "--return").expect_exit(0)
    assert not is_drained(mock, "nid0002")


def test_rejected_returns_are_not_added_to_baseline(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    suite_file = write_suite(site, hi=make_metric_test(site, "history"))
    site.drain_nodes("n1", "slurm-rt:test:hi: m 50, 50% below the median of 3 past runs")
    site.write_file("speed.n1", "50")
    for _ in range(4):
        site.run_slurm_rt("run", suite_file, "--return").expect_exit(3)
    assert is_drained(site, "n1")


def test_baseline_uses_only_runs_with_same_setup(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    suite_file = write_suite(site, hi=["echo speed $(( {{size}} * $SLURM_JOB_NUM_NODES ))", "vars = { size = 1 }",
                                       *make_metric_test(site, "history")[1:]])
    arguments = ["run", suite_file, "--distribute", "-w", "n[1-2]"]
    for _ in range(3):
        result = site.run_slurm_rt(*arguments, "--set", "size=10", "--repeat", "3").expect_exit(0)
        assert "not compared" in result.stdout
        site.run_slurm_rt(*arguments, "--group", "2").expect_exit(0)
    assert "not compared" in site.run_slurm_rt(*arguments).expect_exit(0).stdout
    assert "not compared" not in site.run_slurm_rt(*arguments, "--set", "size=10").expect_exit(0).stdout


def test_return_requires_pass_of_failed_variant(mock):
    suite_file = write_suite(mock,
                             mx=[f"test ! -e {mock.work_directory}/bad.{{{{dev}}}}", 'matrix = { dev = ["a", "b"] }'])
    mock.write_file("bad.b", "")
    mock.run_slurm_rt("run", suite_file, "--distribute", "-w", "nid0002", "--drain").expect_exit(1)
    for options in (["--name", "mx[dev=a]"], ["--set", "dev=a"]):
        result = mock.run_slurm_rt("run", suite_file, "--return", *options).expect_exit(3)
        assert "takes a pass of mx[dev=b]" in result.stdout
    (mock.work_directory / "bad.b").rename(mock.work_directory / "bad.a")
    mock.run_slurm_rt("run", suite_file, "--return").expect_exit(1)
    assert "mx[dev=a]" in mock.get_node("nid0002").reason
    (mock.work_directory / "bad.a").unlink()
    mock.run_slurm_rt("run", suite_file, "--return", "--set", "dev=a").expect_exit(0)
    assert not is_drained(mock, "nid0002")


def test_return_requires_pass_of_every_failed_test(mock):
    suite_file = write_suite(mock, **{name: f"test ! -e {mock.work_directory}/bad.{name}" for name in "abc"})
    for name in "ab":
        mock.write_file(f"bad.{name}", "")
    mock.run_slurm_rt("run", suite_file, "--distribute", "-w", "nid0002", "--drain").expect_exit(1)
    assert mock.get_node("nid0002").reason == "slurm-rt:test:a: (also failed: b) exit status 1"
    (mock.work_directory / "bad.a").rename(mock.work_directory / "bad.c")
    assert "it also failed b" in mock.run_slurm_rt("run", suite_file, "--return", "--name", "a").expect_exit(3).stdout
    mock.run_slurm_rt("run", suite_file, "--return", "--name", "a", "--name", "c").expect_exit(1)
    assert mock.get_node("nid0002").reason == "slurm-rt:test:c: (also failed: b) exit status 1"
    for name in "bc":
        (mock.work_directory / f"bad.{name}").unlink()
    mock.run_slurm_rt("run", suite_file, "--return").expect_exit(0)
    assert not is_drained(mock, "nid0002")


def test_long_failure_list_is_counted_in_reason(mock):
    suite_file = write_suite(mock, mx=[f"test ! -e {mock.work_directory}/bad", f"matrix = {{ n = {list(range(12))} }}"])
    mock.write_file("bad", "")
    mock.run_slurm_rt("run", suite_file, "--distribute", "-w", "nid0002", "--drain").expect_exit(1)
    assert "; 12 in all) mx[n=0]" in mock.get_node("nid0002").reason
    (mock.work_directory / "bad").unlink()
    name_options = [argument for n in (0, 1, 10, 11, 2, 3, 4, 5, 6, 7, 8) for argument in ("--name", f"mx[n={n}]")]
    assert "it failed 12 tests" in mock.run_slurm_rt("run", suite_file, "--return", *name_options).expect_exit(3).stdout
    mock.run_slurm_rt("run", suite_file, "--return").expect_exit(0)


def test_group_drain_is_not_returned_by_single_node_pass(mock):
    suite_file = write_suite(mock, pair="test $SLURM_JOB_NUM_NODES = 1 || ! srun hostname | grep nid0003")
    mock.run_slurm_rt("run", suite_file, "--group", "2", "--drain").expect_exit(1)
    assert "with --group 2" in mock.run_slurm_rt("run", suite_file, "--return").expect_exit(3).stdout
    assert is_drained(mock, "nid0003")


def test_inconclusive_cases_stay_suspect_in_rerun(make_mock_site):
    site = make_mock_site('[[node]]\nnames = "n[1-6]"\n')
    for node, value in (("n1", "50"), ("n2", "50"), ("n3", "0")):
        site.write_file(f"speed.{node}", value)
    junit_file = site.work_directory / "junit.xml"
    suite_file = write_suite(site, bw=make_metric_test(site, "peers"))
    site.run_slurm_rt("run", suite_file, "--distribute", "--junit", junit_file).expect_exit(3)
    assert junit_file.read_text().count('<skipped message="suspect: ') == 3
    assert 'skipped="3"' in junit_file.read_text()
    result = site.run_slurm_rt("rerun", "--json").expect_exit(3)
    assert get_nodes_by_verdict(result.json)["suspect"] == ["n1", "n2", "n3"]
