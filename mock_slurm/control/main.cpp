// The entry point of mock-slurm: the control commands, the controller (`serve`), and srun if argv[0] has that name.
#include <unistd.h>

#include "common/names.h"
#include "control/show.h"
#include "controller/controller.h"
#include "node/srun.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

constexpr std::string_view kUsage = R"(usage: mock-slurm [--mock CLUSTER.toml] [-M CLUSTER] COMMAND

  show jobs|nodes|reservations|requests     print them as JSON
  drain|down NODES REASON
  resume NODES
  occupy NODES [CPUS]                       allocate them to another user's job
  release NODES                             end that job
  kill|boot NODES                           power them off or on
  reserve NAME NODES USERS [maint]
  unreserve NAME
  cancel JOB
  stop|start|stall|continue                 change the controller's availability
  hold                                      keep the controller running until standard input closes
  reset                                     end all jobs and restore the state of the cluster file)";

std::uint32_t parse_positive_integer(const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number < 1 || *number > INT32_MAX) throw UsageError("'{}' is not a positive number", text);
  return *number;
}

void run_subcommand(Connection& controller, const std::string& name, const Strings& arguments) {
  constexpr time_t kSecondsPerDay = 86400;
  const auto matches_command = [&](const Strings& names, std::size_t argument_count) {
    return std::ranges::contains(names, name) && arguments.size() == argument_count;
  };
  if (matches_command({"show"}, 1)) {
    fmt::print("{}\n", load_as_json(controller, arguments[0]));
  } else if (matches_command({"drain", "down"}, 2)) {
    const std::uint32_t state = name == "drain" ? NODE_STATE_DRAIN : std::uint32_t{NODE_STATE_DOWN};
    controller.call("update_node", NodeUpdate{.nodes = arguments[0], .state = state, .reason = arguments[1]});
  } else if (matches_command({"resume"}, 1)) {
    controller.call("update_node", NodeUpdate{.nodes = arguments[0], .state = NODE_RESUME});
  } else if (matches_command({"occupy"}, 2)) {
    const auto cpus = static_cast<int>(parse_positive_integer(arguments[1]));
    controller.call("control", ControlCommand{.name = name, .nodes = arguments[0], .cpus = cpus});
  } else if (matches_command({"occupy", "release", "kill", "boot"}, 1)) {
    controller.call("control", ControlCommand{.name = name, .nodes = arguments[0]});
  } else if (matches_command({"stop", "start", "stall", "continue"}, 0)) {
    controller.call("control", ControlCommand{.name = name});
  } else if (matches_command({"reserve"}, 3) || (matches_command({"reserve"}, 4) && arguments[3] == "maint")) {
    ReservationInfo reservation{.name = arguments[0], .nodes = arguments[1], .users = arguments[2]};
    reservation.flags = RESERVE_FLAG_IGN_JOBS | (arguments.size() == 4 ? RESERVE_FLAG_MAINT : 0);
    reservation.start_time = time(nullptr);
    reservation.end_time = reservation.start_time + kSecondsPerDay;
    controller.call("create_reservation", reservation);
  } else if (matches_command({"unreserve"}, 1)) {
    controller.call("delete_reservation", arguments[0]);
  } else if (matches_command({"cancel"}, 1)) {
    controller.call("cancel", parse_positive_integer(arguments[0]));
  } else if (matches_command({"hold"}, 0)) {
    write_all(STDOUT_FILENO, "up\n", "standard output");
    for (std::string ignored; read_chunk(STDIN_FILENO, ignored);) ignored.clear();
  } else if (matches_command({"reset"}, 0)) {
    controller.call("reset");
  } else {
    throw UsageError("{}", kUsage);
  }
}

void run_command_line(Strings arguments) {
  std::string cluster_name;
  while (arguments.size() >= 2 && (arguments[0] == "--mock" || arguments[0] == "-M")) {
    if (arguments[0] == "-M") cluster_name = arguments[1];
    if (arguments[0] == "--mock") setenv(kClusterFileVariable, arguments[1].c_str(), 1);
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  if (arguments.empty() || arguments[0].starts_with('-')) throw UsageError("{}", kUsage);
  if (arguments[0] == "serve") {
    start_controller();
    return;
  }
  auto controller =
      Connection::connect_or_start(SiteLocation::load_from_environment(), get_mock_directory() / "mock-slurm");
  const auto& known_names = controller.get_handshake().cluster_names;
  if (!cluster_name.empty() && !std::ranges::contains(known_names, cluster_name)) {
    throw UsageError("unknown cluster '{}'; {}", cluster_name, format_suggestion(cluster_name, known_names));
  }
  controller.cluster_name = cluster_name;
  run_subcommand(controller, arguments[0], {arguments.begin() + 1, arguments.end()});
}

}  // namespace
}  // namespace mock_slurm

int main(int argc, char** argv) {
  const bool is_srun = std::string_view(argv[0]).ends_with("srun");
  const char* prefix = is_srun ? "srun: error: " : "";
  try {
    if (is_srun) return mock_slurm::run_srun(argc, argv);
    mock_slurm::run_command_line({argv + 1, argv + argc});
    return 0;
  } catch (const mock_slurm::SlurmError& error) {
    std::fprintf(stderr, "%s%s\n", prefix, mock_slurm::get_error_message(error.code));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s%s\n", prefix, error.what());
  }
  return 1;
}
