#include "slurm_rt/job/result_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Returns 0 on failure. open() makes NFS query the server, whereas stat() may use its attribute cache.
std::uint64_t get_file_size(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file ? std::max<off_t>(0, lseek(file.get(), 0, SEEK_END)) : 0;
}

}  // namespace

ResultRecords ResultFiles::read_records(const Plan& plan, const CaseIds& cases) const {
  constexpr std::size_t kMaxRecordBytes = 16 << 20;
  std::vector<std::size_t> file_counts;
  for (const CaseId id : cases) file_counts.push_back(plan.get_case_task(id).spec.criteria.get_files().size());
  ResultRecords records;
  try {
    records = parse_records(read_file(get_path(".records"), kMaxRecordBytes), file_counts);
  } catch (const SystemError&) {
    return records;  // the script has not created the file
  }
  if (records.cases.empty()) return records;
  const auto out_size = get_file_size(get_path(".out"));
  const auto err_size = records.cases.back().err.end > 0 ? get_file_size(get_path(".err")) : 0;
  const auto is_output_complete = [&](const CaseRecord& record) {
    bool is_complete = record.out.end <= out_size && record.err.end <= err_size;
    for (const auto& file : record.files) is_complete = is_complete && (!file || file->end <= out_size);
    return is_complete;
  };
  records.cases.erase(std::ranges::find_if_not(records.cases, is_output_complete), records.cases.end());
  return records;
}

bool ResultFiles::try_claim() const {
  const FileDescriptor file(open(get_path(".records").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return errno != EEXIST;  // after any other error, a script cannot create it either
  [[maybe_unused]] const auto written = write(file.get(), kClientClaimRecord.data(), kClientClaimRecord.size());
  return true;
}

std::uint64_t ResultFiles::get_records_size() const {
  return get_file_size(get_path(".records"));
}

std::function<ByteSource(ByteRange)> ResultFiles::make_opener(std::string_view extension) const {
  return [path = get_path(extension), file = std::make_shared<FileDescriptor>()](ByteRange range) -> ByteSource {
    return [path, file, range](char* buffer, std::size_t capacity) mutable -> std::size_t {
      if (range.begin == range.end) return 0;
      if (!*file) *file = open_file(path, O_RDONLY);
      const ssize_t count = pread(file->get(), buffer, std::min<std::uint64_t>(capacity, range.end - range.begin),
                                  static_cast<off_t>(range.begin));
      if (count <= 0)
        throw SystemError("cannot read {}: {}", path.string(), count < 0 ? format_errno() : "the file is truncated");
      range.begin += count;
      return count;
    };
  };
}

}  // namespace slurm_rt
