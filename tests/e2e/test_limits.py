"""Input at each limit of docs/limits.md is accepted, and larger input is rejected, in bounded memory and time."""

import pytest

from harness.health import run_check

MINIMAL_TEST = "[[test]]\nname = 't'\nrun = 'true'\n"


def make_number_list(count):
    return str(list(range(count)))


def make_dependency_chain(count):
    dependents = "".join(f"[[test]]\nname = 't{i}'\nrun = 'true'\ndepends_on = ['t{i + 1}']\n" for i in range(1, count))
    return dependents + MINIMAL_TEST.replace("'t'", f"'t{count}'")


def make_variable_chain(depth):
    references = "".join(f"v{i + 1} = '{{{{v{i}}}}}'\n" for i in range(1, depth))
    return f"[vars]\nv1 = 1\n{references}{MINIMAL_TEST}before = '{{{{v{depth}}}}}'"


def make_checks(count, devices="lo"):
    return "".join(f"[[check]]\nname = 'c{i}'\ntype = 'ethernet'\ndevices = '{devices}'\n" for i in range(count))


# The limit, a function that returns a file of a given size, and a substring of the error for a larger file.
SUITE_LIMITS = {
    "file": (16 << 20, lambda size: MINIMAL_TEST.ljust(size - 1, " ") + "\n", "over the limit of 16 MiB"),
    "list": (10_000, lambda size: f"vars.v = {make_number_list(size)}\n{MINIMAL_TEST}", "over 10000 entries"),
    "table": (10_000,
              lambda size: "[vars]\n" + "".join(f"v{i} = 1\n" for i in range(size)) + MINIMAL_TEST, "over 10000 entr"),
    "key": (32, lambda size: "vars" + ".a" * (size - 1) + f" = 1\n{MINIMAL_TEST}", "nest over 32 deep"),
    "brackets": (32,
                 lambda size: f"vars.v = {'[' * (size - 2)}{']' * (size - 2)}\n{MINIMAL_TEST}", "nest over 32 deep"),
    "name": (128, lambda size: MINIMAL_TEST.replace("'t'", repr("n" * size)), "1 to 128 characters"),
    "variants": (100,
                 lambda size: f"{MINIMAL_TEST}matrix = {{ a = {make_number_list(100)}, b = {make_number_list(size)} }}",
                 "limit is 10000"),
    "dependencies": (1000, make_dependency_chain, "over 1000 long"),
    "variables": (16, make_variable_chain, "through too many others"),
    "expanded text": (
        1024, lambda size: f"vars.k = '{'x' * 1024}'\n{MINIMAL_TEST}env.A = '{'{{k}}' * size}'", "the limit is 1 MiB"),
    "script": (32 << 10, lambda size: f"{MINIMAL_TEST}before = '{'x' * size}'", "over 32 KiB"),
    "hosts": (1_000_000, lambda size: f"{MINIMAL_TEST}job.options = ['-x n[1-{size}]']", "more than 1000000 hosts"),
    "host name": (255, lambda size: f"{MINIMAL_TEST}job.options = ['-x {'n' * size}']", "over 255 characters"),
    "digits": (18, lambda size: f"{MINIMAL_TEST}job.pin_nodes = 'n[{'9' * size}]'", "more than 18 digits"),
    "option": (1024, lambda size: f"{MINIMAL_TEST}job.options = ['--comment={'x' * size}']", "at most 1024 characters"),
    "tasks": (100_000_000, lambda size: f"{MINIMAL_TEST}job.tasks = {size}", "from 1 to 100000000"),
    "duration": (366, lambda size: f"{MINIMAL_TEST}time_limit = '{size}d'", "at most a year"),
}
HEALTH_FILE_LIMITS = {
    "checks": (5000, make_checks, "over 5000 checks"),
    "devices": (4096, lambda size: make_checks(1, f"eth[1-{size}]"), "over 4096"),
    "budget": (55, lambda size: f"health.budget = '{size}s'\n{make_checks(1)}", "from 1s to 55s"),
    "drain_after": (1000, lambda size: f"health.drain_after = {size}\n{make_checks(1)}", "from 1 to 1000"),
}
# Expanding any of these would take minutes or gigabytes.
OVERSIZED_SUITES = {
    "dots": ("a." * 1_000_000 + "a = 1", "over 32 parts"),
    "brackets": ("a = " + "[" * 1_000_000, "not valid TOML"),
    "hosts": (f"{MINIMAL_TEST}job.options = ['-x {'[1-999999]' * 3}']", "more than 1000000 hosts"),
    "doubling": ("[vars]\nv0 = ''\n" + "".join(f"v{i + 1} = '{f'{{{{v{i}}}}}' * 10}'\n" for i in range(15))
                 + MINIMAL_TEST + "before = '{{v15}}'", "too many others"),
    "values": (f"vars.v = {make_number_list(1000)}\n{MINIMAL_TEST}matrix.a = {make_number_list(10_000)}",
               "over 10000000 values"),
    "overrides": (f"{MINIMAL_TEST}matrix.a = {make_number_list(10_000)}\n"
                  + "[[test.override]]\nwhen.if = '1'\n" * 1000, "over 10000000 values"),
}


@pytest.fixture
def run_limited(install_prefix, mock):
    """Returns a function that runs slurm-rt on a file with the content `text`, limited to 20 CPU seconds and 512 MiB.

    An ASan build gets more CPU time and no memory limit, because it reserves terabytes of address space.
    """
    has_asan = b"__asan_init" in (install_prefix / "bin/slurm-rt").read_bytes()
    limit_options = ["--cpu=200"] if has_asan else ["--cpu=20", f"--as={512 << 20}"]

    def run_with_limits(text, *arguments):
        input_file = mock.write_file("input", text.encode())
        return mock.run_command("prlimit", *limit_options, "slurm-rt", *arguments, input_file, timeout=600)

    return run_with_limits


@pytest.mark.parametrize("limit, make_text, expected_error", SUITE_LIMITS.values(), ids=SUITE_LIMITS)
def test_suite_is_accepted_at_limit_and_rejected_above(run_limited, limit, make_text, expected_error):
    run_limited(make_text(limit), "validate").expect_exit(0)
    assert expected_error in run_limited(make_text(limit + 1), "validate").expect_exit(2).stderr


@pytest.mark.parametrize("text, expected_error", OVERSIZED_SUITES.values(), ids=OVERSIZED_SUITES)
def test_suite_far_above_limit_is_rejected(run_limited, text, expected_error):
    assert expected_error in run_limited(text, "validate").expect_exit(2).stderr


@pytest.mark.parametrize("limit, make_text, expected_error", HEALTH_FILE_LIMITS.values(), ids=HEALTH_FILE_LIMITS)
def test_health_file_is_accepted_at_limit_and_rejected_above(run_limited, limit, make_text, expected_error):
    # The --only name is resolved after the file is accepted, so an error about it shows that the file is valid.
    arguments = ["health", "check", "--only", "absent", "--config"]
    assert "absent" in run_limited(make_text(limit), *arguments).expect_exit(2).stderr
    assert expected_error in run_limited(make_text(limit + 1), *arguments).expect_exit(2).stderr


def test_nhc_conf_is_accepted_at_limits_and_rejected_above(run_limited):
    line = "* || check_hw_cpuinfo 2"
    run_limited(f"{line}\n" * 5000, "import", "nhc").expect_exit(0)
    assert "over 5000 checks" in run_limited(f"{line}\n" * 5001, "import", "nhc").expect_exit(2).stderr
    run_limited(f"{line} #".ljust(64 << 10, "x"), "import", "nhc").expect_exit(0)
    assert "over 64 KiB" in run_limited(f"{line} #".ljust((64 << 10) + 1, "x"), "import", "nhc").expect_exit(1).stderr


@pytest.mark.parametrize("option, limit", [("--repeat", 100_000), ("--group", 100_000), ("--max-jobs", 1_000_000),
                                           ("--sample", 1_000_000), ("--retries", 100), ("--max-rounds", 100)])
def test_option_is_accepted_at_limit_and_rejected_above(mock, option, limit):
    arguments = ["run", mock.write_file("suite.toml", MINIMAL_TEST), "--dry-run", "--distribute", "--name", "absent",
                 option]
    mock.run_slurm_rt(*arguments, limit).expect_exit(3)
    assert option in mock.run_slurm_rt(*arguments, limit + 1).expect_exit(2).stderr


def test_file_check_passes_at_size_limit_and_is_unknown_above(mock):
    file = mock.write_file("log", b"x" * (64 << 20))
    assert run_check(mock, "file", f"path = '{file}'\nreject = 'y'\ntimeout = '30s'").startswith("pass")
    mock.write_file(file, b"x" * ((64 << 20) + 1))
    assert run_check(mock, "file", f"path = '{file}'\nreject = 'y'\ntimeout = '30s'").startswith("unknown")


def test_command_check_passes_at_output_limit_and_is_unknown_above(mock):
    keys = "run = 'head -c {} /dev/zero'\nreject = 'y'\ntimeout = '30s'"
    assert run_check(mock, "command", keys.format(64 << 20)).startswith("pass")
    assert run_check(mock, "command", keys.format((64 << 20) + 1)).startswith("unknown")


OVERSIZED_OUTPUTS = {
    "long line": ("run = 'head -c 600M /dev/zero; echo done'\nexpect = ['done$']", "pass"),
    "steps": (f"run = 'echo {'a' * 60}-b'\nreject = ['^(a|aa)+b']", "error"),
    "records": ("run = 'head -c 17M /dev/zero >>/proc/$PPID/fd/9'", "error"),
}


@pytest.mark.parametrize("keys, status", OVERSIZED_OUTPUTS.values(), ids=OVERSIZED_OUTPUTS)
def test_oversized_job_output_is_evaluated_within_resource_limits(run_limited, keys, status):
    report = run_limited(f"[[test]]\nname = 't'\n{keys}", "run", "--local", "--json").json
    assert [case["status"] for case in report["cases"]] == [status]
