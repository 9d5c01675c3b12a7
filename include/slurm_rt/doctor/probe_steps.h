#pragma once

// The pure part of the probe job: its commands, and the findings that its result gives.

#include "slurm_rt/doctor/hook_installation.h"

namespace slurm_rt::doctor {

struct ProbeStep {
  Topic topic = Topic::srun;
  std::string command;
  std::string success_message;  // empty to report no finding for a success
  std::string advice;           // for a failure
};

std::vector<ProbeStep> make_probe_steps(const HookInstallation& installation);

// Returns a suite file whose test prints a line for each step: its exit status, and the last 5 lines of its output.
std::string format_probe_suite(const std::vector<ProbeStep>& steps);

// For a job whose test did not start on `node`.
Finding evaluate_unstarted_probe(const CaseResult& result, const std::string& node, const Strings& prologs);

// `output_lines` has a line for each step that finished.
Findings evaluate_probe_steps(const std::vector<ProbeStep>& steps, const Strings& output_lines,
                              const CaseResult& result, const std::string& node);

}  // namespace slurm_rt::doctor
