// Creates and deletes reservations, and determines which jobs they exclude from a node.
#include "controller/controller.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/users.h"

namespace mock_slurm {
namespace {

// A node that is in two reservations is usable only by the one with the higher priority.
int get_priority(const ReservationInfo& info) {
  if ((info.flags & RESERVE_FLAG_MAINT) != 0) return 2;
  return (info.flags & RESERVE_FLAG_OVERLAP) != 0 ? 1 : 0;
}

bool overlaps_interval(const ReservationInfo& info, WallTime begin, WallTime end) {
  return to_wall_time(info.start_time) <= end && begin < to_wall_time(info.end_time);
}

// Returns the first unused name of the form USERS_N, or ACCOUNTS_N if `info` has no users.
std::string generate_reservation_name(const Cluster& cluster, const ReservationInfo& info) {
  for (int number = 1;; ++number) {
    auto name = fmt::format("{}_{}", info.users.empty() ? info.accounts : info.users, number);
    if (find_reservation(cluster, name) == nullptr) return name;
  }
}

}  // namespace

const Reservation* find_reservation(const Cluster& cluster, const std::string& name) {
  for (const auto& reservation : cluster.reservations) {
    if (reservation.info.name == name) return &reservation;
  }
  return nullptr;
}

const Reservation& get_usable_reservation(const Cluster& cluster, const JobSpec& spec) {
  const Reservation* reservation = find_reservation(cluster, spec.reservation);
  if (reservation == nullptr || reservation->info.end_time <= time(nullptr)) {
    throw SlurmError{ESLURM_RESERVATION_INVALID};
  }
  const auto users = split(reservation->info.users, ",");
  const auto accounts = split(reservation->info.accounts, ",");
  const bool allows_user = users.empty() || std::ranges::contains(users, get_user_name(spec.uid)) ||
                           std::ranges::contains(users, std::to_string(spec.uid));
  const bool allows_account = accounts.empty() || std::ranges::contains(accounts, spec.account);
  if (!allows_user || !allows_account) throw SlurmError{ESLURM_RESERVATION_ACCESS};
  return *reservation;
}

bool is_reserved_for_others(const Cluster& cluster, const Job& job, NodeIndex index, WallTime now) {
  const Reservation* job_reservation = find_reservation(cluster, job.spec.reservation);
  const WallTime job_end = now + job.info.time_limit_minutes * cluster.settings.minute_duration;
  return std::ranges::any_of(cluster.reservations, [&](const Reservation& other) {
    return (job_reservation == nullptr || get_priority(other.info) > get_priority(job_reservation->info)) &&
           overlaps_interval(other.info, now, job_end) && other.nodes.contains(index);
  });
}

std::uint32_t get_reservation_state_flags(const Cluster& cluster, NodeIndex index, WallTime now) {
  std::uint32_t flags = 0;
  for (const auto& [info, nodes] : cluster.reservations) {
    if (!overlaps_interval(info, now, now) || !nodes.contains(index)) continue;
    flags |= NODE_STATE_RES | ((info.flags & RESERVE_FLAG_MAINT) != 0 ? NODE_STATE_MAINT : 0);
  }
  return flags;
}

void add_reservation(Cluster& cluster, Reservation reservation) {
  reservation.info.nodes = format_node_list(cluster, std::vector(reservation.nodes.begin(), reservation.nodes.end()));
  for (const auto boundary : {reservation.info.start_time, reservation.info.end_time}) {
    cluster.events.emplace(to_wall_time(boundary), Event{.type = EventType::scheduler_wakeup});
  }
  cluster.reservations.push_back(std::move(reservation));
}

std::vector<ReservationInfo> load_reservations(Cluster& cluster, Caller /*caller*/, const EmptyMessage& /*request*/) {
  std::vector<ReservationInfo> infos;
  for (const auto& reservation : cluster.reservations) infos.push_back(reservation.info);
  return infos;
}

std::string create_reservation(Cluster& cluster, Caller caller, const ReservationInfo& request) {
  caller.require_admin();
  const auto nodes = find_nodes(cluster, request.nodes);
  ReservationInfo info = request;
  if (nodes.empty() || (info.users.empty() && info.accounts.empty())) throw SlurmError{ESLURM_RESERVATION_INVALID};
  if (info.name.empty()) info.name = generate_reservation_name(cluster, info);
  if (find_reservation(cluster, info.name) != nullptr) throw SlurmError{ESLURM_RESERVATION_NAME_DUP};
  for (const auto index : nodes) {
    for (const auto& other : cluster.reservations) {
      if (get_priority(info) == 0 && get_priority(other.info) == 0 && other.nodes.contains(index) &&
          info.start_time < other.info.end_time && other.info.start_time < info.end_time) {
        throw SlurmError{ESLURM_RESERVATION_OVERLAP};
      }
    }
    const bool is_busy = cluster.nodes[index].count_allocated_cpus() > 0;
    if (is_busy && info.start_time <= time(nullptr) && (info.flags & RESERVE_FLAG_IGN_JOBS) == 0) {
      throw SlurmError{ESLURM_NODES_BUSY};
    }
  }
  info.node_count = nodes.size();
  info.flags |= RESERVE_FLAG_SPEC_NODES;
  add_reservation(cluster, {.info = info, .nodes = {nodes.begin(), nodes.end()}});
  return info.name;
}

EmptyMessage delete_reservation(Cluster& cluster, Caller caller, const std::string& name) {
  caller.require_admin();
  if (find_reservation(cluster, name) == nullptr) throw SlurmError{ESLURM_RESERVATION_INVALID};
  for (const auto& [job_id, job] : cluster.jobs) {
    if (job.info.reservation == name && !job.has_ended()) throw SlurmError{ESLURM_RESERVATION_BUSY};
  }
  std::erase_if(cluster.reservations, [&](const Reservation& reservation) { return reservation.info.name == name; });
  return {};
}

}  // namespace mock_slurm
