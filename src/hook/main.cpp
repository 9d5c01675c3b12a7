// slurm-rt-hook: Slurm's Prolog, Epilog and HealthCheckProgram. It runs as root. It trusts its configuration, the
// programs named there, and the environment variables that slurmd sets.
//
// Slurm drains a node whose prolog or epilog exits with a non-zero status. So in those phases an internal error exits
// with 0, and only the decision to drain does not.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "hook_run.h"
#include "slurm_rt/hook/verify.h"

namespace slurm_rt::health {
namespace {

constexpr const char* kUsage =
    "Usage: slurm-rt-hook [--config FILE] [--keep-dir DIR] [--verify]\n"
    "Checks this node, and drains or undrains it. Set it as Prolog, Epilog and HealthCheckProgram in slurm.conf.\n"
    "To run the checks without changing anything, use `slurm-rt health check`.\n"
    "  --config FILE   the checks (/etc/slurm-rt/health.toml)\n"
    "  --keep-dir DIR  where the last good configuration is kept (/var/lib/slurm-rt, else /run/slurm-rt)\n"
    "  --verify        only test whether the hook is set up to work on this node\n"
    "Example:\n  srun -w nid0001 slurm-rt-hook --verify\n";
constexpr int kExitDraining = 1;
constexpr int kExitError = 2;
constexpr unsigned kStartupTimeoutSeconds = 10;
constexpr unsigned kVerifyTimeoutSeconds = 25;

volatile std::sig_atomic_t exit_status = 0;

struct HookOptions {
  std::string config_file = kDefaultHealthFile;
  Strings keep_directories = {"/var/lib/slurm-rt", "/run/slurm-rt"};
  bool help = false;
  bool verify = false;
};

// Does not use CLI11, whose initialization would take longer than the checks.
HookOptions parse_options(const Strings& arguments) {
  HookOptions options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto equals_index = arguments[i].find('=');
    const std::string name = arguments[i].substr(0, equals_index);
    if (name == "--help" || name == "-h") return {.help = true};
    if (arguments[i] == "--verify") {
      options.verify = true;
      continue;
    }
    if (name != "--config" && name != "--keep-dir") throw UsageError("unknown option '{}'; see --help", name);
    if (equals_index == std::string::npos) ++i;
    if (i == arguments.size()) throw UsageError("{} needs a value", name);
    const std::string value = equals_index == std::string::npos ? arguments[i] : arguments[i].substr(equals_index + 1);
    if (name == "--config") options.config_file = value;
    if (name == "--keep-dir") options.keep_directories = {value};
  }
  return options;
}

HookPhase get_hook_phase(const std::string& script_context) {
  if (script_context.empty()) return HookPhase::periodic;
  if (script_context == "prolog_slurmd") return HookPhase::prolog;
  if (script_context == "epilog_slurmd") return HookPhase::epilog;
  throw UsageError("it cannot run as {}; set it only as Prolog, Epilog or HealthCheckProgram", script_context);
}

// Handles a hang outside the checks, and a crash. Exits with the status that has been decided so far.
void handle_fatal_signal(int /*signal*/) {
  constexpr std::string_view kMessage = "slurm-rt-hook: hung or crashed; exiting\n";
  [[maybe_unused]] const auto ignored = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(exit_status);
}

void prepare_process() {
  for (const int signal : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE}) std::signal(signal, handle_fatal_signal);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t empty_mask;
  sigemptyset(&empty_mask);
  sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
  umask(022);
  // Otherwise a file that is opened later could get the descriptor of a closed standard stream.
  for (const int stream : {0, 1, 2}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  alarm(kStartupTimeoutSeconds);
}

// Runs no destructors: after the fork of the check worker, each page that they write to costs a page fault.
[[noreturn]] void flush_log_and_exit(Log& log) {
  alarm(1);
  log.flush_to_syslog();
  _exit(exit_status);
}

int run_hook(const Strings& arguments) {
  const auto start_time = SteadyClock::now();
  prepare_process();
  Environment environment = get_current_environment();
  const std::string script_context = environment["SLURM_SCRIPT_CONTEXT"];
  Log log;
  try {
    const HookOptions options = parse_options(arguments);
    if (options.help) return std::fputs(kUsage, stdout) < 0 ? kExitError : 0;
    if (options.verify) {
      exit_status = kExitNotVerified;
      alarm(kVerifyTimeoutSeconds);
      const VerificationResult result = verify_setup(options.config_file);
      return std::puts(result.message.c_str()) < 0 ? kExitError : result.exit_status;
    }
    const HookPhase phase = get_hook_phase(script_context);
    const LoadedConfig loaded_config = load_config_with_fallback(options.config_file, options.keep_directories, log);
    alarm(std::chrono::ceil<std::chrono::seconds>(loaded_config.config.get_budget(phase)).count() + 1);
    CheckContext context = make_check_context(environment, phase, loaded_config.config.slurm_conf);
    HookRun run(loaded_config, std::move(context), start_time, log, [] { exit_status = kExitDraining; });
    run.execute();
    flush_log_and_exit(log);
  } catch (const std::exception& error) {
    log.add_message(LOG_CRIT, error.what());
    if (script_context.empty() && exit_status == 0) exit_status = kExitError;
  }
  flush_log_and_exit(log);
}

}  // namespace
}  // namespace slurm_rt::health

int main(int argc, char** argv) {
  return slurm_rt::health::run_hook({argv + 1, argv + argc});
}
