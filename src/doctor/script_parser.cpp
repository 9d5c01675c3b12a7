#include "slurm_rt/doctor/script_parser.h"

#include <algorithm>

#include "slurm_rt/base/files.h"

namespace slurm_rt::doctor {
namespace {

// Returns the unquoted words of each simple command.
std::vector<Strings> split_commands(std::string_view script) {
  std::vector<Strings> commands(1);
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) commands.back().push_back(word);
    word.clear();
  };
  while (!script.empty()) {
    const char character = script[0];
    script.remove_prefix(1);
    if (character == '\\' && !script.empty()) {
      if (script[0] != '\n') word += script[0];
      script.remove_prefix(1);
    } else if (character == '"' || character == '\'') {
      word += take_until(script, character);
    } else if (character == '#' && word.empty()) {
      script.remove_prefix(std::min(script.find('\n'), script.size()));
    } else if (std::string_view(" \t<>").contains(character)) {
      end_word();
    } else if (std::string_view("\n;&|()`").contains(character)) {
      end_word();
      if (!commands.back().empty()) commands.emplace_back();
    } else {
      word += character;
    }
  }
  end_word();
  return commands;
}

// Returns true for a word that can precede the program of a command, as in `exec timeout -k 5 60s PROGRAM`.
bool is_command_prefix(const std::string& word) {
  static const Strings prefix_words = {"if",   "then", "elif",  "else", "do",     "while",  "until",   "!",   "{",
                                       "exec", "env",  "nohup", "nice", "ionice", "setsid", "timeout", "time"};
  return contains(prefix_words, fs::path(word).filename().string()) || word.contains('=') ||
         word.find_first_of("-0123456789") == 0;
}

}  // namespace

HookReferences find_hook_references(std::string_view script) {
  HookReferences references;
  const auto contains_hook_name = [](const std::string& word) { return word.contains(kHookName); };
  for (const Strings& words : split_commands(script)) {
    references.is_mentioned |= std::ranges::any_of(words, contains_hook_name);
    const auto program = std::ranges::find_if_not(words, is_command_prefix);
    references.is_unresolved |= std::any_of(words.begin(), program, contains_hook_name);
    if (program == words.end() || fs::path(*program).filename() != kHookName) continue;
    std::string config_file;
    for (auto word = program + 1; word != words.end(); ++word) {
      if (*(word - 1) == "--config") config_file = *word;
      if (word->starts_with("--config=")) config_file = word->substr(word->find('=') + 1);
    }
    if ((*program + config_file).contains('$')) {
      references.is_unresolved = true;
    } else {
      references.commands.push_back(quote_shell_word(*program) +
                                    (config_file.empty() ? "" : " --config " + quote_shell_word(config_file)));
    }
  }
  return references;
}

}  // namespace slurm_rt::doctor
