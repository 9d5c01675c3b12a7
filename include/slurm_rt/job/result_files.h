#pragma once

// Reads the .records, .out and .err files that a job script writes.

#include "slurm_rt/job/result_records.h"
#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {

// The files of one case sequence in the results directory.
class ResultFiles {
 public:
  ResultFiles(const RunDirectory& directory, const std::string& stem)
      : stem_(directory.get_results_directory() / stem) {}

  // Returns the records up to the first case whose output is incomplete: NFS can show a record before its output.
  [[nodiscard]] ResultRecords read_records(const Plan& plan, const CaseIds& cases) const;

  // Creates the record file, so that no script can start later. Returns false if the file already exists.
  [[nodiscard]] bool try_claim() const;

  // Changes whenever the script appends a record.
  [[nodiscard]] std::uint64_t get_records_size() const;

  // `extension` is ".out" or ".err". A ByteSource throws SystemError if the file does not contain its range.
  [[nodiscard]] std::function<ByteSource(ByteRange)> make_opener(std::string_view extension) const;

 private:
  [[nodiscard]] fs::path get_path(std::string_view extension) const { return stem_.string().append(extension); }

  fs::path stem_;
};

}  // namespace slurm_rt
