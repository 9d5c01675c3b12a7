"""The build's check that modules depend one way."""

import shutil
import subprocess

import pytest

from harness import CHECKOUT


@pytest.mark.parametrize("header, expected_error", [
    ('"slurm_rt/base/strings.h"', None),
    ('"../own.h"', None),
    ('"slurm_rt/runner/start_run.h"', "runner is not among the USES of policy"),
    ("<slurm/slurm.h>", "only src/slurm may include"),
    ('"../../runner/job_dispatcher.h"', "private to another module"),
])
def test_only_allowed_includes_pass(tmp_path, header, expected_error):
    (tmp_path / "src/policy/inner").mkdir(parents=True)
    (tmp_path / "src/policy/inner/file.cpp").write_text(f"#include {header}\n")
    (tmp_path / "cmake").mkdir()
    script = shutil.copy(CHECKOUT / "cmake/check_includes.cmake", tmp_path / "cmake")
    result = subprocess.run(["cmake", "-DMODULE=policy", "-DALLOWED=model,base", f"-DSTAMP={tmp_path}/stamp", "-P",
                             script], capture_output=True, text=True)
    assert (result.returncode == 0) == (expected_error is None)
    assert (expected_error or "") in result.stderr
