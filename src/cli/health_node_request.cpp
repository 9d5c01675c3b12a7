// `slurm-rt health errand`: executes a request of slurm-rt-hook, as root.

#include "commands.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/hook/node_request.h"
#include "slurm_rt/node_control/node_state_writer.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt::health {
namespace {

NodeResponse apply_state_request(Controller& controller, const NodeRequest& request,
                                 const NodeStateRequest& state_request) {
  // A full disk can be the cause of the drain, so a write failure must not prevent it. The hook also logs to syslog.
  std::string audit_error;
  const auto on_write_failure = [&](const std::string& /*line*/, const SystemError& error) {
    audit_error = fmt::format("; not in the audit log: {}", error.what());
  };
  const AuditLog audit_log{
      .file = request.audit_log_path, .requester = "slurm-rt-hook", .on_write_failure = on_write_failure};
  const NodeWriteResult result = write_node_state(controller, audit_log, request.node, state_request);
  return {.node = result.after,
          .is_state_changed = result.decision.is_write(),
          .log_message = format_decision(result.before, result.decision) + audit_error};
}

// Returns null if the controller does not have the node.
std::optional<NodeResponse> query_node(LibslurmController& controller, const NodeRequest& request) {
  const NodeList list = controller.load_node_with_type(request.node);
  const Node* node = list.find_node(request.node);
  if (node == nullptr) return std::nullopt;
  NodeResponse response{.node = *node, .attributes = {.features = list.node_types.at(node->type_index).features}};
  if (!request.needs_partitions) return response;
  for (const auto& partition : controller.load_partitions()) {
    if (!partition.nodes.empty() && hostlist_contains(partition.nodes, request.node))
      response.attributes.partitions.push_back(partition.name);
  }
  return response;
}

int handle_node_request(const NodeRequest& request, const GlobalOptions& global) {
  LibslurmController controller({}, global.get_mock_file());
  controller.set_timeout(request.timeout);
  const std::optional<NodeResponse> response = request.state_request
                                                   ? apply_state_request(controller, request, *request.state_request)
                                                   : query_node(controller, request);
  if (!response) {
    // `slurm-rt-hook --verify` of release 0.2.0 searches for "knows no node".
    print_diagnostic(fmt::format("the controller knows no node '{}'", request.node));
    return kExitUnknownNode;
  }
  print_output(format_node_response(*response));
  return 0;
}

}  // namespace
}  // namespace slurm_rt::health

void slurm_rt::declare_node_request_command(CommandLine& group) {
  auto command = group.add_command("errand", "");
  const auto text = std::make_shared<std::string>();
  command.add_option("REQUEST", "TEXT", *text, "");
  command.set_action([text](const GlobalOptions& global) {
    return health::handle_node_request(health::parse_node_request(*text), global);
  });
}
