// The subset of bash that nhc.conf uses: word splitting and getopts.
#include <algorithm>

#include "syntax.h"

namespace slurm_rt::health::nhc {
namespace {

bool is_one_of(char character, std::string_view characters) {
  return characters.contains(character);
}

class WordReader {
 public:
  WordReader(std::string_view text, const Variables& variables) : rest_(text), variables_(variables) {}

  Strings read_words() {
    while (!rest_.empty()) {
      const char character = take_character();
      if (character == '#' && !in_word_) break;
      if (character == ' ' || character == '\t') {
        in_word_ = false;
      } else if (character == '\'' || character == '"') {
        read_quoted(character);
      } else if (character == '$') {
        append_unquoted(read_variable());
      } else if (is_one_of(character, ";&|<>()`") || (character == '~' && !in_word_) ||
                 (character == '{' && starts_brace_expansion())) {
        throw UsageError("it uses bash's '{}'; write it as a check of type \"command\"", character);
      } else {
        get_current_word() += character == '\\' && !rest_.empty() ? take_character() : character;
      }
    }
    return words_;
  }

 private:
  char take_character() {
    const char character = rest_.front();
    rest_.remove_prefix(1);
    return character;
  }

  std::string& get_current_word() {
    if (!in_word_) words_.emplace_back();
    in_word_ = true;
    return words_.back();
  }

  // Returns true if the text after a '{' is a brace expansion, such as {a,b} or {1..3}.
  [[nodiscard]] bool starts_brace_expansion() const {
    const auto inside = rest_.substr(0, rest_.find_first_of("} "));
    return inside.contains(',') || inside.contains("..");
  }

  void append_unquoted(const std::string& value) {
    for (const char character : value) {
      if (character == ' ' || character == '\t') {
        in_word_ = false;
      } else {
        get_current_word() += character;
      }
    }
  }

  void read_quoted(char quote) {
    std::string& text = get_current_word();
    while (!rest_.starts_with(quote)) {
      if (rest_.empty()) throw UsageError("a {} is never closed", quote);
      const char character = take_character();
      if (quote == '\'' || !is_one_of(character, "$`\\")) {
        text += character;
      } else if (character == '\\') {
        text += !rest_.empty() && is_one_of(rest_.front(), "$`\"\\") ? take_character() : character;
      } else if (character == '`') {
        throw UsageError("it uses command substitution; write the value");
      } else {
        text += rest_.starts_with('"') ? "$" : read_variable();
      }
    }
    take_character();
  }

  std::string read_variable() {
    constexpr std::size_t kMaxExpandedBytes = 1 << 16;
    if (rest_.empty() || is_one_of(rest_.front(), "/|) ,.]")) return "$";  // as at the end of a regex
    const bool is_braced = rest_.starts_with('{');
    if (is_braced) rest_.remove_prefix(1);
    const auto is_name_character = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_name_character));
    rest_.remove_prefix(name.size());
    if (name.empty() || (is_braced && (rest_.empty() || take_character() != '}')))
      throw UsageError("it uses an unsupported bash expansion; write the value");
    const auto found = variables_.find(name);
    if (found == variables_.end())
      throw UsageError("${} has no single value for all nodes in this file; write the value", name);
    expanded_bytes_ += found->second.size();
    if (expanded_bytes_ > kMaxExpandedBytes) throw UsageError("its variables are over 64 KiB");
    return found->second;
  }

  std::string_view rest_;
  const Variables& variables_;
  Strings words_;
  bool in_word_ = false;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

Strings split_shell_words(std::string_view text, const Variables& variables) {
  return WordReader(text, variables).read_words();
}

Options::Options(const Strings& words, std::string_view spec) {
  auto next = words.begin();
  while (next != words.end() && next->size() > 1 && next->starts_with('-')) {
    const std::string& word = *next++;
    if (word == "--") break;
    for (std::size_t i = 1; i < word.size(); ++i) {
      const auto spec_index = spec.find(word[i]);
      if (spec_index == std::string_view::npos || word[i] == ':')
        throw UsageError("NHC has no option -{} here", word[i]);
      Strings& values = values_[word[i]];
      if (!spec.substr(spec_index + 1).starts_with(':')) continue;
      if (i + 1 == word.size() && next == words.end()) throw UsageError("-{} has no value", word[i]);
      values.push_back(i + 1 < word.size() ? word.substr(i + 1) : *next++);
      break;
    }
  }
  operands.assign(next, words.end());
}

Strings Options::get_values(char letter) const {
  return has_option(letter) ? values_.at(letter) : Strings();
}

std::string Options::get_value(char letter) const {
  const Strings values = get_values(letter);
  return values.empty() ? "" : values.back();
}

}  // namespace slurm_rt::health::nhc
