"""`history` and `compare`."""

import csv
import io
import json
import re
import sqlite3
from pathlib import Path

import pytest

SUITE = r"""
[[test]]
name = "speed"
run = 'cat "$VALUES/$SLURMD_NODENAME" 2>/dev/null || cat "$VALUES/all"'
reject = ["BAD"]
metric.rate = { pattern = '^(\d+)$', unit = "MB/s", better = "higher", min = 60 }

[[test]]
name = "other"
run = "true"
"""


def run_with_values(site, *options, suite_name="suite.toml", **values):
    """Runs SUITE on nid[0001-0004]. `values` maps a node name to its metric value; the key `all` sets the default."""
    for value_file in site.work_directory.glob("values/*"):
        value_file.unlink()
    for name, value in {"all": 100, **values}.items():
        site.write_file(f"values/{name}", f"{value}\n")
    return site.run_slurm_rt("run", site.write_file(suite_name, SUITE), "--distribute=all", "-w", "nid[0001-0004]",
                             "--json", *options, env={"VALUES": site.work_directory / "values"})


def query_rows(site, *arguments, columns):
    result = site.run_slurm_rt(*arguments, "--json").expect_exit(0)
    return [tuple(row[column] for column in columns.split()) for row in result.json["rows"]]


def get_history_file(site):
    file_name = "mock-history.sqlite" if site.is_mock else "history.sqlite"
    return site.get_home_directory() / ".local/state/slurm-rt" / file_name


def test_history_and_compare_show_node_changes(site):
    first_run = run_with_values(site, nid0001=50).json["run"]["id"]
    second_run = run_with_values(site, nid0002=40, nid0003=80).json["run"]["id"]

    assert query_rows(site, "history", columns="run pass fail exit_status") == [
        (second_run, 3, 1, 1), (first_run, 3, 1, 1)]
    assert query_rows(site, "history", "node", "nid0002", columns="run verdict") == [
        (second_run, "fail"), (first_run, "pass")]
    rows = query_rows(site, "history", "node", "nid[0001-0002]", "--test", "sp*", "--limit", "1",
                      columns="node test status")
    assert rows == [("nid0001", "speed", "pass"), ("nid0002", "speed", "fail")]
    assert query_rows(site, "history", "metric", "rate", columns="count min median max") == [
        (4, 40, 90, 100), (4, 50, 100, 100)]
    assert query_rows(site, "history", "metric", "-w", "nid0003", columns="value run_median") == [(80, 90), (100, 100)]
    assert site.run_slurm_rt("history", "node", "nid0002").stdout.split("\n")[0].split() == [
        "CLUSTER", "NODE", "RUN", "STARTED", "VERDICT", "REASON"]

    changes = query_rows(site, "compare", first_run, second_run, "--threshold", "15%",
                         columns="change kind nodes before after")
    assert changes == [
        ("worse", "node", "nid0002", "pass", "fail"), ("worse", "test", "nid0002", "pass", "fail"),
        ("worse", "metric", "nid0002", 100, 40), ("worse", "metric", "nid0003", 100, 80),
        ("better", "node", "nid0001", "fail", "pass"), ("better", "test", "nid0001", "fail", "pass"),
        ("better", "metric", "nid0001", 50, 100)]
    site.run_slurm_rt("compare", first_run, "--check").expect_exit(1)
    assert "with itself" in site.run_slurm_rt("compare", second_run, "--check").expect_exit(2).stderr


def test_compare_requires_two_distinct_runs(mock):
    suite_file = mock.write_file("true.toml", "[[test]]\nname = 't'\nrun = 'true'")
    mock.run_slurm_rt("run", suite_file, "--distribute", "--run-dir", "before").expect_exit(0)
    assert "with itself" in mock.run_slurm_rt("compare", "before", "--check").expect_exit(2).stderr
    mock.run_slurm_rt("run", suite_file, "--distribute").expect_exit(0)
    assert "nothing changed" in mock.run_slurm_rt("compare", "before", "--check").expect_exit(0).stderr


def test_compare_has_one_row_for_common_change_and_one_for_untested_node(mock):
    first_run = run_with_values(mock).json["run"]["id"]
    mock.drain_nodes("nid0004", "did not boot")
    run_with_values(mock, all=80)
    assert query_rows(mock, "compare", first_run, columns="change kind nodes after percent") == [
        ("worse", "node", "nid0004", "untested", None), ("worse", "median", "nid[0001-0003]", 80, -20)]


def test_trend_is_separate_for_each_group_size_and_variable_set(mock):
    suite_file = mock.write_file("suite.toml", r"""
        [[test]]
        name = "t"
        vars.rate = 10
        run = "echo $(({{rate}} * SLURM_JOB_NUM_NODES))"
        metric.rate = { pattern = '\d+', unit = "MB/s", max = 25 }
    """)
    for options in ([], ["--set", "rate=30"], ["--group", "2"], [], ["--set", "rate=30"]):
        mock.run_slurm_rt("run", suite_file, "--distribute=all", "-w", "nid[0001-0002]", *options, "--html",
                          "page.html")
    (trend,) = re.findall(r'"trend":(\[.*?\])', (mock.work_directory / "page.html").read_text())
    assert [point["median"] for point in json.loads(trend)] == [30, 30]
    expected = [("1 node", 10)] * 2 + [("1 node, rate=30", 30)] * 2 + [("2 nodes", 20)]
    assert query_rows(mock, "history", "metric", columns="setup median") == expected
    assert query_rows(mock, "history", "metric", "-w", "nid0001", columns="setup value") == expected


def test_test_glob_matches_as_in_run(mock):
    run_with_values(mock)
    assert query_rows(mock, "history", "node", "nid0001", "--test", "[!s]*", columns="test") == [("other",)]


def test_untested_query_orders_by_oldest_test(mock):
    first_run = run_with_values(mock).json["run"]["id"]
    mock.drain_nodes("nid0002")
    second_run = run_with_values(mock, "-x", "nid0003", suite_name="second.toml").json["run"]["id"]
    third_run = run_with_values(mock, "-w", "nid0001", "--name", "other").json["run"]["id"]

    def query_untested(*options):
        return query_rows(mock, "history", "untested", "-w", "nid[0001-0005]", *options, columns="node run")

    oldest = [("nid0005", None), ("nid0002", first_run), ("nid0003", first_run)]
    assert query_untested() == [*oldest, ("nid0004", second_run), ("nid0001", third_run)]
    assert query_untested("--test", "speed") == [*oldest, ("nid0001", second_run), ("nid0004", second_run)]
    assert query_untested("--suite", "./suite.toml", "--limit", "2") == [("nid0005", None), ("nid0001", first_run)]


def test_mock_runs_are_excluded_from_real_history(mock):
    run_directory = run_with_values(mock).json["run"]["dir"]
    assert mock.run_command("slurm-rt", "history", "--json").expect_exit(0).json["rows"] == []
    assert "Read 0 runs" in mock.run_command("slurm-rt", "history", "rebuild", run_directory).expect_exit(0).stdout
    assert len(query_rows(mock, "history", columns="run")) == 1


def test_history_can_be_relocated_or_disabled(mock):
    mock.run_slurm_rt("run", env={"SLURM_RT_HISTORY": "off"}).expect_exit(0)
    mock.run_slurm_rt("run", env={"SLURM_RT_HISTORY": "kept/here.db"}).expect_exit(0)
    assert len(mock.run_slurm_rt("history", "--json", env={"SLURM_RT_HISTORY": "kept/here.db"}).json["rows"]) == 1
    assert not get_history_file(mock).exists()


def test_concurrent_runs_are_all_recorded(mock):
    processes = [mock.start_slurm_rt("run", "--distribute=all", "-w", f"nid000{node}", "--json")
                 for node in range(1, 7)]
    run_ids = {process.wait().expect_exit(0).json["run"]["id"] for process in processes}
    assert {name for name, in query_rows(mock, "history", columns="run")} == run_ids


def test_rebuild_restores_results_and_prune_deletes_only_old_runs(mock):
    old_journal = Path(run_with_values(mock, nid0001=70).json["run"]["dir"]) / "journal.jsonl"
    new_run = run_with_values(mock).json["run"]["id"]
    queries = [["history"], ["history", "metric", "-w", "nid0001"], ["history", "node", "nid0001", "-n", "*"]]
    expected_outputs = [mock.run_slurm_rt(*query).expect_exit(0).stdout for query in queries]
    get_history_file(mock).unlink()
    for _ in range(2):
        assert "Read 2 runs" in mock.run_slurm_rt("history", "rebuild").expect_exit(0).stdout
        assert [mock.run_slurm_rt(*query).stdout for query in queries] == expected_outputs

    first_line, *other_lines = old_journal.read_text().splitlines(keepends=True)
    event = json.loads(first_line)
    event["info"]["started"] -= 500 * 86400
    old_journal.write_text("".join([json.dumps(event), "\n", *other_lines]))
    mock.write_file("runs/broken/journal.jsonl", "{{\n")
    result = mock.run_slurm_rt("history", "rebuild", "runs", old_journal.parent).expect_exit(4)
    assert "broken/journal.jsonl:1" in result.stderr
    assert query_rows(mock, "history", "--since", "400d", columns="run") == [(new_run,)]
    assert "--older-than" in mock.run_slurm_rt("history", "prune").expect_exit(2).stderr
    assert mock.run_slurm_rt("history", "prune", "--older-than", "3650d").expect_exit(0).stdout == "Removed 0 runs\n"
    assert mock.run_slurm_rt("history", "prune", "--older-than", "400d").expect_exit(0).stdout == "Removed 1 run\n"
    assert query_rows(mock, "history", "metric", "-w", "nid0001", columns="run value") == [(new_run, 100)]
    assert old_journal.exists()


def execute_sql(file, statement):
    database = sqlite3.connect(file)
    database.executescript(statement)
    database.close()


@pytest.mark.parametrize("damage_file, expected_error", [
    (lambda file: file.write_text("my notes\n" * 200), "is damaged"),
    (lambda file: file.write_text("x"), "is not a history"),
    (lambda file: file.write_bytes(file.read_bytes()[:9000]), "is damaged"),
    (lambda file: execute_sql(file, "PRAGMA user_version = 99"), "has format 99"),
    (lambda file: execute_sql(file, "PRAGMA application_id = 7"), "is not a history"),
], ids=["text", "one byte", "truncated", "newer", "foreign"])
def test_invalid_history_is_unchanged_and_does_not_fail_run(mock, damage_file, expected_error):
    mock.run_slurm_rt("history", "rebuild").expect_exit(0)
    file = get_history_file(mock)
    damage_file(file)
    original_content = file.read_bytes()
    result = run_with_values(mock, "--html", "page.html").expect_exit(0)
    assert expected_error in result.stderr
    assert str(file) in result.stderr
    assert json.loads(Path(result.json["run"]["dir"], "report.json").read_text()) == result.json
    assert (mock.work_directory / "page.html").exists()
    for command in ([], ["rebuild"], ["prune", "--older-than", "1s"]):
        assert expected_error in mock.run_slurm_rt("history", *command).expect_exit(4).stderr
    assert file.read_bytes() == original_content


def test_special_characters_are_escaped_in_csv_and_sql(mock):
    name = "x'); DROP TABLE runs; --"
    suite_file = mock.write_file("suite.toml", f"""
        [[test]]
        name = "t"
        run = "echo -5"
        matrix = {{ v = ["{name}"] }}
        metric.m = {{ pattern = '(.+)', unit = '=HYPERLINK("x"),1;@SUM(A1)' }}
    """)
    mock.run_slurm_rt("run", suite_file).expect_exit(0)
    result = mock.run_slurm_rt("history", "metric", "--test", f"t[v={name}]", "--csv").expect_exit(0)
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert row["test"] == "t[v=x'); DROP TABLE runs; '--]"
    assert float(row["median"]) == -5
    assert row["unit"] == """'=HYPERLINK("x"),1;'@SUM(A1)"""
