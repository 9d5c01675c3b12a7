"""Configuration, reloading and monitoring of `slurm-rt service`."""

import os
import shutil
import signal
import socket

import pytest

from harness import CHECKOUT, USER, wait_until
from harness.service import Service

ONE_NODE_SETTINGS = 'options = ["-w nid0001"]'


@pytest.fixture
def service(mock, make_temp_directory):
    return Service(mock, make_temp_directory("service"), ONE_NODE_SETTINGS)


@pytest.mark.parametrize("setting, message", [
    ('user = "root"', "never run as root"), ('user = "no-such-user"', "there is no user"),
    ('evry = "1h"', "did you mean 'every'"), ('every = "0s"', "above zero"), ("suites = []", "'suites' is empty"),
    ('suites = ["missing"]', "missing"), ('run_dir = "/etc"', "cannot write /etc")])
def test_invalid_setting_is_rejected(service, setting, message):
    service.write_config(setting)
    assert message in service.run_once().expect_exit(2).stderr
    assert service.site.get_jobs() == []


@pytest.mark.parametrize("name", [".", "site.toml", "suites/disk.toml", "state/mock", "notify"])
def test_path_writable_by_other_users_is_rejected(service, name):
    service.state_directory.mkdir(parents=True)
    event_program = service.site.write_file(service.directory / "notify", "true", mode=0o755)
    service.write_config(f'on_event = "{event_program} --all"')
    (service.directory / name).chmod(0o777)
    assert "other users can write" in service.run_once().expect_exit(2).stderr


def test_site_file_owned_by_other_user_is_rejected(service):
    shutil.chown(service.site_file, USER)
    assert "who could change it" in service.run_once().expect_exit(2).stderr


@pytest.mark.parametrize("text, message", [('{"format": 2}', "of format 2"), ('{"form', "is damaged")])
def test_unreadable_state_file_is_rejected_and_unchanged(service, text, message):
    file = service.site.write_file(service.state_directory / "cluster-alpha.json", text)
    assert message in service.run_once().expect_exit(2).stderr
    assert file.read_text() == text


def test_service_notifies_systemd_rejects_second_instance_and_reloads(service):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.bind(str(service.directory / "notify"))
        notify_socket.settimeout(60)
        process = service.start(env={"NOTIFY_SOCKET": notify_socket.getsockname()})
        assert [notify_socket.recv(100), notify_socket.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
    assert "already runs" in service.run_once().expect_exit(2).stderr
    assert "is running" in service.run_status().expect_exit(0).stdout

    service.write_config("every = 3")
    process.send_signal(signal.SIGHUP)
    service.wait_for_event("alert", "config")
    wait_until(lambda: "reload was refused" in service.run_status().stdout, "the status to report the reload error")
    service.wait_for_tests(1)
    service.write_config('options = ["-w nid0002"]')
    process.send_signal(signal.SIGHUP)
    wait_until(lambda: "nid0002" in service.get_started_nodes(), "the new configuration to run")
    process.send_signal(signal.SIGTERM)
    process.wait().expect_exit(0)
    assert "is not running" in service.run_status().expect_exit(3).stdout


def test_unprivileged_user_can_run_service_only_on_mock(service):
    shutil.chown(service.directory, USER)
    service.inject_fault("nid0001")
    service.write_config(f'{ONE_NODE_SETTINGS}\non_event = ""')
    command = ["slurm-rt", "--config", service.site_file, "service", "--once"]
    assert "must start as root" in service.site.run_command(*command, user=USER).expect_exit(2).stderr
    result = service.site.run_command(*command, "--mock", service.site.cluster_file, user=USER,
                                      env={"SLURM_RT_MOCK_STATE": service.directory / "cluster"})
    assert "drained nid0001" in result.expect_exit(1).stderr


def test_pruning_deletes_only_old_service_runs(service):
    runs_directory = service.directory / "runs"
    service.run_once().expect_exit(0)
    (old_run,) = runs_directory.iterdir()
    foreign_directories = [runs_directory / "notes", runs_directory / "20200101-000000-000aaa"]
    for directory in foreign_directories:
        directory.mkdir()
    shutil.chown(foreign_directories[0], USER)
    for directory in (old_run, *foreign_directories):
        os.utime(directory, (0, 0))
    service.write_config(f'{ONE_NODE_SETTINGS}\nevery = "1ms"')
    service.run_once().expect_exit(0)
    assert not old_run.exists()
    assert all(directory.exists() for directory in foreign_directories)


def test_prometheus_accepts_metrics_and_rules(real, make_temp_directory):
    textfile_directory = make_temp_directory("textfiles")
    service = Service(real, make_temp_directory('odd"name'),
                      f'{ONE_NODE_SETTINGS}\nmetrics_file = "{textfile_directory}/slurm-rt.prom"\non_event = ""')
    service.inject_fault("nid0001")
    service.run_once().expect_exit(1)
    real.run_command("promtool", "check", "metrics",
                     stdin=(textfile_directory / "slurm-rt.prom").read_text()).expect_exit(0)
    real.run_command("promtool", "check", "rules", CHECKOUT / "packaging/slurm-rt.rules.yml").expect_exit(0)
    # The site has a private loopback network, so the port is free.
    real.start_command("prometheus-node-exporter", "--web.listen-address=127.0.0.1:9100",
                       "--collector.disable-defaults", "--collector.textfile",
                       f"--collector.textfile.directory={textfile_directory}", user=USER)
    scrape_command = r"exec 3<>/dev/tcp/127.0.0.1/9100 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3"
    response = wait_until(lambda: real.run_command("bash", "-c", scrape_command).stdout, "the exporter to respond")
    assert 'slurm_rt_service_drained_nodes{cluster="alpha",held="false"} 1' in response
    assert "node_textfile_scrape_error 0" in response


def test_systemd_accepts_unit_file(mock):
    unit = (CHECKOUT / "packaging/slurm-rt.service").read_text()
    unit = unit.replace("/usr/bin/", f"{mock.install_prefix}/bin/")
    result = mock.run_command("systemd-analyze", "verify", "--man=no",
                              mock.write_file("slurm-rt.service", unit)).expect_exit(0)
    assert "slurm-rt.service" not in result.stderr
