#include <doctest/doctest.h>

#include "slurm_rt/import/nhc_import.h"

namespace slurm_rt::health {
namespace {

// Converts `call` for all nodes. Returns the settings from the first `type` key to the end, joined by "; ".
std::string convert_call(const std::string& call) {
  const NhcImportResult result = import_nhc("* || " + call, "nhc.conf");
  REQUIRE(result.check_count > 0);
  return join(split(result.toml.substr(result.toml.find("type = \"")), "\n"), "; ");
}

std::string get_import_errors(const std::string& text) {
  return join(import_nhc(text, "nhc.conf").errors, "\n");
}

TEST_CASE("an NHC size with no unit is in kB, and a count suffix is decimal") {
  CHECK(convert_call("check_hw_physmem 1024 2gb 5%") ==
        R"(type = "memory"; min_total = "1024K"; max_total = "2G"; tolerance = "5%")");
  CHECK(convert_call("check_fs_inodes /a '' 2M") == R"(type = "space"; path = "/a"; max_inodes = 2000000)");
}

TEST_CASE("the limit of check_fs_used stays exclusive") {
  CHECK(convert_call("check_fs_used /a 1%") == R"(type = "space"; path = "/a"; max_used = "0%")");
  CHECK(convert_call("check_fs_used /a 1g") == R"(type = "space"; path = "/a"; used_below = "1G")");
}

TEST_CASE("repeated mount match strings must all match") {
  CHECK(convert_call("check_fs_mount -f /a -t 'nfs*' -t '!nfs3'") ==
        R"x(type = "mount"; path = "/a"; fstype = "re:^(?=.*(?:^nfs.*$))(?!.*(?:^nfs3$))")x");
}

TEST_CASE("a negated check_file_test with several tests becomes a command") {
  CHECK(convert_call("check_file_test -r -w /a") == R"(type = "file"; path = "/a"; is = ["readable", "writable"])");
  CHECK(convert_call("check_file_test -! -r -w /a") == R"(type = "command"; run = "[[ ! ( -r /a && -w /a ) ]]")");
}

TEST_CASE("a check_file_stat mode with no leading zero is decimal") {
  CHECK(convert_call("check_file_stat -m 420 -M 0600 -t 1 /a") ==
        R"(type = "file"; path = "/a"; follow_links = false; mode = "0644"; mode_bits = "0600"; device = "1:*")");
}

TEST_CASE("POSIX escapes and anchors are converted to PCRE") {
  CHECK(convert_call(R"(check_cmd_output -m '/\\<a\\d\\s\\>/' x)") ==
        R"x(type = "command"; run = "x 2>/dev/null"; expect = ['\b(?=\w)ad\s\b(?<=\w)'])x");
  CHECK(convert_call("check_file_contents /a '/^b$/'") == R"(type = "file"; path = "/a"; expect = ['^\h*+b\h*$'])");
}

TEST_CASE("check_ps_service matches the command line with -f, and forbids the process with -k") {
  CHECK(convert_call("check_ps_service -f -m 'a b*' s") == R"(type = "process"; command_line = "a b*")");
  CHECK(convert_call("check_ps_service -k s") == R"(type = "process"; program = "*s"; max_count = 0)");
}

TEST_CASE("a stray process check only warns unless its actions include die") {
  CHECK(convert_call("check_ps_unauth_users log") == R"(type = "stray_processes"; on_fail = "warn")");
  CHECK(convert_call("MAX_SYS_UID=499\n* || check_ps_unauth_users log die") ==
        R"(type = "stray_processes"; min_uid = 500)");
}

TEST_CASE("a DMI field that the kernel exports needs no dmidecode") {
  CHECK(convert_call("check_dmi_data_match -n 'BIOS Information: Version: 1.*'").starts_with(R"(type = "dmi")"));
  CHECK(convert_call("check_dmi_data_match 'Memory Device: Speed: *'").starts_with(R"(type = "command")"));
}

TEST_CASE("an NHC action is reported as omitted, and the check is kept") {
  CHECK(import_nhc("* || check_ps_service -r sshd", "nhc.conf").check_count == 1);
  CHECK(get_import_errors("* || check_ps_service -r sshd") ==
        "nhc.conf:1: converted in part: * || check_ps_service -r sshd: left out the action -r");
}

TEST_CASE("line numbers count continuation lines and CRLF line ends") {
  CHECK(get_import_errors("\xEF\xBB\xBF* || check_hw_eth \\\r\n lo\r\n* || check_fs_free /a\r\n") ==
        "nhc.conf:3: not converted: * || check_fs_free /a: argument 2 is missing");
}

TEST_CASE("a variable that is reassigned for some nodes is no longer expanded") {
  const NhcImportResult result = import_nhc("* || D=eth0\nn1 || D=eth1\n* || check_hw_eth $D", "nhc.conf");
  CHECK(result.check_count == 0);
  REQUIRE(result.errors.size() == 2);
  CHECK(result.errors[1].contains("$D has no single value for all nodes"));
}

TEST_CASE("the last MARK_OFFLINE determines report_only") {
  const std::string text = "* || check_hw_eth lo\n* || MARK_OFFLINE=0\n";
  CHECK(import_nhc(text, "nhc.conf").toml.contains("[health]\nreport_only = true\n"));
  CHECK_FALSE(import_nhc(text + "* || MARK_OFFLINE=1", "nhc.conf").toml.contains("report_only"));
}

TEST_CASE("an nhc.conf with no check or with a NUL byte is rejected") {
  CHECK_THROWS_WITH(import_nhc("# comment\n* || DEBUG=1", "f"), "f contains no check");
  CHECK_THROWS_WITH(import_nhc(std::string_view("*\0", 2), "f"), "f is not plain text; save it as UTF-8");
}

}  // namespace
}  // namespace slurm_rt::health
