"""Subprocesses and polling, with timeouts."""

import contextlib
import dataclasses
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time


def wait_until(condition, description="the condition", timeout=60):
    """Polls `condition` until it returns a true value, and returns that value. Fails after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    poll_interval = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s waiting for {description}"
        time.sleep(poll_interval)
        poll_interval = min(poll_interval * 2, 0.2)
    return value


@dataclasses.dataclass
class ProcessResult:
    exit_status: int  # -N if signal N terminated the process
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def expect_exit(self, expected_status=0):
        """Asserts the exit status and returns self: `site.run_slurm_rt("nodes").expect_exit(0).stdout`."""
        assert self.exit_status == expected_status, (
            f"exit status {self.exit_status}, expected {expected_status}\n{self.stdout[-3000:]}\n{self.stderr[-3000:]}")
        return self


class BackgroundProcess:
    """A process in a new session. `stdout` and `stderr` return its output so far."""

    def __init__(self, argv, stdin=None, **options):
        argv = [str(argument) for argument in argv]
        self._command_line = shlex.join(argv)
        self._stdout_file = tempfile.TemporaryFile()
        self._stderr_file = tempfile.TemporaryFile()
        with tempfile.TemporaryFile() as stdin_file:
            stdin_file.write((stdin or "").encode())
            stdin_file.seek(0)
            self._process = subprocess.Popen(argv, stdin=stdin_file, stdout=self._stdout_file, stderr=self._stderr_file,
                                             start_new_session=True, **options)
        self.pid = self._process.pid

    @staticmethod
    def _read_text(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._read_text(self._stdout_file)

    @property
    def stderr(self):
        return self._read_text(self._stderr_file)

    @property
    def is_running(self):
        return self._process.poll() is None

    def send_signal(self, signal_number):
        self._process.send_signal(signal_number)

    def send_ctrl_c(self):
        """Sends SIGINT to the process group, as a terminal does."""
        os.killpg(self.pid, signal.SIGINT)

    def wait(self, timeout=60):
        """Returns the ProcessResult. After `timeout` seconds, kills the process and fails the test."""
        try:
            return ProcessResult(self._process.wait(timeout), self.stdout, self.stderr)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"timed out after {timeout} s: {self._command_line}\n{self.stderr[-3000:]}") from None

    def kill(self):
        if self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
