// The `kernel_log` check: new records in /dev/kmsg that match a pattern.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

// The device returns one record for each read(), and EAGAIN after the last.
std::string read_kernel_log(const KernelFiles& kernel_files) {
  const FileDescriptor log = open_file(kernel_files.resolve_path("/dev/kmsg"), O_RDONLY | O_NONBLOCK);
  std::string records;
  std::array<char, 8192> buffer;
  while (const ssize_t size = read(log.get(), buffer.data(), buffer.size())) {
    if (size > 0) {
      records.append(buffer.data(), size);
    } else if (errno == EAGAIN) {
      break;
    } else if (errno != EPIPE) {  // EPIPE means that unread records were overwritten
      throw SystemError("cannot read the kernel log: {}", format_errno());
    }
  }
  return records;
}

bool matches_any_regex(const std::vector<Regex>& regexes, std::string_view line) {
  return std::ranges::any_of(regexes, [&](const Regex& regex) { return regex.find_match(line).has_value(); });
}

class KernelLogCheck final : public CheckType {
 public:
  explicit KernelLogCheck(CheckReader& reader) {
    reader.table.require_key("reject");
    reject_ = reader.read_regexes("reject");
    ignore_ = reader.read_regexes("ignore");
  }

  [[nodiscard]] bool reports_each_fault_once() const override { return true; }

  // The saved state is the boot id and the sequence number of the last reported record.
  void run(CheckExecution& execution) const override {
    constexpr int kMaxKernelPriority = 7;  // a higher value includes a facility, so user space wrote the record
    const std::string boot_id = execution.kernel_files.read_attribute("/proc/sys/kernel/random/boot_id");
    std::string_view state = execution.saved_state;
    const std::int64_t last_reported = take_until(state, ' ') == boot_id ? parse_integer(state).value_or(-1) : -1;

    const std::string records = read_kernel_log(execution.kernel_files);
    for (std::string_view rest = records; !rest.empty();) {
      std::string_view message = take_until(rest, '\n');  // "priority,sequence,time,flags;message"
      std::string_view header = take_until(message, ';');
      const auto priority = parse_integer(take_until(header, ','));
      const auto sequence = parse_integer(take_until(header, ','));
      if (!priority || *priority > kMaxKernelPriority || !sequence || *sequence <= last_reported) continue;
      if (!matches_any_regex(reject_, message) || matches_any_regex(ignore_, message)) continue;
      execution.report_failure("the kernel logged: {}", sanitize_text(message, 200));
      execution.saved_state = fmt::format("{} {}", boot_id, *sequence);
    }
    execution.report_pass("nothing new in the kernel log");
  }

 private:
  std::vector<Regex> reject_, ignore_;
};

}  // namespace

std::unique_ptr<CheckType> read_kernel_log_check(CheckReader& reader) {
  return std::make_unique<KernelLogCheck>(reader);
}

}  // namespace slurm_rt::health
