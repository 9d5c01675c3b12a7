"""`peers` and `history`: outlier detection without a reference value."""

import pytest

from harness.reports import get_case_by_test, get_node_result, get_nodes_by_verdict
from harness.suites import write_suite

UNIFORM_CLUSTER = '[[node]]\nnames = "n[1-8]"\n'


def write_speed_suite(site, *keys):
    """The test prints the content of the file speed.NODE, or 100 if that file does not exist."""
    command = f"echo speed $(cat {site.work_directory}/speed.$SLURMD_NODENAME || echo 100)"
    return write_suite(site,
                       stream=[command, "[test.metric.triad]", r"pattern = 'speed (\S+)'", 'unit = "GB/s"', *keys])


def test_only_slow_node_fails_peer_comparison(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    site.write_file("speed.n3", "67")
    site.write_file("speed.n4", "150")
    suite_file = write_speed_suite(site, 'better = "Higher"', 'peers = " 10 %"')
    report = site.run_slurm_rt("run", suite_file, "--distribute", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == ["n3"]
    assert len(get_nodes_by_verdict(report)["pass"]) == 7
    assert get_node_result(report, "n3")["reason"] == "stream: triad 67 GB/s, 33% below the median of 8 like nodes"
    assert get_case_by_test(report, "n3")["stream"]["code"] == "peer_outlier"
    assert get_case_by_test(report, "n3")["stream"]["outliers"] == ["triad"]
    assert site.run_slurm_rt("report", "--json").expect_exit(1).json == report


def test_too_few_nodes_of_one_type_skip_peer_comparison(site):
    site.write_file("speed.nid0003", "10")
    suite_file = write_speed_suite(site, 'better = "higher"', 'peers = "10%"')
    result = site.run_slurm_rt("run", suite_file, "--distribute").expect_exit(0)
    assert "triad was not compared with its peers: that requires 5 like nodes (8 cases)" in result.stdout


def test_rerun_uses_original_baseline(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    site.write_file("speed.n3", "67")
    suite_file = write_speed_suite(site, 'better = "higher"', 'peers = "10%"')
    site.run_slurm_rt("run", suite_file, "--distribute").expect_exit(1)
    for _ in range(2):
        result = site.run_slurm_rt("rerun", "--json").expect_exit(1)
        assert "median of 8 like nodes" in get_node_result(result.json, "n3")["reason"]
    site.write_file("speed.n3", "99")
    assert get_nodes_by_verdict(site.run_slurm_rt("rerun", "--json").expect_exit(0).json)["pass"] == ["n3"]


def test_outlier_is_retried(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    site.write_file("speed.n3", "67")
    command = (f"echo speed $(cat {site.work_directory}/speed.$SLURMD_NODENAME || echo 100); "
               f"rm -f {site.work_directory}/speed.$(hostname)")
    suite_file = write_suite(site, once=[command, "[test.metric.m]", r"pattern = 'speed (\S+)'", 'better = "higher"',
                                         'peers = "10%"'])
    result = site.run_slurm_rt("run", suite_file, "--distribute", "--retries", "1", "--drain", "--json").expect_exit(0)
    report = result.json
    assert get_nodes_by_verdict(report)["suspect"] == ["n3"]
    assert report["changes"] == []


def test_history_compares_node_with_its_passing_runs(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    site.write_file("speed.n1", "50")
    suite_file = write_speed_suite(site, 'better = "higher"', 'history = "15%"')
    arguments = ["run", suite_file, "--distribute", "-w", "n[1-2]", "--json"]
    for _ in range(3):
        assert "not compared with its history" in site.run_slurm_rt(*arguments).expect_exit(0).json["notes"][0]["text"]
    site.write_file("speed.n2", "80")
    for _ in range(2):
        report = site.run_slurm_rt(*arguments).expect_exit(1).json
        assert get_nodes_by_verdict(report)["pass"] == ["n1"]
        assert report["notes"] == []
        assert get_case_by_test(report, "n2")["stream"]["code"] == "history_outlier"
        assert get_node_result(report, "n2")["reason"] == "stream: triad 80 GB/s, 20% below the median of 3 past runs"
    assert site.run_slurm_rt("report", "--json", env={"SLURM_RT_HISTORY": "off"}).expect_exit(1).json == report


def test_outlier_returns_only_after_peer_comparison(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    suite_file = write_speed_suite(site, 'better = "higher"', 'peers = "10%"')
    site.write_file("speed.n3", "67")
    site.run_slurm_rt("run", suite_file, "--distribute", "--drain").expect_exit(1)
    result = site.run_slurm_rt("run", suite_file, "--return", "-w", "n3").expect_exit(3)
    assert "not compared with its peers" in result.stdout
    site.run_slurm_rt("run", suite_file, "--return").expect_exit(1)
    assert "DRAIN" in site.get_node("n3").state
    site.write_file("speed.n3", "100")
    site.run_slurm_rt("run", suite_file, "--return").expect_exit(0)
    assert "DRAIN" not in site.get_node("n3").state
    assert site.get_reservations() == []


def test_drained_outliers_are_not_peers_of_each_other(make_mock_site):
    site = make_mock_site(UNIFORM_CLUSTER)
    site.drain_nodes("n[1-6]", "slurm-rt:test:stream: triad 67 GB/s, 33% below the median of 80 like nodes")
    for number in range(1, 7):
        site.write_file(f"speed.n{number}", "67")
    site.run_slurm_rt("run", write_speed_suite(site, 'better = "higher"', 'peers = "10%"'), "--return").expect_exit(3)
    assert sum("DRAIN" in node.state for node in site.get_nodes().values()) == 6


@pytest.mark.parametrize("keys, message", [
    (['peers = "10%"'], "a comparison needs a direction"),
    (['better = "higher"', "peers = 0.1"], 'write it like "10%"'),
    (['better = "higher"', 'history = "-5%"'], "not a percentage above 0"),
    (['better = "more"'], "higher"),
])
def test_invalid_comparison_keys_are_rejected(mock, keys, message):
    assert message in mock.run_slurm_rt("validate", write_speed_suite(mock, *keys)).expect_exit(2).stderr
