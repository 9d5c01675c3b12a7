"""The files that released versions wrote, in tests/formats/, must load without data loss."""

import contextlib
import json
import shutil
import sqlite3
import tomllib

import pytest

from harness import CHECKOUT
from harness.health import Hook
from harness.reports import get_nodes_by_verdict
from harness.suites import write_suite

FORMATS = CHECKOUT / "tests/formats"
HISTORY_QUERIES = {"runs": [], "node": ["node", "n3"], "cases": ["node", "n3", "--test", "*", "--limit", "3"],
                   "metric": ["metric"], "values": ["metric", "-w", "n3"], "untested": ["untested"]}


def parametrize_releases(sample):
    """Parametrizes `release_directory` with the directory of each release that has the file `sample`."""
    directories = sorted(FORMATS / file.relative_to(FORMATS).parts[0] for file in FORMATS.glob(f"*/{sample}"))
    assert directories
    return pytest.mark.parametrize("release_directory", directories, ids=lambda directory: directory.name)


@pytest.fixture
def release_site(make_mock_site, release_directory):
    return make_mock_site((release_directory / "cluster.toml").read_text())


def drop_added_fields(new, old):
    """Returns `new` without the object members that `old` lacks, recursively."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: drop_added_fields(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [drop_added_fields(*pair) for pair in zip(new, old)]
    return new


@pytest.mark.parametrize("release_directory, run_name", [
    (report.parents[1], report.parent.name) for report in sorted(FORMATS.glob("*/*/report.json"))])
def test_stored_journal_reproduces_stored_report(release_site, release_directory, run_name):
    run_directory = shutil.copytree(release_directory / run_name, release_site.work_directory / run_name)
    stored_report = json.loads((run_directory / "report.json").read_text())
    (run_directory / "report.json").unlink()
    result = release_site.run_slurm_rt("report", run_directory, "--json", "--junit", "j.xml", "--html", "p.html")
    result.expect_exit(stored_report["run"]["exit_status"])
    stored_report["run"]["dir"] = str(run_directory)
    assert drop_added_fields(result.json, stored_report) == stored_report


@parametrize_releases("killed")
def test_killed_run_is_finished_from_result_records(release_site, release_directory):
    journal = (release_directory / "killed/journal.jsonl").read_text()
    name = json.loads(journal.splitlines()[0])["info"]["id"]
    run_directory = shutil.copytree(release_directory / "killed", release_site.work_directory / name)
    journal = journal.replace("/shared/cluster.toml", str(release_site.cluster_file))
    (run_directory / "journal.jsonl").write_text(journal)
    report = release_site.run_slurm_rt("resume", run_directory, "--json").expect_exit(1).json
    assert get_nodes_by_verdict(report)["pass"] == ["n1"]
    assert get_nodes_by_verdict(report)["fail"] == ["n2"]
    assert [case["metrics"]["rate"]["value"] for case in report["cases"] if case["test"] == "waits"] == [7, 7]
    assert not release_site.get_jobs()


@parametrize_releases("history.sql")
def test_stored_history_gives_same_results_and_accepts_new_runs(release_site, release_directory):
    release_site.env["SLURM_RT_HISTORY"] = release_site.work_directory / "history.sqlite"
    file = release_site.work_directory / "mock-history.sqlite"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript((release_directory / "history.sql").read_text())

    def assert_stored_query_results():
        for name, arguments in HISTORY_QUERIES.items():
            stored_rows = json.loads((release_directory / f"answers/{name}.json").read_text())["rows"]
            result = release_site.run_slurm_rt("history", *arguments, "--json").expect_exit(0)
            rows = drop_added_fields(result.json["rows"], stored_rows)
            assert sorted(rows, key=repr) == sorted(stored_rows, key=repr)
        setups = [row["setup"] for row in release_site.run_slurm_rt("history", "metric", "--json").json["rows"]]
        assert set(setups[:-1]) == {"1 node"}
        assert setups[-1] == "1 node, mode=fast"

    original_content = file.read_bytes()
    assert_stored_query_results()
    assert file.read_bytes() == original_content
    run_directory = min(release_directory.glob("*/report.json")).parent
    run_copy = shutil.copytree(run_directory, release_site.work_directory / run_directory.name)
    release_site.run_slurm_rt("history", "rebuild", run_copy).expect_exit(0)
    assert_stored_query_results()


@parametrize_releases("status.json")
def test_stored_status_of_service_is_loaded(release_site, release_directory, make_temp_directory):
    service_directory = make_temp_directory("service")
    (service_directory / "state/mock").mkdir(parents=True)
    status_file = shutil.copyfile(release_directory / "status.json", service_directory / "state/mock/status.json")
    stored_status = json.loads(status_file.read_text())
    site_file = release_site.write_file(service_directory / "site.toml", "[service]\nstate_dir = 'state'\n")
    result = release_site.run_slurm_rt("--config", site_file, "service", "status", "--json").expect_exit(3)
    assert drop_added_fields(result.json, stored_status) == stored_status


@parametrize_releases("health-state.toml")
def test_stored_hook_state_is_loaded_and_audit_format_is_compatible(
        release_site, release_directory, make_temp_directory):
    hook = Hook(release_site, make_temp_directory("hook"), "resume_after = 2",
                Hook.FAULT_CHECK.replace('"fault"', '"disk"'))
    release_site.drain_nodes("n1", "slurm-rt:check:disk: exit status 1, expected 0")
    stored_state = (release_directory / "health-state.toml").read_text()
    state_file = release_site.write_file(hook.state_directory / "n1/state.toml", stored_state)
    hook.run(node="n1").expect_exit(0)
    assert hook.get_drain_reason("n1") is None  # the stored state has the first of the two required passes
    assert tomllib.loads(state_file.read_text())["memo"] == tomllib.loads(stored_state)["memo"]

    suite_file = write_suite(release_site, bad="test $SLURMD_NODENAME != n2")
    release_site.run_slurm_rt("run", suite_file, "--distribute", "--drain", "--audit-log",
                              hook.state_directory / "audit.jsonl").expect_exit(1)

    def read_entry_schemas(file):
        entries = [json.loads(line) for line in file.read_text().splitlines()]
        return [{key: entry["format"] if key == "format" else type(value) for key, value in entry.items()}
                for entry in entries]

    new_schemas = read_entry_schemas(hook.state_directory / "audit.jsonl")
    assert len(new_schemas) == 2
    for new_schema in new_schemas:
        assert any(old_schema.items() <= new_schema.items()
                   for old_schema in read_entry_schemas(release_directory / "audit.jsonl"))
