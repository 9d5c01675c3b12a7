"""Usage errors end the program before any job is submitted, with a message that gives the error location."""

import pytest

from harness.suites import write_suite

INVALID_ARGUMENTS = [
    (["--distribute=idel"], "--distribute: unknown state 'idel'; did you mean 'idle'?"),
    (["--distribute=idle|"], "--distribute: a state is missing"),
    (["--distribute="], "--distribute= needs a value"),
    (["--distribute", "all"], "write --distribute=all"),
    (["--group", "2"], "the smoke suite tests one node at a time"),
    (["--distrbute"], "did you mean '--distribute'?"),
    (["-w", "nid000[1-3"], "slurm-rt: --nodelist: bad hostlist"),
    (["-w", f"nid[{10 ** 18}]"], "a number has more than 18 digits"),
    (["-w", "nid[1-99999999]"], "more than 1000000 hosts"),
    (["-w", "nid0099"], "--nodelist: unknown node 'nid0099'"),
    (["-x", "nid1"], "--exclude: unknown node 'nid1'"),
    (["-p", "mian"], "--partition: unknown partition 'mian'; did you mean 'main'?"),
    (["-C", "(x"], "--constraint: bad constraint"),
    (["-C", "!gpu"], "no negation"),
    (["-C", "amd|GPU"], "unknown feature 'GPU'; did you mean 'gpu'?"),
    (["--reservation", "none"], "unknown reservation 'none'"),
    (["-J", "nodelst=nid0001"], "-J: unknown or unsupported sbatch option 'nodelst'; did you mean 'nodelist'?"),
    (["-J", "--array=1-3"], "'array' is not supported"),
    (["-J", "mem=lots"], "--mem: 'lots' is not a size"),
    (["-J", "gres=gpus:1"], "unknown GRES 'gpus'"),
    (["-M", "gamma"], "unknown cluster 'gamma'"),
    (["--deadline", "90"], "--deadline: '90' has no unit"),
    (["--max-jobs", "0"], "--max-jobs: '0' is not an integer"),
    (["--run-dir", "/proc/runs"], "--run-dir"),
    (["missing.toml"], "cannot open missing.toml"),
    (["--config", "missing.toml"], "missing.toml: No such file"),
]


def test_invalid_options_exit_2_without_jobs(site):
    for arguments, message in INVALID_ARGUMENTS:
        result = site.run_slurm_rt("run", *arguments).expect_exit(2)
        assert message in result.stderr
        assert result.stdout == ""
    assert site.get_jobs() == []


@pytest.mark.parametrize("line, message", [
    ('expcet = ["x"]', "suite.toml:7: unknown key 'expcet'; did you mean 'expect'?"),
    ('expect = ["(x"]', "suite.toml:7: expect: bad regex"),
    ('job = {options = ["-p mian"]}', "suite.toml:4: --partition: unknown partition 'mian'"),
    ('job = {pin_nodes = "nid0009"}', "suite.toml:4: --nodelist: unknown node 'nid0009'"),
])
def test_error_in_later_test_prevents_all_submissions(mock, line, message):
    write_suite(mock, good="true", bad=("true", line))
    assert message in mock.run_slurm_rt("run", "suite.toml", "--distribute").expect_exit(2).stderr
    assert mock.get_jobs() == []


def test_site_file_error_reports_line_number(mock):
    mock.write_file("site.toml", '\n[[partition]]\nname = "a"\naccess = ["-p mian"]')
    result = mock.run_slurm_rt("run", "--config", "site.toml").expect_exit(2)
    assert "site.toml:2: --partition: unknown partition 'mian'" in result.stderr


def test_unusable_slurm_conf_exits_4(real):
    result = real.run_slurm_rt("run", env={"SLURM_CONF": "/none"}, timeout=30).expect_exit(4)
    assert "cannot read slurm.conf at /none" in result.stderr
    invalid_conf = real.write_file("slurm.conf", "Nonsense=1\n")
    result = real.run_slurm_rt("nodes", env={"SLURM_CONF": invalid_conf}, timeout=30).expect_exit(4)
    assert "no usable slurm.conf" in result.stderr
    assert real.run_slurm_rt("--version", env={"SLURM_CONF": "/none"}).expect_exit(0).stdout.startswith("slurm-rt ")


def test_stopped_controller_exits_4(site):
    site.apply_controller_action("stop")
    assert "controller" in site.run_slurm_rt("run", "--distribute", timeout=30).expect_exit(4).stderr
