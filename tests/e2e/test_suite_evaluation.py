"""The criteria that determine the status of a case."""

from harness.reports import find_nodes_with_status
from harness.suites import run_suite

VALUE_PATTERN = r"pattern = 'v=(\S+)'"

# The command, the test's other keys, the status, the code, and a substring of the reason.
CRITERIA_CASES = [
    ("echo one; echo two", "expect = ['^one$', 'two']", "pass", None, ""),
    ("echo one", "expect = ['one', 'two']", "fail", "pattern_missing", "the output matches 'two'"),
    ("echo one; echo two", r"expect = ['one\s+two']", "fail", "pattern_missing", ""),
    ("echo one >&2", "expect = ['one']", "fail", "pattern_missing", ""),
    ("echo one >&2", "expect = [{ pattern = 'one', in = 'stderr' }]", "pass", None, ""),
    ("echo a; echo a >&2", "expect = [{ pattern = 'a', in = 'both', count = 2 }]", "pass", None, ""),
    ("echo ECC error 7 >&2", "reject = ['ECC']", "fail", "pattern_rejected", "ECC error 7"),
    ("echo ECC >&2", "reject = [{ pattern = 'ECC', in = 'stdout' }]", "pass", None, ""),
    ("echo ok ok; echo ok", "expect = [{ pattern = 'ok', count = 3 }]", "pass", None, ""),
    ("echo ok ok; echo ok", "expect = [{ pattern = 'ok', count = 2 }]", "fail", "wrong_match_count", "3 times"),
    ("echo ok", "expect = [{ pattern = 'ok', min_count = 2 }]", "fail", "wrong_match_count", "at least 2"),
    ("echo ok ok ok", "expect = [{ pattern = 'ok', max_count = 2 }]", "fail", "wrong_match_count", "at most 2"),
    (r'printf "done\r\n50%%\rend"', "expect = ['^done$', '^end$']", "pass", None, ""),
    (r'printf "\0\377\376 ok\0\n"', "expect = ['ok']", "pass", None, ""),
    (r'printf "\0\377 bad \033[2J\n"', "reject = ['bad']", "fail", "pattern_rejected", "bad"),
    ("echo ok > log", "expect = [{ pattern = 'ok', file = 'log' }]", "pass", None, ""),
    ("echo ok", "expect = [{ pattern = 'ok', file = 'log' }]", "fail", "output_file_missing", "log is missing"),
    ("true", "reject = [{ pattern = 'bad', file = 'log' }]", "fail", "output_file_missing", "log is missing"),
    ("echo ok; exit 3", "expect = ['ok']", "fail", "bad_exit_status", "exit status 3"),
    ("exit 3", "exit_codes = [0, 3]", "pass", None, ""),
    ("true", "exit_codes = [3]", "fail", "bad_exit_status", "exit status 0"),
    ("false | true", "", "fail", "bad_exit_status", "exit status 1"),
    ("kill -SEGV $$", "", "fail", "killed_by_signal", "signal 11"),
    ("echo v=5", f"metric.m = {{ {VALUE_PATTERN}, min = 5, max = 5 }}", "pass", None, ""),
    ("echo v=4.9", f"metric.m = {{ {VALUE_PATTERN}, min = 5, unit = 'MB/s' }}", "fail",
     "metric_below_min", "4.9 MB/s, below the minimum 5"),
    ("echo v=5.1e0", f"metric.m = {{ {VALUE_PATTERN}, max = 5 }}", "fail", "metric_above_max", "maximum 5"),
    ("true", f"metric.m = {{ {VALUE_PATTERN} }}", "fail", "metric_missing", "m is missing"),
    ("echo v=nan", f"metric.m = {{ {VALUE_PATTERN} }}", "fail", "metric_not_a_number", ""),
    ("echo v=inf", f"metric.m = {{ {VALUE_PATTERN}, min = 1 }}", "fail", "metric_not_a_number", ""),
    ("echo v=1,5", f"metric.m = {{ {VALUE_PATTERN} }}", "fail", "metric_not_a_number", ""),
    ("echo v=9 v=nan", f"metric.m = {{ {VALUE_PATTERN}, reduce = 'max' }}", "fail", "metric_not_a_number", ""),
    ("echo v=9; echo v=1", f"metric.m = {{ {VALUE_PATTERN}, min = 5 }}", "error",
     "metric_ambiguous", "matches 2 times"),
    ("echo v=9; echo v=1", f"metric.m = {{ {VALUE_PATTERN}, min = 5, reduce = 'min' }}", "fail",
     "metric_below_min", "m 1, below"),
    ("echo v=7 > log", f"metric.m = {{ {VALUE_PATTERN}, file = 'log', min = 7 }}", "pass", None, ""),
    ("echo v=0", f"metric = {{ m = {{ {VALUE_PATTERN} }}, rate = {{ formula = '1 / m' }} }}", "fail",
     "metric_not_finite", ""),
    ("echo v=90", f"metric.m = {{ {VALUE_PATTERN}, reference = 100, lower = -0.1, upper = 0.2 }}", "pass", None, ""),
    ("echo v=121", f"metric.m = {{ {VALUE_PATTERN}, reference = 100, lower = -0.1, upper = 0.2 }}", "fail",
     "metric_above_max", "maximum 120"),
    ("echo v=-111", f"metric.m = {{ {VALUE_PATTERN}, reference = -100, lower = -0.1, upper = 0.2 }}", "fail",
     "metric_below_min", "minimum -110"),
    ("echo v=-79", f"metric.m = {{ {VALUE_PATTERN}, reference = -100, lower = -0.1, upper = 0.2 }}", "fail",
     "metric_above_max", "maximum -80"),
    ("echo v=2", f"metric.m = {{ {VALUE_PATTERN}, reference = 0, lower = -1, upper = 2 }}", "pass", None, ""),
    ('printf "%060d!" 0', r"reject = ['^(0|00)+$']", "error", "regex_limit_exceeded", ""),
]


def test_each_criterion_gives_expected_status_and_code(mock):
    suite_toml = "".join(f"[[test]]\nname = 't{index}'\nrun = '{command}'\n{keys}\n"
                         for index, (command, keys, *_) in enumerate(CRITERIA_CASES))
    cases = run_suite(mock, suite_toml, "--local", exit_status=1)["cases"]
    assert len(cases) == len(CRITERIA_CASES)
    mismatches = []
    for (command, keys, status, code, reason), case in zip(CRITERIA_CASES, cases):
        if (case["status"], case["code"]) != (status, code) or reason not in (case["reason"] or ""):
            mismatches.append((command, keys, case["status"], case["code"], case["reason"]))
    assert mismatches == []


def test_metrics_are_reduced_and_derived(mock):
    expected = {"min": 1, "max": 9, "mean": 4, "sum": 16, "first": 2, "last": 4}
    suite_toml = "[[test]]\nname = 't'\nrun = 'echo v=2 v=9; echo v=1; echo v=4'\n"
    suite_toml += "".join(f"metric.the_{name} = {{ {VALUE_PATTERN}, reduce = '{name}' }}\n" for name in expected)
    suite_toml += "metric.spread = { formula = '(the_max - the_min) / the_mean', unit = 'x' }"
    metrics = run_suite(mock, suite_toml, "--local")["cases"][0]["metrics"]
    assert metrics.pop("spread") == {"value": 2, "unit": "x"}
    assert {name.removeprefix("the_"): metric["value"] for name, metric in metrics.items()} == expected


def test_file_criterion_reads_only_file_of_own_node(mock):
    report = run_suite(mock, '''
        [[test]]
        name = "t"
        run = '[ $SLURMD_NODENAME = nid0008 ] || echo ok > log'
        expect = [{ pattern = "ok", file = "log" }]
    ''', "--distribute=all", exit_status=1)
    assert find_nodes_with_status(report, "t", "fail") == ["nid0008"]


def test_large_output_is_evaluated_in_bounded_memory(mock):
    suite_file = mock.write_file("suite.toml", rf'''
        [[test]]
        name = "one-long-line"
        run = 'head -c 256M /dev/zero; echo " v=7"; yes progress | head -n 1000000 || true'
        expect = [{{ pattern = "^progress$", count = 1000000 }}]
        reject = ["error"]
        metric.m = {{ {VALUE_PATTERN}, min = 7 }}
    ''')

    def measure_peak_kib(*arguments):
        result = mock.run_command("/usr/bin/time", "-f", "%M", "slurm-rt", *arguments).expect_exit(0)
        return int(result.stderr.split()[-1])

    baseline_kib = measure_peak_kib("--version")
    assert measure_peak_kib("run", suite_file, "--local") - baseline_kib < 64 * 1024
