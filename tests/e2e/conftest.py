"""Fixtures that provide a Slurm site. harness/site.py defines the site interface.

    site                 the standard 8-node site; the test runs twice, on the mock and on real Slurm
    mock, real           the standard site on one backend only
    make_mock_site       make_mock_site(toml) creates a mock site from the text of a cluster file
    make_real_site       make_real_site(node_count=4, conf="Prolog=...", accounting=True) starts a site for one test
    make_installed_site  like make_real_site, but slurm-rt comes only from the built .debs
    make_temp_directory  make_temp_directory(prefix) creates a directory that all users can read
    install_prefix       a copy of bin/ and lib/ of $SLURM_RT_BUILD that all users can execute

`-m "not real"` deselects the tests on real Slurm. With CI=true, a skipped test fails.
"""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILD, STANDARD_CLUSTER, MockSite, RealSite, SlurmDaemons, find_packages  # noqa: E402


def pytest_collection_modifyitems(items):
    for item in items:
        if {"real", "make_real_site"} & set(item.fixturenames):
            item.add_marker(pytest.mark.real)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    outcome = yield
    report = outcome.get_result()
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A test must not be skipped when CI=true. {report.longrepr[2]}"


@pytest.fixture(scope="session")
def make_temp_directory():
    """Creates directories with mode 0755. Other users cannot access pytest's own temporary directories."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="slurm-rt-test-", dir="/tmp", ignore_cleanup_errors=True) as root:
        os.chmod(root, 0o755)

        def make_directory(prefix):
            directory = Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=root))
            directory.chmod(0o755)
            return directory

        yield make_directory


@pytest.fixture(scope="session")
def install_prefix(make_temp_directory):
    prefix = make_temp_directory("install")
    for subdirectory in ("bin", "lib"):
        shutil.copytree(BUILD / subdirectory, prefix / subdirectory, symlinks=True)
    return prefix


@pytest.fixture
def make_mock_site(install_prefix, make_temp_directory):
    with contextlib.ExitStack() as exit_stack:
        yield lambda toml: exit_stack.enter_context(MockSite(install_prefix, make_temp_directory("mock"), toml))


@pytest.fixture
def make_real_site(install_prefix, make_temp_directory):
    with contextlib.ExitStack() as exit_stack:

        def make_site(**options):
            daemons = exit_stack.enter_context(SlurmDaemons(make_temp_directory("daemons"), **options))
            return exit_stack.enter_context(RealSite(install_prefix, make_temp_directory("real"), daemons))

        yield make_site


@pytest.fixture
def make_installed_site(make_real_site):
    def make_site(**options):
        site = make_real_site(debs=find_packages(), **options)
        site.install_prefix = Path("/usr")
        site.env["PATH"] = "/usr/bin:/usr/sbin"
        return site

    return make_site


@pytest.fixture(scope="session")
def shared_daemons(make_temp_directory):
    with SlurmDaemons(make_temp_directory("daemons")) as daemons:
        yield daemons


@pytest.fixture
def mock(make_mock_site):
    return make_mock_site(STANDARD_CLUSTER)


@pytest.fixture
def real(install_prefix, make_temp_directory, shared_daemons):
    with RealSite(install_prefix, make_temp_directory("real"), shared_daemons) as site:
        site.reset_state()
        yield site


@pytest.fixture(params=["mock", pytest.param("real", marks=pytest.mark.real)])
def site(request):
    return request.getfixturevalue(request.param)
