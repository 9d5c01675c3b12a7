// The entry point: for libFuzzer, or for a program that replays the seeds.
#include <cstdlib>
#include <fstream>
#include <map>

#include "targets.h"

namespace slurm_rt::fuzz {
namespace {

using Target = void (*)(std::string_view);

// The key is the name of the target's directory in seeds/.
const std::map<std::string, Target>& get_targets() {
  static const std::map<std::string, Target> targets = {{"constraint", fuzz_constraint},
                                                        {"health", fuzz_health_file},
                                                        {"hostlist", fuzz_hostlist},
                                                        {"journal", fuzz_journal},
                                                        {"nhc", fuzz_nhc_import},
                                                        {"proc", fuzz_kernel_file},
                                                        {"records", fuzz_result_records},
                                                        {"sbatch", fuzz_sbatch_options},
                                                        {"slurm_conf", fuzz_slurm_conf},
                                                        {"states", fuzz_state_filter},
                                                        {"suite", fuzz_suite_file},
                                                        {"template", fuzz_template},
                                                        {"units", fuzz_units}};
  return targets;
}

bool is_accepted(Target target, std::string_view input) {
  try {
    target(input);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

void assert_invariant(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(invariant);
}

const fs::path& get_temp_directory() {
  static const struct TempDirectory {
    fs::path path;
    ~TempDirectory() { fs::remove_all(path); }
  } directory{mkdtemp((fs::temp_directory_path() / "slurm-rt-fuzz-XXXXXX").string().data())};
  return directory.path;
}

fs::path write_temp_file(const std::string& name, std::string_view content) {
  fs::path file = get_temp_directory() / name;
  create_directories_or_throw(file.parent_path());
  std::ofstream(file) << content;
  return file;
}

}  // namespace slurm_rt::fuzz

#ifdef SLURM_RT_LIBFUZZER

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto target = slurm_rt::fuzz::get_targets().at(getenv("SLURM_RT_FUZZ_TARGET"));
  slurm_rt::fuzz::is_accepted(target, {bytes, size});
  return 0;
}

#else

// Seeds whose names begin with "bad" must be rejected. The others must be accepted, or they would add little coverage.
int main(int /*argc*/, char** argv) {
  using namespace slurm_rt;
  int status = 0;
  for (const auto& [name, target] : fuzz::get_targets()) {
    for (const fs::path& seed : fs::directory_iterator(fs::path(argv[1]) / name)) {
      const bool accepted = fuzz::is_accepted(target, read_file(seed, 1 << 20));
      if (accepted != seed.filename().string().starts_with("bad")) continue;
      fmt::print("{} was {}\n", seed.string(), accepted ? "accepted" : "rejected");
      status = 1;
    }
  }
  return status;
}

#endif
