"""Tests on groups of nodes, and the fault isolation rounds."""

import itertools

import pytest

from harness import CHECKOUT, NODES, wait_until
from harness.reports import get_node_result, get_nodes_by_verdict
from harness.suites import write_suite


def write_group_suite(site, *node_patterns, before=""):
    """The test fails on each group whose sorted node names match one of the globs in `node_patterns`."""
    patterns = "|".join(f"*{pattern}*" for pattern in node_patterns)
    return write_suite(site, pair=f"{before} case $(srun hostname | sort | xargs) in {patterns}) exit 1;; esac")


def test_slow_node_fails_and_its_partner_passes(site):
    suite_file = write_suite(site, pair=["if srun hostname | grep nid0003; then echo us 90; else echo us 2; fi",
                                         "[test.metric.latency]", r"pattern = 'us (\d+)'", "max = 10"])
    result = site.run_slurm_rt("run", suite_file, "--group", "2", "-w", "nid[0001-0005]", "--drain", "--json")
    report = result.expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == ["nid0003"]
    assert get_nodes_by_verdict(report)["pass"] == ["nid0001", "nid0002", "nid0004", "nid0005"]
    assert max(case.get("round", 1) for case in report["cases"]) == 2
    assert list(site.get_drain_reasons()) == ["nid0003"]
    assert site.run_slurm_rt("report", "--json").expect_exit(1).json == report
    assert "FAIL pair @ nid0003\n" in site.run_slurm_rt("report").stdout


@pytest.mark.parametrize("group_size, bad_nodes",
                         [(2, ["nid0003", "nid0004", "nid0007"]), (3, ["nid0002"]), (4, ["nid0008"])])
def test_bad_nodes_are_isolated_for_each_group_size(mock, group_size, bad_nodes):
    suite_file = write_group_suite(mock, *bad_nodes)
    report = mock.run_slurm_rt("run", suite_file, "--group", group_size, "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report) == {
        "fail": bad_nodes, "pass": [node for node in NODES if node not in bad_nodes]}


def test_pair_that_fails_only_together_is_reported_as_link(site):
    suite_file = write_group_suite(site, "nid0001*nid0003")
    report = site.run_slurm_rt("run", suite_file, "--group", "2", "--drain", "--json").expect_exit(1).json
    assert [link["nodes"] for link in report["links"]] == [["nid0001", "nid0003"]]
    assert get_nodes_by_verdict(report)["suspect"] == ["nid0001", "nid0003"]
    assert report["changes"] == []
    assert "link: nid[0001,0003] fail pair only together" in site.run_slurm_rt("report").stdout


def test_all_pairs_finds_link_that_disjoint_pairs_miss(mock):
    arguments = ["run", write_group_suite(mock, "nid0001*nid0004"), "-w", "nid[0001-0005]", "--json"]
    mock.run_slurm_rt(*arguments, "--group", "2").expect_exit(0)
    report = mock.run_slurm_rt(*arguments, "--all-pairs").expect_exit(1).json
    assert {tuple(case["nodes"]) for case in report["cases"]} == set(itertools.combinations(NODES[:5], 2))
    assert [link["nodes"] for link in report["links"]] == [["nid0001", "nid0004"]]


def test_failure_in_all_groups_fails_no_node(mock):
    suite_file = write_group_suite(mock, "nid")
    report = mock.run_slurm_rt("run", suite_file, "--group", "2", "--drain", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report) == {"suspect": NODES}
    assert report["changes"] == []
    assert len(report["cases"]) <= 12


def test_run_killed_in_second_round_can_be_resumed(mock):
    marker_file = f"{mock.work_directory}/seen.$(hostname)"
    wait_command = (f"if [ -e {marker_file} ]; then touch {mock.work_directory}/second; "
                    f"until [ -e {mock.work_directory}/unblock ]; do sleep 0.1; done; fi;")
    suite_file = write_group_suite(mock, "nid0003", before=f"{wait_command} touch {marker_file};")
    process = mock.start_slurm_rt("run", suite_file, "--group", "2")
    wait_until((mock.work_directory / "second").exists)
    process.kill()
    assert get_node_result(mock.run_slurm_rt("report", "--json").json, "nid0003")["verdict"] == "suspect"
    mock.write_file("unblock", "")
    report = mock.run_slurm_rt("resume", "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == ["nid0003"]
    assert len(get_nodes_by_verdict(report)["pass"]) == 7


def test_group_keeps_tasks_per_node(mock):
    suite_file = write_suite(mock, wide=["true", "job = { tasks = 4, tasks_per_node = 2 }"])
    jobs = mock.run_slurm_rt("run", suite_file, "--group", "4", "--dry-run", "--json").expect_exit(0).json["jobs"]
    assert [(job["node_count"], job["tasks"]) for job in jobs] == [(4, 8)] * 2


def test_node_drained_by_pair_test_is_retested_with_partner(site):
    site.drain_nodes("nid0003", "slurm-rt:test:pair: in groups of 2: slow")
    site.run_slurm_rt("run", write_group_suite(site, "nid0003"), "--return", "--group", "2").expect_exit(1)
    assert list(site.get_drain_reasons()) == ["nid0003"]
    site.run_slurm_rt("run", write_group_suite(site, "nothing"), "--return", "--group", "2").expect_exit(0)
    assert "DRAIN" not in site.get_node("nid0003").state
    assert site.get_reservations() == []


def test_mpi_ping_pong_fails_node_with_broken_network(real):
    # The nodes share one machine and its few CPUs.
    mpi_env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
               "OMPI_MCA_mpi_yield_when_idle": "1", "PMIX_MCA_gds": "hash"}
    wrapper_script = real.write_file("break-network", """\
        #!/bin/sh
        [ "$SLURMD_NODENAME" != nid0003 ] || export OMPI_MCA_btl_tcp_if_include=missing0
        exec "$@"
        """, mode=0o755)
    result = real.run_slurm_rt("run", CHECKOUT / "configs/suites/mpi.toml", "--name", "mpi-ping-pong", "--distribute",
                               "-w", "nid[0001,0003,0005,0007]",
                               "--set", f"mpi_launch=srun --mpi=pmix -K {wrapper_script}",
                               "--set", "mpi_kib=8", "--set", "mpi_rounds=3", "--json", env=mpi_env, timeout=180)
    report = result.expect_exit(1).json
    assert get_nodes_by_verdict(report)["fail"] == ["nid0003"]
    assert get_nodes_by_verdict(report)["pass"] == ["nid0001", "nid0005", "nid0007"]
