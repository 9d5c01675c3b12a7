"""The suites in configs/suites."""

import pytest

from harness import CHECKOUT
from harness.reports import find_cases, get_status_by_test

LIBRARY = CHECKOUT / "configs/suites"


def run_library(site, files, settings, *options, exit_status=0, **process_options):
    suite_files = [LIBRARY / file for file in files.split()]
    set_options = [argument for setting in settings.split() for argument in ("--set", setting)]
    result = site.run_slurm_rt("run", *suite_files, *set_options, "--json", "--run-dir", site.work_directory, *options,
                               timeout=180, **process_options)
    return result.expect_exit(exit_status).json


def get_metric_values(case):
    return {name: metric["value"] for name, metric in case["metrics"].items()}


def test_library_is_valid_with_and_without_sample_site(mock):
    mock.run_slurm_rt("validate", LIBRARY).expect_exit(0)
    report = run_library(mock, ".", "", "--distribute=all", "--dry-run", "--config", CHECKOUT / "configs/site.toml")
    assert {case["partition"] for case in report["cases"]} >= {"cpu", "gpu"}


def test_node_suites_build_and_report_metrics(site):
    (site.work_directory / "scratch").mkdir()
    report = run_library(site, "memory.toml cpu.toml io.toml",
                         "memory_mib=6 memory_threads=2 burn_seconds=0.05 burn_threads=2 io_mib=2 io_files=5 "
                         f"io_dir={site.work_directory}/scratch", "--distribute=all", "-w", "nid0001")
    assert list(get_status_by_test(report).values()) == ["pass"] * 3
    assert all(min(get_metric_values(case).values()) > 0 for case in report["cases"])
    assert not list((site.work_directory / "scratch").iterdir())


def test_mpi_suite_passes_with_open_mpi(real):
    # The nodes share one machine and its few CPUs.
    mpi_env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
               "OMPI_MCA_mpi_yield_when_idle": "1", "PMIX_MCA_gds": "hash"}
    report = run_library(real, "mpi.toml", "mpi_tasks_per_node=2 mpi_kib=8 mpi_rounds=3", "--distribute=all",
                         "-w", "nid[0002,0004]", env=mpi_env)
    assert get_status_by_test(report) == {"mpi-hello": "pass", "mpi-ping-pong": "pass", "mpi-all-reduce": "pass"}
    assert len(report["builds"]) == 1
    assert get_metric_values(find_cases(report, "mpi-ping-pong")[0])["bandwidth"] > 0


def test_missing_programs_are_errors(mock):
    report = run_library(mock, "installed", "", "--distribute=all", "-w", "nid[0001,0003]", exit_status=1)
    assert {case["status"] for case in report["cases"]} == {"error"}


HPL_OUTPUT = ("WR00L2L2  9984  192  4  4  1.50  4.4200e+02\n"
              "||Ax-b||_oo/(eps)= 2.0e-03 ...... {}\n  {} tests completed and passed")
NCCL_OUTPUT = ("  8589934592  2147483648  float  sum  {}  70000  120.00  210.50  0  70001  119.00  209.00  0\n"
               "# Out of bounds values : {}\n# Avg bus bandwidth    : 60.25")
GPU_BURN_OUTPUT = ("\r1.0%  proc'd: 0 (0 Gflop/s) - 0 (0 Gflop/s)   errors: 0 - 0"
                   "\r100.0%  proc'd: 90 (9100 Gflop/s) - 80 (8200 Gflop/s)   errors: 0 - 0 {}"
                   "\n\tGPU 0: OK\n\tGPU 1: {}")


@pytest.mark.parametrize("test, program, program_output, expected_metrics", [
    ("osu-latency", "osu_latency", "# Size  Latency (us)\n8     1.75", {"latency": 1.75}),
    ("osu-bandwidth", "osu_bw", "# Size  Bandwidth (MB/s)\n4194304   9000.50", {"bandwidth": 9000.5}),
    ("hpl", "xhpl", HPL_OUTPUT.format("PASSED", 1), {"speed": 442}),
    ("hpl", "xhpl", HPL_OUTPUT.format("FAILED", 0), None),
    ("nccl-all-reduce", "all_reduce_perf", NCCL_OUTPUT.format("", "0 OK"),
     {"bus_bandwidth": 210.5, "average_bus_bandwidth": 60.25}),
    ("nccl-all-reduce", "all_reduce_perf", NCCL_OUTPUT.format("-1", "0 OK"),
     {"bus_bandwidth": 210.5, "average_bus_bandwidth": 60.25}),
    ("nccl-all-reduce", "all_reduce_perf", NCCL_OUTPUT.format("-1", "4 FAILED"), None),
    ("gpu-burn", "gpu_burn", GPU_BURN_OUTPUT.format("", "OK"), {"slowest_gpu": 8200}),
    ("gpu-burn", "gpu_burn", GPU_BURN_OUTPUT.format("", "FAULTY"), None),
    ("gpu-burn", "gpu_burn", GPU_BURN_OUTPUT.format("(DIED!)", "OK"), None),
], ids=lambda value: value if isinstance(value, str) and "\n" not in value else "")
def test_library_test_parses_program_output(mock, test, program, program_output, expected_metrics):
    output_file = mock.write_file("output", program_output.encode())
    mock.write_file(f"bin/{program}", f"#!/bin/sh\ncat {output_file}\n", mode=0o755)
    report = run_library(mock, "installed", "mpi_launch=", "--name", test, exit_status=0 if expected_metrics else 1,
                         env={"PATH": f"{mock.work_directory}/bin:{mock.env['PATH']}"})
    [case] = report["cases"]
    if expected_metrics:
        assert get_metric_values(case) == expected_metrics
    else:
        assert case["status"] == "fail"
