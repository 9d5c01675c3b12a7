#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/subprocess.h"

namespace slurm_rt {

TEST_CASE("a hostlist expands in the written order, without duplicates") {
  CHECK(expand_hostlist("nid00[111,169-170,174]") == Strings{"nid00111", "nid00169", "nid00170", "nid00174"});
  CHECK(expand_hostlist("r[1-2]n[08-09]-ib") == Strings{"r1n08-ib", "r1n09-ib", "r2n08-ib", "r2n09-ib"});
  CHECK(expand_hostlist(" n[9-10], login n9\r\n") == Strings{"n9", "n10", "login"});
}

TEST_CASE("hostlists that libslurm would misparse are rejected") {
  for (const char* typo : {"n[1-3", "n1-3]", "n[1-]", "n[3-1]", "n[]", "n[a-c]", "n[1,,2]", "n[[1]]", "", "n$(id)",
                           "n[12345678901234567890123]", "r[1-9999]n[1-9999]"}) {
    CHECK_THROWS_AS(expand_hostlist(typo), UsageError);
  }
}

TEST_CASE("a compressed hostlist expands to the same hosts, in sorted order") {
  CHECK(rc::check([] {
    const auto name = rc::gen::exec([] {
      return fmt::format("{}{:0{}}{}", *rc::gen::element<std::string>("n", "r1n", "r10n", "gpu-"),
                         *rc::gen::inRange(0, 120), *rc::gen::inRange(1, 4),
                         *rc::gen::element<std::string>("", "", "-ib"));
    });
    auto names = *rc::gen::nonEmpty(rc::gen::unique<Strings>(name));
    const Strings expanded = expand_hostlist(compress_hosts(names));
    std::ranges::sort(names, is_host_less);
    RC_ASSERT(expanded == names);
  }));
}

TEST_CASE("is_host_less is a strict total order") {
  CHECK(rc::check([] {
    const auto name = rc::gen::scale(0.06, rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-019"))));
    const std::string a = *name;
    const std::string b = *name;
    const std::string c = *name;
    RC_ASSERT((a == b) || (is_host_less(a, b) != is_host_less(b, a)));
    RC_ASSERT(!(is_host_less(a, b) && is_host_less(b, c)) || is_host_less(a, c));
  }));
}

TEST_CASE("valid durations, sizes and percentages are parsed, and invalid ones are rejected") {
  for (const char* input : {"90s", "00:01:30", "1:30", " 1M 30S ", "1.5min", "90000ms", "0-00:01:30"}) {
    CHECK(parse_duration(input) == std::chrono::seconds(90));
  }
  for (const char* input : {"90", "", "s", "-1s", "1:", "0s", "1e9d", "1:2:3:4", "9999d"})
    CHECK_THROWS_AS(parse_duration(input), UsageError);
  CHECK(parse_bytes("1.5 GiB") == parse_bytes("1536m"));
  CHECK_THROWS_AS(parse_bytes("1,5G"), UsageError);
  CHECK(CountOrPercent::parse("10 %").resolve_count(59) == 5);
  CHECK_THROWS_AS(CountOrPercent::parse("1.5"), UsageError);
}

TEST_CASE("a formatted duration parses to the same value") {
  CHECK(rc::check([] {
    const Duration duration = std::chrono::seconds(*rc::gen::inRange(1, 1'000'000));
    RC_ASSERT(parse_duration(format_duration(duration)) == duration);
  }));
}

TEST_CASE("any bytes are sanitized to one printable line, and quoted to one literal shell word") {
  CHECK(sanitize_text("a\033[31m\n\xff\xc2\x9b µs") == "a?[31m ?? µs");
  CHECK(rc::check([](std::string text) {
    RC_ASSERT(sanitize_text(sanitize_text(text)) == sanitize_text(text));
    std::erase(text, '\0');
    RC_ASSERT(
        run_command({{"/bin/bash", "-c", "printf %s " + quote_shell_word(text)}, {}, std::chrono::minutes(1)}).output ==
        text);
  }));
}

TEST_CASE("a command is killed at its timeout, and its output is truncated to the limit") {
  const auto result = run_command({.argv = {"/bin/sh", "-c", "trap '' TERM; yes"},
                                   .timeout = Duration(500),
                                   .grace_period = Duration(10),
                                   .output_limit = 10});
  CHECK_FALSE(result.exit_status);
  CHECK(result.output.size() <= 10);
}

}  // namespace slurm_rt
