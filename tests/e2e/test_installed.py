"""slurm-rt without its checkout and build directory: installed from the .debs, and by `cmake --install`."""

import re
import shutil
import subprocess

import pytest

from harness import BUILD, CHECKOUT, NODES, USER, find_packages, require_root

MAN_PAGES = {"slurm-rt": "--max-untested N|N%", "slurm-rt-suite": "exit_codes", "slurm-rt-site": "clean_env",
             "slurm-rt-health": "kernel_log", "slurm-rt-hook": "resume_after", "slurm-rt-service": "on_event"}


def assert_sweeps_work(site, install_prefix):
    """Runs the slurm-rt in `install_prefix` on the site's real daemons and on the mock."""
    def run_sweep(*arguments, exit_status):
        result = site.run_command(install_prefix / "bin/slurm-rt", "run", "--distribute=all", "--json", *arguments,
                                  user=USER, timeout=300, env={"SLURM_RT_MOCK_STATE": site.work_directory / "mock"})
        report = result.expect_exit(exit_status).json
        return {node["name"]: node["verdict"] for node in report["nodes"]}

    assert run_sweep(exit_status=0) == dict.fromkeys(NODES[:2], "pass")
    assert run_sweep(install_prefix / "share/slurm-rt/suites", "--name=file-io", "--set=io_mib=1", "--set=io_files=10",
                     exit_status=0) == dict.fromkeys(NODES[:2], "pass")
    verdict_by_node = run_sweep("--mock", install_prefix / "share/slurm-rt/mock/demo.toml", "-w", "nid[0001,0004,0011]",
                                exit_status=1)
    assert [verdict_by_node[node] for node in ("nid0001", "nid0004", "nid0011")] == ["pass", "untested", "fail"]


def read_package_fields(field):
    return [subprocess.check_output(["dpkg-deb", "--field", deb, field], text=True) for deb in find_packages()]


def hide_checkout(site):
    for directory in BUILD, CHECKOUT / "configs":
        site.run_command("mount", "-t", "tmpfs", "none", directory).expect_exit(0)


@pytest.fixture(scope="module")
def moved_prefix(make_temp_directory):
    """An installation prefix that was renamed after `cmake --install`."""
    original_prefix = make_temp_directory("prefix") / "first"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", original_prefix], check=True, stdout=subprocess.DEVNULL)
    return original_prefix.rename(original_prefix.with_name("moved"))


def test_packaged_program_runs_sweeps_and_has_man_pages(make_installed_site):
    site = make_installed_site(node_count=2)
    hide_checkout(site)
    assert_sweeps_work(site, site.install_prefix)
    for page, expected_text in MAN_PAGES.items():
        result = site.run_command("/usr/bin/man", "--warnings=w", "--no-hyphenation", page,
                                  env={"MANWIDTH": 200}).expect_exit(0)
        assert expected_text in result.stdout
        assert not result.stderr
        assert "`" not in result.stdout
        assert "](http" not in result.stdout

    # A Slurm upgrade removes slurm-rt with libslurm. If it removed the hook too, every prolog would fail.
    site.run_command("dpkg", "--no-triggers", "--log=/dev/null", "--remove", "slurm-rt").expect_exit(0)
    assert "Usage" in site.run_command("slurm-rt-hook", "--help").expect_exit(0).stdout


def test_only_slurm_rt_depends_on_libslurm():
    hook_field, main_field = read_package_fields("Depends")
    assert "libslurm" in main_field
    assert "libc6" in hook_field
    assert "slurm" not in hook_field


def read_dynamic_section(binary):
    return subprocess.check_output(["objdump", "--private-headers", BUILD / binary], text=True)


@pytest.mark.parametrize("binary", ["bin/slurm-rt", "bin/slurm-rt-hook", "bin/mock-slurm",
                                    "lib/slurm-rt/mock/libslurm.so", "lib/slurm-rt/mock/clock_shift.so"])
def test_binaries_do_not_need_the_runtime_of_the_compiler(binary):
    """A machine that has GCC 16 would provide it, but a node has only the distribution's."""
    headers = read_dynamic_section(binary)
    if "libasan" in headers:
        pytest.skip("a sanitizer build links the runtime dynamically")
    assert "GLIBCXX_" not in headers
    assert all(int(major) <= 12 for major in re.findall(r" GCC_(\d+)", headers))


def test_hook_loads_no_cxx_library():
    """Loading libfmt and libstdc++ would add a third to the run time of a passing prolog."""
    libraries = set(re.findall(r"NEEDED +([\w+-]+)", read_dynamic_section("bin/slurm-rt-hook")))
    if "libasan" in libraries:
        pytest.skip("a sanitizer build links the runtime dynamically")
    assert "libc" in libraries
    assert not {"libfmt", "libstdc++", "libgcc_s", "libmuparser"} & libraries


def test_each_package_has_distinct_summary():
    hook_field, main_field = read_package_fields("Description")
    assert hook_field.startswith("Node health checks for Slurm\n")
    assert main_field.startswith("Tells a Slurm site which nodes")


def test_rpm_spec_matches_program_version(moved_prefix):
    version = subprocess.check_output([moved_prefix / "bin/slurm-rt", "--version"], text=True).split()[1]
    assert f"Version:        {version}\n" in (CHECKOUT / "packaging/slurm-rt.spec").read_text()


def test_installation_in_home_directory_runs_sweeps(make_real_site, moved_prefix):
    require_root("to run as another user")
    site = make_real_site(node_count=2)
    user_prefix = shutil.copytree(moved_prefix, site.get_home_directory(USER) / moved_prefix.name, symlinks=True)
    site.run_command("chown", "-R", USER, user_prefix).expect_exit(0)
    hide_checkout(site)
    assert_sweeps_work(site, user_prefix)


def test_systemd_unit_starts_installed_program(moved_prefix):
    unit = (moved_prefix / "lib/systemd/system/slurm-rt.service").read_text()
    assert f"\nExecStart={moved_prefix.with_name('first')}/bin/slurm-rt " in unit


@pytest.mark.parametrize("line, expected", [
    ("slurm-rt re", {"resume", "rerun", "report"}),
    ("slurm-rt --mock run he", {"health"}),
    ("slurm-rt health ", {"check", "init"}),
    ("slurm-rt run a.toml --max-u", {"--max-untested"}),
    ("slurm-rt run --distribute=a", {"avail", "all"}),
    ("slurm-rt health check --context p", {"prolog", "periodic"}),
    ("slurm-rt history node --no", {"--no-color"}),
    ("slurm-rt run -w ", set()),
])
def test_bash_completion_lists_expected_candidates(moved_prefix, line, expected):
    script = 'source "$1"; COMP_LINE=$3 COMP_POINT=${#3}; _slurm_rt "$2" "${3##*[ =]}"; echo "${COMPREPLY[@]}"'
    completion_file = moved_prefix / "share/bash-completion/completions/slurm-rt"
    argv = ["bash", "-c", script, "-", completion_file, moved_prefix / "bin/slurm-rt", line]
    completions = subprocess.check_output(argv, text=True)
    assert set(completions.split()) == expected


def test_zsh_completion_completes_command_line(moved_prefix, tmp_path):
    """Sends keystrokes to an interactive zsh, which prints the completed command line."""
    (tmp_path / "stream.toml").touch()
    (tmp_path / ".zshrc").write_text("fpath=($COMPLETIONS $fpath); autoload compinit; compinit -uD\n"
                                     "preexec() { print -r -- $1 > typed; exit }; PS1=ready:\n")
    script = "zmodload zsh/zpty; zpty z zsh -di; zpty -r z line '*ready:*'; zpty -w z $1; zpty -r z >/dev/null; <typed"
    completed_line = subprocess.check_output(
        ["zsh", "-fc", script, "-", "slurm-rt val\tstr\t--ta\tx --no-c\t"], text=True, cwd=tmp_path, timeout=120,
        env={"PATH": f"{moved_prefix}/bin:/usr/bin:/bin", "ZDOTDIR": tmp_path, "TERM": "vt100", "READNULLCMD": "cat",
             "COMPLETIONS": moved_prefix / "share/zsh/site-functions"})
    assert completed_line.split() == ["slurm-rt", "validate", "stream.toml", "--tag", "x", "--no-color"]
