"""Writes a synthetic journal of a large run. The seed changes only the noise in durations and metric values."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PASS, FAIL, UNTESTED = 0, 1, 4
HIGHER, LOWER = 1, 2
TESTS = [
    ("stream", "triad", "GB/s", 181.0, HIGHER),
    ("dgemm", "rate", "GFLOP/s", 2950.0, HIGHER),
    ("disk", "write", "MB/s", 1420.0, HIGHER),
    ("jitter", "worst", "us", 38.0, LOWER),
]


def make_task(test_index: int) -> Json:
    name, metric, unit, _, better = TESTS[test_index % len(TESTS)]
    metrics = [{"name": metric, "pattern": r"(\S+)", "unit": unit, "better": better, "peers": 0.15}]
    parameters = [["size", str(2 ** (test_index // len(TESTS)))]] if test_index >= len(TESTS) else []
    return {"name": name, "parameters": parameters, "recipe": {"run": f"./{name}", "criteria": {"metrics": metrics}}}


def make_attempt(node_index: int, test_index: int, job_index: int, rng: random.Random) -> Json:
    result: Json = {"status": PASS, "job": job_index, "exit_status": 0, "seconds": round(rng.uniform(1, 9), 3),
                    "out": {"begin": test_index * 900, "end": test_index * 900 + 900}, "err": {}}
    if node_index % 1499 == 77 and test_index == 2:
        lines = ["dd: error writing '/local/test': Input/output error"]
        return {**result, "status": FAIL, "exit_status": 1, "reason": "exit status 1", "last_lines": lines}
    _, metric, unit, nominal_value, _ = TESTS[test_index % len(TESTS)]
    slowdown_factor = rng.uniform(0.6, 0.75) if node_index % 211 == 5 and test_index == node_index // 211 % 2 else 1
    value = round(nominal_value * slowdown_factor * rng.gauss(1, 0.02), 2)
    return {**result, "metrics": [{"name": metric, "value": value, "unit": unit}]}


def generate_events(run_id: str, node_count: int, test_count: int, start_time: float, seed: int) -> Iterator[Json]:
    rng = random.Random(seed)
    request = {"distribute": "all", "suites": {"paths": ["/etc/slurm-rt/suites/nightly.toml"]}}
    yield {"event": "run_started", "format": 1,
           "info": {"id": run_id, "started": start_time, "cluster_count": 1, "request": request}}
    drained_nodes = {node_index for node_index in range(node_count) if node_index % 997 in (200, 201, 202, 203)}
    plan = {"cluster": "alpha", "kinds": [{"cpus": 128, "memory_mib": 524288}],
            "shapes": [{"options": {"values": {"partition": "main"}}}],
            "nodes": [{"name": f"nid{node_index + 1:05}"} for node_index in range(node_count)],
            "tasks": [make_task(test_index) for test_index in range(test_count)],
            "cases": [{"task": test_index, "nodes": [node_index]} for test_index in range(test_count)
                      for node_index in range(node_count)]}
    untested_attempt = {"status": UNTESTED, "reason": "IDLE+DRAIN: awaiting a new board"}
    decided = [{"id": test_index * node_count + node_index, "attempt": untested_attempt}
               for test_index in range(test_count) for node_index in drained_nodes]
    yield {"event": "cluster_planned", "plan": plan, "decided": decided}
    tested_nodes = [node_index for node_index in range(node_count) if node_index not in drained_nodes]
    for job_index, node_index in enumerate(tested_nodes):
        case_ids = [test_index * node_count + node_index for test_index in range(test_count)]
        yield {"event": "job_offered", "job": {"lanes": [{"cases": case_ids, "nodes": [node_index]}], "minutes": 30,
                                               "offered": start_time, "script": "scripts/0.0.sh"}}
        yield {"event": "job_accepted", "job": job_index, "slurm_id": 500_000 + job_index}
        yield {"event": "job_settled", "job": job_index, "end": "COMPLETED",
               "outcomes": [{"id": case_id, "attempt": make_attempt(node_index, test_index, job_index, rng)}
                            for test_index, case_id in enumerate(case_ids)]}
    yield {"event": "run_ended", "time": start_time + 412}


def write_run(directory: Path, node_count: int, test_count: int, start_time: float, seed: int = 0) -> Path:
    directory.mkdir(parents=True)
    with (directory / "journal.jsonl").open("w") as journal:
        for event in generate_events(directory.name, node_count, test_count, start_time, seed):
            journal.write(json.dumps(event, separators=(",", ":")) + "\n")
    return directory
