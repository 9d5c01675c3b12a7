#pragma once

// Expands the {{...}} templates of a suite.

#include <map>
#include <optional>
#include <span>

#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/model/test.h"

namespace slurm_rt {

inline constexpr std::size_t kMaxScriptBytes = 32 << 10;  // a test's scripts must fit one program argument, of 128 KiB

// The values of --set, by variable name.
using Settings = std::map<std::string, std::string>;

// The variables that a template can use. Without a NodeContext, as during validation, the node attributes have no
// values, and an expansion that reads one returns std::nullopt. An invalid template throws UsageError in both cases.
//
// Node attributes, `suite_dir` and --set values are external: they are not expanded recursively, and are never
// inserted into a script as shell code.
class VariableScope {
 public:
  // `node` may be null. The file of `origin` determines `suite_dir`. Both must outlive the scope.
  VariableScope(const NodeContext* node, const TomlValue& origin) : node_(node), origin_(origin) {}

  // If `value` is a table, also defines "name.key" for each of its keys.
  void define_variable(const std::string& name, const TomlValue& value);
  void define_settings(const Settings& settings);
  // Keeps the variables defined, but makes their values unknown.
  void clear_values();

  [[nodiscard]] const NodeContext* get_node() const { return node_; }
  [[nodiscard]] std::optional<std::string> expand_variable(const std::string& name, int depth = 0) const;
  [[nodiscard]] std::optional<double> compute_formula(const std::string& formula, int depth = 0) const;
  [[nodiscard]] std::optional<std::string> expand_text(std::string_view text) const;
  // Expands `text`, a part of a script. An external value with shell metacharacters is added to `env`, and the result
  // refers to that variable. `prefix` is the expanded script before `text`; `source` is the whole unexpanded script.
  [[nodiscard]] std::optional<std::string> expand_script(std::string_view text, std::string_view prefix,
                                                         std::string_view source, KeyValuePairs& env) const;

 private:
  struct Variable {
    std::optional<std::string> text;
    bool is_external = false;
    bool splits_at_spaces = false;  // the shell may split it into words, as for a list of flags
  };
  struct Expansion {
    std::string text;
    KeyValuePairs* env = nullptr;  // this and the next two are set only by expand_script
    std::string_view prefix;
    std::string_view source;
    bool is_known = true;

    std::optional<std::string> take_text() { return is_known ? std::optional(std::move(text)) : std::nullopt; }
  };

  [[nodiscard]] Variable get_variable(const std::string& name) const;
  void append_text(std::string_view text, Expansion& output, int depth) const;
  void append_variable(const std::string& name, Expansion& output, int depth) const;

  const NodeContext* node_;
  const TomlValue& origin_;
  std::map<std::string, Variable> variables_;
  mutable int substitution_count_ = 0;  // bounds the exponential case, where each variable uses the next several times
};

// Returns the label of a matrix entry in a case's name: the text of a scalar, the `name` of a table that has one, or
// else the joined labels of the items.
std::string format_label(const TomlValue& value);
Strings format_labels(std::span<const TomlValue> values);

}  // namespace slurm_rt
