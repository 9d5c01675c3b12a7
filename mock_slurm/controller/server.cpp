// The controller process: one thread that serves all clusters of a site, and exits when it is idle.
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <list>

#include "common/connection.h"
#include "controller/controller.h"
#include "controller/saved_state.h"
#include "node/process_tree.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

struct Client {
  FileDescriptor socket;
  Caller caller;
  std::string input_buffer, output_buffer;

  void queue_reply(const Reply& reply) { output_buffer += make_frame(encode(reply)); }

  // Returns false if the client has disconnected.
  bool flush_output() {
    if (output_buffer.empty()) return static_cast<bool>(socket);
    const auto sent_count = send(socket.get(), output_buffer.data(), output_buffer.size(), MSG_NOSIGNAL);
    if (sent_count > 0) output_buffer.erase(0, sent_count);
    return sent_count >= 0 || errno == EAGAIN;
  }
};

// A library call that has not been executed or has not been answered.
struct PendingCall {
  std::weak_ptr<Client> client;
  Caller caller;
  Cluster* cluster;
  Request request;
  WallTime deadline;
  std::set<EventType> faults;
  bool is_executed = false;
};

// Returns true if `call` needs no further processing. As with Slurm, a call to a controller that is down is retried
// until its deadline and then has no effect. A call to a stalled controller is executed even after its deadline.
bool try_complete_call(PendingCall& call) {
  const WallTime now = get_wall_time();
  const auto client = call.client.lock();
  const bool is_down = now < call.cluster->down_until;
  if (!is_down && now >= call.cluster->stalled_until && !call.is_executed) {
    call.is_executed = true;
    const auto reply = call.faults.contains(EventType::submit_limit)
                           ? Reply{.error_code = ESLURM_ACCOUNTING_POLICY}
                           : dispatch_request(*call.cluster, call.caller, call.request);
    if (!call.faults.contains(EventType::reply_lost)) {
      if (client) client->queue_reply(reply);
      return true;
    }
  }
  if (client && now < call.deadline) return false;
  const bool is_refused = is_down && !call.is_executed;
  const int code = is_refused ? SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR : SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT;
  if (client) client->queue_reply({.error_code = code});
  call.client.reset();
  return is_down || call.is_executed;
}

class Server {
 public:
  Server(SiteLocation location, Site site, FileDescriptor listener)
      : location_(std::move(location)), site_(std::move(site)), listener_(std::move(listener)) {
    for (auto& cluster : site_.clusters) cluster.state_directory = location_.state_directory;
    struct stat status{};
    stat(location_.state_directory.c_str(), &status);
    slurm_user_id_ = status.st_uid;
    sigset_t signals{};
    for (const int number : {SIGCHLD, SIGTERM}) sigaddset(&signals, number);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    signal_fd_ = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void run() {
    // The process that started the controller has not connected yet.
    const WallTime first_client_deadline = get_wall_time() + Seconds(2);
    do {
      poll_sockets();
      handle_signals();
      for (auto& cluster : site_.clusters) process_due_events(cluster);
      pending_calls_.remove_if(try_complete_call);
      for (auto& cluster : site_.clusters) schedule_jobs(cluster);
      std::erase_if(clients_, [](const auto& client) { return !client->flush_output(); });
      // Each step supervisor kills its job when this process exits.
      if (should_exit_unsaved_ || !fs::exists(location_.state_directory / "socket")) return;
    } while (has_work() || (!has_sent_handshake_ && get_wall_time() < first_client_deadline));
    listener_ = FileDescriptor();
    save_site(location_, site_);
  }

 private:
  [[nodiscard]] bool has_work() const {
    constexpr Seconds kMaxEventWait{600};
    const auto may_start_job = [&](const auto& event) {
      return event.first < get_wall_time() + kMaxEventWait && event.second.job_id == 0;
    };
    return !clients_.empty() || std::ranges::any_of(site_.clusters, [&](const Cluster& cluster) {
      const bool will_execute_call = cluster.stalled_until != kInfiniteTime &&
                                     std::ranges::contains(pending_calls_, &cluster, &PendingCall::cluster);
      return will_execute_call || !cluster.active_job_ids.empty() ||
             (!cluster.pending_job_ids.empty() && std::ranges::any_of(cluster.events, may_start_job));
    });
  }

  [[nodiscard]] Duration compute_poll_timeout() const {
    Seconds timeout{pending_calls_.empty() ? 1 : 0.005};
    for (const auto& cluster : site_.clusters) {
      if (!cluster.events.empty()) timeout = std::min(timeout, cluster.events.begin()->first - get_wall_time());
    }
    return std::chrono::ceil<Duration>(std::max(timeout, Seconds(0)));
  }

  void poll_sockets() {
    std::vector<pollfd> poll_fds;
    for (const auto& client : clients_) {
      const short events = client->output_buffer.empty() ? POLLIN : POLLOUT;
      poll_fds.push_back({.fd = client->socket.get(), .events = events});
    }
    poll_fds.push_back({.fd = signal_fd_.get(), .events = POLLIN});
    poll_fds.push_back({.fd = listener_.get(), .events = POLLIN});
    poll(poll_fds.data(), poll_fds.size(), static_cast<int>(compute_poll_timeout().count()));
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (poll_fds[index].revents != 0) read_requests(clients_[index]);
    }
    if (poll_fds.back().revents != 0) accept_client();
  }

  void accept_client() {
    FileDescriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    const Caller caller{.uid = peer.uid, .is_admin = peer.uid == 0 || peer.uid == slurm_user_id_};
    clients_.push_back(std::make_shared<Client>(Client{.socket = std::move(socket), .caller = caller}));
  }

  void read_requests(const std::shared_ptr<Client>& client) {
    if (!read_chunk(client->socket.get(), client->input_buffer)) client->socket = FileDescriptor();
    while (auto frame = take_frame(client->input_buffer)) handle_request(client, decode<Request>(std::move(*frame)));
  }

  void handle_request(const std::shared_ptr<Client>& client, Request request) {
    const auto cluster = request.cluster_name.empty()
                             ? site_.clusters.begin()
                             : std::ranges::find(site_.clusters, request.cluster_name, &Cluster::name);
    if (request.call_name == "hello") {
      Handshake handshake{.digest = location_.digest, .has_accounting = site_.has_accounting};
      for (const auto& site_cluster : site_.clusters) handshake.cluster_names.push_back(site_cluster.name);
      client->queue_reply({.payload = encode(handshake)});
      has_sent_handshake_ = true;
    } else if (request.call_name == "reset") {
      should_exit_unsaved_ = client->caller.is_admin;
      if (should_exit_unsaved_) delete_saved_site(location_);
      client->queue_reply({.error_code = should_exit_unsaved_ ? 0 : ESLURM_USER_ID_MISSING});
    } else if (cluster == site_.clusters.end()) {
      client->queue_reply({.error_code = SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR});
    } else if (!request.is_library_call) {
      process_due_events(*cluster);
      client->queue_reply(dispatch_request(*cluster, client->caller, request));
    } else {
      ++cluster->request_counts[request.call_name];
      auto faults = inject_call_faults(*cluster, request.call_name);
      pending_calls_.push_back({.client = client,
                                .caller = client->caller,
                                .cluster = &*cluster,
                                .request = std::move(request),
                                .deadline = get_wall_time() + cluster->settings.message_timeout,
                                .faults = std::move(faults)});
    }
  }

  void handle_signals() {
    for (signalfd_siginfo info{}; read(signal_fd_.get(), &info, sizeof info) > 0;) {
      if (info.ssi_signo == SIGTERM) should_exit_unsaved_ = true;
    }
    while (true) {
      int wait_status = 0;
      const pid_t pid = waitpid(-1, &wait_status, WNOHANG);
      if (pid <= 0) return;
      for (auto& cluster : site_.clusters) {
        if (const auto entry = cluster.job_id_by_supervisor.extract(pid)) {
          handle_script_exit(cluster, cluster.jobs.at(entry.mapped()), wait_status);
        }
      }
    }
  }

  SiteLocation location_;
  Site site_;
  FileDescriptor listener_, signal_fd_;
  uid_t slurm_user_id_ = 0;  // the owner of the state directory has the privileges of SlurmUser
  std::vector<std::shared_ptr<Client>> clients_;
  std::list<PendingCall> pending_calls_;
  bool has_sent_handshake_ = false, should_exit_unsaved_ = false;
};

// Returns true in the daemon. Returns false in the calling process, and only after the daemon has its own session,
// because the caller's process group may be killed as soon as the caller exits.
bool daemonize(const fs::path& state_directory) {
  const FileDescriptor log = open_file(state_directory / "log", O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
    return false;
  }
  setsid();
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  if (fork() != 0) _exit(0);
  fs::current_path("/");
  return true;
}

}  // namespace

void start_controller() {
  close_inherited_descriptors();
  get_mock_directory();  // caches the result before a rebuild or an upgrade can replace the executable
  const auto location = SiteLocation::load_from_environment();
  const auto& directory = location.state_directory;
  const FileDescriptor lock = open_file(directory / "lock", O_RDONLY | O_CREAT | O_NOFOLLOW);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  auto site = restore_site(location);
  FileDescriptor listener = create_listener(directory);
  if (!listener) throw SystemError("cannot listen in {}: {}", directory.string(), format_errno());
  if (daemonize(directory)) Server(location, std::move(site), std::move(listener)).run();
}

}  // namespace mock_slurm
