// The libslurm functions that return the user's associations and their limits.
#include <slurm/slurmdb.h>

#include "library/library.h"

namespace mock_slurm {

// The user has one association, in the account "mock", and there is no QOS.
MOCK_EXPORT int slurm_load_assoc_mgr_info(assoc_mgr_info_request_msg_t* /*request*/, assoc_mgr_info_msg_t** reply) {
  return run_api_call([&] {
    const auto config = get_controller().call<ClusterConfig>("load_config");
    auto& arena = Arena::create(*reply);
    auto* user = arena.allocate<slurmdb_user_rec_t>();
    auto* association = arena.allocate<slurmdb_assoc_rec_t>();
    user->name = association->user = arena.copy_string("you");
    user->default_acct = association->acct = arena.copy_string("mock");
    association->grp_submit_jobs = INFINITE;
    association->max_submit_jobs = config.max_submit_jobs;
    (*reply)->user_list = slurm_list_create(nullptr);
    (*reply)->assoc_list = slurm_list_create(nullptr);
    slurm_list_append((*reply)->user_list, user);
    slurm_list_append((*reply)->assoc_list, association);
  });
}

MOCK_EXPORT void slurm_free_assoc_mgr_info_msg(assoc_mgr_info_msg_t* reply) {
  slurm_list_destroy(reply->user_list);
  slurm_list_destroy(reply->assoc_list);
  Arena::release(reply);
}

}  // namespace mock_slurm
