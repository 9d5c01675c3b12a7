// The health files that import_nhc() generates.
#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/import/nhc_import.h"

namespace slurm_rt::health {
namespace {

// Returns the settings of the check that `line` converts to, without its name, or else the error.
std::string convert_to_settings(const std::string& line) {
  const NhcImportResult imported = import_nhc(line, "nhc.conf");
  const auto start = imported.toml.find("type = \"");
  return imported.check_count == 0 ? imported.errors.at(0) : join(split(imported.toml.substr(start), "\n"), "; ");
}

TEST_CASE("NHC targets and match strings convert to equivalent settings") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{n[01-10],login} || check_hw_cpuinfo 2 '' 24",
       R"(type = "cpu"; sockets = 2; threads = 24; nodes = "n[01-10],login")"},
      {"!{n1} || check_hw_ib 200", R"(type = "infiniband"; rate = 200; exclude_nodes = "n1")"},
      {"!/^gpu/ || check_fs_ifree / 1k",
       R"(type = "space"; path = "/"; min_free_inodes = 1000; node_pattern = "!re:^gpu")"},
      {"n*.x || check_fs_used /tmp 90%", R"(type = "space"; path = "/tmp"; max_used = "89%"; node_pattern = "n*.x")"},
      {"* || check_hw_swap_free 100b # kB", R"(type = "memory"; min_free_swap = "100K")"},
      {"* || check_fs_mount_ro /a '!/^x/' nfs",
       R"(type = "mount"; path = "/a"; fstype = "nfs"; source = "!re:^x"; options = ["ro"])"},
      {"* || check_file_contents /f 'a.b*' '!/[\\\\d]/'",
       R"(type = "file"; path = "/f"; expect = ['^\h*a\.b.*\h*$']; reject = ['[\\d]'])"},
      {"* || check_ps_service -0 -u root -d a b",
       R"(type = "process"; program = "*a"; user = "root"; on_fail = "warn")"},
      {"* || check_ps_time -m perl 5m30s", R"(type = "process"; program = "re:^perl$"; cpu_time_below = "5m30s")"},
      {"* || D=/x\n* || check_file_test \\\n -! -e ${D}/y", R"(type = "file"; path = "/x/y"; is = ["!present"])"},
      {"* || check_cmd_status -r 1 echo '$(x)' ';'", R"x(type = "command"; run = "echo '$(x)' ';'"; exit_codes = 1)x"}};
  for (const auto& [line, settings] : cases) CHECK(convert_to_settings(line) == settings);
}

TEST_CASE("an NHC line that cannot be converted completely is reported with its number") {
  for (const char* line :
       {"* || check_site_thing 1", "* || check_ps_loadavg $((2*HW_CORES))", "check_hw_eth lo",
        "* || check_fs_free / lots", "* || check_ps_service -S sshd", "* || check_hw_eth a && reboot",
        "* || check_file_test -e $HOME", "n1 || export X=1", "* || check_file_contents /f '/(/'",
        "@group@ || check_hw_eth lo", "* || check_moab_rm", "* || check_cmd_status -t 120 true", "* || TIMEOUT=300",
        "* || export TIMEOUT=0", "* || check_net_ping -w 60 a b"}) {
    CAPTURE(line);
    const NhcImportResult imported = import_nhc(fmt::format("# comment\n{}\n* || check_hw_eth lo\n", line), "nhc.conf");
    REQUIRE(imported.errors.size() == 1);
    CHECK(imported.errors[0].starts_with("nhc.conf:2: "));
    CHECK(parse_health_config(imported.toml, "out").checks.size() == imported.check_count);
  }
}

TEST_CASE("an exported NHC variable is set in the commands that follow it") {
  const NhcImportResult imported = import_nhc(
      "* || /a\n* || export X='1 2'\n* || Y=3\n* || TIMEOUT=20\n* || /b\n* || export Y\n* || X=4\n* || "
      "check_cmd_status -t 30 c",
      "f");
  CHECK(imported.errors.empty());
  CHECK(parse_health_config(imported.toml, "out").checks.size() == 3);
  const TomlValue document = parse_toml(imported.toml, "out");
  Strings scripts;
  for (const auto& check : document.find("check")->items) scripts.push_back(check.find("run")->text);
  CHECK(join(scripts, "|") == "/a|export X='1 2'\n/b|export X=4\nexport Y=3\nc");
}

TEST_CASE("any NHC line yields a valid check or an error") {
  const Strings functions = {"fs_mount_rw", "fs_size",    "fs_used",    "file_test",     "file_stat", "file_contents",
                             "hw_physmem",  "hw_ib",      "ps_service", "ps_time",       "ps_kswapd", "ps_unauth_users",
                             "cmd_output",  "net_socket", "net_ping",   "dmi_data_match"};
  const Strings words = {"/",  "/tmp", "-f", "-m",   "-t",         "-e",    "-!", "1",         "5%",  "2g",
                         "''", "'",    "!",  "'[a'", "'{a[1-2]}'", "'![!'", "$",  "\"a\\\\\"", "\xff"};
  CHECK(rc::check([&] {
    const std::string arguments =
        join(*rc::gen::resize(12, rc::gen::container<Strings>(rc::gen::elementOf(words))), " ");
    const NhcImportResult imported =
        import_nhc(fmt::format("* || check_{} {}", *rc::gen::elementOf(functions), arguments), "f");
    RC_ASSERT(imported.check_count + imported.errors.size() > 0U);
    if (imported.check_count > 0)
      RC_ASSERT(parse_health_config(imported.toml, "out").checks.size() == imported.check_count);
  }));
}

}  // namespace
}  // namespace slurm_rt::health
