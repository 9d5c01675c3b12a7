"""Several clusters in one run."""

import pytest

from harness import NODES, STANDARD_CLUSTER, wait_until
from harness.reports import get_nodes_by_verdict, read_output_bytes
from harness.suites import make_wait_command, write_suite

BETA_NODES = ["b01", "b02"]
TWO_CLUSTERS = STANDARD_CLUSTER + '[[cluster]]\nname = "beta"\nnode = [{names = "b[01-02]"}]\n'


@pytest.fixture(params=["mock", pytest.param("real", marks=pytest.mark.real)])
def site(request, make_mock_site):
    """Overrides the standard fixture with a site of two clusters, alpha and beta."""
    if request.param == "mock":
        return make_mock_site(TWO_CLUSTERS)
    return request.getfixturevalue("make_real_site")(accounting=True)


def get_passed_nodes(report):
    return sorted((node["cluster"], node["name"]) for node in report["nodes"] if node["verdict"] == "pass")


def test_cluster_options_select_clusters(site):
    suite_file = write_suite(site, t="srun printenv SLURM_CLUSTER_NAME")
    beta_nodes = [("beta", name) for name in BETA_NODES]
    result = site.run_slurm_rt("run", suite_file, "--distribute", "-M", "all", "-x", "nid000[2-8]", "--json")
    report = result.expect_exit(0).json
    assert get_passed_nodes(report) == [("alpha", "nid0001"), *beta_nodes]
    assert all(read_output_bytes(report, case).decode().strip() == case["cluster"] for case in report["cases"])
    assert {job["cluster"] for job in report["jobs"] if job["id"] == 1} == {"alpha", "beta"}

    site.write_file("listed.toml", '[[partition]]\nname = "b"\nclusters = ["Beta"]')
    site.write_file("access.toml", '[[partition]]\nname = "b"\naccess = ["-M beta"]')
    for options in (["-M", "beta"], ["-J", "clusters=beta"], ["--config", "listed.toml"], ["--config", "access.toml"]):
        assert site.run_slurm_rt("nodes", *options).expect_exit(0).stdout == "b[01-02]\n"
        result = site.run_slurm_rt("run", suite_file, "--distribute", "--json", *options).expect_exit(0)
        assert get_passed_nodes(result.json) == beta_nodes

    job_count = len(site.get_jobs())
    result = site.run_slurm_rt("run", "-M", "alpha,btea").expect_exit(2)
    assert "unknown cluster 'btea'; did you mean 'beta'?" in result.stderr
    assert len(site.get_jobs()) == job_count

    site.occupy_nodes("nid000[1-8]")
    result = site.run_slurm_rt("run", suite_file, "-M", "alpha,beta", "--any-cluster", "--json").expect_exit(0)
    assert get_passed_nodes(result.json)[0][0] == "beta"


def test_polling_and_cancelling_use_cluster_of_job(site):
    suite_file = write_suite(site, t=make_wait_command(site.work_directory / "unblock"))
    alpha_process = site.start_slurm_rt("run", suite_file, "-M", "alpha", "--json")
    site.wait_for_jobs(1)
    beta_process = site.start_slurm_rt("run", suite_file, "-M", "beta", "--json")
    assert site.wait_for_jobs(1, cluster="beta")[0].id == site.get_active_jobs()[0].id
    beta_process.send_ctrl_c()
    beta_process.wait().expect_exit(130)
    assert site.get_active_jobs("beta") == []
    assert len(site.get_active_jobs()) == 1
    (site.work_directory / "unblock").touch()
    alpha_process.wait().expect_exit(0)


def test_stalled_cluster_does_not_delay_other_cluster(site):
    site.apply_controller_action("stall", "beta")
    suite_file = write_suite(site, t=f"touch {site.work_directory}/ran.$SLURMD_NODENAME")
    process = site.start_slurm_rt("run", suite_file, "--distribute", "-M", "alpha,beta", "--json")
    wait_until(lambda: len(list(site.work_directory.glob("ran.*"))) == 8, "the test to run on all nodes of alpha")
    report = process.wait().expect_exit(4).json
    assert get_nodes_by_verdict(report) == {"pass": NODES}
    assert report["run"]["errors"][0].startswith("beta: ")

    site.apply_controller_action("continue", "beta")
    report = site.run_slurm_rt("rerun", "--json").expect_exit(0).json
    assert get_passed_nodes(report) == [("beta", name) for name in BETA_NODES]


def test_partition_slurm_conf_selects_cluster_without_slurmdbd(make_real_site):
    site = make_real_site(node_count=2, beta=True)
    site.write_file("site.toml", f'[[partition]]\nname = "here"\n'
                                 f'[[partition]]\nname = "there"\nslurm_conf = "{site.get_slurm_conf("beta")}"')
    suite_file = write_suite(site, t="srun true")
    report = site.run_slurm_rt("run", suite_file, "--distribute", "--config", "site.toml", "--json").expect_exit(0).json
    assert get_passed_nodes(report) == [("alpha", "nid0001"), ("alpha", "nid0002"), ("beta", "b01"), ("beta", "b02")]
    assert site.run_slurm_rt("nodes", "-M", "alpha").expect_exit(0).stdout == "nid[0001-0002]\n"

    process = site.start_slurm_rt("run", write_suite(site, t="sleep 600"))
    site.wait_for_jobs(1)
    process.kill()
    result = site.run_slurm_rt("resume", env={"SLURM_CONF": site.get_slurm_conf("beta")}).expect_exit(4)
    assert "correct SLURM_CONF" in result.stdout
    site.run_slurm_rt("cancel").expect_exit(0)
    assert site.get_active_jobs() == []
