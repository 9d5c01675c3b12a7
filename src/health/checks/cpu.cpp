// The `cpu` check: the numbers of online sockets, cores, threads and NUMA nodes.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class CpuCheck final : public CheckType {
 public:
  explicit CpuCheck(CheckReader& reader) {
    sockets_ = reader.read_range("sockets");
    cores_ = reader.read_range("cores");
    threads_ = reader.read_range("threads");
    numa_nodes_ = reader.read_range("numa_nodes");
    reader.require_limit("threads = 128");
  }

  void run(CheckExecution& execution) const override {
    const CpuTopology topology = execution.kernel_files.read_cpu_topology();
    execution.check_count("sockets", topology.socket_count, sockets_);
    execution.check_count("cores", topology.core_count, cores_);
    execution.check_count("threads", topology.thread_count, threads_);
    if (numa_nodes_.is_set())
      execution.check_count("NUMA nodes", execution.kernel_files.count_numa_nodes(), numa_nodes_);
  }

 private:
  Range sockets_, cores_, threads_, numa_nodes_;
};

}  // namespace

std::unique_ptr<CheckType> read_cpu_check(CheckReader& reader) {
  return std::make_unique<CpuCheck>(reader);
}

}  // namespace slurm_rt::health
