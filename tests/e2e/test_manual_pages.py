"""Runs every command of the README and the how-to pages on real Slurm, with slurm-rt installed from the .debs."""

import re
import signal

import pytest

from harness import CHECKOUT, USER, wait_until
from harness.manual import ManualPage, assert_lines_in_output

# Stubs for programs that a test machine lacks. They report a fault while /run/node/fault exists on the node.
STUB_COMMANDS = {
    "df": "if [ -e /run/node/fault ]; then echo '/dev/sda1 xfs /'; else echo 'mds@o2ib:/fs lustre /scratch'; fi",
    "nvidia-smi": "echo 570.86.15",
    "triad": "echo 'wrong values: 0'; if [ -e /run/node/fault ]; then echo triad: 121000; else echo triad: 181000; fi",
    "cc": 'cp "$(command -v triad)" triad',
    "osu_bw": "[ $SLURM_PROCID = 0 ] || exit 0\n"
              "if scontrol show hostnames | grep -q nid0004; then echo 4194304 9100.25; else echo 4194304 24100.50; fi",
    "train": "echo training on $SLURMD_NODENAME",
}


@pytest.fixture
def make_site_with_stubs(make_installed_site):
    def make_site(node_count, **options):
        site = make_installed_site(node_count=node_count, **options)
        for name, script in STUB_COMMANDS.items():
            site.write_file(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
        site.env["PATH"] = f"{site.work_directory}/bin:{site.env['PATH']}"
        return site

    return make_site


def get_fault_file(site, node):
    return site.get_node_directory(node) / "fault"


def test_readme_and_doctor_page_match_output(make_site_with_stubs):
    site = make_site_with_stubs(4)
    site.env["SLURM_RT_MOCK_STATE"] = site.work_directory / "mock"
    get_fault_file(site, "nid0003").touch()
    with ManualPage("README.md", site, USER) as page:
        # These commands build the project, so .ci/run runs them instead of this test.
        build_commands = [page.pop_command("scripts/") for _ in range(3)]
        for command, _ in build_commands:
            assert re.search(rf"^{command.split()[0]}\b", (CHECKOUT / ".ci/run").read_text(), re.M)
        demo_output = page.run_shell("slurm-rt run --distribute=all --mock /usr/share/slurm-rt/mock/demo.toml",
                                     exit_status=1)
        assert_lines_in_output("".join(expected_output for _, expected_output in build_commands), demo_output)

        page.run_next_command("slurm-rt doctor")
        page.run_next_command("slurm-rt run")
        page.save_file("scratch.toml")
        page.run_next_command("slurm-rt run", exit_status=1)
    with ManualPage("docs/doctor.md", site, USER) as page:
        site.occupy_nodes("nid[0002-0004]")
        command, expected_output = page.pop_command("slurm-rt doctor")
        path_pattern = re.compile(r"/\S*(libslurm\.so|slurm\.conf)")  # these paths vary between machines
        output = page.run_shell(command)
        assert_lines_in_output(path_pattern.sub(r"\1", expected_output), path_pattern.sub(r"\1", output))
        assert len(output.splitlines()) == len(expected_output.splitlines())


def test_getting_started_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(4)
    get_fault_file(site, "nid0003").touch()
    with ManualPage("docs/getting-started.md", site, USER) as page:
        page.run_next_command("slurm-rt nodes")
        page.run_next_command("slurm-rt run")
        page.save_file("first.toml")
        page.run_next_command("slurm-rt validate")
        page.run_next_command("slurm-rt run")
        page.run_next_command("slurm-rt run", exit_status=1)
        get_fault_file(site, "nid0003").unlink()
        page.run_next_command("slurm-rt rerun")


def test_maintenance_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(8)
    with ManualPage("docs/maintenance.md", site) as page:
        page.save_file("maintenance.toml")
        page.run_next_command("slurm-rt run")
        get_fault_file(site, "nid0003").touch()
        site.set_nodes_down("nid0006", "does not boot")
        page.run_next_command("scontrol create")
        page.run_next_command("slurm-rt run", exit_status=1)
        assert site.get_node("nid0003").reason.startswith("slurm-rt:test:scratch")
        page.run_next_command("slurm-rt compare")
        get_fault_file(site, "nid0003").unlink()
        page.run_next_command("scontrol delete")
        page.run_next_command("slurm-rt run")
        assert "DRAIN" not in site.get_node("nid0003").state
        assert not site.get_reservations()


def test_nightly_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(4)
    site.drain_nodes("nid0004", "bad fan")
    with ManualPage("docs/nightly.md", site, USER) as page:
        page.save_file("suites/filesystems.toml")
        script = " && ".join(re.findall(r"^    - (.*)", page.files.pop(".gitlab-ci.yml"), re.M))
        page.run_shell(script)
        get_fault_file(site, "nid0002").touch()
        page.run_shell(script, exit_status=1)
        assert "<failure" in (site.work_directory / "junit.xml").read_text()
        assert (site.work_directory / "report.html").exists()
        page.run_next_command("slurm-rt report", exit_status=1)
        for _ in range(3):
            page.run_next_command("slurm-rt history")


def test_slow_node_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(12)
    with ManualPage("docs/slow-node.md", site, USER) as page:
        page.run_shell(page.commands[0][0])
        get_fault_file(site, "nid0007").touch()
        page.run_next_command("slurm-rt run", exit_status=1)
        page.run_next_command("slurm-rt history")
        page.run_next_command("slurm-rt run", exit_status=1)


def test_vet_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(5)
    site.env["TMPDIR"] = "/mnt"
    for node in site.get_nodes():
        inode_count = 1 if node == "nid0002" else 99
        site.run_on_node(node, "mount", "-t", "tmpfs", "-o", f"nr_inodes={inode_count}", "none", "/mnt").expect_exit(0)
    site.write_file("train", (site.work_directory / "bin/train").read_text(), 0o755)
    with ManualPage("docs/vet.md", site, USER) as page:
        page.save_file("train.sh")
        page.run_next_command("sbatch")
        assert sorted(re.findall(r"training on nid000(\d)", page.run_next_command("cat"))) == list("1345")


def test_nhc_migration_page_matches_output(make_site_with_stubs):
    page = ManualPage("docs/from-nhc.md")
    site = make_site_with_stubs(2, conf=page.files.pop("slurm.conf"))
    page.site = site
    site.run_command("install", "-D", "-m644", "/dev/stdin", "/etc/nhc/nhc.conf", stdin="""\
        * || check_fs_mount_rw -f /proc
        * || check_file_test -d /run/node
        * || check_site_licences
        """).expect_exit(0)
    with page:
        page.run_next_command("slurm-rt import", exit_status=1)
        page.run_next_command("slurm-rt health check")
        page.run_next_command("install")
        # The site started with the page's slurm.conf. Reconfigure last, so that doctor's job does not race with it.
        reconfigure_command, _ = page.pop_command("scontrol reconfigure")
        page.run_next_command("slurm-rt doctor")
        page.run_shell(reconfigure_command)


def test_service_page_matches_output(make_site_with_stubs):
    site = make_site_with_stubs(2)
    with ManualPage("docs/service.md", site) as page:
        # Only /usr, /etc and /var/lib are private to the site, so /shared is moved under /var/lib.
        settings = page.files.pop(0).replace("/shared", "/var/lib/shared") + page.files.pop(1).splitlines()[-1]
        site.run_command("sh", "-ec", """
            useradd --no-log-init nodecheck
            install -d -o nodecheck /var/lib/shared/slurm-rt
            cd /etc/slurm-rt
            cat > site.toml
            install -D -m 644 /usr/share/slurm-rt/smoke.toml suites/smoke.toml
            printf '[[test]]\\nname = "hpl"\\nrun = "true"\\n' > hpl.toml
            """, stdin=settings).expect_exit(0)
        page.run_next_command("slurm-rt service --once")
        assert {job.nodes for job in site.get_jobs()} == {"nid0001", "nid0002"}

        # The site has no systemd, so run the ExecStart command of the installed unit directly.
        page.pop_command("systemctl enable --now slurm-rt")
        unit = site.run_command("cat", "/usr/lib/systemd/system/slurm-rt.service").expect_exit(0).stdout
        service = site.start_command(*re.search("^ExecStart=(.*)", unit, re.M)[1].split())
        wait_until(lambda: site.run_command("slurm-rt", "service", "status").exit_status == 0, "the service to start")
        page.run_next_command("slurm-rt service status")
        service.send_signal(signal.SIGTERM)
        service.wait().expect_exit(0)
