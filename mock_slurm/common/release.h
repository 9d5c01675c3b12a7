// The differences between Slurm releases that the mock reproduces.
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>

#include <cerrno>
#include <cstdint>

#define MOCK_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

namespace mock_slurm::release {

using HostlistHandle = decltype(slurm_hostlist_create(nullptr));
using ListHandle = decltype(slurm_list_create(nullptr));
using IteratorHandle = decltype(slurm_list_iterator_create(nullptr));
using AppendResult = decltype(slurm_list_append(nullptr, nullptr));

// Whether a job whose node count is below the number of its required nodes gets a subset of them.
inline constexpr bool kSelectsSubsetOfRequiredNodes = MOCK_SINCE(23, 2);
// Whether "gres/gpu" is accepted in addition to "gres:gpu".
inline constexpr bool kAcceptsGresSlash = MOCK_SINCE(23, 11);
inline constexpr bool kKeepsReasonAfterUndrain = MOCK_SINCE(24, 11) && !MOCK_SINCE(25, 5);
// Whether a pending job's UnavailableNodes lists all of its unavailable required nodes, or only those that are DOWN.
inline constexpr bool kListsAllUnavailableNodes = !MOCK_SINCE(24, 11);
inline constexpr int kNodeFailExitCode = MOCK_SINCE(24, 11) ? 1 : 0;

#if MOCK_SINCE(26, 5)
inline constexpr int kQueueFullError = ESLURM_MAX_JOB_COUNT;
#else
inline constexpr int kQueueFullError = EAGAIN;
#endif

#if MOCK_SINCE(25, 11)
inline constexpr int kInvalidTransitionError = ESLURM_INVALID_NODE_STATE_TRANSITION;
#define MOCK_STEP_QUERY_PARAMETERS slurm_step_id_t* query
#define MOCK_STEP_QUERY (query != nullptr ? StepId{.job_id = query->job_id, .step_id = query->step_id} : StepId{})
#else
inline constexpr int kInvalidTransitionError = ESLURM_INVALID_NODE_STATE;
#define MOCK_STEP_QUERY_PARAMETERS time_t, uint32_t job_id, uint32_t step_id
#define MOCK_STEP_QUERY (StepId{.job_id = job_id, .step_id = step_id})
#endif

// Depending on the release, `Record` has the id in `job_id`, in `step_id.job_id`, or in both.
template <class Record>
void set_job_id(Record& record, std::uint32_t id) {
  if constexpr (requires { record.job_id; }) record.job_id = id;
  if constexpr (requires { record.step_id.job_id; }) record.step_id.job_id = id;
}

}  // namespace mock_slurm::release
