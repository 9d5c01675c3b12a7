#pragma once

// Writes and reads a run's journal, which has one JSON line for each event.

#include "slurm_rt/journal/run_directory.h"
#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

// The writer of a journal. It holds the run's lock, so only one process can execute a run.
class Journal {
 public:
  // Returns std::nullopt if another process holds the lock. Removes a last line that a crash truncated.
  static std::optional<Journal> try_open(const RunDirectory& directory);

  // Throws SystemError. The file may then end in a partial line, so nothing more may be appended.
  void append(const Event& event);
  // Flushes the file to the disk. Throws SystemError.
  void sync();

 private:
  Journal(fs::path path, FileDescriptor lock, FileDescriptor file)
      : path_(std::move(path)), lock_(std::move(lock)), file_(std::move(file)) {}

  fs::path path_;
  FileDescriptor lock_;
  FileDescriptor file_;
};

// Replays the journal; the run may be in progress. Throws UsageError for a damaged or newer journal.
RunState read_journal(const RunDirectory& directory);

bool is_run_locked(const RunDirectory& directory);

}  // namespace slurm_rt
