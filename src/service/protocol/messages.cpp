// Both ends run the same binary, so the messages have no format version.

#include "slurm_rt/service/protocol/messages.h"

#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/service/protocol/json_fields.h"

namespace slurm_rt::service {

template <>
constexpr auto kFields<WorkerRequest> =
    std::tuple(Field("kind", &WorkerRequest::kind), Field("suites", &WorkerRequest::suite_group_index),
               Field("nodes", &WorkerRequest::nodes), Field("quarantine", &WorkerRequest::return_batch),
               Field("address", &WorkerRequest::address), Field("user", &WorkerRequest::user),
               Field("site_file", &WorkerRequest::site_file), Field("site_text", &WorkerRequest::site_text),
               Field("mock", &WorkerRequest::mock_file));
template <>
constexpr auto kFields<NodeTestResult> = std::tuple(
    Field("node", &NodeTestResult::node), Field("kind", &NodeTestResult::kind),
    Field("test", &NodeTestResult::failed_test), Field("message", &NodeTestResult::message),
    Field("compared", &NodeTestResult::is_compared), Field("peers_needed", &NodeTestResult::required_peer_count));
template <>
constexpr auto kFields<WorkerResponse> =
    std::tuple(Field("findings", &WorkerResponse::node_results), Field("company", &WorkerResponse::min_batch_size),
               Field("run_dir", &WorkerResponse::run_directory), Field("trouble", &WorkerResponse::error),
               Field("finished", &WorkerResponse::is_finished));

std::string format_json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string encode_worker_request(const WorkerRequest& request) {
  return format_json_line(encode_json(request));
}

WorkerRequest decode_worker_request(std::string_view text) {
  WorkerRequest request;
  decode_json(Json::parse(text), request);
  return request;
}

std::string encode_worker_response(const WorkerResponse& response) {
  return format_json_line(encode_json(response));
}

WorkerResponse decode_worker_response(std::string_view text, const WorkerRequest& request) {
  constexpr int kMaxDepth = 3;
  constexpr std::size_t kMaxTestNameSize = 128;
  WorkerResponse response;
  try {
    const auto check_depth = [&](int depth, Json::parse_event_t, Json&) {
      if (depth > kMaxDepth) throw SystemError("the service worker's response is nested too deeply");
      return true;
    };
    decode_json(Json::parse(text, check_depth), response);
  } catch (const Json::exception& error) {
    throw SystemError("the service worker's response is malformed: {}", sanitize_text(error.what(), 200));
  }
  std::set<std::string_view> remaining_nodes(request.nodes.begin(), request.nodes.end());
  for (NodeTestResult& result : response.node_results) {
    if (remaining_nodes.erase(result.node) == 0) {
      throw SystemError("the service worker's response has a duplicate or unrequested result for '{}'",
                        sanitize_text(result.node, 80));
    }
    const std::string test = result.failed_test.value_or("");
    if (result.kind > NodeTestResult::Kind::ready || test.size() > kMaxTestNameSize || sanitize_text(test) != test)
      throw SystemError("the service worker's result for {} is malformed", result.node);
    result.message = sanitize_text(result.message);
  }
  response.run_directory = sanitize_text(response.run_directory);
  if (response.error) response.error = sanitize_text(*response.error, 2000);
  if (response.error == "") response.error.reset();
  return response;
}

}  // namespace slurm_rt::service
