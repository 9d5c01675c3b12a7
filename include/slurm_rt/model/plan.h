#pragma once

// The work of one run on one cluster: job shapes, tasks and cases.

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/node_change.h"
#include "slurm_rt/model/test.h"

namespace slurm_rt {

using TaskId = std::uint32_t;
using CaseId = std::uint32_t;
using CaseIds = std::vector<CaseId>;

// The size of a job.
struct Geometry {
  unsigned nodes = 1;
  unsigned tasks = 1;
  std::uint64_t cpus = 1;

  bool operator==(const Geometry&) const = default;
};

// The resources that a job requests. Cases with the same shape, on the same nodes, share a job.
struct JobShape {
  JobOptions options;  // as submitted, except for the nodes that a job is pinned to
  Geometry geometry;
  NodeIds candidates;  // for a job that is not pinned: the nodes that Slurm may choose from
  std::string site_partition;
  unsigned max_jobs = 0;          // in the site partition at once; 0 for no limit
  std::uint32_t max_minutes = 0;  // the Slurm partition's limit; 0 for none
  std::uint32_t max_nodes = 0;    // the limit for a wide job; 0 for none
  bool clean_env = false;

  bool operator==(const JobShape&) const = default;
};

// A test, build or fetch with its job shape resolved. Its cases differ only in their nodes.
struct Task {
  enum class Role : std::uint8_t { test, build, fetch };

  Role role = Role::test;
  std::string name;
  KeyValuePairs parameters;
  ExecutionSpec spec;
  std::uint32_t shape_index = 0;  // an index into Plan::shapes
  std::vector<TaskId> inputs;     // the builds and fetches whose files it uses

  [[nodiscard]] std::string get_label() const { return format_variant_label(name, parameters); }
};

// One task on one node or group.
struct Case {
  TaskId task_id = 0;
  NodeIds nodes;         // empty if Slurm chooses
  CaseIds dependencies;  // earlier cases that must pass first
  unsigned repeat = 0;
  unsigned round = 0;  // the diagnosis round that added it; 0 if it was in the original plan
};

struct PlanNode {
  std::string name;
  std::uint32_t type_index = 0;
  bool is_busy = false;  // at planning time; not stored in the journal
  ExclusionCode exclusion_code = ExclusionCode::none;
  std::string exclusion_reason;  // why it has no test case; empty if it is selected

  void set_exclusion(Exclusion exclusion) {
    exclusion_code = exclusion.code;
    exclusion_reason = std::move(exclusion.reason);
  }
};

struct Plan {
  ClusterAddress address;
  std::string cluster;
  std::vector<NodeType> node_types;
  std::vector<PlanNode> nodes;  // sorted by is_host_less()
  std::vector<JobShape> shapes;
  std::vector<Task> tasks;
  std::vector<Case> cases;
  ReturnBatch return_batch;  // for --return

  [[nodiscard]] const Task& get_case_task(CaseId id) const { return tasks.at(cases.at(id).task_id); }
  [[nodiscard]] const JobShape& get_case_shape(CaseId id) const { return shapes.at(get_case_task(id).shape_index); }
  // Returns the task's time limit, else the job's --time, else kDefaultTimeLimit.
  [[nodiscard]] Duration get_case_time_limit(CaseId id) const;
  [[nodiscard]] Strings get_node_names(const NodeIds& ids) const;
  // Returns the ids of the `names` that exist, in ascending order.
  [[nodiscard]] NodeIds find_node_ids(const Strings& names) const;
};

// Cases that run one after another on the same nodes.
struct CaseSequence {
  NodeIds nodes;  // empty if Slurm chooses
  CaseIds cases;
};

}  // namespace slurm_rt
