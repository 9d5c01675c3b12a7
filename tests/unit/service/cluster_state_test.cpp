#include <doctest/doctest.h>

#include "monitor_fixture.h"

namespace slurm_rt::service {
namespace {

constexpr std::string_view kStoredState =
    R"({"address":{"name":"","slurm_conf":"/c"},"alerts":{"cap:s":"text"},)"
    R"("changes":[{"change":"drained_again","node":"n1","reason":"r"}],"cluster":"a","dockets":{"n1":{"back":0.0,)"
    R"("drained":7.5,"failed_returns":1,"held":false,"out":true,"retested":0.0,"returns":[3.0,4.0]}},"drains":1,)"
    R"("format":1,"has_jobs":false,"quarantine":{"nodes":["n1"],"reservation":"q","returnees":[{"node":"n1",)"
    R"("reason":"r"}]},"reserved":true,"returns":2,"suites":{"s":[{"exempt":true,"failed":0.0,"nodes":["n2","n3"],)"
    R"("setbacks":0,"tested":0.0,"tried":0.0},{"exempt":false,"failed":0.0,"nodes":["n1"],"setbacks":2,"tested":1.0,)"
    R"("tried":1.25}]}})"
    "\n";

ClusterServiceState decode_edited_state(std::string_view old_text, std::string_view new_text) {
  std::string text(kStoredState);
  return decode_cluster_state(text.replace(text.find(old_text), old_text.size(), new_text), "file");
}

TEST_CASE("a stored state is written back byte for byte, and its time 0 is null") {
  const ClusterServiceState state = decode_cluster_state(kStoredState, "file");
  CHECK(encode_cluster_state(state) == kStoredState);
  const NodeTestHistory expected{
      .attempted_at = from_unix_seconds(1.25), .tested_at = from_unix_seconds(1), .unsuccessful_count = 2};
  CHECK((state.test_histories.at("s").at("n1") == expected));
  CHECK_FALSE(state.drain_histories.at("n1").retested_at.has_value());
}

TEST_CASE("an unknown stored change is read as an undrain for a retest") {
  CHECK(decode_edited_state("drained_again", "newer").return_changes.at(0).kind ==
        NodeChange::Kind::undrained_for_retest);
}

TEST_CASE("a state with another format, a missing key or a wrong type is rejected") {
  CHECK_THROWS_AS(decode_edited_state(R"("format":1)", R"("format":2)"), UsageError);
  CHECK_THROWS_AS(decode_edited_state("has_jobs", "other"), UsageError);
  CHECK_THROWS_AS(decode_edited_state("[3.0,4.0]", "3.0"), UsageError);
}

TEST_CASE("a status is written back byte for byte") {
  const std::string text =
      R"({"clusters":[{"activity":"waiting","alerts":{},"cycles":3,"drained":[{"held":true,"node":"n1","reason":"r",)"
      R"("retest":0.0}],"drains":1,"looked":5.5,"name":"a","nodes":2,"returns":0,"suites":[{"every":60.0,"exempt":0,)"
      R"("failing":0,"failing_nodes":"","fresh":0,"name":"s","oldest":0.0,"stale":1}],"testing":0}],"format":1,)"
      R"("mock":false,"pid":9,"refused_config":"","report_only":false,"running":true,"updated":6.0})"
      "\n";
  CHECK(encode_status(decode_status(text, "file")) == text);
}

TEST_CASE("the delay before a retest doubles, up to the shortest interval") {
  const ServiceSettings settings{.suites = {{{}, 1h}}};
  for (const auto& [count, delay] : {std::pair(0U, 600), {1, 1200}, {2, 2400}, {3, 3600}, {5000, 3600}})
    CHECK(to_seconds(get_retest_time({.retested_at = kNow, .failed_return_count = count}, settings) - kNow) == delay);
}

TEST_CASE("a test that has just broken cannot use the drain limit of earlier passes") {
  const auto allows_drains = [](int batch_size, int failed_count, const ServiceSettings& settings = {}) {
    ClusterServiceState state;
    for (int index = 0; index < 1000; ++index) {
      const WallTime time = index < batch_size ? kNow : kNow - 1h;
      state.test_histories["s"][std::to_string(index)] = {
          .attempted_at = time, .tested_at = time, .failed_at = index < failed_count ? time : OptionalTime()};
    }
    const ConfirmedFailure failure;
    return !plan_drains({&failure, 1}, make_drain_policy(state, "s", settings, kNow), kNow).empty();
  };
  CHECK(allows_drains(1000, 100));
  CHECK_FALSE(allows_drains(1000, 101));
  CHECK_FALSE(allows_drains(20, 20));
  CHECK(allows_drains(20, 10));
  CHECK(allows_drains(2, 2));
  CHECK_FALSE(allows_drains(3, 3));
  CHECK(allows_drains(4, 3));
  CHECK(allows_drains(20, 20, {.max_drain = CountOrPercent{50}}));
}

TEST_CASE("an undrained failure counts against the drain limit of its own suite group only") {
  const ClusterServiceState state{
      .test_histories = {{"a", {{"n1", {.tested_at = kNow, .failed_at = kNow}}}}, {"b", {}}}};
  CHECK(make_drain_policy(state, "a", {}, kNow).limit->failed_count == 1);
  CHECK(make_drain_policy(state, "b", {}, kNow).limit->failed_count == 0);
}

}  // namespace
}  // namespace slurm_rt::service
