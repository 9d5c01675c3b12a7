"""The JSON, JUnit and HTML reports."""

import json
import xml.etree.ElementTree as ElementTree

import jsonschema
import junitparser
import pytest

from harness import NODES
from harness.browser import open_browser

MARKUP_INJECTION = "</script><img src=x onerror=alert(1)>]]>&amp;<!--"

# Produces every case status. run_all_statuses drains nid0008, so its cases are untested.
SUITE = rf"""
[[test]]
name = "speed"
run = 'if [[ $SLURMD_NODENAME == nid0003 ]]; then echo 50; else echo 10${{SLURMD_NODENAME: -1}}; fi'
metric.rate = {{ pattern = '(\d+)', unit = "<b>MB/s", min = 80 }}

[[test]]
name = "shout"
run = '''[[ $SLURMD_NODENAME != nid0005 ]] || printf 'BAD {MARKUP_INJECTION}\e[31m\xff\xef\xbf\xbf\x01\n' '''
reject = ["BAD"]

[[test]]
name = "wobbly"
run = '[[ $SLURMD_NODENAME != nid0006 || -e ../tried ]] || {{ touch ../tried; exit 1; }}'

[[test]]
name = "missing"
run = "no-such-program"
job = {{ pin_nodes = "nid0001" }}

[[test]]
name = "known"
run = "false"
known_failure = "ticket 12"
job = {{ pin_nodes = "nid0002" }}
"""


def run_all_statuses(site):
    site.drain_nodes("nid0008", f"fan {MARKUP_INJECTION}")
    result = site.run_slurm_rt("run", site.write_file("suite.toml", SUITE), "--distribute=all", "--retries", "1",
                               "--json", "--junit", "out/junit.xml", "--html", "out/page.html")
    return result.expect_exit(1).json


def make_strict_validator(site):
    """Returns a validator that forbids additional properties, so every report field must be in the schema."""
    schema = site.run_slurm_rt("report", "--schema").expect_exit(0).json
    jsonschema.Draft202012Validator.check_schema(schema)
    properties = schema["properties"]
    for object_schema in (schema, properties["run"], properties["jobs"]["items"], properties["nodes"]["items"]):
        object_schema["additionalProperties"] = False
    case = schema["$defs"]["case"]
    case["propertyNames"] = {"enum": [*case["properties"], *schema["$defs"]["attempt"]["properties"]]}
    return jsonschema.Draft202012Validator(schema)


def test_json_and_junit_distinguish_every_status(site):
    report = run_all_statuses(site)
    make_strict_validator(site).validate(report)
    assert {case["status"] for case in report["cases"]} == {"pass", "fail", "flaky", "skip", "untested", "error"}

    junit = junitparser.JUnitXml.fromfile(str(site.work_directory / "out/junit.xml"))
    results_by_name = {case.name: case.result for suite in junit for case in suite}
    result_types = {"pass": [], "flaky": [], "fail": ["Failure"], "error": ["Error"], "skip": ["Skipped"],
                    "untested": ["Skipped"]}
    assert {name: [type(element).__name__ for element in result] for name, result in results_by_name.items()} == {
        case["name"]: result_types[case["status"]] for case in report["cases"]}
    assert junit.tests == 26
    assert junit.failures == 2
    assert junit.errors == 1
    assert junit.skipped == 4
    assert MARKUP_INJECTION in results_by_name["shout @ nid0005"][0].message
    assert results_by_name["speed @ nid0008"][0].message.startswith("untested: ")

    result = site.run_slurm_rt("report", "--json", "--junit", "again.xml", "--html", "again.html").expect_exit(1)
    assert result.json == report
    assert (site.work_directory / "again.xml").read_bytes() == (site.work_directory / "out/junit.xml").read_bytes()
    assert (site.work_directory / "again.html").read_bytes() == (site.work_directory / "out/page.html").read_bytes()


def test_dry_run_report_matches_schema_and_skips_all_cases(mock):
    suite_file = mock.write_file("suite.toml", '[[test]]\nname = "a"\nbuild = "true"\nrun = "true"\n')
    result = mock.run_slurm_rt("run", suite_file, "--distribute", "--repeat", "2", "--dry-run", "--json", "--junit",
                               "j.xml")
    report = result.json
    make_strict_validator(mock).validate(report)
    cases = list(ElementTree.parse(mock.work_directory / "j.xml").iter("testcase"))
    assert len({case.get("name") for case in cases}) == 16
    assert all(case.find("skipped") is not None for case in cases)


def test_junit_of_empty_selection_is_error(mock):
    mock.run_slurm_rt("run", "--distribute=down", "--junit", "junit.xml").expect_exit(3)
    assert ElementTree.parse(mock.work_directory / "junit.xml").find(".//error").get(
        "message") == "nothing was selected"


@pytest.mark.parametrize("options, expected_error", [
    (["--html", "."], "is a directory"),
    (["--junit", "plain/junit.xml"], "cannot write"),
    (["--junit", "same", "--html", "./same"], "both reports"),
])
def test_unwritable_report_path_is_rejected_before_run(mock, options, expected_error):
    mock.write_file("plain", "a file")
    assert expected_error in mock.run_slurm_rt("run", *options).expect_exit(2).stderr
    assert mock.get_jobs() == []


def test_report_follows_symlink_and_write_error_exits_4(mock):
    (mock.work_directory / "link.xml").symlink_to("real.xml")
    (mock.work_directory / "full.html").symlink_to("/dev/full")
    result = mock.run_slurm_rt("run", "--junit", "link.xml", "--html", "full.html", "--json").expect_exit(4)
    assert "No space left" in result.stderr
    assert {case["status"] for case in result.json["cases"]} == {"pass"}
    assert (mock.work_directory / "link.xml").is_symlink()
    assert ElementTree.parse(mock.work_directory / "real.xml").getroot().get("tests") == "4"


def test_html_report_renders_and_filters_in_browser(mock, tmp_path):
    mock.run_slurm_rt("run", mock.write_file("suite.toml", SUITE), "--name", "speed", "--distribute").expect_exit(1)
    run_all_statuses(mock)
    with open_browser(tmp_path) as browser:
        def find_elements(selector):
            return browser.find_elements("css selector", selector)

        def get_texts(selector):
            return browser.execute_script(
                "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

        browser.get((mock.work_directory / "out/page.html").as_uri())
        assert get_texts("h1") == ["2 of 8 nodes failed"]
        assert get_texts(".map > *") == NODES
        assert get_texts("#hostlists code") == ["nid[0003,0005]", "nid0006", "nid[0001,0008]", "nid[0002,0004,0007]"]
        assert get_texts(".outlier") == ["nid0003: 50 <b>MB/s"]
        assert len(find_elements(".trend .dot")) == 2
        assert any(MARKUP_INJECTION in text for text in get_texts(".failure-group p"))
        assert find_elements("img") == []

        find_elements("nav input")[0].send_keys("nid[0002-0004]")
        assert get_texts("#hostlists code") == ["nid0003", "nid[0002,0004]"]
        assert get_texts(".failure-group b") == ["speed", "known"]
        find_elements(".chip.fail")[0].click()
        assert get_texts("#hostlists code") == ["nid0003"]
        find_elements("#hostlists .copy")[0].click()
        find_elements("nav input")[0].send_keys("\ue009a\ue000", "\ue009v")  # Ctrl-A, Ctrl-V
        assert find_elements("nav input")[0].get_attribute("value") == "nid0003"

        find_elements("option")[1].click()
        assert get_texts("#legend") == ["50107 <b>MB/s"]
        find_elements(".map > .fail")[0].click()
        assert "rate 50 <b>MB/s" in get_texts("dialog .bad")[0]

        names = ["a", "a1", "a2", "b9", "b10", "c09", "c10", "c012", "r1n1", "r1n2", "r2n1"]
        hostlist = browser.execute_script(f"return compressHosts({json.dumps(names)})")
        assert hostlist == "a,a[1-2],b[9-10],c[09-10,012],r1n[1-2],r2n1"
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.get_log("browser") == []
