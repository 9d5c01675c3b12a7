#include "slurm_rt/service/daemon/service_config.h"

#include <sys/stat.h>
#include <unistd.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/path_security.h"
#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/service/daemon/worker_client.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt::service {
namespace {

// Reports a missing file as a configuration error too.
void require_trusted_input(const fs::path& path) {
  try {
    require_trusted_path(path);
  } catch (const SystemError& error) {
    throw UsageError("{}", error.what());
  }
}

// Does nothing if the parent is untrusted, where a user could replace `path` before the chown. The worker may be able
// to create it there itself.
void try_create_user_directory(const fs::path& path, const UnixUser& account) {
  try {
    require_trusted_path(path.parent_path());
  } catch (const Error&) {
    return;
  }
  if (mkdir(path.c_str(), 0755) == 0 && lchown(path.c_str(), account.uid, account.gid) != 0) rmdir(path.c_str());
}

// `command` is shell text that runs as root. Checks its program and its script, if they are absolute paths.
void check_event_command(const std::string& command) {
  const Strings words = split(command, " \t\n'\";|&()");
  for (std::size_t index = 0; index < std::min(words.size(), 2UZ); ++index) {
    const std::string& word = words[index];
    std::error_code ignored;
    if (word.starts_with('/') && (index == 0 || fs::is_regular_file(word, ignored)))
      with_error_location("on_event", [&] { require_trusted_input(word); });
  }
}

}  // namespace

fs::path get_state_directory(const ServiceSettings& settings, const Invocation& invocation) {
  return invocation.mock_file.empty() ? fs::path(settings.state_dir) : fs::path(settings.state_dir) / "mock";
}

Environment make_clean_environment() {
  Environment environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"},
                             {"LANG", "C.UTF-8"}};
  for (const char* name : {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_RT_MOCK_STATE"}) {
    if (const char* value = getenv(name)) environment[name] = value;
  }
  return environment;
}

ServiceConfig load_service_config(const Invocation& invocation) {
  const fs::path& file = invocation.site_file;
  const bool is_root = geteuid() == 0;
  const bool is_mock = !invocation.mock_file.empty();
  if (!is_root && !is_mock) throw UsageError("the service must start as root; to try it, add --mock");
  if (is_root && is_mock && getenv("SLURM_RT_MOCK_STATE") == nullptr)
    throw UsageError("root and the service's user must share the mock; set SLURM_RT_MOCK_STATE to a new directory");
  require_trusted_input(file);
  ServiceConfig config;
  config.invocation = invocation;
  config.site_text = read_config_file(file);
  static_cast<ServiceSiteConfig&>(config) = parse_service_site_config(config.site_text, file);
  with_error_location(file.string(), [&] {
    config.account = find_account(config.settings.user);
    if (!is_root && config.account.uid != geteuid()) throw UsageError("only root can test as another user; name yours");
    check_event_command(config.settings.on_event);
  });
  config.state_directory = get_state_directory(config.settings, invocation);
  config.targets = choose_targets(config.site, config.settings.options,
                                  [&] { return LibslurmController({}, invocation.mock_file).load_cluster_names(); });
  return config;
}

void prepare_worker(const ServiceConfig& config) {
  try_create_user_directory(config.state_directory / "history", config.account);
  if (!config.settings.run_dir.empty()) try_create_user_directory(config.settings.run_dir, config.account);
  const WorkerResponse response =
      SubprocessWorkerClient(config).send_request({.kind = WorkerRequest::Kind::check_config}, [] { return false; });
  if (!response.is_finished) throw UsageError("{}", response.error.value_or(""));
}

}  // namespace slurm_rt::service
