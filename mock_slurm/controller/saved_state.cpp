#include "controller/saved_state.h"

#include "controller/controller.h"

namespace mock_slurm {
namespace {

fs::path get_state_path(const SiteLocation& location) {
  return location.state_directory / ("state-" + location.digest);
}

}  // namespace

Site restore_site(const SiteLocation& location) {
  constexpr std::size_t kMaxStateBytes = std::size_t{1} << 32;
  const auto file = get_state_path(location);
  return fs::exists(file) ? decode<Site>(read_file(file, kMaxStateBytes)) : read_cluster_file(location.cluster_file);
}

void save_site(const SiteLocation& location, const Site& site) {
  // Mode 0600, because the state contains the environments of pending jobs.
  write_file_atomically(get_state_path(location), encode(site), 0600);
}

void delete_saved_site(const SiteLocation& location) {
  fs::remove(get_state_path(location));
}

}  // namespace mock_slurm
