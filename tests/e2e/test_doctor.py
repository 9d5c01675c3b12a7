"""`slurm-rt doctor`, on correctly configured sites and on sites with one error."""

import re

import pytest

from harness import STANDARD_CLUSTER, USER, wait_until

LONG_MAX_WAIT = ("--max-wait", "5m")


def run_doctor(site, *options, exit_status=0, **process_options):
    """Returns {topic: text}, where the text has one line "status: message -> advice" for each finding."""
    result = site.run_slurm_rt("doctor", "--json", *LONG_MAX_WAIT, *options, timeout=300, **process_options)
    return get_findings_by_topic(result.expect_exit(exit_status))


def get_findings_by_topic(result):
    findings = {}
    for finding in result.json["findings"]:
        line = f"{finding['status']}: {finding['message']} -> {finding['advice']}\n"
        findings[finding["topic"]] = findings.get(finding["topic"], "") + line
    return findings


def test_valid_site_passes_and_leaves_no_run_directory(site):
    findings = run_doctor(site, user=USER)
    assert {topic: text.split(":")[0] for topic, text in findings.items()} == {
        "site file": "ok", "library": "ok", "slurm.conf": "ok", "controller": "ok", "authentication": "ok",
        "slurmdbd": "note", "nodes": "ok", "submit limits": "ok", "draining": "note", "hook": "note",
        "run folder": "ok", "srun": "ok"}
    assert "libslurm.so" in findings["library"]
    assert ("/mock/" in findings["library"]) == site.is_mock
    assert str(site.cluster_file if site.is_mock else site.get_slurm_conf()) in findings["slurm.conf"]
    assert len(site.get_jobs()) == 1
    site.wait_for_no_jobs()
    assert not list((site.get_home_directory(USER) / ".local/state/slurm-rt/runs").iterdir())


def test_dry_run_submits_no_job(mock):
    output = mock.run_slurm_rt("doctor", "--dry-run").expect_exit(0).stdout
    assert "OK      nodes           8 of 8 selected can run a job\n" in output
    assert "run folder" not in output
    assert not mock.get_jobs()


def test_site_file_errors_are_reported(mock):
    site_file = mock.write_file("site.toml", "rundir = '/x'")
    assert "site.toml:1" in run_doctor(mock, "--config", site_file, exit_status=1)["site file"]
    site_file = mock.write_file("site.toml", "[[partition]]\nname = 'a'\naccess = ['-p mian']")
    assert "did you mean 'main'" in run_doctor(mock, "--config", site_file, exit_status=1)["nodes"]


def test_node_without_run_directory_fails(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER + '[[node]]\nnames = "nid0003"\nsees_work_dir = false')
    findings = run_doctor(site, "-w", "nid0003", exit_status=1, user=USER)
    assert re.match("fail: nid0003: the node cannot (see|write to) the run directory", findings["run folder"])
    assert "srun" not in findings


def test_rejected_or_pending_job_is_reported(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER + '[[partition]]\nname = "paid"\naccounts = ["ops"]')
    assert "such as -A" in run_doctor(site, "-p", "paid", exit_status=1)["job"]
    site.occupy_nodes("nid0002")
    findings = run_doctor(site, "-w", "nid0002", "--max-wait", "200ms", exit_status=3)
    assert findings["job"].startswith("unknown: it did not run")
    site.wait_for_no_jobs()
    site.drain_nodes("nid0001")
    assert run_doctor(site, "-w", "nid0001", exit_status=1)["nodes"].startswith("fail: 0 of 1 selected")


TWO_PARTITIONS = "[[partition]]\nname = 'a'\n[[partition]]\nname = 'b'\n"


def test_each_site_partition_gets_one_job(mock):
    findings = run_doctor(mock, "--config", mock.write_file("site.toml", TWO_PARTITIONS))
    assert findings["srun"].count("ok: ") == len(mock.get_jobs()) == 2


def test_failed_launch_stops_further_jobs(make_mock_site):
    site = make_mock_site(STANDARD_CLUSTER + '[[fault]]\nkind = "prolog_fails"\nnodes = "nid[0001-0008]"')
    findings = run_doctor(site, "--config", site.write_file("site.toml", TWO_PARTITIONS), exit_status=1)
    assert findings["launch"].startswith("fail: nid0001: ")
    assert "Check the Prolog" in findings["launch"]
    assert list(site.get_drain_reasons()) == ["nid0001"]
    assert len(site.get_jobs()) == 1


def test_failing_prolog_drains_only_one_node(make_real_site):
    site = make_real_site(node_count=3, conf="Prolog=/nowhere/prolog")
    findings = run_doctor(site, exit_status=1)
    assert findings["launch"].startswith("fail: nid0001: ")
    assert "Check the Prolog /nowhere/prolog" in findings["launch"]
    assert not {"run folder", "srun"} & set(findings)
    assert list(site.get_drain_reasons()) == ["nid0001"]
    assert len(site.get_jobs()) == 1


def test_ctrl_c_cancels_probe_job(mock):
    mock.occupy_nodes("nid0002")
    process = mock.start_slurm_rt("doctor", "-w", "nid0002", *LONG_MAX_WAIT)
    mock.wait_for_jobs(state="PENDING")
    process.send_ctrl_c()
    process.wait().expect_exit(130)
    mock.wait_for_no_jobs()


def test_submit_limits_are_reported(make_mock_site):
    findings = run_doctor(make_mock_site("max_submit_jobs = 3\nmax_job_count = 10" + STANDARD_CLUSTER), "--dry-run")
    assert "note: MaxSubmitJobs=3 in account mock" in findings["submit limits"]
    assert "warn: a job for each of 8 nodes uses over half of MaxJobCount=10" in findings["submit limits"]


def test_unreachable_slurm_is_diagnosed(real):
    findings = run_doctor(real, env={"SLURM_CONF": "/nowhere"}, exit_status=1)
    assert "cannot read slurm.conf at /nowhere" in findings["slurm.conf"]
    invalid_conf = real.write_file("broken/slurm.conf", "NoSuchKey=1\n")
    assert "NoSuchKey" in run_doctor(real, env={"SLURM_CONF": invalid_conf}, exit_status=1)["slurm.conf"]
    without_munged = real.run_command("unshare", "--mount", "sh", "-ec",
                                      "mount -t tmpfs none /run/munge; slurm-rt doctor --json")
    assert "Check that munged runs here" in get_findings_by_topic(without_munged.expect_exit(1))["authentication"]
    with_wrong_key = real.run_command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", """
        mount -t tmpfs -o mode=755 none /run/munge; cd /run/munge; (umask 077; head -c 256 /dev/urandom > key)
        munged --force --key-file=$PWD/key --seed-file=$PWD/seed --log-file=$PWD/log; slurm-rt doctor""").expect_exit(1)
    assert re.search("munge key|its key", with_wrong_key.stdout)
    real.apply_controller_action("stop")
    assert "Check that slurmctld runs" in run_doctor(real, exit_status=1)["controller"]


def test_accounting_limits_and_privileges_are_reported(make_real_site):
    conf = "AccountingStorageEnforce=limits\nPrivateData=users,usage\nPartitionName=capped Nodes=nid0001"
    site = make_real_site(node_count=1, accounting=True, conf=conf)
    assert "Invalid account" in run_doctor(site, user=USER, exit_status=1)["job"]
    for command in ("add account ops", f"add user {USER} account=ops maxsubmitjobs=7 adminlevel=administrator",
                    "add qos few maxsubmitjobsperuser=4"):
        site.run_slurm_command("sacctmgr", "--immediate", *command.split())
    wait_until(lambda: site.run_command("scontrol", "update", "partition=capped", "qos=few").exit_status
               == 0, "the new QOS")
    findings = run_doctor(site, "-p", "capped", "--dry-run", user=USER)
    assert "MaxSubmitJobs=7 in account ops; MaxSubmitJobsPerUser=4 in QOS few" in findings["submit limits"]
    assert "as a Slurm administrator" in findings["draining"]
    assert findings["slurmdbd"].startswith("ok: its clusters are alpha, beta")
    assert run_doctor(site, "-M", "all", "--dry-run")["controller"].count("ok: ") == 2


@pytest.mark.parametrize("conf, exit_status, expected", [
    ("Prolog={script_directory}/[0-9]*", 0, "warn: it runs only as Prolog, so a node that it drains never returns"),
    ('Prolog="{hook} --config /x"', 1, "fail: Prolog is|Slurm treats the whole value as a path"),
    ("HealthCheckProgram={script_directory}/10-health\nPrologSlurmctld={hook}\nEpilog=/nowhere/epilog", 1,
     "fail: it is set as PrologSlurmctld|note: whether /nowhere/epilog starts it|warn: HealthCheckInterval is 0"),
    ("HealthCheckProgram={hook}\nHealthCheckInterval=3000\nHealthCheckNodeState=ALLOC\n"
     "Prolog={script_directory}/logs\nEpilog={script_directory}/plain", 1,
     "warn: HealthCheckNodeState omits IDLE|logs names it, but does not seem to start it|plain is not executable"),
])
def test_misconfigured_hook_is_reported(make_real_site, install_prefix, make_temp_directory, conf, exit_status,
                                        expected):
    script_directory = make_temp_directory("scripts")
    hook = install_prefix / "bin/slurm-rt-hook"
    (script_directory / "05-other").write_text(f"#!/bin/sh\n# {hook}\n")
    (script_directory / "10-health").write_text(f"#!/bin/sh\nexec {hook} --config /etc/other.toml\n")
    (script_directory / "logs").write_text(f"#!/bin/sh\nlogger starting slurm-rt-hook\necho 'next; {hook}'\n")
    for script in script_directory.iterdir():
        script.chmod(0o755)
    (script_directory / "plain").write_text(f"#!/bin/sh\nexec {hook}\n")
    site = make_real_site(node_count=1, conf=conf.format(script_directory=script_directory, hook=hook))
    findings = run_doctor(site, "--dry-run", exit_status=exit_status)["hook"]
    assert all(expected_line in findings for expected_line in expected.split("|")), findings


@pytest.mark.parametrize("program", ["/usr/bim/slurm-rt-hook", "/usr/bin/slurm-rt-hok"])
def test_every_hook_entry_point_is_verified_on_node(make_real_site, install_prefix, make_temp_directory, program):
    hook = install_prefix / "bin/slurm-rt-hook"
    epilog = make_temp_directory("scripts") / "epilog"
    epilog.write_text(f"#!/bin/sh\n[ -x {hook} ] && exec {hook} --config /nowhere/other.toml --keep-dir /run/node\n")
    epilog.chmod(0o755)
    site = make_real_site(node_count=1, conf=f"Epilog={epilog}\nHealthCheckProgram={program}\nHealthCheckInterval=3000")
    epilog_finding, program_finding = run_doctor(site, exit_status=1)["hook on a node"].splitlines()
    assert re.match("fail: nid0001: .*/nowhere", epilog_finding)
    assert re.match(f"fail: nid0001: .*{program}.*No such file", program_finding)


def test_installed_hook_is_verified_on_node(make_installed_site):
    site = make_installed_site(node_count=1, conf="HealthCheckProgram=/usr/bin/slurm-rt-hook\nHealthCheckInterval=3000")
    findings = run_doctor(site, exit_status=1, user=USER)
    assert findings["hook"].startswith("ok: it runs as HealthCheckProgram")
    assert re.match("fail: nid0001: .*/etc/slurm-rt/health.toml", findings["hook on a node"])

    def run_verify(setting, extra_command="true", exit_status=0):
        text = f"[health]\n{setting}\n[[check]]\nname = 'root'\ntype = 'mount'\npath = '/'\n"
        site.run_command("sh", "-ec", f"cd /etc/slurm-rt; rm -f health.toml; cat > health.toml; {extra_command}",
                         stdin=text).expect_exit(0)
        result = site.run_on_node("nid0001", "setpriv", f"--reuid={USER}", "slurm-rt-hook", "--verify")
        return result.expect_exit(exit_status).stdout

    assert "cannot read slurm.conf at /nowhere" in run_verify("slurm_conf = '/nowhere'", exit_status=2)
    assert "must belong to root" in run_verify("", f"chown {USER} health.toml", exit_status=2)
    assert "run this as root" in run_verify("", "chmod 600 health.toml", exit_status=3)
    assert "has 1 check, and the controller answers" in run_verify("")
    assert "run this on a compute node" in site.run_command("slurm-rt-hook", "--verify").expect_exit(2).stdout
    assert "report_only" in run_verify("report_only = true", exit_status=3)
    findings = run_doctor(site, user=USER)
    assert findings["hook on a node"].startswith("warn: nid0001: /etc/slurm-rt/health.toml has report")


def test_conflicting_slurm_settings_are_reported(make_real_site):
    parameters = "idle_on_node_suspend,rl_enable"
    site = make_real_site(node_count=1, conf=f"SlurmctldParameters={parameters}\nCliFilterPlugins=user_defaults")
    findings = run_doctor(site, "--dry-run")
    assert findings["power saving"].startswith("warn: idle_on_node_suspend lifts the drain")
    assert "rl_enable" in findings["submit limits"]
    assert "user_defaults does not run" in findings["cli_filter"]
