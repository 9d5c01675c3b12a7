#include "slurm_rt/job/job_name_codec.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

TEST_CASE("a job without a name gets the tag as its name") {
  JobOptions options;
  JobNameCodec("run", 1).set_job_name(options, 42);
  CHECK(options.get_text("job-name") == "slurm-rt.run.1.42");
  CHECK(JobNameCodec("run", 1).find_job_index({.name = "slurm-rt.run.1.42"}) == 42);
}

TEST_CASE("a job with a user's name gets the tag at the end of its comment") {
  JobOptions options{.values = {{"job-name", "nightly"}, {"comment", "ticket 7"}}};
  JobNameCodec("run", 1).set_job_name(options, 42);
  CHECK(options.get_text("job-name") == "nightly");
  CHECK(options.get_text("comment") == "ticket 7 slurm-rt.run.1.42");
  CHECK(JobNameCodec("run", 1).find_job_index({.name = "nightly", .comment = "a slurm-rt.run.1.42 b"}) == 42);
}

TEST_CASE("the tag of another run or cluster has no job index") {
  for (const char* name : {"slurm-rt.other.1.42", "slurm-rt.run.11.42", "slurm-rt.run.1.", "slurm-rt.run.1.x", ""})
    CHECK_FALSE(JobNameCodec("run", 1).find_job_index({.name = name}));
}

}  // namespace
}  // namespace slurm_rt
