#include "slurm_rt/slurm/libslurm_controller.h"

#include <sstream>

#include "api.h"
#include "libslurm_worker.h"
#include "wire.h"

namespace slurm_rt {
namespace {

using Reader = cereal::BinaryInputArchive;
using Writer = cereal::BinaryOutputArchive;

// A missing slurm.conf or controller must be reported within seconds.
constexpr Duration kConnectTimeout = std::chrono::seconds(8);

enum class CallStatus : std::uint8_t { done, usage_error, system_error };

template <class Result, class... Args>
void call_with_arguments(Result (*function)(const Args&...), Reader& request, Writer& reply) {
  std::tuple<Args...> arguments;
  std::apply([&](auto&... argument) { (request(argument), ...); }, arguments);
  if constexpr (std::is_void_v<Result>) {
    std::apply(function, arguments);
    reply(CallStatus::done);
  } else {
    reply(CallStatus::done, std::apply(function, arguments));
  }
}

template <auto Function>
void handle_call(Reader& request, Writer& reply) {
  call_with_arguments(Function, request, reply);
}

// A request identifies its function by the index in this array.
constexpr std::array kHandlers = {handle_call<api::initialize_library>,
                                  handle_call<api::select_cluster>,
                                  handle_call<api::load_cluster_names>,
                                  handle_call<api::load_nodes>,
                                  handle_call<api::load_node>,
                                  handle_call<api::load_partitions>,
                                  handle_call<api::load_reservations>,
                                  handle_call<api::drain_node>,
                                  handle_call<api::undrain_node>,
                                  handle_call<api::create_reservation>,
                                  handle_call<api::try_delete_reservation>,
                                  handle_call<api::submit_job>,
                                  handle_call<api::estimate_start_time>,
                                  handle_call<api::load_jobs>,
                                  handle_call<api::cancel_job>,
                                  handle_call<api::load_step_usage>,
                                  handle_call<api::get_libslurm_paths>,
                                  handle_call<api::ping_controller>,
                                  handle_call<api::load_settings>,
                                  handle_call<api::load_account_limits>};

std::string dispatch_request(const std::string& message) {
  std::istringstream input(message);
  std::ostringstream output;
  Reader request(input);
  Writer reply(output);
  try {
    std::size_t index = 0;
    request(index);
    kHandlers.at(index)(request, reply);
  } catch (const UsageError& error) {
    reply(CallStatus::usage_error, std::string(error.what()));
  } catch (const Error& error) {
    reply(CallStatus::system_error, std::string(error.what()));
  }
  return std::move(output).str();
}

std::string append_worker_log(std::string_view message, const LibslurmWorker& worker) {
  const std::string log = worker.read_log();
  return log.empty() ? std::string(message) : fmt::format("{} (libslurm: {})", message, log);
}

Environment make_worker_environment(const std::string& mock_file) {
  Environment environment = get_current_environment();
  environment.erase("LD_BIND_NOW");  // Slurm's plugins need lazy binding
  if (!mock_file.empty()) {
    const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path() / "../lib/slurm-rt/mock";
    std::string& library_path = environment["LD_LIBRARY_PATH"];
    library_path = library_path.empty() ? directory.string() : directory.string() + ":" + library_path;
    environment["SLURM_RT_MOCK"] = mock_file;
  }
  return environment;
}

}  // namespace

LibslurmController::LibslurmController(ClusterAddress address, std::string mock_file)
    : address_(std::move(address)), mock_file_(std::move(mock_file)) {}

LibslurmController::LibslurmController(LibslurmController&&) noexcept = default;
LibslurmController::~LibslurmController() = default;

template <auto Function, class... Args>
auto LibslurmController::call_worker(Duration timeout, const Args&... args) {
  if (!worker_) start_worker();
  std::ostringstream output;
  const std::size_t index = std::ranges::find(kHandlers, &handle_call<Function>) - kHandlers.begin();
  Writer{output}(index, args...);
  std::istringstream input;
  try {
    input.str(worker_->send_request(output.view(), timeout));
  } catch (const WorkerLostError& error) {
    const auto lost_worker = std::move(worker_);
    throw WorkerLostError("{}", append_worker_log(error.what(), *lost_worker));
  }
  Reader reply(input);
  CallStatus status{};
  reply(status);
  if (status != CallStatus::done) {
    std::string message;
    reply(message);
    if (status == CallStatus::usage_error) throw UsageError("{}", message);
    throw SystemError("{}", append_worker_log(message, *worker_));
  }
  if constexpr (!std::is_void_v<decltype(Function(args...))>) {
    decltype(Function(args...)) result;
    reply(result);
    return result;
  }
}

void LibslurmController::start_worker() {
  const Duration timeout = std::min(timeout_, kConnectTimeout);
  worker_ = std::make_unique<LibslurmWorker>(make_worker_environment(mock_file_));
  try {
    try {
      call_worker<api::initialize_library>(timeout, address_, !mock_file_.empty());
    } catch (const WorkerLostError& error) {
      throw SystemError("found no usable slurm.conf; set SLURM_CONF to its path: {}", error.what());
    }
    if (!address_.name.empty()) call_worker<api::select_cluster>(timeout, address_.name);
  } catch (const Error&) {
    worker_.reset();  // a partly initialized worker would contact the wrong cluster
    throw;
  }
}

Strings LibslurmController::load_cluster_names() {
  return call_worker<api::load_cluster_names>(kConnectTimeout);
}

LibslurmPaths LibslurmController::get_libslurm_paths() {
  return call_worker<api::get_libslurm_paths>(timeout_);
}

PingResult LibslurmController::ping() {
  try {
    PingResult result = call_worker<api::ping_controller>(timeout_);
    result.message = append_worker_log(result.message, *worker_);
    return result;
  } catch (const WorkerLostError& error) {
    return {.error = PingResult::Error::unreachable, .message = error.what()};
  }
}

SlurmSettings LibslurmController::load_settings() {
  return call_worker<api::load_settings>(std::min(timeout_, kConnectTimeout));
}

AccountLimits LibslurmController::load_account_limits(const JobOptions& options) {
  return call_worker<api::load_account_limits>(timeout_, options);
}

ClusterSnapshot LibslurmController::load_snapshot() {
  ClusterSnapshot snapshot;
  snapshot.address = address_;
  const SlurmSettings settings = load_settings();
  snapshot.name = settings.cluster;
  snapshot.max_step_node_count = settings.get_max_step_node_count();
  static_cast<NodeList&>(snapshot) = load_nodes();
  snapshot.partitions = load_partitions();
  snapshot.reservations = load_reservations();
  return snapshot;
}

NodeList LibslurmController::load_nodes() {
  return call_worker<api::load_nodes>(timeout_);
}

NodeList LibslurmController::load_node_with_type(const std::string& name) {
  return call_worker<api::load_node>(timeout_, name);
}

std::vector<Partition> LibslurmController::load_partitions() {
  return call_worker<api::load_partitions>(timeout_);
}

std::vector<Reservation> LibslurmController::load_reservations() {
  return call_worker<api::load_reservations>(timeout_);
}

std::optional<Node> LibslurmController::load_node(const std::string& name) {
  const NodeList list = load_node_with_type(name);
  const Node* found = list.find_node(name);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

SubmitReply LibslurmController::submit_job(const JobRequest& request) {
  try {
    SubmitReply reply = call_worker<api::submit_job>(timeout_, request);
    if (reply.status == SubmitReply::Status::accepted) return reply;
    // One code means too many jobs or too large a job. Only the log has the limit: "QOSMaxSubmitJobPerUserLimit".
    if (const std::string log = worker_->read_log();
        reply.status == SubmitReply::Status::over_limit && !log.empty() && !log.contains("Submit")) {
      reply.status = SubmitReply::Status::refused;
    }
    reply.message = append_worker_log(reply.message, *worker_);
    return reply;
  } catch (const WorkerLostError& error) {
    return {.status = SubmitReply::Status::unknown, .message = error.what()};
  } catch (const Error& error) {
    return {.status = SubmitReply::Status::retry_later, .message = error.what()};
  }
}

std::int64_t LibslurmController::estimate_start_time(const JobRequest& request) {
  return call_worker<api::estimate_start_time>(timeout_, request);
}

std::vector<SlurmJob> LibslurmController::load_jobs() {
  return call_worker<api::load_jobs>(timeout_);
}

void LibslurmController::cancel_job(std::uint32_t job_id) {
  call_worker<api::cancel_job>(timeout_, job_id);
}

std::vector<StepUsage> LibslurmController::load_step_usage(std::uint32_t job_id) {
  return call_worker<api::load_step_usage>(timeout_, job_id);
}

void LibslurmController::drain_node(const std::string& node, const std::string& reason) {
  call_worker<api::drain_node>(timeout_, node, reason);
}

void LibslurmController::undrain_node(const std::string& node) {
  call_worker<api::undrain_node>(timeout_, node);
}

void LibslurmController::create_reservation(const std::string& name, const Strings& nodes, const std::string& user) {
  call_worker<api::create_reservation>(timeout_, name, nodes, user);
}

bool LibslurmController::try_delete_reservation(const std::string& name) {
  return call_worker<api::try_delete_reservation>(timeout_, name);
}

int serve_controller_calls() {
  LibslurmWorker::serve_requests(dispatch_request);
  return 0;
}

}  // namespace slurm_rt
