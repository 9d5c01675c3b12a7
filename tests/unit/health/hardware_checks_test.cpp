#include <doctest/doctest.h>

#include "fixture_tree.h"
#include "slurm_rt/base/users.h"
#include "slurm_rt/health/check_generator.h"

namespace slurm_rt::health {
namespace {

// Two sockets of 192 cores, with each core's second thread numbered 384 higher.
void write_large_node(const FixtureTree& node) {
  node.write_file("/sys/devices/system/cpu/online", "0-767");
  node.write_file("/sys/devices/system/node/online", "0-7");
  for (int cpu = 0; cpu < 768; ++cpu) {
    const std::string directory = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
    node.write_file(directory + "thread_siblings_list", fmt::format("{},{}", cpu % 384, cpu % 384 + 384));
    node.write_file(directory + "core_siblings_list", cpu % 384 < 192 ? "0-191,384-575" : "192-383,576-767");
  }
}

void write_memory(const FixtureTree& node, int total_gib) {
  node.write_file("/proc/meminfo",
                  fmt::format("MemTotal: {} kB\nMemFree:  1048576 kB\nMemAvailable: 2097152 kB\nBuffers: 0 kB\n"
                              "Cached: 3145728 kB\nSwapCached: 7 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB",
                              total_gib << 20));
}

void write_port(const FixtureTree& node, const std::string& device, const std::string& state, const std::string& rate) {
  const std::string directory = "/sys/class/infiniband/" + device + "/ports/1/";
  node.write_file(directory + "state", state);
  node.write_file(directory + "phys_state", state == "4: ACTIVE" ? "5: LinkUp" : "2: Polling");
  node.write_file(directory + "rate", rate);
  node.write_file(directory + "counters/symbol_error", device == "mlx5_1" ? "90" : "0");
}

void write_gpu(const FixtureTree& node, const std::string& address, const std::string& width) {
  const std::string directory = "/sys/bus/pci/devices/" + address;
  node.write_file(directory + "/vendor", "0x10de");
  node.write_file(directory + "/device", "0x2330");
  node.write_file(directory + "/class", "0x030200");
  node.write_file(directory + "/current_link_width", width);
  node.write_file(directory + "/current_link_speed", "32.0 GT/s PCIe");
}

TEST_CASE("cpu: the topology of 768 threads is counted, and an offline core fails") {
  FixtureTree node;
  write_large_node(node);
  const std::string keys = "sockets = 2\ncores = 384\nthreads = 768\nnuma_nodes = 8";
  CHECK(node.run_check("cpu", keys) == "pass: 2 of 2 sockets; 384 of 384 cores; 768 of 768 threads; 8 of 8 NUMA nodes");
  node.write_file("/sys/devices/system/cpu/online", "0-382,384-766");
  CHECK(node.run_check("cpu", keys) == "fail: 383 of 384 cores; 766 of 768 threads");
}

TEST_CASE("memory: an exact size tolerates the kernel's reservation, but not a missing module") {
  FixtureTree node;
  write_memory(node, 503);
  CHECK(node.run_check("memory", "total = '512G'") == "pass: memory is 503 GiB");
  CHECK(node.run_check("memory", "min_total = '512G'") == "fail: memory is 503 GiB, expected at least 512 GiB");
  CHECK(node.run_check("memory", "min_free = '4G'\nswap = 0") == "pass: swap is 0 B; free memory is 4 GiB");
  CHECK(node.run_check("memory", "min_available = '1%'") ==
        "fail: available memory is 2 GiB (0.4%), expected at least 1%");
  write_memory(node, 471);
  CHECK(node.run_check("memory", "total = '512G'") == "fail: memory is 471 GiB, expected 512 GiB");
}

TEST_CASE("a check whose kernel file is missing is unknown") {
  FixtureTree node;
  CHECK(node.run_check("ecc", "").starts_with("unknown: "));
  CHECK(node.run_check("cpu", "threads = 1").starts_with("unknown: "));
  CHECK(node.run_check("dmi", "fields = { bios_version = '*' }").starts_with("unknown: "));
  CHECK(node.run_check("kernel_log", "reject = 'x'").starts_with("unknown: "));
  CHECK(node.run_check("load", "max_load1 = 1").starts_with("unknown: "));
  CHECK(node.run_check("memory", "min_free = '1M'").starts_with("unknown: "));
  CHECK(node.run_check("mount", "path = '/'").starts_with("unknown: "));
  CHECK(node.run_check("process", "program = 'sshd'").starts_with("unknown: "));
  CHECK(node.run_check("socket", "port = 22").starts_with("unknown: "));
  CHECK(node.run_check("stray_processes", "").starts_with("unknown: "));
  CHECK(node.run_check("stuck_processes", "").starts_with("unknown: "));
}

TEST_CASE("ecc: EDAC counters are summed, and machine checks are the maximum over the CPUs") {
  FixtureTree node;
  for (const std::string controller : {"mc0", "mc1"}) {
    node.write_file("/sys/devices/system/edac/mc/" + controller + "/ce_count", "60");
    node.write_file("/sys/devices/system/edac/mc/" + controller + "/ue_count", "0");
  }
  CHECK(node.run_check("ecc", "") == "pass: the EDAC count of uncorrected errors is 0");
  CHECK(node.run_check("ecc", "max_corrected = 100") ==
        "fail: the EDAC count of corrected errors is 120, expected at most 100");
  node.write_file("/proc/interrupts",
                  "  CPU0 CPU1\n NMI: 9 9 Non-maskable\n MCE:  0  2  Machine check exceptions\n MCP: 80 80 polls");
  CHECK(node.run_check("ecc", "max_machine_checks = 0") ==
        "fail: the count of machine checks is 2, expected at most 0");
}

TEST_CASE("dmi: a trimmed field must match its pattern") {
  FixtureTree node;
  node.write_file("/sys/class/dmi/id/bios_version", "2.0.1 ");
  CHECK(node.run_check("dmi", "fields = { bios_version = '2.0.*' }") == "pass: bios_version is '2.0.1'");
  CHECK(node.run_check("dmi", "fields = { bios_version = '2.1' }") == "fail: bios_version is '2.0.1', expected '2.1'");
}

TEST_CASE("load: a percentage is relative to the online threads") {
  FixtureTree node;
  node.write_file("/sys/devices/system/cpu/online", "0-3");
  node.write_file("/proc/loadavg", "8.00 9.00 1.00 1/90 7");
  CHECK(node.run_check("load", "max_load1 = '200%'").starts_with("pass"));
  CHECK(node.run_check("load", "load1_below = 8") == "fail: the 1-minute load is 8, expected below 8");
  CHECK(node.run_check("load", "max_load5 = '200%'") == "fail: the 5-minute load is 9 (225.0%), expected at most 200%");
}

TEST_CASE("infiniband: a port that is missing, down or outside a limit fails, and an unreadable value is unknown") {
  FixtureTree node;
  CHECK(node.run_check("infiniband", "") == "fail: 0 active ports, expected at least 1");
  write_port(node, "mlx5_0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
  write_port(node, "mlx5_1", "4: ACTIVE", "100 Gb/sec (2X HDR)");
  write_port(node, "mlx5_2", "1: DOWN", "10 Gb/sec (4X SDR)");
  CHECK(node.run_check("infiniband", "devices = 'mlx5_[0-1]'") == "pass: 2 active ports");
  CHECK(node.run_check("infiniband", "rate = 200\ncount = 2") == "fail: 1 of 2 active ports at 200 Gb/s");
  CHECK(node.run_check("infiniband", "devices = ['mlx5_[0-3]:1']\nrate = 200") ==
        "fail: mlx5_3:1 is missing; the rate of mlx5_1:1 in Gb/s is 100, expected 200; "
        "mlx5_2:1 is DOWN, Polling, expected ACTIVE, LinkUp");
  CHECK(node.run_check("infiniband", "max_errors = { symbol_error = 10 }") ==
        "fail: symbol_error of mlx5_1:1 is 90, expected at most 10");
  CHECK(node.run_check("infiniband", "max_errors = { symbol_eror = 10 }")
            .starts_with("unknown: cannot read symbol_eror"));
  write_port(node, "mlx5_1", "4: ACTIVE", "");
  CHECK(node.run_check("infiniband", "rate = 200\ncount = 2").starts_with("unknown: cannot read the rate of mlx5_1:1"));
}

TEST_CASE("ethernet: an interface that is missing, down or outside a limit fails") {
  FixtureTree node;
  node.write_file("/sys/class/net/eth0/operstate", "up");
  node.write_file("/sys/class/net/eth0/speed", "1000");
  node.write_file("/sys/class/net/eth0/statistics/rx_crc_errors", "5");
  node.write_file("/sys/class/net/eth1/operstate", "down");
  CHECK(node.run_check("ethernet", "devices = 'eth[0-2]'") == "fail: eth1 is down, expected up; eth2 is missing");
  CHECK(node.run_check("ethernet", "devices = 'eth1'\nrequire_up = false") == "pass: eth1 is present");
  CHECK(node.run_check("ethernet", "devices = 'eth0'\nspeed = 25000\nmax_errors = { rx_crc_errors = 4 }") ==
        "fail: the speed of eth0 in Mb/s is 1000, expected 25000; rx_crc_errors of eth0 is 5, expected at most 4");
}

TEST_CASE("pcie: a narrow link fails, and virtual functions are ignored") {
  FixtureTree node;
  write_gpu(node, "0000:17:00.0", "16");
  write_gpu(node, "0000:2a:00.0", "8");
  write_gpu(node, "0000:2a:00.1", "0");
  node.write_file("/sys/bus/pci/devices/0000:2a:00.1/physfn/vendor", "0x10de");
  CHECK(node.run_check("pcie", "id = '10DE:*'\nclass = '0302'\ncount = 2\nspeed = 32")
            .starts_with("pass: 2 of 2 PCI devices"));
  CHECK(node.run_check("pcie", "id = '10de:*'\nwidth = 16") ==
        "fail: the link width of 0000:2a:00.0 is 8, expected 16");
  CHECK(node.run_check("pcie", "id = '15b3:*'\nwidth = 16") == "fail: 0 PCI devices, expected at least 1");
}

TEST_CASE("nvme: only live PCIe controllers are counted") {
  FixtureTree node;
  for (const std::string drive : {"nvme0", "nvme1", "nvme2"}) {
    node.write_file("/sys/class/nvme/" + drive + "/transport", drive == "nvme2" ? "tcp" : "pcie");
    node.write_file("/sys/class/nvme/" + drive + "/state", drive == "nvme1" ? "dead" : "live");
  }
  CHECK(node.run_check("nvme", "count = 2") == "fail: 1 of 2 live NVMe drives");
}

TEST_CASE("kernel_log: a record is reported once in each boot") {
  FixtureTree node;
  const std::string keys = "reject = '^NVRM: Xid'\nignore = ': 13,'";
  const std::string first_record =
      "4,7,100,-;NVRM: Xid (PCI:0000:17:00): 79, GPU has fallen off the bus.\n SUBSYSTEM=pci\n";
  node.write_file("/proc/sys/kernel/random/boot_id", "first");
  node.write_file("/dev/kmsg", first_record);
  CHECK(node.run_check("kernel_log", keys) ==
        "fail: the kernel logged: NVRM: Xid (PCI:0000:17:00): 79, GPU has fallen off the bus.");
  CHECK(node.run_check("kernel_log", keys).starts_with("pass"));
  node.write_file("/dev/kmsg",
                  first_record + "4,8,101,-;NVRM: Xid (PCI:0): 13, a job's bug\n12,9,102,-;NVRM: Xid from a program");
  CHECK(node.run_check("kernel_log", keys).starts_with("pass"));
  node.write_file("/dev/kmsg", first_record + "4,10,103,-;NVRM: Xid (PCI:0): 48, again");
  CHECK(node.run_check("kernel_log", keys) == "fail: the kernel logged: NVRM: Xid (PCI:0): 48, again");
  node.write_file("/proc/sys/kernel/random/boot_id", "second");
  CHECK(node.run_check("kernel_log", keys).starts_with("fail"));
}

TEST_CASE("cpu: a kernel without NUMA support has one NUMA node") {
  FixtureTree node;
  node.write_file("/sys/devices/system/cpu/online", "0");
  node.write_file("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0");
  node.write_file("/sys/devices/system/cpu/cpu0/topology/core_siblings_list", "0");
  CHECK(node.run_check("cpu", "numa_nodes = 1") == "pass: 1 of 1 NUMA nodes");
}

TEST_CASE("cpu: a malformed list of online CPUs is unknown") {
  FixtureTree node;
  node.write_file("/sys/devices/system/cpu/online", "0-x");
  CHECK(node.run_check("cpu", "threads = 1").starts_with("unknown: invalid list of CPU or NUMA node ids"));
}

TEST_CASE("memory: an explicit tolerance replaces the default of 5%") {
  FixtureTree node;
  write_memory(node, 503);
  CHECK(node.run_check("memory", "total = '512G'\ntolerance = '8G'") == "fail: memory is 503 GiB, expected 512 GiB");
  CHECK(node.run_check("memory", "total = '512G'\ntolerance = '9G'") == "pass: memory is 503 GiB");
}

TEST_CASE("memory: a missing meminfo field is unknown") {
  FixtureTree node;
  node.write_file("/proc/meminfo", "MemFree: 1 kB");
  CHECK(node.run_check("memory", "min_total = '1M'") == "unknown: /proc/meminfo has no field MemTotal");
}

TEST_CASE("ecc: one uncorrected error fails by default") {
  FixtureTree node;
  node.write_file("/sys/devices/system/edac/mc/mc0/ue_count", "1");
  CHECK(node.run_check("ecc", "") == "fail: the EDAC count of uncorrected errors is 1, expected at most 0");
}

TEST_CASE("ecc: a limit on machine checks alone does not need EDAC") {
  FixtureTree node;
  node.write_file("/proc/interrupts", " MCE:  0  0  Machine check exceptions");
  CHECK(node.run_check("ecc", "max_machine_checks = 0") == "pass: the count of machine checks is 0");
}

TEST_CASE("ethernet: an interface in state unknown is up only with a carrier") {
  FixtureTree node;
  node.write_file("/sys/class/net/lo/operstate", "unknown");
  CHECK(node.run_check("ethernet", "devices = 'lo'") == "fail: lo is unknown, expected up");
  node.write_file("/sys/class/net/lo/carrier", "1");
  CHECK(node.run_check("ethernet", "devices = 'lo'") == "pass: lo is up");
}

TEST_CASE("ethernet: a speed of -1 is unknown") {
  FixtureTree node;
  node.write_file("/sys/class/net/eth0/operstate", "up");
  node.write_file("/sys/class/net/eth0/speed", "-1");
  CHECK(node.run_check("ethernet", "devices = 'eth0'\nmin_speed = 1") ==
        "unknown: cannot read the speed of eth0 in Mb/s");
}

TEST_CASE("infiniband: a counter that is not in counters/ is read from hw_counters/") {
  FixtureTree node;
  write_port(node, "mlx5_0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
  node.write_file("/sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_buffer", "3");
  CHECK(node.run_check("infiniband", "max_errors = { out_of_buffer = 2 }") ==
        "fail: out_of_buffer of mlx5_0:1 is 3, expected at most 2");
}

TEST_CASE("pcie: an unreadable link width is unknown only if it has a limit") {
  FixtureTree node;
  write_gpu(node, "0000:17:00.0", "Unknown");
  CHECK(node.run_check("pcie", "id = '10de:*'\nwidth = 16") == "unknown: cannot read the link width of 0000:17:00.0");
  CHECK(node.run_check("pcie", "id = '10de:*'") == "pass: 1 PCI devices");
}

TEST_CASE("gpu: a missing NVML library fails") {
  FixtureTree node;
  CHECK(node.run_check("gpu", fmt::format("library = '{}/nvml.so'", node.get_root()))
            .starts_with("fail: no usable GPU: "));
}

TEST_CASE("gpu: a job without GPUs passes without loading NVML, unless there is a count") {
  FixtureTree node;
  node.context.job_gpus.emplace();
  const std::string library = fmt::format("library = '{}/nvml.so'", node.get_root());
  CHECK(node.run_check("gpu", library) == "pass: the job has no GPUs");
  CHECK(node.run_check("gpu", library + "\ncount = 8").starts_with("fail: no usable GPU: "));
}

TEST_CASE("the checks generated for a GPU node cover its hardware, mounts and daemons") {
  FixtureTree node;
  write_large_node(node);
  write_memory(node, 500);
  write_port(node, "mlx5_0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
  write_port(node, "mlx5_2", "1: DOWN", "10 Gb/sec (4X SDR)");
  write_gpu(node, "0000:17:00.0", "16");
  node.write_file("/proc/driver/nvidia/gpus/0000:17:00.0/information", "");
  node.write_file("/proc/self/mounts",
                  "a / xfs rw 0 0\nb /scratch lustre rw 0 0\nc /home autofs rw 0 0\nd /home/ann nfs rw 0 0");
  node.write_file("/proc/5000001/cmdline", "/usr/sbin/munged");
  KernelFiles kernel_files(node.get_root());
  CheckNameGenerator generator;
  std::string text;
  Strings names;
  for (auto& draft : generate_checks(kernel_files)) {
    draft.name = generator.generate_name(draft.name);
    names.push_back(draft.name);
    text += format_toml(draft);
  }
  CHECK(join(names, " ") == "cpu memory mount-root space-root mount-scratch infiniband pcie-10de-2330 gpus xid munged");
  CHECK(text.contains(fmt::format("user = \"{}\"", get_user_name(getuid()))));
  CHECK(parse_health_config(text, "init").checks.size() == names.size());
  CHECK(text.contains("devices = [\"mlx5_0:1\"]\nmin_rate = 200\n"));
}

}  // namespace
}  // namespace slurm_rt::health
