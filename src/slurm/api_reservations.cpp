// Creates and deletes reservations.

#include "api.h"
#include "reply.h"
#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::api {

void create_reservation(const std::string& name, const Strings& nodes, const std::string& user) {
  constexpr std::uint32_t kMinutesPerYear = 365 * 24 * 60;
  std::string mutable_name = name;
  std::string hostlist = compress_hosts(nodes);
  std::string users = user;
  if (nodes.empty() || to_lower(hostlist) == "all")
    throw UsageError("'{}' is not a list of nodes to reserve", hostlist);
  resv_desc_msg_t request;
  slurm_init_resv_desc_msg(&request);  // with no start time, it starts now by the controller's clock
  request.name = mutable_name.data();
  request.node_list = hostlist.data();
  request.users = users.data();
  request.duration = kMinutesPerYear;
  request.flags = RESERVE_FLAG_MAINT | RESERVE_FLAG_IGN_JOBS;  // for nodes that are still busy, or reserved already
  // The allocator of the returned name differs between releases, so it is not freed.
  check_privileged_result(slurm_create_reservation(&request) != nullptr ? 0 : -1, "reserve " + hostlist);
}

bool try_delete_reservation(const std::string& name) {
  std::string mutable_name = name;
  reservation_name_msg_t request{};
  request.name = mutable_name.data();
  const int result = slurm_delete_reservation(&request);
  if (result != 0 && get_error_code(result) == ESLURM_RESERVATION_BUSY) return false;
  check_privileged_result(result, "delete the reservation " + name);
  return true;
}

}  // namespace slurm_rt::api
