#include <doctest/doctest.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/config/service_settings.h"

namespace slurm_rt {
namespace {

ServiceSiteConfig parse_site_text(const std::string& site_keys, const std::string& service_keys = "") {
  return parse_service_site_config(site_keys + "\n[service]\nuser = 'tester'\n" + service_keys, "/site/site.toml");
}

TEST_CASE("a partition takes its clusters from -M in access, which is then removed") {
  const SitePartition partition =
      parse_site_text("partition = [{ name = 'p', access = ['-M alpha,beta', '-p main'] }]").site.partitions.at(0);
  CHECK(partition.clusters == Strings{"alpha", "beta"});
  CHECK_FALSE(partition.access.has_option("clusters"));
  CHECK(partition.access.get_text("partition") == "main");
}

TEST_CASE("a partition whose clusters differ from -M in access is rejected") {
  CHECK_NOTHROW(parse_site_text("partition = [{ name = 'p', access = ['-M alpha'], clusters = ['Alpha'] }]"));
  CHECK_THROWS_WITH(parse_site_text("partition = [{ name = 'p', access = ['-M alpha'], clusters = ['beta'] }]"),
                    "/site/site.toml:1: 'clusters' and the -M in 'access' differ; keep one of them");
}

TEST_CASE("two partitions with the same name are rejected") {
  CHECK_THROWS_WITH(parse_site_text("[[partition]]\nname = 'p'\n[[partition]]\nname = ' p '"),
                    "/site/site.toml:4: there is already a partition named 'p'; rename one");
}

TEST_CASE("the compiler keys of an environment become upper-case variables after env") {
  const SiteEnvironment environment =
      parse_site_text("[[environment]]\nname = 'gnu'\ncc = 'gcc'\nmodules = ['a b', '', 'c']\nenv = { N = 1 }")
          .site.environments.at(0);
  CHECK(environment.modules == Strings{"a", "b", "c"});
  CHECK(environment.env == KeyValuePairs{{"N", "1"}, {"CC", "gcc"}});
}

TEST_CASE("paths are relative to the site file, and the service inherits run_dir") {
  CHECK(parse_site_text("run_dir = '../runs/'").settings.run_dir == "/runs");
  CHECK(parse_site_text("run_dir = '/runs'", "run_dir = 'own'").settings.run_dir == "/site/own");
}

TEST_CASE("a service with no suites runs the smoke suite every 24 hours") {
  const ServiceSettings settings = parse_site_text("").settings;
  REQUIRE(settings.suites.size() == 1);
  CHECK(settings.suites[0].get_name() == "smoke");
  CHECK(settings.suites[0].interval == std::chrono::hours(24));
}

TEST_CASE("service suites with equal intervals form one group") {
  const ServiceSettings settings =
      parse_site_text("", "every = '2h'\nsuites = ['a', { path = 'b', every = '1h' }, { path = '/c', every = '120m' }]")
          .settings;
  REQUIRE(settings.suites.size() == 2);
  CHECK(settings.suites[0].get_name() == "/site/a,/c");
  CHECK(settings.get_suite_paths() == Strings{"/site/a", "/c", "/site/b"});
  CHECK(settings.get_min_interval() == std::chrono::hours(1));
}

TEST_CASE("the default poll interval is at most the shortest suite interval") {
  CHECK(parse_site_text("").settings.poll == std::chrono::seconds(5));
  CHECK(parse_site_text("", "every = '2s'").settings.poll == std::chrono::seconds(2));
  CHECK(parse_site_text("", "every = '2s'\npoll = '9s'").settings.poll == std::chrono::seconds(9));
}

TEST_CASE("all errors of the service table are reported together") {
  CHECK_THROWS_WITH(
      parse_service_site_config(
          "[service]\nuser = 'root'\nsuites = ['a', './a']\noptions = ['-J x']\nstate_dir = ' '\nmax_testing = 0",
          "/f"),
      "/f:2: tests never run as root; name an account with no privileges\n"
      "/f:3: /a is in 'suites' twice; remove one\n"
      "/f:4: the service finds its jobs by their name; remove --job-name\n"
      "/f:5: 'state_dir' is empty; give a path\n"
      "/f:6: 'max_testing' must be above 0");
}

TEST_CASE("the service rejects a site file with no service table") {
  CHECK_THROWS_WITH(parse_service_site_config("run_dir = '/runs'", "/f"),
                    doctest::Contains("/f has no [service] table"));
}

}  // namespace
}  // namespace slurm_rt
