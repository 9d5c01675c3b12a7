// The libslurm functions for nodes, partitions and reservations.
#include "library/library.h"

namespace mock_slurm {
namespace {

std::optional<std::string> to_optional_string(const char* text) {
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

void fill_node_record(node_info_t& record, const NodeInfo& node, Arena& arena) {
  record.name = record.node_hostname = record.node_addr = arena.copy_string(node.name);
  record.arch = arena.copy_string(node.arch);
  record.features = arena.copy_string(node.features);
  record.features_act = arena.copy_string(node.active_features);
  record.gres = arena.copy_string(node.gres);
  record.reason = arena.copy_string(node.reason);
  record.comment = arena.copy_string(node.comment);
  record.extra = arena.copy_string(node.extra);
  record.node_state = node.state;
  record.next_state = record.owner = NO_VAL;
  record.reason_uid = node.reason_uid;
  record.reason_time = node.reason_time;
  record.boot_time = record.slurmd_start_time = node.boot_time;
  record.cpus = record.cpus_efctv = node.cpus;
  record.boards = 1;
  record.sockets = node.sockets;
  record.threads = node.threads;
  record.cores = std::max(node.cpus / node.sockets / node.threads, 1);
  record.real_memory = record.free_mem = node.memory_mb;
}

void fill_partition_record(partition_info_t& record, const PartitionInfo& partition, Arena& arena) {
  record.name = arena.copy_string(partition.name);
  record.nodes = arena.copy_string(partition.nodes);
  record.allow_accounts = arena.copy_string(partition.accounts);
  record.allow_qos = arena.copy_string(partition.qos);
  record.state_up = partition.state;
  record.flags = partition.flags;
  record.max_time = partition.max_minutes;
  record.default_time = NO_VAL;
  record.max_nodes = partition.max_nodes;
  record.max_cpus_per_node = INFINITE;
  record.max_share = 1;
  record.total_nodes = partition.node_count;
  record.total_cpus = partition.cpus;
}

void fill_reservation_record(reserve_info_t& record, const ReservationInfo& reservation, Arena& arena) {
  record.name = arena.copy_string(reservation.name);
  record.node_list = arena.copy_string(reservation.nodes);
  record.users = arena.copy_string(reservation.users);
  record.accounts = arena.copy_string(reservation.accounts);
  record.partition = arena.copy_string(reservation.partition);
  record.flags = reservation.flags;
  record.start_time = reservation.start_time;
  record.end_time = reservation.end_time;
  record.node_cnt = reservation.node_count;
}

}  // namespace

MOCK_EXPORT int slurm_load_node(time_t /*update_time*/, node_info_msg_t** reply, uint16_t flags) {
  return load_records("load_nodes", NodeQuery{.show_flags = flags}, reply, &node_info_msg_t::node_array,
                      fill_node_record);
}

MOCK_EXPORT int slurm_load_node_single(node_info_msg_t** reply, char* name, uint16_t flags) {
  return load_records("load_nodes", NodeQuery{.name = copy_c_string(name), .show_flags = flags}, reply,
                      &node_info_msg_t::node_array, fill_node_record);
}

MOCK_EXPORT void slurm_free_node_info_msg(node_info_msg_t* reply) {
  Arena::release(reply);
}

MOCK_EXPORT int slurm_load_partitions(time_t /*update_time*/, partition_info_msg_t** reply, uint16_t flags) {
  return load_records("load_partitions", flags, reply, &partition_info_msg_t::partition_array, fill_partition_record);
}

MOCK_EXPORT void slurm_free_partition_info_msg(partition_info_msg_t* reply) {
  Arena::release(reply);
}

MOCK_EXPORT int slurm_load_reservations(time_t /*update_time*/, reserve_info_msg_t** reply) {
  return load_records("load_reservations", EmptyMessage(), reply, &reserve_info_msg_t::reservation_array,
                      fill_reservation_record);
}

MOCK_EXPORT void slurm_free_reservation_info_msg(reserve_info_msg_t* reply) {
  Arena::release(reply);
}

MOCK_EXPORT void slurm_init_update_node_msg(update_node_msg_t* update) {
  *update = {};
  update->node_state = update->weight = NO_VAL;
}

MOCK_EXPORT int slurm_update_node(update_node_msg_t* update) {
  return run_api_call([&] {
    get_controller().call("update_node", NodeUpdate{.nodes = copy_c_string(update->node_names),
                                                    .state = update->node_state,
                                                    .reason = to_optional_string(update->reason),
                                                    .comment = to_optional_string(update->comment),
                                                    .extra = to_optional_string(update->extra)});
  });
}

MOCK_EXPORT void slurm_init_resv_desc_msg(resv_desc_msg_t* request) {
  *request = {};
  request->duration = NO_VAL;
  request->start_time = request->end_time = NO_VAL;
  request->flags = NO_VAL64;
}

MOCK_EXPORT char* slurm_create_reservation(resv_desc_msg_t* request) {
  ReservationInfo info{.name = copy_c_string(request->name),
                       .nodes = copy_c_string(request->node_list),
                       .users = copy_c_string(request->users),
                       .accounts = copy_c_string(request->accounts),
                       .partition = copy_c_string(request->partition),
                       .flags = request->flags == NO_VAL64 ? 0 : request->flags};
  info.start_time = request->start_time == NO_VAL ? time(nullptr) : std::max(request->start_time, time(nullptr));
  info.end_time =
      request->end_time != NO_VAL ? request->end_time : info.start_time + static_cast<time_t>(request->duration) * 60;
  char* name = nullptr;
  run_api_call([&] { name = strdup(get_controller().call<std::string>("create_reservation", info).c_str()); });
  return name;
}

MOCK_EXPORT int slurm_delete_reservation(reservation_name_msg_t* reservation) {
  return run_api_call([&] { get_controller().call("delete_reservation", copy_c_string(reservation->name)); });
}

}  // namespace mock_slurm
