#include <doctest/doctest.h>

#include "fixture_tree.h"

namespace slurm_rt::health {
namespace {

// Returns the uid of the process, which is never 0. Every `pid` is above the kernel's maximum.
uid_t write_process(const FixtureTree& node, int pid, const std::string& name, const std::string& command_line,
                    char state = 'S') {
  const std::string directory = fmt::format("/proc/{}", pid);
  // 300 clock ticks of CPU time, and a virtual size of 1 GiB.
  node.write_file(directory + "/stat",
                  fmt::format("{} ({}) {} 1 1 1 0 0 0 0 0 0 0 200 100 0 0 0 0 1 0 5 1073741824 0", pid, name, state));
  node.write_file(directory + "/cmdline", command_line);
  const uid_t uid = getuid() == 0 ? 4321 : getuid();
  REQUIRE(chown((node.get_root() + directory).c_str(), uid, getgid()) == 0);
  return uid;
}

void write_socket_tables(const FixtureTree& node) {
  node.write_file("/proc/net/tcp",
                  "header\n0: 00000000:0016 00000000:0000 0A 0:0 0:0 0 0 0 101\n"
                  "1: 0100007F:1AA2 0200000A:01BB 01 0:0 0:0 0 4321 0 102");
  node.write_file("/proc/net/udp", "header\n0: 00000000:007B 00000000:0000 07 0:0 0:0 0 0 0 103");
  node.write_file("/proc/net/unix",
                  "header\n0: 2 0 00010000 0001 01 104 /run/munge.socket\n0: 3 0 00000000 0001 03 105");
}

TEST_CASE("process: a program name matches a path, a title with a colon and a kernel thread") {
  FixtureTree node;
  write_process(node, 5000001, "sshd", "/usr/sbin/sshd -D");
  write_process(node, 5000002, "sshd", "sshd: listener");
  write_process(node, 5000003, "nfsd", "");
  CHECK(node.run_check("process", "program = 'sshd'\ncount = 2") == "pass: 2 of 2 sshd processes");
  CHECK(node.run_check("process", "program = 'nfsd'").starts_with("pass: found nfsd (pid 5000003"));
}

TEST_CASE("process: a zombie does not count") {
  FixtureTree node;
  write_process(node, 5000001, "munged", "", 'Z');
  CHECK(node.run_check("process", "program = 'munged'") == "fail: 0 munged processes, expected at least 1");
}

TEST_CASE("process: the user and the command line must also match") {
  FixtureTree node;
  const uid_t uid = write_process(node, 5000001, "munged", "munged --force");
  CHECK(
      node.run_check("process", fmt::format("user = {}\ncommand_line = '* --force'", uid)).starts_with("pass: found"));
  CHECK(node.run_check("process", "program = 'munged'\nuser = 'root'") ==
        "fail: 0 munged processes of user root, expected at least 1");
  CHECK(node.run_check("process", "command_line = '* -F'") == "fail: 0 processes like '* -F', expected at least 1");
}

TEST_CASE("process: a usage limit fails only for a matching process above it") {
  FixtureTree node;
  write_process(node, 5000001, "perl", "perl");
  CHECK(node.run_check("process", "program = 'perl'\nmax_cpu_time = '2s'").ends_with(") is 3s, expected at most 2s"));
  CHECK(node.run_check("process", "program = 'perl'\nmax_virtual_size = '1G'") ==
        "pass: 1 perl processes within limits");
  CHECK(node.run_check("process", "program = 'ruby'\nmax_cpu_time = '2s'") == "pass: 0 ruby processes within limits");
}

TEST_CASE("stuck_processes: a process is stuck only if it stays blocked without running") {
  FixtureTree node;
  const auto write_blocked_process = [&](int pid, const char* name, int flags, int switches) {
    node.write_file(fmt::format("/proc/{}/stat", pid),
                    fmt::format("{} ({}) D 1 1 1 0 0 {} 0 0 0 0 0 0 0 0 0 0 1 0 5 0 0", pid, name, flags));
    node.write_file(fmt::format("/proc/{}/status", pid), fmt::format("voluntary_ctxt_switches:\t{}", switches));
  };
  write_blocked_process(5000001, "a) (b", 0, 3);
  write_blocked_process(5000002, "kworker", 0x00200000, 3);
  CHECK(node.run_check("stuck_processes", "").starts_with("pass"));
  REQUIRE(node.saved_state.starts_with("5000001:5:3@"));
  node.saved_state = "5000001:5:3@-3600";
  CHECK(node.run_check("stuck_processes", "")
            .starts_with("fail: 1 processes stuck for 10m, expected at most 0; the first is a) (b (pid 5000001"));
  write_blocked_process(5000001, "a) (b", 0, 4);
  CHECK(node.run_check("stuck_processes", "").starts_with("pass"));
}

TEST_CASE("stray_processes: a process named systemd is a stray unless it is the user manager") {
  FixtureTree node;
  node.write_file("/proc/5000001/stat", "5000001 (systemd) S 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 5 0 0");
  const std::string keys = "min_uid = 1\ntimeout = '4ms'";
  const uid_t uid = getuid() == 0 ? 4321 : getuid();
  REQUIRE(chown((node.get_root() + "/proc/5000001").c_str(), uid, getgid()) == 0);
  node.write_file("/proc/5000001/cgroup", fmt::format("0::/user.slice/user-{}.slice/session-3.scope", uid));
  CHECK(node.run_check("stray_processes", keys).starts_with("fail: systemd (pid 5000001"));
  node.write_file("/proc/5000001/cgroup",
                  fmt::format("0::/user.slice/user-{0}.slice/user@{0}.service/init.scope", uid));
  CHECK(node.run_check("stray_processes", keys).starts_with("pass"));
}

TEST_CASE("stray_processes: allowed programs, allowed users and uids below min_uid pass") {
  FixtureTree node;
  const uid_t uid = write_process(node, 5000001, "tmux", "tmux");
  CHECK(node.run_check("stray_processes", "min_uid = 1\nallow_programs = 'tmux'") == "pass: no stray processes");
  CHECK(node.run_check("stray_processes", fmt::format("min_uid = 1\nallow_users = {}", uid)) ==
        "pass: no stray processes");
  CHECK(node.run_check("stray_processes", fmt::format("min_uid = {}", uid + 1)) == "pass: no stray processes");
}

TEST_CASE("stray_processes: a user who has a job is exempt unless even_with_job is set") {
  FixtureTree node;
  write_process(node, 5000001, "tmux", "tmux");
  write_process(node, 5000002, "python", "python");
  node.write_file("/proc/5000002/cgroup", "0::/system.slice/slurmstepd.scope/job_7/step_0");
  CHECK(node.run_check("stray_processes", "min_uid = 1") == "pass: no stray processes");
  const std::string result = node.run_check("stray_processes", "min_uid = 1\neven_with_job = true\ntimeout = '1ms'");
  CHECK(result.starts_with("fail: tmux (pid 5000001"));
  CHECK_FALSE(result.contains("python"));
}

TEST_CASE("stray_processes: the user of the job is exempt in the prolog, but not in the epilog") {
  FixtureTree node;
  node.context.job_uid = write_process(node, 5000001, "tmux", "tmux");
  node.context.phase = HookPhase::prolog;
  CHECK(node.run_check("stray_processes", "min_uid = 1") == "pass: no stray processes");
  node.context.phase = HookPhase::epilog;
  CHECK(node.run_check("stray_processes", "min_uid = 1\ntimeout = '1ms'").starts_with("fail: tmux"));
}

TEST_CASE("socket: sockets are selected by protocol, state, port, address and user") {
  FixtureTree node;
  write_socket_tables(node);
  CHECK(node.run_check("socket", "port = 22\nstate = 'listen'") == "pass: 1 sockets (port 22, listen)");
  CHECK(node.run_check("socket", "port = 22\nprotocol = 'udp'") ==
        "fail: 0 sockets (port 22, udp), expected at least 1");
  CHECK(node.run_check("socket", "remote = '10.0.0.2:443'\nuser = 4321") == "pass: 1 sockets (10.0.0.2:443, 4321)");
}

TEST_CASE("socket: a bound UDP socket and an accepting Unix socket are in state LISTEN") {
  FixtureTree node;
  write_socket_tables(node);
  CHECK(node.run_check("socket", "state = 'LISTEN'\ncount = 3") == "pass: 3 of 3 sockets (LISTEN)");
  CHECK(node.run_check("socket", "state = 'CONNECTED'") == "pass: 1 sockets (CONNECTED)");
}

TEST_CASE("socket: a program selects the sockets among its file descriptors") {
  FixtureTree node;
  write_socket_tables(node);
  write_process(node, 5000001, "sshd", "sshd");
  fs::create_directory(node.get_root() + "/proc/5000001/fd");
  fs::create_symlink("socket:[101]", node.get_root() + "/proc/5000001/fd/3");
  CHECK(node.run_check("socket", "program = 'sshd'") == "pass: 1 sockets (sshd)");
  CHECK(node.run_check("socket", "program = 'sshd'\nport = 123").starts_with("fail: 0 sockets"));
}

TEST_CASE("command: the exit status must be one of exit_codes") {
  FixtureTree node;
  CHECK(node.run_check("command", "run = 'echo a; echo b; exit 3'") == "fail: exit status 3, expected 0: b");
  CHECK(node.run_check("command", "run = 'exit 3'\nexit_codes = [1, 3]") == "pass: exit status 3");
}

TEST_CASE("command: a Nagios exit status maps to a check status, without performance data") {
  FixtureTree node;
  CHECK(node.run_check("command", "nagios = true\nrun = 'echo \"LOW | x=1\"; exit 1'") == "warn: LOW");
  CHECK(node.run_check("command", "nagios = true\nrun = 'exit 2'") == "fail: exit status 2");
  CHECK(node.run_check("command", "nagios = true\nrun = 'exit 3'") == "unknown: exit status 3");
}

TEST_CASE("command: a rejected output line is quoted") {
  FixtureTree node;
  CHECK(node.run_check("command", "run = 'echo ok; echo bad disk'\nreject = '^bad'") ==
        "fail: line 2 of the output matches '^bad': bad disk");
}

}  // namespace
}  // namespace slurm_rt::health
