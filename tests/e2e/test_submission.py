"""The job descriptions that slurm-rt submits, and the environment of its jobs."""

import re

import pytest

from harness import EVEN_NODES, NODES, USER
from harness.reports import get_case_by_test, get_nodes_by_verdict, read_output_bytes, read_output_text
from harness.suites import write_suite

OPTIONS = [
    "--partition=debug --account=ops --qos=normal --comment=weekly --job-name=mine",
    "--nodes=2", "--ntasks=3", "--nodes=2 --ntasks-per-node=3", "--ntasks=2 --cpus-per-task=4",
    "--ntasks=2 --ntasks-per-core=1", "--ntasks=2 --ntasks-per-socket=1", "--mincpus=3",
    "--ntasks=2 --hint=nomultithread",
    "--mem=1G", "--mem=0", "--mem-per-cpu=100M", "--exclusive -Camd", "--exclusive=user", "--oversubscribe",
    "--overcommit --ntasks=20", "--cpus-per-task=8 --gres=gpu:1", "--gpus-per-node=2", "--gpus=2",
    "--ntasks=2 --gpus-per-task=1", "--gpus=1 --cpus-per-gpu=2 --mem-per-gpu=10M", "--time=00:01:30 --time-min=2",
    "--constraint=amd&gpu", "--exclude=nid[0002-0003]", "--nodelist=nid0004", "--licenses=tool:1",
    "--no-kill --contiguous --nice=7", "--export=NONE", "--export=ALL,EXTRA=1", "--export=KEPT",
    "--begin=2020-01-31T16:00 --deadline=2040-01-31", "--dependency=singleton", "--prefer=amd -Camd",
]
VOLATILE_FIELDS = re.compile(
    r"JobId|Priority|.*(?<!Limit)Time|LastSchedEval|AllocNode:Sid|NodeList|SchedNodeList|BatchHost|Command|WorkDir|"
    r"Std(Out|Err)|Scheduler|JobState|Reason|SLUID|Original.*")
VOLATILE_VARIABLES = re.compile(
    r"SLURM_RT_.*|SLURM_(JOB_?ID|JOB_SLUID|(JOB_)?NODELIST|TASK_PID|TOPOLOGY_ADDR|JOB_(START|END)_TIME)|"
    r"SLURMD_NODENAME|SLURM_JOB_GPUS|(CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK|"
    r"HOSTNAME|(OLD)?PWD|SHLVL|_|SRUN_CPUS_PER_TASK")


def get_job_record(site, job_id):
    output = site.run_slurm_command("scontrol", "show", "job", job_id)
    fields = re.findall(r"(\S+?)=(\S*)", re.sub("SubmitLine=.*", "", output))
    return {name: value for name, value in fields if not VOLATILE_FIELDS.fullmatch(name)}


def parse_environment(dump):
    pairs = (entry.split("=", 1) for entry in dump.decode().split("\0") if entry)
    return {name: value for name, value in pairs if not VOLATILE_VARIABLES.fullmatch(name)}


def test_job_record_and_environment_equal_those_of_sbatch(make_real_site):
    site = make_real_site(node_count=4, conf="Licenses=tool:4")
    site.env["KEPT"] = "two words"
    suite_file = write_suite(site, env="/usr/bin/env -0")
    script = site.write_file("env.sh", "#!/bin/bash\n/usr/bin/env -0 > env.$SLURM_JOB_ID\n")
    processes = {options: site.start_slurm_rt("run", suite_file, "--json", "-J", f"--time=5 {options}")
                 for options in OPTIONS}
    actual, sbatch_jobs = {}, {}
    for options, process in processes.items():
        report = process.wait(180).expect_exit(0).json
        environment = parse_environment(read_output_bytes(report, report["cases"][0]))
        actual[options] = get_job_record(site, report["jobs"][0]["id"]) | environment
        # slurm-rt tags its jobs by name or comment, disables requeueing, and always sets the node count.
        extra_options = [f"--job-name={actual[options]['JobName']}"]
        if "--job-name" in options:
            extra_options.append(f"--comment=weekly slurm-rt.{report['run']['id']}.0.0")
        output = site.run_slurm_command("sbatch", "--parsable", "--no-requeue", "--nodes=1", "--output=/dev/null",
                                        "--time=5", *options.split(), *extra_options, script)
        sbatch_jobs[options] = output.strip()
    site.wait_for_no_jobs()
    for options, job_id in sbatch_jobs.items():
        environment = parse_environment((site.work_directory / f"env.{job_id}").read_bytes())
        assert actual[options] == get_job_record(site, job_id) | environment, options


def test_run_reaches_every_partition_despite_inherited_slurm_variables(site):
    site.write_file("site.toml", """
        [[partition]]
        name = "short"
        access = ["--partition=debug"]
        [[partition]]
        name = "long"
        access = ["-p main", "-C", "intel"]""")
    inherited_env = {"SBATCH_PARTITION": "rome", "SLURM_PARTITION": "rome", "SLURM_JOB_ID": "99999",
                     "SLURM_NTASKS": "500",
                     "SLURM_MEM_PER_CPU": "1", "SLURM_MEM_PER_NODE": "2", "SRUN_CPUS_PER_TASK": "99"}
    suite_file = write_suite(site, where='srun echo "$SLURM_JOB_PARTITION"')
    result = site.run_slurm_rt("run", suite_file, "--distribute", "--config", "site.toml", "--json", env=inherited_env)
    report = result.expect_exit(0).json
    actual = {(case["partition"], case["nodes"][0], read_output_bytes(report, case)) for case in report["cases"]}
    expected_short = {("short", node, b"debug\n") for node in NODES[:2]}
    expected_long = {("long", node, b"main\n") for node in EVEN_NODES}
    assert actual == expected_short | expected_long
    result = site.run_slurm_rt("nodes", "--config", "site.toml", "-p", "short").expect_exit(0)
    assert result.stdout == "nid[0001-0002]\n"


def test_option_precedence_is_command_line_then_test_then_access(site):
    site.write_file("site.toml", '[[partition]]\nname = "p"\naccess = ["-c 2", "--ntasks=3", "--job-name=site"]')
    suite_file = write_suite(site, t=('echo $SLURM_CPUS_PER_TASK $SLURM_NTASKS $SLURM_JOB_NAME',
                                      'job = {tasks = 2, options = ["-c 3"]}'))
    report = site.run_slurm_rt("run", suite_file, "--config", "site.toml", "-J", "c=4", "--json").expect_exit(0).json
    assert read_output_bytes(report, report["cases"][0]) == b"4 2 site\n"


@pytest.mark.parametrize("clean_env", [False, True])
def test_case_gets_configured_environment_and_working_directory(site, clean_env):
    site.write_file("site.toml", f'[[partition]]\nname = "p"\nclean_env = {str(clean_env).lower()}')
    suite_file = write_suite(site, t=('srun bash -c \'echo "$A|$CALLER|$SLURM_JWT|$PWD"\'', 'env = {A = "$(1) \'"}'))
    result = site.run_slurm_rt("run", suite_file, "--config", "site.toml", "--json", env={"CALLER": "kept"})
    report = result.expect_exit(0).json
    expected = f"$(1) '|{'' if clean_env else 'kept'}||{report['run']['dir']}/work/0.0\n"
    assert read_output_text(report, report["cases"][0]) == expected


@pytest.mark.parametrize("locale", [None, "C.UTF-8"])
def test_case_inherits_caller_locale(mock, locale):
    suite_file = write_suite(mock, t='echo "${LC_ALL-unset}"')
    report = mock.run_slurm_rt("run", suite_file, "--json", env={"LC_ALL": locale}).expect_exit(0).json
    assert read_output_text(report, report["cases"][0]) == f"{locale or 'unset'}\n"


def test_unprivileged_user_can_run_smoke_suite(site):
    report = site.run_slurm_rt("run", "--distribute=all", "--json", user=USER).expect_exit(0).json
    assert get_nodes_by_verdict(report) == {"pass": NODES}
    assert len(report["jobs"]) == 8
    assert read_output_bytes(report, get_case_by_test(report, "nid0004")["user"]) == f"{USER}\n".encode()


def test_job_time_is_clamped_to_partition_limit(site):
    suite_file = write_suite(site, **{f"t{number}": "true" for number in range(20)})
    report = site.run_slurm_rt("run", suite_file, "--distribute", "-p", "debug", "--json").expect_exit(0).json
    assert [job["minutes"] for job in report["jobs"]] == [30, 30]


def test_unschedulable_job_is_untested_with_slurm_reason(site):
    suite_file = write_suite(site, t="true")
    report = site.run_slurm_rt("run", suite_file, "-J", "cpus-per-task=500", "--json").expect_exit(3).json
    assert report["cases"][0]["code"] in ("job_refused", "job_unschedulable")
    assert site.get_active_jobs() == []


def test_job_script_can_be_resubmitted_manually(real):
    report = real.run_slurm_rt("run", write_suite(real, t="echo on $SLURMD_NODENAME"), "--json").expect_exit(0).json
    run_directory = real.work_directory / report["run"]["dir"]
    job_id = real.run_slurm_command("sbatch", "--parsable", "-w", "nid0006",
                                    run_directory / report["jobs"][0]["script"]).strip()
    real.wait_for_no_jobs()
    assert (run_directory / f"results/by-hand-{job_id}.out").read_text() == "on nid0006\n"
