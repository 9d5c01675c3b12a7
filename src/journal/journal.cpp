#include "slurm_rt/journal/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "event_validation.h"
#include "journal_format.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Open file description locks work over NFS, and the kernel releases them when the process ends.
constexpr flock kWholeFileLock{.l_type = F_WRLCK, .l_whence = SEEK_SET};

fs::path get_lock_path(const RunDirectory& directory) {
  return directory.get_path() / "lock";
}

// Returns the offset after the last newline of `file`.
off_t get_complete_lines_size(int file) {
  off_t size = lseek(file, 0, SEEK_END);
  std::string chunk(1 << 16, '\0');
  while (size > 0) {
    const off_t begin = std::max<off_t>(0, size - static_cast<off_t>(chunk.size()));
    if (pread(file, chunk.data(), size - begin, begin) != size - begin)
      throw SystemError("cannot read the journal: {}", format_errno());
    if (const auto end = chunk.rfind('\n', size - begin - 1); end != std::string::npos)
      return begin + static_cast<off_t>(end) + 1;
    size = begin;
  }
  return 0;
}

}  // namespace

std::optional<Journal> Journal::try_open(const RunDirectory& directory) {
  // Another user would not see the run's jobs, would treat them as purged, and would submit duplicates.
  if (struct stat status{}; stat(directory.get_journal_path().c_str(), &status) == 0 && status.st_uid != geteuid()) {
    throw UsageError("the run {} belongs to the user with id {}; run this as that user", directory.get_id(),
                     status.st_uid);
  }
  FileDescriptor lock = open_file(get_lock_path(directory), O_RDWR | O_CREAT);
  flock request = kWholeFileLock;
  if (fcntl(lock.get(), F_OFD_SETLK, &request) != 0) {
    if (errno == EAGAIN || errno == EACCES) return std::nullopt;
    // On a file system without locks, only the process that creates the journal is known to be its only writer.
    const std::string reason = format_errno();
    if (fs::exists(directory.get_journal_path()))
      throw SystemError("cannot lock {}: {}", get_lock_path(directory).string(), reason);
  }
  unlink(directory.get_cancel_request_path().c_str());  // the request was for an earlier process
  FileDescriptor file = open_file(directory.get_journal_path(), O_RDWR | O_CREAT | O_APPEND);
  const off_t size = get_complete_lines_size(file.get());
  if (ftruncate(file.get(), size) != 0)
    throw SystemError("cannot write {}: {}", directory.get_journal_path().string(), format_errno());
  return Journal(directory.get_journal_path(), std::move(lock), std::move(file));
}

void Journal::append(const Event& event) {
  write_all(file_.get(), encode_event(event), path_);
}

void Journal::sync() {
  if (fdatasync(file_.get()) != 0) throw SystemError("cannot write {}: {}", path_.string(), format_errno());
}

RunState read_journal(const RunDirectory& directory) {
  const std::string name = directory.get_journal_path();
  std::ifstream file(name);
  if (!file) throw SystemError("cannot read {}: {}", name, format_errno());
  RunState run;
  std::size_t line_number = 0;
  // A line without a newline is still being written.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    with_error_location(fmt::format("{}:{}", name, ++line_number), [&] {
      Event event = decode_event(line);
      validate_event(event, run);
      run.apply_event(std::move(event));
    });
  }
  if (run.info.id.empty()) throw UsageError("{} holds no run: it was stopped before it began; start a new one", name);
  run.info.directory = directory.get_path();  // the directory may have been moved
  return run;
}

bool is_run_locked(const RunDirectory& directory) {
  const FileDescriptor lock(open(get_lock_path(directory).c_str(), O_RDONLY | O_CLOEXEC));
  flock holder = kWholeFileLock;
  return lock && fcntl(lock.get(), F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
}

}  // namespace slurm_rt
