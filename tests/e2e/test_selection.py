"""Node selection."""

import pytest

from harness import NODES
from harness.reports import get_node_codes, get_node_result, get_nodes_by_verdict
from harness.suites import write_suite


def select_nodes(site, *arguments):
    return site.run_slurm_rt("nodes", *arguments).expect_exit(0).stdout.strip()


def test_drained_and_down_nodes_are_reported_without_jobs(site):
    site.drain_nodes("nid0002", "bad fan")
    site.set_nodes_down("nid0003", "no power")
    suite_file = write_suite(site, ok="true")
    result = site.run_slurm_rt("run", "--distribute", suite_file, "-w", "nid000[1-3]", "--json").expect_exit(0)
    idle_report = result.json
    assert get_nodes_by_verdict(idle_report)["pass"] == ["nid0001"]
    assert get_node_result(idle_report, "nid0002")["code"] == "state_mismatch"
    assert "bad fan" in get_node_result(idle_report, "nid0002")["reason"]

    result = site.run_slurm_rt("run", suite_file, "--distribute=all", "-w", "nid000[1-3]", "--json").expect_exit(3)
    all_report = result.json
    assert get_nodes_by_verdict(all_report) == {"pass": NODES[:1], "untested": NODES[1:3], "not_selected": NODES[3:]}
    assert get_node_codes(all_report, "nid0002") == {"node_unavailable"}
    assert get_node_result(all_report, "nid0002")["reason"] == "IDLE+DRAIN: bad fan"
    assert "no power" in get_node_result(all_report, "nid0003")["reason"]
    assert [job["nodelist"] for job in all_report["jobs"]] == ["nid0001"]


@pytest.mark.parametrize("maint", [False, True])
def test_reserved_nodes_run_only_in_their_reservation(site, maint):
    site.create_reservation("checkout", "nid000[1-2]", maint=maint)
    suite_file = write_suite(site, ok="true")
    result = site.run_slurm_rt("run", suite_file, "--distribute", "--reservation=checkout", "--json").expect_exit(0)
    report = result.json
    assert get_nodes_by_verdict(report)["pass"] == NODES[:2]
    assert select_nodes(site) == "nid[0003-0008]"
    assert select_nodes(site, "--state=avail", "--reservation=checkout") == "nid[0001-0002]"
    assert select_nodes(site, "--state", "maint" if maint else "idle+resv") == "nid[0001-0002]"
    assert "reserved in checkout" in site.run_slurm_rt("nodes", "--explain").stdout


def test_state_expressions_select_busy_nodes(site):
    site.occupy_nodes("nid0001")
    site.occupy_nodes("nid0002", cpus=2)
    site.drain_nodes("nid0003")
    assert select_nodes(site) == "nid[0004-0008]"
    assert select_nodes(site, "--state", "avail") == "nid[0001-0002,0004-0008]"
    assert select_nodes(site, "--state", "Alloc, MIX") == "nid[0001-0002]"
    assert select_nodes(site, "--state", "idle+drain|mixed") == "nid[0002-0003]"
    assert select_nodes(site, "--state", "idle*") == "nid[0003-0008]"


def test_planned_dynamic_and_cloud_nodes_are_selected_by_state(make_mock_site):
    states = ["idle", "mixed", "idle+planned", "idle+dynamic_norm", "idle+cloud", "idle+cloud+powered_down"]
    site = make_mock_site("".join(f'[[node]]\nnames = "n{i + 1}"\nstate = "{state}"\n'
                                  for i, state in enumerate(states)))
    assert select_nodes(site) == "n[1,4-5]"
    assert select_nodes(site, "--state", "idle|mix|planned") == select_nodes(site, "--state", "avail") == "n[1-5]"
    suite_file = write_suite(site, ok="true")
    result = site.run_slurm_rt("run", suite_file, "--distribute=all", "-w", "n6", "--json").expect_exit(3)
    powered_down_report = result.json
    assert "powered down" in get_node_result(powered_down_report, "n6")["reason"]
    result = site.run_slurm_rt("run", suite_file, "--distribute", "-w", "n6", "--wake", "--json").expect_exit(0)
    wake_report = result.json
    assert get_nodes_by_verdict(wake_report)["pass"] == ["n6"]


def test_missing_default_partition_error_lists_partitions(make_mock_site):
    site = make_mock_site('node = [{names = "n1"}]\npartition = [{name = "big"}, {name = "small"}]')
    assert "big, small" in site.run_slurm_rt("run", "--distribute", "--qos=debug").expect_exit(2).stderr


def test_irregular_node_and_feature_names_are_parsed(make_mock_site):
    site = make_mock_site("""
        node = [{names = "nid00[111,169-171,174],login,cluster-nfs15,cluster-n01"},
                {names = "n1", features = ["c5.xlarge", "a100-80g"]}]""")
    assert select_nodes(site, "-w", "nid00[111,169-170,174]") == "nid[00111,00169-00170,00174]"
    assert select_nodes(site, "-w", "cluster-n[01-01], login") == "cluster-n01,login"
    assert select_nodes(site, "-C", "c5.xlarge&a100-80g") == select_nodes(site, "-C", "c5.xlarge,a100-80g") == "n1"


@pytest.mark.parametrize("constraint", ["amd|intel&gpu", "gpu&amd|intel", "intel|(amd&gpu)", "amd,gpu", "[amd|intel]",
                                        "intel|amd&intel", "(amd&gpu)|(intel&gpu)"])
def test_constraint_selection_matches_controller(real, constraint):
    result = real.run_slurm_rt("nodes", "-w", "nid000[1-2]", "-C", constraint, "--json")
    selected = [node["name"] for node in result.json["nodes"]]
    accepted = []
    for node in NODES[:2]:
        if real.run_command("sbatch", "--test-only", "-w", node, "-C", constraint, "--wrap=true").exit_status == 0:
            accepted.append(node)
    assert selected == accepted
    assert accepted != []


@pytest.mark.parametrize("option", [["-J", "nodelist=nid000[1-3]"], ["-J", "--nodelist=nid000[1-3]"],
                                    ["-J", "w=nid000[1-3]"], ["-J", "-w nid000[1-3]"], ["-J", "-w", "nid000[1-3]"],
                                    ["-J", "x=nid000[4-8]"], ["-w", "nid000[1-5]", "-J", "exclude=nid000[4-5]"]])
def test_every_job_option_syntax_selects_nodes(mock, option):
    report = mock.run_slurm_rt("run", "--distribute=idle", *option, "--dry-run", "--json").expect_exit(0).json
    assert get_nodes_by_verdict(report)["planned"] == NODES[:3]
    assert mock.get_jobs() == []


def test_job_options_determine_nodes_and_case_names(site):
    suite_file = write_suite(site, ok="true")
    result = site.run_slurm_rt("run", suite_file, "--distribute=idle", "-J", "nodelist=nid000[1-3]", "--json")
    report = result.expect_exit(0).json
    assert [case["name"] for case in report["cases"]] == ["ok @ nid0001", "ok @ nid0002", "ok @ nid0003"]
    assert select_nodes(site, "-J", "gres=gpu:2") == select_nodes(site, "-J", "C=gpu") == "nid[0001,0003,0005,0007]"
    assert select_nodes(site, "-J", "partition=debug") == "nid[0001-0002]"


def test_empty_selection_exits_3(site):
    assert "Nothing was selected" in site.run_slurm_rt("run", "--distribute=down").expect_exit(3).stdout
    assert site.run_slurm_rt("nodes", "--state", "down").expect_exit(3).stdout == ""
    site.run_slurm_rt("run", "--distribute", "--name", "nothing*").expect_exit(3)


def test_undistributed_test_runs_within_selection(site):
    suite_file = write_suite(site, ok=("true", 'job = {constraint = "intel|gpu"}'))
    report = site.run_slurm_rt("run", suite_file, "-C", "amd", "-x", "nid000[1-5]", "--json").expect_exit(0).json
    assert get_nodes_by_verdict(report)["pass"] == ["nid0007"]
    assert report["jobs"][0]["nodelist"] == "nid0007"
