#pragma once

// The interface between the importer and the converters of NHC's built-in checks. A converter throws UsageError if it
// cannot convert its call at all.

#include "slurm_rt/health/check_draft.h"
#include "syntax.h"

namespace slurm_rt::health::nhc {

// One call of an NHC built-in, and the checks that it is converted to.
struct NhcCallConversion {
  std::string function;  // without "check_"
  Strings arguments;
  const Variables& variables;
  std::vector<CheckDraft> drafts;
  Strings omissions;  // the parts of the call that have no equivalent; they are reported as an error
  Strings notes;
  bool warn_only = false;

  // The name of the check is derived from `function` and `subject`.
  CheckDraft& add_check(const std::string& type, const std::string& subject = "");
  CheckDraft& add_command(const Strings& words, const std::string& subject);
  // Sets the timeout of the last check. Adds an omission if it exceeds the budget of a periodic run.
  void set_timeout(std::int64_t seconds);
  [[nodiscard]] std::string get_argument(std::size_t index) const;      // empty if absent
  [[nodiscard]] std::string require_argument(std::size_t index) const;  // throws UsageError if absent or empty
  [[nodiscard]] std::string get_variable(const std::string& name, const std::string& default_value) const;
  // Parses `arguments` with the getopts string `spec`. Sets `warn_only` for -0, and adds an omission for each option in
  // `action_letters` that is present.
  Options parse_options(std::string_view spec, std::string_view action_letters = "");
};

using Converter = void (*)(NhcCallConversion&);
using Converters = std::map<std::string, Converter>;  // by NhcCallConversion::function

// Returns the text of an omission if a timeout of `seconds` exceeds the budget of a periodic run.
std::optional<std::string> find_timeout_omission(std::int64_t seconds);

// Returns the `run` setting of a check of type "command".
std::string& get_command(CheckDraft& draft);

// Both do nothing for an empty value, as NHC ignores an empty argument. The first stores a canonical integer as an
// integer.
void set_if_present(CheckDraft& draft, const std::string& key, const std::string& value);
void set_match(CheckDraft& draft, const std::string& key, const std::string& match, bool as_regex = false);
// Sets `expect` from `matches`, and `reject` from those that are negated.
void set_line_patterns(CheckDraft& draft, const Strings& matches, bool allow_padding = false);

Converters get_file_converters();
Converters get_hardware_converters();
Converters get_process_converters();
Converters get_command_converters();

}  // namespace slurm_rt::health::nhc
