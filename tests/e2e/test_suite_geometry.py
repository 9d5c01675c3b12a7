"""The number of nodes and tasks of a test's job, and its placement."""

import pytest

from harness import NODES, ODD_NODES
from harness.reports import find_cases, find_nodes_with_status, get_verdict_by_node, read_output_text
from harness.suites import run_suite

LARGE_CLUSTER = 'node = [{ names = "r[001-512]", cpus = 64, threads = 4 }]'
WHOLE_NODES_CONFIG = 'partition = [{ name = "torus", whole_nodes = true, tasks_per_node = [1, 2, 4, 8, 16, 32, 64] }]'
TASK_GEOMETRIES = [(32705, 64), (1023, 2), (2046, 4), (4091, 8), (8177, 16), (16353, 32), (512, 1), (8192, 16),
                   (32768, 64)]


def make_test_toml(job_keys, command="true"):
    return f"[[test]]\nname = 't'\nrun = '{command}'\njob = {{ {job_keys} }}\n"


@pytest.mark.parametrize("cluster_toml", [LARGE_CLUSTER, 'node = [{ names = "r[001-512]", cpus = 16 }]'])
def test_tasks_round_up_to_whole_nodes(make_mock_site, cluster_toml):
    mock = make_mock_site(cluster_toml)
    suite_toml = "".join(
        make_test_toml(f"tasks = {tasks}, tasks_per_node = {tasks_per_node}").replace("'t'", f"'t{tasks}'")
        for tasks, tasks_per_node in TASK_GEOMETRIES)
    report = run_suite(mock, suite_toml, "--dry-run", "--config", mock.write_file("site.toml", WHOLE_NODES_CONFIG))
    assert sorted((job["tasks"], job["node_count"], job["cpus"]) for job in report["jobs"]) == sorted(
        (tasks, 512, 8192) for tasks, _ in TASK_GEOMETRIES)


def test_unsupported_tasks_per_node_error_lists_allowed_values(mock):
    mock.write_file("suite.toml", make_test_toml("tasks_per_node = 3"))
    result = mock.run_slurm_rt("run", "suite.toml", "--config", mock.write_file("site.toml", WHOLE_NODES_CONFIG))
    error = result.expect_exit(2).stderr
    assert "suite.toml:1" in error
    assert "1, 2, 4, 8, 16, 32, 64" in error
    assert not mock.get_jobs()


def test_inconsistent_sizes_are_rejected(mock):
    mock.write_file("suite.toml", make_test_toml("nodes = 2, tasks = 9, tasks_per_node = 2"))
    result = mock.run_slurm_rt("validate", "suite.toml").expect_exit(2)
    assert "suite.toml:4: 9 tasks at 2 per node require 5 nodes" in result.stderr
    mock.write_file("suite.toml", make_test_toml("tasks = 9, tasks_per_node = 2"))
    result = mock.run_slurm_rt("run", "suite.toml", "-J", "nodes=2").expect_exit(2)
    assert "suite.toml:1: 9 tasks at 2 per node" in result.stderr


def test_allocation_matches_planned_size(site):
    report = run_suite(site, '''
        defaults = { run = "srun printenv SLURMD_NODENAME" }
        test = [{ name = "uneven", job = { tasks = 5, tasks_per_node = 2 } },
                { name = "one-node", job = { tasks_per_node = 3 } },
                { name = "by-nodes", job = { nodes = 2, tasks_per_node = 2 } },
                { name = "wide", job = { tasks = 3, cpus_per_task = 8 } }]
    ''')
    rank_nodes = [read_output_text(report, case).split() for case in report["cases"]]
    assert [(len(nodes), len(set(nodes))) for nodes in rank_nodes] == [(5, 3), (3, 1), (4, 2), (3, 2)]


def test_whole_node_partition_allows_more_tasks_than_cpus(real):
    report = run_suite(real, make_test_toml("tasks = 33, tasks_per_node = 32", "srun printenv SLURMD_NODENAME"),
                       "--config", real.write_file("site.toml", WHOLE_NODES_CONFIG))
    rank_nodes = read_output_text(report, report["cases"][0]).split()
    assert len(rank_nodes) == 33
    assert len(set(rank_nodes)) == 2


def test_gpus_per_node_all_uses_gpu_count_of_node(site):
    report = run_suite(site, make_test_toml('gpus_per_node = "all"', "echo $SLURM_GPUS_ON_NODE"), "--distribute=all")
    assert find_nodes_with_status(report, "t", "pass") == ODD_NODES
    assert {read_output_text(report, case) for case in report["cases"] if case["status"] == "pass"} == {"2\n"}


def test_flexible_test_uses_all_nodes_in_state(site):
    site.drain_nodes("nid0002")
    site.occupy_nodes("nid0005")
    suite_toml = make_test_toml('flexible = "idle", min_nodes = 6, tasks_per_node = 2', "srun printenv SLURMD_NODENAME")
    report = run_suite(site, suite_toml)
    assert sorted(read_output_text(report, report["cases"][0]).split()) == sorted(
        [node for node in NODES if node not in ("nid0002", "nid0005")] * 2)
    site.drain_nodes("nid0003")
    [case] = run_suite(site, suite_toml, exit_status=3)["cases"]
    assert case["status"] == "untested"
    assert case["code"] == "too_few_nodes_in_state"
    assert case["reason"] == "needs 6 nodes in the state idle, and 5 can run it"


def test_pin_nodes_accepts_list_or_hostlist(site):
    report = run_suite(site, '''
        defaults = { run = "srun printenv SLURMD_NODENAME | sort" }
        test = [{ name = "list", job = { pin_nodes = ["nid0003", "nid0006"] } },
                { name = "hostlist", job = { pin_nodes = "nid[0007-0008]" } }]
    ''')
    assert [read_output_text(report, case).split() for case in report["cases"]] == [
        ["nid0003", "nid0006"], ["nid0007", "nid0008"]]


def test_pin_nodes_restricts_distributed_test(mock):
    report = run_suite(mock, make_test_toml('pin_nodes = "nid[0002-0005]"'), "--distribute=all", "-x", "nid0003")
    assert sorted(case["nodes"] for case in report["cases"]) == [["nid0002"], ["nid0004"], ["nid0005"]]
    mock.write_file("suite.toml", make_test_toml('pin_nodes = "nid0009"'))
    assert "suite.toml:1" in mock.run_slurm_rt("run", "suite.toml").expect_exit(2).stderr


def test_groups_cover_all_selected_nodes(site):
    report = run_suite(site, make_test_toml("nodes = 2", "srun printenv SLURMD_NODENAME"), "--distribute=all")
    assert find_nodes_with_status(report, "t", "pass") == NODES
    assert all(sorted(read_output_text(report, case).split()) == case["nodes"] for case in report["cases"])


def test_incomplete_last_group_is_filled(mock):
    mock.drain_nodes("nid0008")
    report = run_suite(mock, make_test_toml("nodes = 3"), "--distribute=all", exit_status=3)
    assert [len(case["nodes"]) for case in find_cases(report, "t") if case["status"] == "pass"] == [3, 3, 3]
    assert get_verdict_by_node(report) == {**dict.fromkeys(NODES, "pass"), "nid0008": "untested"}


@pytest.mark.parametrize("job_keys", ["nodes = 9", "tasks_per_node = 17"])
def test_job_that_fits_no_node_leaves_nodes_untested(mock, job_keys):
    report = run_suite(mock, make_test_toml(job_keys), "--distribute=all", exit_status=3)
    assert get_verdict_by_node(report) == dict.fromkeys(NODES, "untested")
