#include "shell_analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "slurm_rt/base/regex.h"
#include "slurm_rt/base/strings.h"

namespace slurm_rt {
namespace {

char get_closing_delimiter(char context) {
  if (context == '(' || context == 'A') return ')';
  return context == '[' ? ']' : context;
}

// Returns the stack of contexts that are open at the end of `script`, outermost first, one character each: a space for
// the top level, then ' " ` or (, and for arithmetic A for (( and [ for $[.
std::string find_open_contexts(std::string_view script) {
  std::string contexts = " ";
  for (std::size_t i = 0; i < script.size(); ++i) {
    const std::string_view rest = script.substr(i);
    const char c = rest[0];
    const char innermost = contexts.back();
    const bool in_double_quotes = innermost == '"';
    if (innermost != ' ' && c == get_closing_delimiter(innermost)) {
      contexts.pop_back();
    } else if (innermost == '\'') {
      continue;
    } else if (c == '\\') {
      ++i;
    } else if (rest.starts_with("$((") || (!in_double_quotes && rest.starts_with("(("))) {
      contexts += "(A";
      i += c == '$' ? 2 : 1;
    } else if (rest.starts_with("$(") || rest.starts_with("$[")) {
      contexts += script[++i];
    } else if (c == '`' || (!in_double_quotes && (c == '\'' || c == '"' || c == '('))) {
      contexts += c;
    } else if (c == '#' && !in_double_quotes &&
               (i == 0 || std::isspace(static_cast<unsigned char>(script[i - 1])) != 0)) {
      i = std::min(script.find('\n', i), script.size());
    }
  }
  return contexts;
}

// Returns true if `script` passes text to a shell or an interpreter. A program that is one single-quoted word does not
// count, because no variable is expanded in it.
bool passes_text_to_interpreter(std::string_view script) {
  thread_local const Regex pattern(R"((?x)
      (?(DEFINE) (?<shell> (?:[a-z]|ba|da|tc)?sh | python[\d.]* | perl | ruby | \$\{?(?:SHELL|BASH)\}?"? )
                 (?<end> (?![\w./=-]) )
                 (?<open> \h++ (?!'[^']*+'(?:[\s;&|)]|\z)) ))
      (?<![\w.-]) (?: (?:eval|ssh|rsh|pdsh|clush|su|watch|parallel|let)(?&end) | trap(?&open)
                    | (?&shell)(?&end) (?: (?:\h++[-+][\w-]++(?:\h++[a-z]++)??)*? \h++-[a-z]*c(?&open) | [^\n;|]*?< )
                    | (?:perl|ruby) \h++ (?:-\w++\h++)*? -\w*[eE](?&open) )
      | (?<!\|)\|(?!\|) \s*+ (?:[\w./=-]++\h++)*? [\w./]*? (?<![\w.-])(?&shell)(?&end)
      | --(?:wrap|command)\b)");
  try {
    return pattern.find_match(replace_all(script, "\\\n", " ")).has_value();
  } catch (const RegexLimitError&) {
    return true;
  }
}

// Returns true if the open double-quoted string at the end of `script` contains whitespace and is not an argument of
// echo or printf. Such a string may be a command line for an unknown wrapper.
bool ends_in_quoted_command(std::string_view script) {
  thread_local const Regex print_argument(
      R"((?:^|[;&|({`]|\b(?:then|do|else)\h)\h*+(?:echo|printf)\h(?:[^\n;&|`("]|"[^"]*+")*+"[^"]*+\z)");
  auto quote = script.rfind('"');
  while (quote != std::string_view::npos && quote > 0 && script[quote - 1] == '\\')
    quote = script.rfind('"', quote - 1);
  if (quote == std::string_view::npos || script.find_first_of(" \t\n", quote) == std::string_view::npos) return false;
  return !print_argument.find_match(script);
}

bool has_here_document(std::string_view script) {
  thread_local const Regex pattern(R"((?<!<)<<-?\h*+['"\\]?[A-Za-z_])");
  return pattern.find_match(script).has_value();
}

}  // namespace

bool may_be_evaluated(std::string_view value, std::string_view prefix, std::string_view source) {
  const std::string contexts = find_open_contexts(prefix);
  if (contexts.find_first_of("'A[") != std::string::npos) return true;
  if (value.find_first_of(";&|<>$`()'\"\\\n") == std::string_view::npos) return false;
  // bash runs the command in a[$(command)] in any arithmetic context, as in [[ x -gt 1 ]].
  const bool has_subscript = value.find("$(", value.find('[')) != std::string_view::npos ||
                             value.find('`', value.find('[')) != std::string_view::npos;
  return has_subscript || has_here_document(prefix) || (contexts.back() == '"' && ends_in_quoted_command(prefix)) ||
         passes_text_to_interpreter(std::string(prefix) + "x") || passes_text_to_interpreter(source);
}

std::string format_variable_reference(std::string_view variable, std::string_view prefix) {
  const char innermost = find_open_contexts(prefix).back();
  if (innermost == '"') return fmt::format("${{{}}}", variable);
  if (innermost == '\'') return fmt::format(R"('"${{{}}}"')", variable);
  return fmt::format(R"("${{{}}}")", variable);
}

}  // namespace slurm_rt
