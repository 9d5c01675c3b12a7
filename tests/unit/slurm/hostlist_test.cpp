// Compares base's hostlist compression with that of libslurm, whose output users see in sinfo.

#include "slurm_rt/base/hostlist.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>
#include <slurm/slurm.h>

#include <algorithm>

namespace slurm_rt {
namespace {

std::string compress_with_libslurm(Strings names) {
  std::ranges::sort(names, is_host_less);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const auto list = slurm_hostlist_create(nullptr);
  for (const auto& name : names) slurm_hostlist_push_host(list, name.c_str());
  std::string text(1 << 16, '\0');
  slurm_hostlist_ranged_string(list, text.size(), text.data());
  slurm_hostlist_destroy(list);
  return text.substr(0, text.find('\0'));
}

TEST_CASE("compress_hosts writes the same hostlist as libslurm") {
  CHECK(rc::check([] {
    Strings names;
    for (int range_count = *rc::gen::inRange(0, 12); range_count > 0; --range_count) {
      const auto prefix = *rc::gen::element<std::string>("n", "nid", "r1n", "gpu-");
      const auto suffix = *rc::gen::element<std::string>("", "", "", "-ib");
      const int first = *rc::gen::element(0, 7, 97, 998) + *rc::gen::inRange(0, 4);
      const int width = *rc::gen::element(1, 1, 3, 4);
      for (int number = first + *rc::gen::inRange(0, 5); number >= first; --number)
        names.push_back(fmt::format("{}{:0{}}{}", prefix, number, width, suffix));
      if (*rc::gen::element(true, false, false)) names.push_back(prefix);
    }
    RC_ASSERT(compress_hosts(names) == compress_with_libslurm(names));
  }));
}

}  // namespace
}  // namespace slurm_rt
