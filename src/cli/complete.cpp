// `slurm-rt complete`: supplies the scripts in packaging/completion/, so they list no command or option themselves.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands.h"

namespace slurm_rt {
namespace {

using ArgumentList = std::vector<CommandInfo::Argument>;

// Returns the directive that makes the shell itself complete a value named `value_name`, if there is one.
std::string get_shell_directive(const std::string& value_name) {
  if (contains({"FILE", "PATH", "CLUSTER.toml"}, value_name)) return ":files\n";
  return contains({"DIR", "ID|DIRECTORY"}, value_name) ? ":directories\n" : "";
}

const CommandInfo::Argument* find_option_with_value(const ArgumentList& arguments, const std::string& word) {
  const auto match = std::ranges::find_if(
      arguments, [&](const auto& argument) { return contains(argument.names, word) && !argument.value_name.empty(); });
  return match == arguments.end() ? nullptr : &*match;
}

// Returns a line for each candidate that may follow `previous_words`: "word<TAB>help", ":files" or ":directories".
std::string format_completions(const CommandInfo& program, const Strings& previous_words, bool is_option_prefix) {
  const CommandInfo* command = &program;
  ArgumentList arguments = program.arguments;
  const CommandInfo::Argument* pending_option = nullptr;
  for (const auto& word : previous_words) {
    if (std::exchange(pending_option, nullptr) != nullptr) continue;
    // A word that ends in "=" is an option whose value is being typed.
    const auto* option =
        find_option_with_value(arguments, word.ends_with('=') ? word.substr(0, word.size() - 1) : word);
    if (option != nullptr && (option->takes_next_word() || word.ends_with('='))) pending_option = option;
    for (const auto& subcommand : command->subcommands) {
      if (subcommand.name != command->name + " " + word) continue;
      command = &subcommand;
      arguments.insert(arguments.begin(), subcommand.arguments.begin(), subcommand.arguments.end());
      break;
    }
  }
  if (pending_option != nullptr) {
    if (pending_option->value_name.contains("STATES")) return "idle\t\navail\t\nall\t\n";
    return pending_option->value_name == "CONTEXT" ? "prolog\t\nepilog\t\nperiodic\t\n"
                                                   : get_shell_directive(pending_option->value_name);
  }
  std::string lines;
  for (const auto& argument : arguments) {
    if (is_option_prefix && !argument.is_positional())
      lines += fmt::format("{}\t{}\n", argument.names.back(), argument.help);
    if (!is_option_prefix && argument.is_positional()) lines += get_shell_directive(argument.value_name);
  }
  for (const auto& subcommand : command->subcommands) {
    if (!is_option_prefix) lines += fmt::format("{}\t{}\n", split(subcommand.name, " ").back(), subcommand.summary);
  }
  return lines;
}

}  // namespace

void declare_complete(CommandLine& program) {
  auto command = program.add_command("complete", "");
  const auto input = std::make_shared<std::string>();
  command.add_option("LINE", "TEXT", *input, "");  // from the program's name up to the cursor
  command.set_action([&program, input](const GlobalOptions&) {
    Strings previous_words = split(*input, " \t\n");
    std::string current_word;
    if (!previous_words.empty() && input->ends_with(previous_words.back())) {
      current_word = previous_words.back();
      previous_words.pop_back();
    }
    const auto equals_index = current_word.find('=');
    const bool is_in_value = current_word.starts_with("--") && equals_index != std::string::npos;
    if (is_in_value) previous_words.push_back(current_word.substr(0, equals_index + 1));
    print_output(format_completions(program.get_info(), previous_words, current_word.starts_with('-') && !is_in_value));
    return 0;
  });
}

}  // namespace slurm_rt
