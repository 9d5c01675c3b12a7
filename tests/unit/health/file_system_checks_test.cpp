#include <doctest/doctest.h>

#include "fixture_tree.h"

namespace slurm_rt::health {
namespace {

// `file` and `space` checks ignore the root of KernelFiles, so this adds it to `path` and removes it from the result.
std::string run_path_check(FixtureTree& node, const std::string& type, const std::string& path,
                           const std::string& keys) {
  const std::string result = node.run_check(type, fmt::format("path = '{}{}'\n{}", node.get_root(), path, keys));
  return replace_all(result, node.get_root(), "");
}

TEST_CASE("mount: octal escapes are decoded, and the topmost mount is used") {
  FixtureTree node;
  node.write_file("/my data/file", "");
  node.write_file("/home/file", "");
  node.write_file("/proc/self/mounts",
                  "a /my\\040data ext4 rw 0 0\nsrv:/x /my\\040data nfs4 ro,vers=4 0 0\nmap /home autofs rw 0 0");
  CHECK(node.run_check("mount", "path = '/my data/'\nfstype = 'nfs*'\noptions = 'ro,vers=4,!noexec'") ==
        "pass: /my data is mounted (nfs4)");
  CHECK(node.run_check("mount", "path = '/my data'\noptions = ['rw']") ==
        "fail: /my data is mounted ro,vers=4, expected rw");
  CHECK(node.run_check("mount", "path = '/home'") == "fail: /home is not mounted");
  CHECK(node.run_check("mount", "path = '/home'\nfstype = 'autofs'") == "pass: /home is mounted (autofs)");
}

TEST_CASE("mount: a wrong type or source fails") {
  FixtureTree node;
  node.write_file("/scratch/file", "");
  node.write_file("/proc/self/mounts", "/dev/sda /scratch ext4 rw 0 0");
  CHECK(node.run_check("mount", "path = '/scratch'\nfstype = 'lustre'\nsource = '!/dev/*'") ==
        "fail: /scratch is ext4, expected lustre; /scratch is mounted from /dev/sda, expected !/dev/*");
}

TEST_CASE("mount: a listed mount that cannot be accessed fails") {
  FixtureTree node;
  node.write_file("/proc/self/mounts", "srv:/x /scratch nfs rw 0 0");
  CHECK(node.run_check("mount", "path = '/scratch'") ==
        "fail: /scratch is mounted but unusable: No such file or directory");
}

TEST_CASE("space: free space is compared with its limit") {
  FixtureTree node;
  CHECK(run_path_check(node, "space", "/.", "min_free = '1K'").starts_with("pass: free space on /. is "));
  CHECK(run_path_check(node, "space", "/.", "max_free = '1K'").starts_with("fail: free space on /. is "));
}

TEST_CASE("space: a missing path fails, and a file system without blocks is unknown") {
  FixtureTree node;
  CHECK(run_path_check(node, "space", "/a", "min_free = '1%'") == "fail: /a: No such file or directory");
  CHECK(node.run_check("space", "path = '/proc'\nmin_free = '1%'") == "unknown: /proc has no size");
}

TEST_CASE("file: each violated property is named") {
  FixtureTree node;
  node.write_file("/a", "text");
  CHECK(run_path_check(node, "file", "/a", "is = ['present', 'file', 'readable', 'nonempty', '!symlink', '!setuid']") ==
        "pass: /a is as expected");
  CHECK(run_path_check(node, "file", "/a", "is = ['block', 'executable', 'sticky', '!file']") ==
        "fail: /a is not a block device; /a is not executable; /a is not sticky; /a is a file");
}

TEST_CASE("file: a missing file passes only a check of negated properties and reject patterns") {
  FixtureTree node;
  CHECK(run_path_check(node, "file", "/a", "") == "fail: /a is missing");
  CHECK(run_path_check(node, "file", "/a", "is = ['file', 'readable']") == "fail: /a is missing");
  CHECK(run_path_check(node, "file", "/a", "is = '!directory'\nowner = 'root'") == "fail: /a is missing");
  CHECK(run_path_check(node, "file", "/a", "is = '!present'") == "pass: /a is absent");
  CHECK(run_path_check(node, "file", "/a", "reject = 'x'") == "pass: /a is absent");
}

TEST_CASE("file: a dangling link is a symlink, but is present only if links are not followed") {
  FixtureTree node;
  fs::create_symlink("target", node.get_root() + "/a");
  CHECK(run_path_check(node, "file", "/a", "is = '!symlink'") == "fail: /a is a symlink");
  CHECK(run_path_check(node, "file", "/a", "is = 'present'") == "fail: /a is missing");
  CHECK(run_path_check(node, "file", "/a", "is = 'present'\nfollow_links = false") == "pass: /a is as expected");
}

TEST_CASE("file: mode is exact, and mode_bits is a minimum") {
  FixtureTree node;
  node.write_file("/a", "");
  fs::permissions(node.get_root() + "/a", fs::perms{0640});
  CHECK(run_path_check(node, "file", "/a", "mode = '0600'") == "fail: /a has mode 0640, expected 0600");
  CHECK(run_path_check(node, "file", "/a", "mode_bits = '0600'") == "pass: /a is as expected");
  CHECK(run_path_check(node, "file", "/a", "mode_bits = '0644'") == "fail: /a has mode 0640, expected at least 0644");
}

TEST_CASE("file: the age is measured from the modification time") {
  FixtureTree node;
  node.write_file("/a", "");
  fs::last_write_time(node.get_root() + "/a", fs::file_time_type::clock::now() - std::chrono::hours(2));
  CHECK(run_path_check(node, "file", "/a", "max_age = '1h'").starts_with("fail: the age of /a is 2h"));
  CHECK(run_path_check(node, "file", "/a", "max_change_age = '1h'").starts_with("pass"));
}

TEST_CASE("file: a rejected line is identified by number and not quoted") {
  FixtureTree node;
  node.write_file("/a", "first\r\npassword=secret");
  CHECK(run_path_check(node, "file", "/a", "expect = ['^first$', 'third']\nreject = '^pass'") ==
        "fail: line 2 of /a matches '^pass'; no line of /a matches 'third'");
  CHECK(run_path_check(node, "file", "/.", "expect = 'x'") == "fail: /. is not a regular file, so it has no lines");
}

TEST_CASE("a result with more than seven findings lists the first six") {
  FixtureTree node;
  CHECK(node.run_check("ethernet", "devices = 'e[1-7]'").ends_with("e6 is missing; e7 is missing"));
  CHECK(node.run_check("ethernet", "devices = 'e[1-8]'").ends_with("e6 is missing; and 2 more"));
}

}  // namespace
}  // namespace slurm_rt::health
