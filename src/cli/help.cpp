// Formats the command declarations as --help, and as the Markdown source of slurm-rt(1).

#include "help.h"

#include <fmt/format.h>

#include "commands.h"

namespace slurm_rt {
namespace {

std::string format_argument(const CommandInfo::Argument& argument) {
  if (argument.is_positional()) return argument.names[0] + (argument.is_list ? "..." : "");
  return join(argument.names, ", ") + (argument.takes_next_word() ? " " : "") + argument.value_name;
}

std::string format_usage(const CommandInfo& command) {
  std::string usage = command.name + (command.subcommands.empty() ? "" : " [COMMAND]") + " [OPTION]...";
  for (const auto& argument : command.arguments) {
    if (argument.is_positional()) usage += " [" + format_argument(argument) + "]";
  }
  return usage;
}

std::string format_help_entry(const std::string& term, const std::string& description, std::size_t indent) {
  constexpr std::size_t kMaxLineWidth = 80;
  std::string text;
  std::string line = fmt::format("  {:<{}} ", term, indent - 4);
  for (const auto& word : split(description, " ")) {
    if (line.size() + 1 + word.size() > kMaxLineWidth) {
      text += line + "\n";
      line.assign(indent - 1, ' ');
    }
    line += " " + word;
  }
  return text + line + "\n";
}

std::string format_examples(const CommandInfo& command) {
  return command.examples + (command.examples.ends_with('\n') ? "" : "\n");
}

std::string format_markdown(const CommandInfo& command) {
  std::string text =
      fmt::format("## {}\n\n{}.\n\n```\n{}```\n\n", format_usage(command), command.summary, format_examples(command));
  if (!command.arguments.empty()) text += "| Argument | Meaning |\n|---|---|\n";
  for (const auto& argument : command.arguments) {
    const auto escape_cell = [](const std::string& words) { return join(split(words, "|"), "\\|"); };
    text += fmt::format("| `{}` | {} |\n", escape_cell(format_argument(argument)), escape_cell(argument.help));
  }
  for (const auto& subcommand : command.subcommands) text += "\n" + format_markdown(subcommand);
  return text;
}

}  // namespace

std::string format_help(const CommandInfo& command) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n", command.summary, format_usage(command));
  if (!command.subcommands.empty()) text += "\nCommands:\n";
  for (const auto& subcommand : command.subcommands)
    text += format_help_entry(split(subcommand.name, " ").back(), subcommand.summary, 14);
  if (!command.arguments.empty()) text += "\nArguments:\n";
  for (const auto& argument : command.arguments)
    text += format_help_entry(format_argument(argument), argument.help, 29);
  if (command.name != "slurm-rt") text += "\nEvery command also takes --config, --mock, -v and --no-color.\n";
  return text + "\nExamples:\n" + format_examples(command);
}

void declare_help(CommandLine& program) {
  program.add_command("manual", "").set_action([&program](const GlobalOptions&) {
    print_output(format_markdown(program.get_info()));
    return 0;
  });
}

}  // namespace slurm_rt
