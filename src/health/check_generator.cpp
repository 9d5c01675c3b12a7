#include "slurm_rt/health/check_generator.h"

#include <algorithm>
#include <array>
#include <set>

#include "devices.h"
#include "slurm_rt/base/users.h"
#include "slurm_rt/health/process_table.h"

namespace slurm_rt::health {
namespace {

using Drafts = std::vector<CheckDraft>;

CheckDraft& add_draft(Drafts& drafts, std::string name, std::string type, decltype(CheckDraft::settings) settings) {
  return drafts.emplace_back(std::move(name), std::move(type), std::move(settings));
}

void add_system_checks(KernelFiles& kernel_files, Drafts& drafts) {
  const CpuTopology topology = kernel_files.read_cpu_topology();
  add_draft(drafts, "cpu", "cpu",
            {{"sockets", topology.socket_count},
             {"cores", topology.core_count},
             {"threads", topology.thread_count},
             {"numa_nodes", kernel_files.count_numa_nodes()}});
  // MemTotal varies slightly between identical nodes, but by less than one memory module.
  const auto mebibytes = static_cast<std::int64_t>(kernel_files.get_meminfo_bytes("MemTotal") * 0.99 / (1 << 20));
  add_draft(drafts, "memory", "memory", {{"min_total", fmt::format("{}M", mebibytes)}});
  if (kernel_files.read_number("/sys/devices/system/edac/mc/mc0/ue_count")) add_draft(drafts, "ecc", "ecc", {});
  if (const auto version = kernel_files.read_attribute("/sys/class/dmi/id/bios_version"); !version.empty()) {
    const bool needs_quoting = version.find_first_of("*?[\\!:") != std::string::npos;
    const std::map<std::string, std::string> fields = {
        {"bios_version", needs_quoting ? "re:^\\Q" + version + "\\E$" : version}};
    add_draft(drafts, "bios", "dmi", {{"fields", fields}, {"on_fail", "warn"}});
  }
}

void add_mount_checks(KernelFiles& kernel_files, Drafts& drafts) {
  constexpr std::array kLocalTypes = {"ext3", "ext4", "xfs", "btrfs", "zfs"};
  constexpr std::array kSharedTypes = {"nfs",  "nfs4",   "lustre", "gpfs", "beegfs",
                                       "ceph", "wekafs", "panfs",  "dvs",  "cifs"};
  const auto& mounts = kernel_files.get_mounts();
  const auto is_automounted = [&](const std::string& path) {  // and therefore temporary
    const auto parent = mounts.find(path.substr(0, path.rfind('/')));
    return parent != mounts.end() && parent->second.type == "autofs";
  };
  for (const auto& [path, mount] : mounts) {
    const auto is_mount_type = [&](std::string_view type) { return type == mount.type; };
    const bool is_local = std::ranges::any_of(kLocalTypes, is_mount_type) || path == "/" || path == "/tmp";
    const bool is_shared = std::ranges::any_of(kSharedTypes, is_mount_type);
    const bool is_service_mount =
        path.starts_with("/run/") || path.starts_with("/var/lib/") || path.starts_with("/snap/");
    if ((!is_local && !is_shared) || is_service_mount || is_automounted(path)) continue;
    const std::string name = path == "/" ? "root" : path;
    const bool is_writable = mount.options.starts_with("rw");
    add_draft(drafts, "mount " + name, "mount",
              {{"path", path}, {"fstype", mount.type}, {"options", Strings{is_writable ? "rw" : "ro"}}});
    // A full shared file system is not a fault of the node.
    if (is_writable && !is_shared) {
      add_draft(drafts, "space " + name, "space", {{"path", path}, {"min_free", "1%"}, {"min_free_inodes", "1%"}});
    }
  }
}

void add_network_checks(const KernelFiles& kernel_files, Drafts& drafts) {
  for (const auto& name : kernel_files.list_directory("/sys/class/net")) {
    const std::string directory = "/sys/class/net/" + name + "/";
    const bool is_permanent = kernel_files.read_optional_file(directory + "device/uevent") ||
                              kernel_files.read_optional_file(directory + "bonding/mode");
    if (!is_permanent || !read_link_state(kernel_files, directory).is_up) continue;
    CheckDraft& draft = add_draft(drafts, name, "ethernet", {{"devices", Strings{name}}});
    const auto speed = kernel_files.read_number(directory + "speed");
    if (speed > 0) draft.add_setting("min_speed", static_cast<std::int64_t>(*speed));
  }
  std::map<double, Strings> ports_by_rate;
  for (const auto& port : list_infiniband_ports(kernel_files)) {
    if (port.is_active() && port.rate) ports_by_rate[*port.rate].push_back(port.name);
  }
  for (const auto& [rate, ports] : ports_by_rate) {
    add_draft(drafts, "infiniband", "infiniband", {{"devices", ports}, {"min_rate", static_cast<std::int64_t>(rate)}});
  }
}

void add_device_checks(const KernelFiles& kernel_files, Drafts& drafts) {
  const std::int64_t drive_count = count_nvme_controllers(kernel_files);
  if (drive_count > 0) add_draft(drafts, "nvme", "nvme", {{"count", drive_count}});
  std::map<std::string, std::vector<double>> link_widths_by_id;
  for (const auto& device : list_pci_devices(kernel_files)) {
    const bool is_nvidia_gpu = device.id.starts_with("10de:") && device.device_class.starts_with("03");
    const bool is_mellanox_adapter = device.id.starts_with("15b3:") && device.device_class.starts_with("02");
    if (!is_nvidia_gpu && !is_mellanox_adapter) continue;
    const auto width = kernel_files.read_number(device.directory + "current_link_width");
    link_widths_by_id[device.id].push_back(width.value_or(0));
  }
  for (const auto& [id, widths] : link_widths_by_id) {
    CheckDraft& draft = add_draft(drafts, "pcie " + id, "pcie", {{"id", id}, {"count", std::ssize(widths)}});
    const auto min_width = static_cast<std::int64_t>(std::ranges::min(widths));
    if (min_width > 0) draft.add_setting("min_width", min_width);
  }
  const std::int64_t gpu_count = std::ssize(kernel_files.list_directory("/proc/driver/nvidia/gpus"));
  if (gpu_count == 0) return;
  add_draft(drafts, "gpus", "gpu", {{"count", gpu_count}});
  // These Xids indicate hardware faults. The frequent ones, such as 13 and 31, are caused by bugs in jobs.
  add_draft(drafts, "xid", "kernel_log",
            {{"reject", Strings{R"(^NVRM: Xid \(.*?\): (48|62|64|74|79|95|119|120),)"}}, {"hold", true}});
}

void add_daemon_checks(const KernelFiles& kernel_files, Drafts& drafts) {
  ProcessTable processes(kernel_files);
  for (const std::string daemon :
       {"munged", "sssd", "chronyd", "ntpd", "automount", "mmfsd", "nvidia-persistenced", "nv-fabricmanager"}) {
    const TextPattern program(daemon);
    std::set<uid_t> uids;
    for (Process& process : processes) {
      if (!process.matches_program(program) || process.is_in_job()) continue;
      if (const auto uid = process.read_uid()) uids.insert(*uid);
    }
    if (uids.empty()) continue;
    // Without `user`, any user's program of the same name would satisfy the check.
    add_draft(drafts, daemon, "process", {{"program", daemon}, {"user", get_user_name(*uids.begin())}});
  }
}

}  // namespace

std::vector<CheckDraft> generate_checks(KernelFiles& kernel_files) {
  Drafts drafts;
  add_system_checks(kernel_files, drafts);
  add_mount_checks(kernel_files, drafts);
  add_network_checks(kernel_files, drafts);
  add_device_checks(kernel_files, drafts);
  add_daemon_checks(kernel_files, drafts);
  return drafts;
}

}  // namespace slurm_rt::health
