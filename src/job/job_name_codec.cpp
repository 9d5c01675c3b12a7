#include "slurm_rt/job/job_name_codec.h"

#include <fmt/format.h>

namespace slurm_rt {

JobNameCodec::JobNameCodec(const std::string& run_id, std::uint32_t cluster)
    : prefix_(fmt::format("slurm-rt.{}.{}.", run_id, cluster)) {}

void JobNameCodec::set_job_name(JobOptions& options, std::uint32_t job_index) const {
  std::string& field = options.values[options.has_option("job-name") ? "comment" : "job-name"];
  field += fmt::format("{}{}{}", field.empty() ? "" : " ", prefix_, job_index);
}

std::optional<std::uint32_t> JobNameCodec::find_job_index(const SlurmJob& job) const {
  for (const auto field : {std::string_view(job.name), std::string_view(job.comment)}) {
    const auto offset = field.find(prefix_);
    if (offset == std::string_view::npos) continue;
    const auto suffix = field.substr(offset + prefix_.size());
    if (const auto number = parse_integer(suffix.substr(0, suffix.find_first_not_of("0123456789")))) return *number;
  }
  return std::nullopt;
}

}  // namespace slurm_rt
