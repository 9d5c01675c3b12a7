#include "slurm_rt/service/protocol/messages.h"

#include <doctest/doctest.h>

#include "slurm_rt/base/error.h"

namespace slurm_rt::service {
namespace {

WorkerResponse decode_text(std::string_view text) {
  return decode_worker_response(text, {.nodes = {"n1", "n2"}});
}

WorkerResponse decode_results(std::vector<NodeTestResult> results) {
  return decode_text(encode_worker_response({std::move(results)}));
}

TEST_CASE("control characters are removed from the message of a worker result") {
  const WorkerResponse response = decode_results({{.node = "n1", .failed_test = "t", .message = "a\nb\x1b"}});
  CHECK(response.node_results.at(0).message.find_first_of("\n\x1b") == std::string::npos);
}

TEST_CASE("a worker result for an unrequested or repeated node is rejected") {
  for (const char* node : {"n3", "ALL", "n[1-2]", ""}) CHECK_THROWS_AS(decode_results({{node}}), SystemError);
  CHECK_THROWS_AS(decode_results({{"n1"}, {"n1"}}), SystemError);
}

TEST_CASE("a worker result with an invalid test name or kind is rejected") {
  CHECK_THROWS_AS(decode_results({{.node = "n1", .failed_test = "t\n"}}), SystemError);
  CHECK_THROWS_AS(decode_results({{.node = "n1", .failed_test = std::string(129, 't')}}), SystemError);
  CHECK_THROWS_AS(decode_results({{"n1", static_cast<NodeTestResult::Kind>(99)}}), SystemError);
}

TEST_CASE("a truncated or deeply nested worker response is rejected") {
  CHECK_THROWS_AS(decode_text(std::string(100'000, '[')), SystemError);
  const std::string text = encode_worker_response({{{"n1", NodeTestResult::Kind::passed}}});
  for (std::size_t size = 0; size + 1 < text.size(); ++size)
    CHECK_THROWS_AS(decode_text(text.substr(0, size)), SystemError);
}

}  // namespace
}  // namespace slurm_rt::service
