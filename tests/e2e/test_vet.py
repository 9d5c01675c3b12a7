"""`slurm-rt vet`, inside a job."""

import json
import shlex
import threading

import pytest

from harness import USER, ProcessResult, wait_until

SUITE = """
[[test]]
name = "fine"
run = "srun -n 1 echo hello"
expect = ["hello"]

[[test]]
name = "picky"
run = '[[ $SLURMD_NODENAME != nid0003 ]]'
"""


def run_in_job(site, *commands, node_count=8, options=()):
    """Runs the shell `commands` in one job on the first `node_count` nodes, and returns a ProcessResult for each.

    In the commands, `vet` is a shell function that runs `slurm-rt vet`.
    """
    mock_option = f"--mock {site.cluster_file}" if site.is_mock else ""
    lines = [f'vet() {{ slurm-rt {mock_option} vet "$@"; }}', f"cd {site.work_directory}"]
    lines += [f"({command}) >{index}.out 2>{index}.err && echo 0 >{index}.code || echo $? >{index}.code"
              for index, command in enumerate(commands)]
    script = site.write_file("job.sh", "\n".join(["#!/bin/bash", *lines, ""]), 0o755)
    job_options = [f"--nodes={node_count}", f"--nodelist=nid[0001-{node_count:04}]", *options]
    if site.is_mock:
        outer_suite = site.write_file(
            "outer.toml", f'[[test]]\nname = "job"\nrun = "{script}"\njob.options = {json.dumps(job_options)}')
        site.run_slurm_rt("run", outer_suite).expect_exit(0)
    else:
        site.run_command("sbatch", "--output=/dev/null", *job_options, script, user=USER).expect_exit(0)
        last_status_file = site.work_directory / f"{len(commands) - 1}.code"
        wait_until(lambda: last_status_file.exists() and last_status_file.read_text(), "the job to end", 120)
    results = []
    for index in range(len(commands)):
        status, stdout, stderr = [(site.work_directory / f"{index}.{suffix}").read_text()
                                  for suffix in ("code", "out", "err")]
        results.append(ProcessResult(int(status), stdout, stderr))
    return results


def find_vet_directories(site):
    return list(site.get_home_directory(None if site.is_mock else USER).glob(".local/state/slurm-rt/vet/*"))


def test_good_nodes_are_printed_after_one_step_and_no_directory_remains(site):
    vet_result, step_result = run_in_job(site, "vet", "srun -N1 -n1 printenv SLURM_STEP_ID",
                                         options=["--ntasks=20", "-c2"])
    assert vet_result.expect_exit(0).stdout == "nid[0001-0008]\n"
    assert vet_result.stderr == "slurm-rt: 8 of 8 nodes good\n"
    assert step_result.stdout == "1\n"
    assert find_vet_directories(site) == []


def test_bad_node_is_omitted_and_need_determines_exit_status(site):
    site.write_file("suite.toml", SUITE)
    default_result, need_met, need_unmet, srun_result, need_too_large = run_in_job(
        site, "vet suite.toml", "vet suite.toml --need 3 --json", "vet suite.toml --need 4",
        'srun -N 2 -n 2 -w "$(vet suite.toml --need 2 --exactly)" hostname | sort', "vet --need 5", node_count=4)
    assert default_result.expect_exit(1).stdout == "nid[0001-0002,0004]\n"
    assert need_unmet.expect_exit(1).stdout == "nid[0001-0002,0004]\n"
    assert "FAIL picky @ nid0003" in default_result.stderr
    assert [node["verdict"] for node in need_met.expect_exit(0).json["nodes"]] == ["pass", "pass", "fail", "pass"]
    assert srun_result.stdout == "nid0001\nnid0002\n"
    assert "more than the job's 4 nodes" in need_too_large.expect_exit(2).stderr
    assert "nid0003" in site.run_slurm_rt("report", find_vet_directories(site)[0]).expect_exit(1).stdout


def test_builds_dependencies_and_constraints_apply_as_in_run(site):
    site.write_file("suite.toml", """
        [[test]]
        name = "built"
        build = "echo 'echo made' > tool"
        run = "bash tool"
        expect = ["made"]

        [[test]]
        name = "gpu"
        run = "echo {{node.cpus}}"
        depends_on = ["built"]
        job = { constraint = "gpu", exclusive = true }
        metric.cpus = { pattern = '(.+)' }

        [[test]]
        name = "pair"
        run = "false"
        job = { nodes = 2 }
    """)
    (result,) = run_in_job(site, "SLURM_JOB_CPUS_PER_NODE='2(x2),1' vet suite.toml --json", node_count=3,
                           options=["-c2"])
    cases = {case["name"]: case for case in result.expect_exit(0).json["cases"]}
    assert [cases[f"built @ nid000{node}"]["status"] for node in (1, 2, 3)] == ["pass"] * 3
    assert [cases[f"gpu @ nid000{node}"]["metrics"]["cpus"]["value"] for node in (1, 3)] == [2, 1]
    assert "gpu @ nid0002" not in cases
    assert cases["pair @ nid0001"]["status"] == "skip"


def test_hung_node_fails_at_deadline(site):
    site.write_file("suite.toml", """
        [[test]]
        name = "freeze"
        run = '[[ $SLURMD_NODENAME != nid0002 ]] || { kill -STOP $PPID; sleep 600; }'
    """)
    (result,) = run_in_job(site, "vet suite.toml --deadline 8s", node_count=3)
    assert result.expect_exit(1).stdout == "nid[0001,0003]\n"
    assert "had not responded when the deadline of 8s passed" in result.stderr


def test_dead_nodes_do_not_fail_good_nodes(site):
    site.write_file("suite.toml", '[[test]]\nname = "slow"\nrun = "sleep 1"\n')
    site.write_file("wait.sh", "touch started; until [[ -e killed ]]; do sleep 0.05; done")

    def kill_nodes():
        wait_until((site.work_directory / "started").exists, "the job to start")
        for node in ("nid0002", "nid0005"):
            site.kill_node(node)
        site.write_file("killed", "")

    kill_thread = threading.Thread(target=kill_nodes)
    kill_thread.start()
    _, result = run_in_job(site, "bash wait.sh", "vet suite.toml --need 4", node_count=6, options=["--no-kill"])
    kill_thread.join()
    assert result.expect_exit(0).stdout == "nid[0001,0003-0004,0006]\n"


def run_vet_with_stub_srun(site, srun_script, *options, **variables):
    """Runs vet with the environment of a job on nid[0001-0004], and with `srun_script` in place of srun."""
    site.write_file("bin/srun", f"#!/bin/bash\n{srun_script}\n", 0o755)
    env = {"PATH": f"{site.work_directory}/bin:{site.env['PATH']}", "SLURM_JOB_ID": "7",
           "SLURM_JOB_NODELIST": "nid[0001-0004]", "SLURM_JOB_CPUS_PER_NODE": "16(x3),8", **variables}
    return site.run_slurm_rt("vet", *options, env=env)


def test_node_that_never_starts_task_fails(mock):
    srun_script = 'for node in 1 2 4; do SLURMD_NODENAME=nid000$node "${@: -2}"; done; exec sleep 600'
    result = run_vet_with_stub_srun(mock, srun_script, "--max-wait", "5s").expect_exit(1)
    assert result.stdout == "nid[0001-0002,0004]\n"
    assert "did not start its task within 5s" in result.stderr


def test_failing_srun_fails_no_node(mock):
    expected_error = "srun: error: Slurm job 7 has expired"
    result = run_vet_with_stub_srun(mock, f"echo {shlex.quote(expected_error)} >&2; exit 1", "--json").expect_exit(4)
    assert expected_error in result.stderr
    assert {node["verdict"] for node in result.json["nodes"]} == {"untested"}


@pytest.mark.parametrize("variables, expected_error", [
    ({"SLURM_JOB_ID": None}, "start it from sbatch or salloc"),
    ({"SLURM_JOB_NODELIST": "nid[1-"}, "SLURM_JOB_NODELIST: "),
    ({"SLURM_JOB_CPUS_PER_NODE": "16(x"}, "not a list of counts"),
    ({"SLURM_JOB_CPUS_PER_NODE": "16(x99999999999)"}, "not a list of counts"),
    ({"SLURM_JOB_CPUS_PER_NODE": "16(x2),8"}, "the value lists 3 nodes"),
])
def test_invalid_allocation_variables_are_rejected(mock, variables, expected_error):
    result = run_vet_with_stub_srun(mock, "touch ran", **variables).expect_exit(2)
    assert expected_error in result.stderr
    assert result.stdout == ""
    assert not (mock.work_directory / "ran").exists()


def test_ctrl_c_prints_no_node_and_terminates_step(mock):
    mock.write_file("bin/srun", "#!/bin/bash\ntrap 'touch ended; exit' TERM; touch started; sleep 600 & wait\n", 0o755)
    env = {"PATH": f"{mock.work_directory}/bin:{mock.env['PATH']}", "SLURM_JOB_ID": "7",
           "SLURM_JOB_NODELIST": "nid0001"}
    process = mock.start_slurm_rt("vet", env=env)
    wait_until((mock.work_directory / "started").exists, "the step to start")
    process.send_ctrl_c()
    assert process.wait().expect_exit(130).stdout == ""
    assert (mock.work_directory / "ended").exists()


def test_built_in_suite_detects_missing_gpus_and_ecc_errors(mock):
    mock.write_file("bin/nvidia-smi", """\
        #!/bin/bash
        case $SLURMD_NODENAME$1 in
          nid0002--list-gpus) echo "GPU 0: A100" ;;
          *--list-gpus) printf 'GPU 0: A100\\nGPU 1: A100\\n' ;;
          nid0004*) printf '0\\n3\\n' ;;
          *) printf '0\\n[N/A]\\n' ;;
        esac
    """, 0o755)
    srun_script = 'for node in 1 2 3 4; do SLURMD_NODENAME=nid000$node "${@: -2}"; done'
    result = run_vet_with_stub_srun(mock, srun_script, SLURM_GPUS_ON_NODE="2").expect_exit(1)
    assert result.stdout == "nid[0001,0003]\n"
    assert "the job has 2, and nvidia-smi lists 1" in result.stderr
    assert "uncorrected ECC errors: 3" in result.stderr


def test_node_slower_than_peers_fails(make_mock_site):
    mock = make_mock_site('[[node]]\nnames = "nid[0001-0008]"')
    mock.write_file("suite.toml", """
        [[test]]
        name = "speed"
        run = 'if [[ $SLURMD_NODENAME == nid0004 ]]; then echo 60; else echo 100; fi'
        metric.rate = { pattern = '(.+)', better = "higher", peers = "10%", history = "10%" }
    """)
    (result,) = run_in_job(mock, "vet suite.toml")
    assert result.expect_exit(1).stdout == "nid[0001-0003,0005-0008]\n"
    assert "40% below the median" in result.stderr
