#include "slurm_rt/health/health_file.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "fixture_tree.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/config/toml_value.h"

namespace slurm_rt::health {
namespace {

std::string get_check_error(const std::string& keys) {
  try {
    parse_health_config("[[check]]\nname = 'x'\n" + keys, "h.toml");
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string generate_text(const Strings& pieces, std::string_view separator) {
  return join(*rc::gen::resize(12, rc::gen::container<Strings>(rc::gen::elementOf(pieces))), separator);
}

TEST_CASE("each error in a health file is reported with its line number") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"type = 'mout'\npath = '/'", "h.toml:3: type: unknown value 'mout'; did you mean 'mount'?"},
      {"type = 'mount'\npath = 'scratch'", "h.toml:4: path: 'scratch' must be an absolute path"},
      {"type = 'mount'\npath = []", "h.toml:4: 'path' is empty"},
      {"type = 'space'\npath = '/'", "h.toml:1: this check tests nothing"},
      {"type = 'space'\npath = '/'\nmin_free = 100", "h.toml:5: min_free: '100' has no unit"},
      {"type = 'cpu'\nmin_cores = 9\nmax_cores = 8", "h.toml:4: min_cores is above max_cores"},
      {"type = 'file'\npath = '/'\nmode = 644", "h.toml:5: 'mode' must be a string"},
      {"type = 'clock'\nnodes = 'n[1-3'", "h.toml:4: nodes: bad hostlist"},
      {"type = 'clock'\ncontexts = ['prologue']",
       "h.toml:4: contexts: unknown context 'prologue'; did you mean 'prolog'?"},
      {"type = 'command'\nrun = ' '", "h.toml:4: 'run' is empty"},
      {"type = 'clock'\n[[check]]\nname = 'x'\ntype = 'clock'", "h.toml:5: another check is named 'x'"},
      {"type = 'clock'\n[health]\nbudget = '2m'", "h.toml:5: budget: '2m' must be from 1s to 55s"}};
  for (const auto& [keys, prefix] : cases) CHECK(get_check_error(keys).substr(0, prefix.size()) == prefix);
  CHECK_THROWS_AS(parse_health_config("", "empty"), UsageError);
}

TEST_CASE("any combination of keys is parsed or throws UsageError") {
  const Strings lines = {"[[check]]",   "name = 'a'",  "type = 'space'",  "type = 'gpu'", "type = 4",
                         "path = '/'",  "path = [[]]", "min_free = '5%'", "count = -1",   "features = 'a|(b'",
                         "timeout = 5", "[health]",    "budget = {}",     "check = 1"};
  CHECK(rc::check([&] {
    try {
      RC_ASSERT(!parse_health_config(generate_text(lines, "\n"), "h.toml").checks.empty());
    } catch (const UsageError& error) {
      RC_ASSERT(std::string_view(error.what()).starts_with("h.toml:"));
    }
  }));
}

TEST_CASE("a quoted TOML string parses to the original text") {
  CHECK(rc::check([] {
    const std::string text = generate_text({"a", "'", "\"", "\\", "\n", "\t", "\x01", "é", "'''", "#"}, "");
    RC_ASSERT(parse_toml("key = " + quote_toml_string(text), "").items.at(0).text == text);
  }));
}

TEST_CASE("a hostlist contains exactly the hosts that it expands to") {
  CHECK(rc::check([] {
    const std::string list =
        "n" + join(*rc::gen::container<Strings>(
                       4, rc::gen::elementOf(Strings{"[1-3]", "[08-11]", "[9-10,007]", "0", "x", ",n", ""})),
                   "");
    const Strings hosts = expand_hostlist(list);
    for (const auto& host : hosts) {
      for (const auto& name : {host, host + "1", host.substr(0, host.size() - 1), "n0" + host.substr(1)}) {
        RC_ASSERT(hostlist_contains(list, name) == std::ranges::contains(hosts, name));
      }
    }
  }));
}

TEST_CASE("an invalid type is the only error, since the valid keys depend on it") {
  CHECK(get_check_error("path = '/'\nmin_free = '5%'") == "h.toml:1: 'type' is missing; add it");
  CHECK(get_check_error("type = 'spaec'\npath = '/'") ==
        "h.toml:3: type: unknown value 'spaec'; did you mean 'space'?");
  CHECK(get_check_error("type = ' Clock '") == "accepted");
}

TEST_CASE("a key of another check type is unknown") {
  CHECK(get_check_error("type = 'nvme'\nfstype = 'xfs'").starts_with("h.toml:4: unknown key 'fstype'"));
}

TEST_CASE("a check without a limit or a filter is rejected") {
  for (const std::string type : {"cpu", "dmi", "load", "memory", "process", "socket"}) {
    CAPTURE(type);
    CHECK(get_check_error("type = '" + type + "'").starts_with("h.toml:1: this check tests nothing"));
  }
  CHECK(get_check_error("type = 'pcie'\ncount = 8").starts_with("h.toml:1: select the devices with 'address'"));
}

TEST_CASE("a missing required key is named") {
  CHECK(get_check_error("type = 'command'").starts_with("h.toml:1: 'run' is missing"));
  CHECK(get_check_error("type = 'ethernet'").starts_with("h.toml:1: 'devices' is missing"));
  CHECK(get_check_error("type = 'file'").starts_with("h.toml:1: 'path' is missing"));
  CHECK(get_check_error("type = 'kernel_log'").starts_with("h.toml:1: 'reject' is missing"));
  CHECK(get_check_error("type = 'ping'").starts_with("h.toml:1: 'hosts' is missing"));
}

TEST_CASE("a limit of the wrong form is rejected") {
  CHECK(get_check_error("type = 'cpu'\ncores = '50%'") == "h.toml:4: cores: '50%' cannot be a percentage here");
  CHECK(get_check_error("type = 'cpu'\ncores = 1.5") == "h.toml:4: cores: '1.5' is not a whole number");
  CHECK(get_check_error("type = 'memory'\nmin_free = '101%'") == "h.toml:4: min_free: '101%' is over 100%");
  CHECK(get_check_error("type = 'cpu'\ncores = 8\nmin_cores = 4")
            .starts_with("h.toml:4: 'cores' has limits that overlap"));
}

TEST_CASE("a setting that is specific to a type is validated") {
  CHECK(get_check_error("type = 'file'\npath = '/'\nis = '!directry'") ==
        "h.toml:5: is: unknown property '!directry'; did you mean 'directory'?");
  CHECK(get_check_error("type = 'file'\npath = '/'\nmode = '0698'").starts_with("h.toml:5: '0698' is not a mode"));
  CHECK(get_check_error("type = 'command'\nrun = 'x'\nnagios = true\nexit_codes = 1")
            .contains("remove 'nagios' or 'exit_codes'"));
  CHECK(
      get_check_error("type = 'dmi'\nfields = { '../x' = 'y' }").contains("'../x' is not a file of /sys/class/dmi/id"));
  CHECK(get_check_error("type = 'infiniband'\ndevices = 'mlx5_0:a'").contains("only a port's number may follow ':'"));
}

TEST_CASE("the default timeout is 30 s for a gpu check and 5 s otherwise") {
  CHECK(parse_check("clock", "").timeout == Duration(5000));
  CHECK(parse_check("gpu", "").timeout == Duration(30'000));
  CHECK(parse_check("gpu", "timeout = '2s'").timeout == Duration(2000));
}

TEST_CASE("a check inherits the drain rule of the health section and can override it") {
  const Check check =
      parse_check("clock", "resume_after = 7\n[health]\ndrain_after = 4\nresume_after = 5\nhold = true");
  CHECK(check.drain_rule.drain_after == 4);
  CHECK(check.drain_rule.resume_after == 7);
  CHECK(check.drain_rule.hold);
}

TEST_CASE("a kernel_log check drains at the first failure regardless of drain_after") {
  CHECK(parse_check("kernel_log", "reject = 'Xid'\ndrain_after = 3").drain_rule.drain_after == 1);
}

TEST_CASE("a check runs in every phase unless it lists contexts") {
  CHECK(parse_check("clock", "").phases.size() == 3);
  CHECK(parse_check("clock", "contexts = 'prolog,epilog'").phases == std::set{HookPhase::prolog, HookPhase::epilog});
}

TEST_CASE("a budget table sets single phases, and a quarter up to 8 s is reserved for draining") {
  const HealthConfig config =
      parse_health_config("check = [{ name = 'x', type = 'clock' }]\nhealth.budget = { prolog = '4s' }", "h.toml");
  CHECK(config.get_check_budget(HookPhase::prolog) == Duration(3000));
  CHECK(config.get_check_budget(HookPhase::epilog) == Duration(15'000));
  CHECK(config.get_check_budget(HookPhase::periodic) == Duration(32'000));
}

TEST_CASE("a node is selected by name only if it matches every name selector") {
  const Check check = parse_check("clock", "nodes = ['n[1-4]', 'm1']\nexclude_nodes = 'n2'\nnode_pattern = '!*.old'");
  CHECK(check.selector.matches_name("m1", "m1.new"));
  CHECK_FALSE(check.selector.matches_name("n2", "n2.new"));
  CHECK_FALSE(check.selector.matches_name("n3", "n3.old"));
  CHECK_FALSE(check.selector.matches_name("n5", "n5.new"));
}

TEST_CASE("a node is selected by attributes if it has all features and one of the partitions") {
  const Check check = parse_check("clock", "features = ['gpu', 'ib']\npartitions = 'a,b'");
  CHECK(check.selector.matches_attributes({.features = {"ib", "gpu"}, .partitions = {"b", "c"}}));
  CHECK_FALSE(check.selector.matches_attributes({.features = {"gpu"}, .partitions = {"b"}}));
  CHECK_FALSE(check.selector.matches_attributes({.features = {"ib", "gpu"}, .partitions = {"c"}}));
}

TEST_CASE("generated check names are valid and unique") {
  CheckNameGenerator generator;
  CHECK(generator.generate_name("mount /my data") == "mount-my-data");
  CHECK(generator.generate_name("mount /my/data") == "mount-my-data-2");
}

}  // namespace
}  // namespace slurm_rt::health
