#include "slurm_rt/hook/state.h"

#include <doctest/doctest.h>

#include "../health/fixture_tree.h"

namespace slurm_rt::health {
namespace {

constexpr const char* kStateText = R"(format = 1
looked_at = 1800000000.250000
drained_by = "gpu"
held = true
resumes = [1799990000.500000]
membership_at = 1799999000.000000
features = ["gpu"]
partitions = ["main"]
streak."gpu" = { failures = 2, passes = 0, failed_at = 1799999999.750000 }
memo."kernel" = "42"
)";

HookState make_drained_state() {
  const ConsecutiveCounts counts{.failure_count = 2, .last_failure_time = from_unix_seconds(1799999999.75)};
  return {.history = {.counts = {{"gpu", counts}},
                      .drained_by = "gpu",
                      .is_held = true,
                      .return_times = {from_unix_seconds(1799990000.5)}},
          .saved_states = {{"kernel", "42"}},
          .sync_time = from_unix_seconds(1800000000.25),
          .attributes = {.features = {"gpu"}, .partitions = {"main"}},
          .has_partitions = true,
          .attributes_time = from_unix_seconds(1799999000)};
}

TEST_CASE("the state file has the keys and number format of release 0.2.0") {
  CHECK(format_hook_state(make_drained_state()) == kStateText);
  CHECK(parse_hook_state(kStateText) == make_drained_state());
}

TEST_CASE("a null time is stored as 0, and read as null") {
  const std::string text = format_hook_state({});
  CHECK(text.contains("looked_at = 0.000000\n"));
  CHECK(text.contains("membership_at = 0.000000\n"));
  CHECK(parse_hook_state(text) == HookState());
}

TEST_CASE("an invalid state file or another format version reads as empty") {
  CHECK(parse_hook_state("format = 1\ndrained_by = 'gp") == HookState());
  CHECK(parse_hook_state(replace_all(kStateText, "failures = 2", "failures = -2")) == HookState());
  CHECK(parse_hook_state(replace_all(kStateText, "format = 1", "format = 2")) == HookState());
}

TEST_CASE("a store loads the state that was saved for the same node only") {
  const FixtureTree tree;
  const HealthConfig config{.state_dir = tree.get_root()};
  HookStateStore(config, "n1", HookStateStore::IfMissing::create).save(make_drained_state());
  CHECK(HookStateStore(config, "n1", HookStateStore::IfMissing::ignore).load() == make_drained_state());
  CHECK(HookStateStore(config, "n2", HookStateStore::IfMissing::ignore).load() == HookState());
  CHECK_FALSE(fs::exists(tree.get_root() + "/n2"));
}

TEST_CASE("a store whose directory other users can write is unusable, and reads as empty") {
  const FixtureTree tree;
  tree.write_file("/n1/state.toml", kStateText);
  fs::permissions(tree.get_root() + "/n1", fs::perms::all);
  const HookStateStore store({.state_dir = tree.get_root()}, "n1", HookStateStore::IfMissing::create);
  CHECK_FALSE(store.is_usable());
  CHECK_FALSE(store.can_save());
  CHECK(store.load() == HookState());
}

TEST_CASE("the store's lock cannot be acquired again until it is closed") {
  const FixtureTree tree;
  const HookStateStore store({.state_dir = tree.get_root()}, "n1", HookStateStore::IfMissing::create);
  {
    const FileDescriptor lock = store.acquire_lock(SteadyTime());
    CHECK(lock.get() >= 0);
    CHECK(store.acquire_lock(SteadyTime()).get() == -1);
  }
  CHECK(store.acquire_lock(SteadyTime()).get() >= 0);
}

}  // namespace
}  // namespace slurm_rt::health
