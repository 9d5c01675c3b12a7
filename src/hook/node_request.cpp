#include "slurm_rt/hook/node_request.h"

#include <algorithm>

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/model/run_results.h"

namespace slurm_rt::health {
namespace {

constexpr std::string_view kMessageHeader = "errand_format = 1\n";

template <class ReadFields>
auto parse_message(const std::string& text, ReadFields read_fields) {
  const auto header_index = text.find(kMessageHeader);  // the loader or a plugin may have printed a warning before it
  if (header_index == std::string::npos)
    throw UsageError("slurm-rt and slurm-rt-hook differ in version; install them together");
  const TomlValue document = parse_toml(text.substr(header_index + kMessageHeader.size()), "errand");
  ErrorList errors;
  TableReader reader(document, errors);
  reader.require_key("node");
  auto message = read_fields(reader);
  errors.throw_if_any();  // before the reader's destructor reports unknown keys
  return message;
}

}  // namespace

std::string format_node_request(const NodeRequest& request) {
  std::string text = fmt::format("{}node = {}\npartitions = {}\npatience = '{}ms'\n", kMessageHeader,
                                 quote_toml_string(request.node), request.needs_partitions, request.timeout.count());
  if (!request.state_request) return text;
  const auto* drain = std::get_if<DrainRequest>(&*request.state_request);
  const DrainReason reason = drain != nullptr ? drain->reason : DrainReason{get_owner(*request.state_request)};
  text += fmt::format("check = {}\ndrain = {}\nmessage = {}\nhold = {}\n", quote_toml_string(reason.owner.name),
                      drain != nullptr, quote_toml_string(reason.message), reason.is_held);
  text += fmt::format("audit_log = {}\n", quote_toml_string(request.audit_log_path));
  if (drain != nullptr && drain->replaced_owner)
    text += fmt::format("relieves = {}\n", quote_toml_string(drain->replaced_owner->name));
  return text;
}

NodeRequest parse_node_request(const std::string& text) {
  return parse_message(text, [](TableReader& reader) {
    NodeRequest request{.node = reader.read_string("node").value_or(""),
                        .needs_partitions = reader.read_boolean("partitions").value_or(false),
                        .timeout = reader.read_duration("patience").value_or(Duration(1)),
                        .audit_log_path = reader.read_string("audit_log").value_or("")};
    const auto make_owner = [](const std::string& name) { return DrainOwner{DrainOwner::Kind::check, name}; };
    if (const auto owner = reader.read_parsed("check", make_owner)) {
      reader.require_key("drain");
      request.state_request = DrainRequest{.reason = {.owner = *owner,
                                                      .is_held = reader.read_boolean("hold").value_or(false),
                                                      .message = reader.read_string("message").value_or("")},
                                           .replaced_owner = reader.read_parsed("relieves", make_owner)};
      if (reader.read_boolean("drain") != true) request.state_request = UndrainRequest{*owner};
    }
    return request;
  });
}

std::string format_node_response(const NodeResponse& response) {
  return fmt::format(
      "{}node = {}\ndrained = {}\nreason = {}\nfeatures = {}\npartitions = {}\nwrote = {}\naccount = {}\n",
      kMessageHeader, quote_toml_string(response.node.name), response.node.state.has_any_flag(NodeState::drain),
      quote_toml_string(sanitize_text(response.node.reason)), format_toml(response.attributes.features),
      format_toml(response.attributes.partitions), response.is_state_changed, quote_toml_string(response.log_message));
}

NodeResponse parse_node_response(const std::string& text) {
  return parse_message(text, [](TableReader& reader) {
    reader.require_key("account");  // the last key, so a truncated response is rejected
    const NodeState state{.flags = reader.read_boolean("drained") == true ? NodeState::drain : 0U};
    return NodeResponse{
        .node = {.name = reader.read_string("node").value_or(""),
                 .state = state,
                 .reason = reader.read_string("reason").value_or("")},
        .attributes = {.features = reader.read_strings("features"), .partitions = reader.read_strings("partitions")},
        .is_state_changed = reader.read_boolean("wrote").value_or(false),
        .log_message = reader.read_string("account").value_or("")};
  });
}

std::string get_slurm_rt_path(const HealthConfig& config) {
  return config.program.empty() ? (fs::read_symlink("/proc/self/exe").parent_path() / "slurm-rt").string()
                                : config.program;
}

NodeResponse send_node_request(const std::string& program, const Environment& environment, NodeRequest request) {
  const Duration timeout = request.timeout;
  // slurm-rt gets a shorter timeout, because it can report the cause.
  request.timeout = std::max(Duration(1), timeout - std::min(timeout / 5, Duration(500)));
  const CommandResult result = run_command({.argv = {program, "health", "errand", format_node_request(request)},
                                            .environment = environment,
                                            .timeout = timeout,
                                            .grace_period = Duration(20)});
  if (!result.exit_status) throw SystemError("no answer from the controller in {}", format_duration(timeout));
  if (*result.exit_status == 0) return parse_node_response(result.output);
  const std::string output = sanitize_text(trim(result.output), 400);
  if (*result.exit_status == kExitUnknownNode)
    throw UnknownNodeError("the controller knows no node '{}'", request.node);
  if (*result.exit_status == std::to_underlying(ExitStatus::system_error))
    throw SystemError("the request to the controller failed: {}", output);
  throw SystemError("{} does not work (exit status {}): {}", program, *result.exit_status, output);
}

}  // namespace slurm_rt::health
