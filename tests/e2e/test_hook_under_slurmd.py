"""The hook in its production setup: set directly in slurm.conf, with its checks in /etc/slurm-rt/health.toml."""

import pytest

from harness import wait_until

CHECKS = """
    [health]
    slurm_conf = "{conf}"
    state_dir = "/run/node/state"
    resume_after = 2

    [[check]]
    name = "before"
    type = "file"
    path = "/run/node/before"
    is = "!present"
    contexts = ["prolog"]
    features = "gpu"

    [[check]]
    name = "after"
    type = "file"
    path = "/run/node/after"
    is = "!present"
    contexts = ["epilog"]
    partitions = "debug"

    [[check]]
    name = "strays"
    type = "stray_processes"
    contexts = ["periodic"]

    [[check]]
    name = "log-run"
    type = "command"
    run = "echo $SLURM_RT_CONTEXT ${{SLURM_JOB_GPUS:-}} >> /run/node/runs"
    """


@pytest.fixture
def make_site_with_hook(make_real_site, install_prefix):
    def make_site(*conf_keys, extra_conf=""):
        hook_conf = "".join(f"{key}={install_prefix}/bin/slurm-rt-hook\n" for key in conf_keys)
        site = make_real_site(node_count=2, conf=hook_conf + extra_conf)
        for node in "nid0001", "nid0002":
            # Each node gets a private /etc and /var/lib, so the host's directories are not modified.
            etc_copy = site.get_node_directory(node) / "etc"
            site.write_file(etc_copy / "slurm-rt/health.toml", CHECKS.format(conf=site.get_slurm_conf()))
            site.run_on_node(node, "sh", "-ec", f"mount -t tmpfs -o mode=755 none /var/lib; cp -an /etc/. {etc_copy}; "
                                                f"mount --bind {etc_copy} /etc").expect_exit(0)
        return site

    return make_site


def read_hook_runs(site, node):
    file = site.get_node_directory(node) / "runs"
    return file.read_text().splitlines() if file.exists() else []


def test_failing_check_in_prolog_or_epilog_drains_node(make_site_with_hook):
    site = make_site_with_hook("Prolog", "Epilog")
    (site.get_node_directory("nid0002") / "before").touch()  # the check does not apply: nid0002 has no GPU
    initial_counts = site.get_request_counts()
    site.run_slurm_command("srun", "-w", "nid0001", "--gres=gpu:1", "true")
    site.run_slurm_command("srun", "-w", "nid0002", "true")
    wait_until(lambda: read_hook_runs(site, "nid0001") == ["prolog 0", "epilog 0"], "the hooks on nid0001")
    wait_until(lambda: read_hook_runs(site, "nid0002") == ["prolog", "epilog"], "the hooks on nid0002")
    assert not {"load_nodes", "update_node"} & set(site.get_request_counts() - initial_counts)

    (site.get_node_directory("nid0001") / "before").touch()
    (site.get_node_directory("nid0002") / "after").touch()
    site.run_slurm_command("sbatch", "--no-requeue", "-w", "nid0001", "--wrap", "touch ran")
    site.run_slurm_command("sbatch", "-w", "nid0002", "--wrap", "true")
    site.wait_for_no_jobs()
    assert site.get_drain_reason("nid0001") == "slurm-rt:check:before: /run/node/before is present"
    assert site.get_drain_reason("nid0002") == "slurm-rt:check:after: /run/node/after is present"
    assert not (site.work_directory / "ran").exists()


def test_health_check_program_drains_and_resumes_node(make_site_with_hook):
    site = make_site_with_hook("HealthCheckProgram", extra_conf="HealthCheckInterval=1")
    sleep_command = "setpriv --reuid=4321 sleep 600"
    site.run_slurm_command("sbatch", "-w", "nid0002", "--wrap",
                           f"(setsid {sleep_command} &); touch started; {sleep_command}")
    result = site.run_on_node("nid0001", "sh", "-c", f"{sleep_command} >/dev/null 2>&1 & echo $!").expect_exit(0)
    stray_pid = result.stdout.strip()
    reason = wait_until(lambda: site.get_drain_reason("nid0001"), "the drain")
    assert reason == f"slurm-rt:check:strays: sleep (pid {stray_pid}, user 4321) is in no job"
    site.run_on_node("nid0001", "kill", stray_pid).expect_exit(0)
    wait_until(lambda: not site.get_drain_reason("nid0001"), "nid0001 to be resumed")
    assert (site.work_directory / "started").exists()
    assert not site.get_drain_reason("nid0002")
