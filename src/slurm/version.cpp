#include "slurm_rt/slurm/version.h"

#include <fmt/format.h>

#include "release.h"

namespace slurm_rt {

std::string get_slurm_release() {
  return fmt::format("{}.{:02}.{}", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                     SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
}

}  // namespace slurm_rt
