"""Queries on a parsed JSON report."""

from pathlib import Path


def get_nodes_by_verdict(report):
    """Maps each verdict, including not_selected, to the names of its nodes."""
    nodes_by_verdict = {}
    for node in report["nodes"]:
        nodes_by_verdict.setdefault(node["verdict"], []).append(node["name"])
    return nodes_by_verdict


def get_verdict_by_node(report):
    """Maps the name of each selected node to its verdict."""
    return {node["name"]: node["verdict"] for node in report["nodes"] if node["verdict"] != "not_selected"}


def get_node_result(report, name):
    return next(node for node in report["nodes"] if node["name"] == name)


def get_case_by_test(report, node=None):
    """Maps each test name to its case on `node`, or in the whole run. Asserts that no test has two such cases."""
    cases = [case for case in report["cases"] if node is None or case["nodes"] == [node]]
    case_by_test = {case["test"]: case for case in cases}
    assert len(case_by_test) == len(cases), f"a test has several cases: {[case['name'] for case in cases]}"
    return case_by_test


def get_node_codes(report, node):
    """Returns the set of non-null codes of the cases that include `node`."""
    return {case["code"] for case in report["cases"] if node in case["nodes"] and case["code"]}


def get_status_by_test(report, node=None):
    return {test: case["status"] for test, case in get_case_by_test(report, node).items()}


def find_cases(report, test):
    return [case for case in report["cases"] if case["test"] == test]


def find_nodes_with_status(report, test, status):
    return sorted(node for case in find_cases(report, test) if case["status"] == status for node in case["nodes"])


def read_output_bytes(report, case, stream="out"):
    """Returns the output of `case`. `stream` is "out" or "err"."""
    begin, end = case["output"][stream]
    return Path(report["run"]["dir"], f"{case['output']['files']}.{stream}").read_bytes()[begin:end]


def read_output_text(report, case, stream="out"):
    return read_output_bytes(report, case, stream).decode()
