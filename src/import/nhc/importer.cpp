// Reads nhc.conf line by line, tracks its variables, and passes each call to its converter.
#include <algorithm>
#include <functional>
#include <utility>

#include "conversion.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/import/nhc_import.h"

namespace slurm_rt::health {
namespace {

using namespace nhc;  // NOLINT(google-build-using-namespace): this file is the only client of that namespace

constexpr std::size_t kMaxLineBytes = 1 << 16;

struct Line {
  std::size_t number = 1;
  std::string input;  // as written, with continuation lines joined
  std::string text;   // as NHC reads it
};

// NHC reads with bash's `read`, which joins lines at a backslash and drops every other backslash, even in quotes.
void for_each_line(std::string_view text, const std::function<void(const Line&)>& callback) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Line line;
  bool is_escaped = false;
  std::size_t number = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    const char character = text[i] == '\r' ? '\n' : text[i];
    if (character == '\n') {
      ++number;
      if (is_escaped) {
        line.input.pop_back();
      } else {
        callback(std::exchange(line, {.number = number}));
      }
    } else {
      line.input += character;
      if (character != '\\' || is_escaped) line.text += character;
    }
    is_escaped = character == '\\' && !is_escaped;
  }
  callback(line);
}

// Suggests a check type for a site-defined `function`, from keywords in its name.
std::string suggest_replacement(const std::string& function) {
  const std::vector<std::pair<std::string, std::string>> type_by_keyword = {
      {"xid", "kernel_log"},     {"pcie", "pcie"},     {"nvme", "nvme"},   {"numa", "cpu"},    {"ipoib", "ethernet"},
      {"ib_link", "infiniband"}, {"gpu_count", "gpu"}, {"gpu_ecc", "gpu"}, {"throttl", "gpu"}, {"retired", "gpu"}};
  for (const auto& [keyword, type] : type_by_keyword) {
    if (function.contains(keyword)) return fmt::format("a check of type \"{}\" may replace it", type);
  }
  return "run it from a check of type \"command\"";
}

void set_target(CheckDraft& draft, const NhcMatchPattern& target) {
  // Slurm node names have no domain. A target with a dot needs `node_pattern`, which also matches the host name.
  const bool is_hostlist =
      (target.syntax == NhcMatchPattern::Syntax::range || target.is_literal()) && !target.body.contains('.');
  if (is_hostlist) {
    draft.add_setting(target.is_negated ? "exclude_nodes" : "nodes", target.body);
  } else if (target.to_pattern() != "*") {
    draft.add_setting("node_pattern", target.to_pattern());
  }
}

class Importer {
 public:
  explicit Importer(std::string file) : file_(std::move(file)) {
    for (auto group :
         {get_file_converters(), get_hardware_converters(), get_process_converters(), get_command_converters()})
      converters_.merge(group);
  }

  void add_line(const Line& line) {
    const std::string_view text = trim(line.text);
    if (text.empty() || text.starts_with('#')) return;
    location_ = fmt::format("{}:{}", file_, line.number);
    input_ = sanitize_text(trim(line.input), 400);
    body_ += fmt::format("\n# line {}: {}\n", line.number, input_);
    if (line.text != line.input) add_note("NHC drops single backslashes as it reads, and so does this conversion");
    if (result_.check_count > kMaxCheckCount || result_.errors.size() > kMaxCheckCount) throw_too_many_checks();
    try {
      if (text.size() > kMaxLineBytes) throw UsageError("it is over 64 KiB long");
      const auto separator = text.find("||");
      if (separator == std::string_view::npos) throw UsageError("it has no 'TARGET ||' before it");
      convert_line(std::string(trim(text.substr(0, separator))),
                   split_shell_words(text.substr(separator + 2), variables_));
    } catch (const UsageError& error) {
      add_error("NOT CONVERTED", error.what());
    }
  }

  NhcImportResult take_result() {
    if (result_.check_count > kMaxCheckCount) throw_too_many_checks();
    if (result_.check_count == 0 && result_.errors.empty()) throw UsageError("{} contains no check", file_);
    result_.toml = "# Converted from NHC by `slurm-rt import nhc`.\n";
    if (report_only_) result_.toml += "\n[health]\nreport_only = true\n";
    result_.toml += body_;
    return std::move(result_);
  }

 private:
  [[noreturn]] void throw_too_many_checks() const {
    throw UsageError("{} has over {} checks; split it, or let each line name several nodes", file_, kMaxCheckCount);
  }

  void add_error(std::string_view label, std::string_view reason) {
    body_ += fmt::format("# {}: {}\n", label, sanitize_text(reason));
    result_.errors.push_back(fmt::format("{}: {}: {}: {}", location_, to_lower(label), input_, sanitize_text(reason)));
  }

  void add_omissions(const Strings& omissions) {
    add_error("CONVERTED IN PART", "left out " + join(omissions, " and "));
  }

  void add_note(std::string_view text) {
    body_ += fmt::format("# {}\n", text);
    result_.notes.push_back(fmt::format("{}: note: {}", location_, text));
  }

  void convert_line(const std::string& target, Strings words) {
    if (target.empty() || words.empty()) throw UsageError("one side of the '||' is empty");
    const bool is_export = words[0] == "export";
    if (is_export) {
      words.erase(words.begin());
      for (auto& word : words) {
        if (variables_.contains(word)) word += "=" + variables_.at(word);
      }
    }
    const auto is_assignment = [](const std::string& word) {
      return word.contains('=') && is_identifier(word.substr(0, word.find('=')));
    };
    if (!words.empty() && std::ranges::all_of(words, is_assignment)) {
      for (const auto& word : words)
        assign_variable(target, word.substr(0, word.find('=')), word.substr(word.find('=') + 1), is_export);
      return;
    }
    // Any other first character may be the delimiter of an external matcher of NHC.
    if (!std::string_view("!*?[/{_").contains(target[0]) && std::isalnum(static_cast<unsigned char>(target[0])) == 0) {
      throw UsageError("the target is not a glob, regex or range; use `features` or `partitions`");
    }
    NhcCallConversion call = convert_call(words);
    std::string tables;
    for (auto& draft : call.drafts) {
      draft.name = name_generator_.generate_name(draft.name);
      set_target(draft, NhcMatchPattern(target));
      if (call.warn_only) draft.add_setting("on_fail", "warn");
      if (draft.type == "command") get_command(draft).insert(0, format_exports());
      tables += format_toml(draft);
    }
    parse_health_config(tables, "as converted");  // throws, so that the output is always a valid health file
    if (!call.omissions.empty()) add_omissions(call.omissions);
    for (const auto& text : call.notes) add_note(text);
    body_ += tables;
    result_.check_count += call.drafts.size();
  }

  [[nodiscard]] std::string format_exports() const {
    constexpr std::size_t kMaxExportBytes = 1 << 16;
    std::string lines;
    for (const auto& name : exported_names_) {
      if (variables_.contains(name))
        lines += fmt::format("export {}={}\n", name, quote_shell_word(variables_.at(name)));
      if (lines.size() > kMaxExportBytes) throw UsageError("the variables exported to it are over 64 KiB");
    }
    return lines;
  }

  [[nodiscard]] NhcCallConversion convert_call(const Strings& words) const {
    const std::string function = words.empty() ? "export" : words[0];
    const bool is_check = function.starts_with("check_");
    NhcCallConversion call{.function = is_check ? function.substr(6) : "run", .variables = variables_};
    if (function.starts_with('/') || function == "test" || function == "[") {
      call.add_command(words, function).add_setting("timeout", "30s");
    } else if (is_check && converters_.contains(call.function)) {
      call.arguments.assign(words.begin() + 1, words.end());
      converters_.at(call.function)(call);
    } else {
      throw UsageError("{} is not one of NHC's own checks; {}", function, suggest_replacement(function));
    }
    return call;
  }

  void assign_variable(const std::string& target, const std::string& name, const std::string& value, bool is_export) {
    if (name == "TIMEOUT") {
      const std::int64_t seconds = parse_unsigned(value);
      if (const auto omission = seconds == 0 ? "running with no time limit" : find_timeout_omission(seconds)) {
        add_omissions({*omission});
        return;
      }
    }
    const Strings ignored_names = {
        "DEBUG",    "VERBOSE",    "SILENT",  "LOGFILE",       "NHC_CHECK_ALL", "NHC_CHECK_FORKED", "NHC_RM",
        "HOSTNAME", "HOSTNAME_S", "TIMEOUT", "DETACHED_MODE", "SLURM_SINFO",   "SLURM_SCONTROL"};
    if (std::ranges::contains(ignored_names, name)) {
      add_note(name + " is not needed");
      return;
    }
    variables_.erase(name);
    if (target != "*") throw UsageError("{} is set for some nodes only; write its value into their checks", name);
    variables_[name] = value;
    if (name == "MARK_OFFLINE") report_only_ = value == "0";
    if (name == "MARK_OFFLINE" || name == "MAX_SYS_UID" || name == "NHC_AUTH_USERS") return;
    for (const char* prefix : {"PATH", "LD_", "IGNORE_EMPTY_NOTE", "NHC_", "SLURM_", "DF", "STAT_", "ONLINE_",
                               "OFFLINE_", "RM_DAEMON", "PASSWD_"}) {
      if (name.starts_with(prefix)) throw UsageError("{} has no equivalent", name);
    }
    if (is_export) exported_names_.insert(name);
    if (exported_names_.contains(name) || name.starts_with("MCELOG") || name.starts_with("NVIDIA_")) return;
    add_note(fmt::format("${} is expanded where this file uses it; without `export`, commands do not get it", name));
  }

  std::string file_;
  Converters converters_;
  Variables variables_;
  std::set<std::string> exported_names_;
  CheckNameGenerator name_generator_;
  std::string location_;  // of the current line, as file:line
  std::string input_;     // the current line, sanitized
  std::string body_;
  bool report_only_ = false;
  NhcImportResult result_;
};

}  // namespace

NhcImportResult import_nhc(std::string_view text, const std::string& file) {
  if (text.contains('\0')) throw UsageError("{} is not plain text; save it as UTF-8", file);
  Importer importer(file);
  for_each_line(text, [&](const Line& line) { importer.add_line(line); });
  return importer.take_result();
}

}  // namespace slurm_rt::health
