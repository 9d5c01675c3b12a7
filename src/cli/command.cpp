#include "command.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

#include "help.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/model/job_options.h"
#include "slurm_rt/slurm/version.h"

namespace slurm_rt {
namespace {

// Rewrites the two forms that CLI11 cannot parse: an optional value for --distribute, and `-J -w n1`.
Strings normalize_arguments(const Strings& input) {
  Strings arguments;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const bool is_after_job_option = i > 0 && input[i - 1] == "-J";
    if (input[i] == "--distribute") {
      if (i + 1 < input.size() && contains({"all", "avail", "idle"}, input[i + 1]) && !fs::exists(input[i + 1])) {
        throw UsageError("write --distribute={}, with the =", input[i + 1]);
      }
      arguments.emplace_back("--distribute=idle");  // an explicit value requires "="
    } else if (input[i].starts_with("--") && input[i].find('=') == input[i].size() - 1 && !is_after_job_option) {
      throw UsageError("{} needs a value after the =", input[i]);  // CLI11 would take the next argument
    } else if (is_after_job_option && i + 1 < input.size() &&
               with_error_location("-J", [&] { return JobOptions::needs_value(input[i]); })) {
      arguments.push_back(input[i] + " " + input[i + 1]);  // -J -w n1
      ++i;
    } else {
      arguments.push_back(input[i]);
    }
  }
  return arguments;
}

const CLI::App* get_selected_command(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return command;
}

CommandInfo make_command_info(const CLI::App& app) {
  CommandInfo info{.name = app.get_name(), .summary = app.get_description(), .examples = app.get_footer()};
  for (const auto* parent = app.get_parent(); parent != nullptr; parent = parent->get_parent())
    info.name = parent->get_name() + " " + info.name;
  for (const auto* option : app.get_options()) {
    if (option->get_description().empty() || (option == app.get_help_ptr() && app.get_parent() != nullptr)) continue;
    CommandInfo::Argument argument{.value_name = option->get_type_name(), .help = option->get_description()};
    for (const auto& name : option->get_snames()) argument.names.push_back("-" + name);
    for (const auto& name : option->get_lnames()) argument.names.push_back("--" + name);
    if (argument.names.empty()) argument.names = {option->get_name(true)};
    argument.is_list = option->get_allow_extra_args();
    info.arguments.push_back(std::move(argument));
  }
  for (const auto* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) info.subcommands.push_back(make_command_info(*command));
  }
  return info;
}

void reject_unparsed_arguments(const CLI::App& app) {
  const CLI::App* command = get_selected_command(app);
  const Strings unparsed = app.remaining(true);
  if (unparsed.empty()) return;
  const std::string word = unparsed[0].substr(0, unparsed[0].find('='));
  Strings choices;
  if (word.starts_with('-')) {
    for (const CLI::App* level = command; level != nullptr; level = level->get_parent()) {
      for (const auto* option : level->get_options()) {
        for (const auto& name : option->get_lnames()) choices.push_back("--" + name);
      }
    }
    throw UsageError("unknown option '{}'; {}", word, format_suggestion(word, choices));
  }
  for (const auto* subcommand : command->get_subcommands({})) {
    if (!subcommand->get_group().empty()) choices.push_back(subcommand->get_name());
  }
  if (choices.empty()) throw UsageError("unexpected argument '{}'; see --help", word);
  throw UsageError("unknown command '{}'; {}", word, format_suggestion(word, choices));
}

}  // namespace

std::string GlobalOptions::get_mock_file() const {
  return mock.empty() ? "" : fs::absolute(mock).string();
}

CommandLine CommandLine::add_command(const std::string& name, const std::string& summary, const std::string& examples) {
  CLI::App* subcommand = app_.add_subcommand(name, summary);
  subcommand->footer(examples);
  subcommand->group(summary.empty() ? "" : "Commands");
  return {*subcommand, selected_action_};
}

void CommandLine::add_flag(const std::string& names, bool& target, const std::string& help) {
  app_.add_flag(names, target, help);
}

void CommandLine::add_option(const std::string& names, const std::string& value_name, std::string& target,
                             const std::string& help) {
  app_.add_option(names, target, help)->type_name(value_name);
}

void CommandLine::add_option(const std::string& names, const std::string& value_name, Strings& target,
                             const std::string& help) {
  app_.add_option(names, target, help)->type_name(value_name)->allow_extra_args(!names.starts_with('-'));
}

void CommandLine::add_option(const std::string& names, const std::string& value_name, unsigned& target, unsigned min,
                             unsigned max, const std::string& help) {
  const auto callback = [&target, min, max](const std::string& text) {
    const auto value = parse_integer(text);
    if (!value || *value < min || *value > max) {
      throw UsageError("'{}' is not an integer from {} to {}", text, min, max);
    }
    target = *value;
  };
  add_option(names, value_name, callback, help);
}

void CommandLine::add_option(const std::string& names, const std::string& value_name, const ValueCallback& callback,
                             const std::string& help) {
  const auto handle_values = [callback, aliases = split(names, ",")](const CLI::results_t& values) {
    try {
      for (const auto& value : values) callback(value);
    } catch (const UsageError& error) {
      if (std::string_view(error.what()).starts_with(aliases.back() + ": ")) throw;  // JobOptions names the option
      throw UsageError("{}: {}", aliases.front(), error.what());
    }
    return true;
  };
  app_.add_option(names, handle_values, help)->type_name(value_name)->take_all();
}

void CommandLine::set_action(Action action) {
  app_.callback([&selected_action = selected_action_, action = std::move(action)] {
    if (!selected_action) selected_action = action;  // CLI11 calls a subcommand's callback before its parent's
  });
}

CommandInfo CommandLine::get_info() const {
  return make_command_info(app_);
}

int run_command_line(Strings arguments, const std::function<void(CommandLine&)>& declare_commands) {
  CLI::App app("Tells a Slurm site which nodes are good", "slurm-rt");
  app.fallthrough()->allow_extras()->require_subcommand(0, 1);
  app.footer(
      "  slurm-rt doctor                     is this site ready?\n"
      "  slurm-rt run --distribute=all       the smoke suite on every node\n"
      "  slurm-rt run --help                 a command's options and examples\n");
  app.set_help_flag("-h,--help", "Show a command's options and examples");
  app.set_version_flag("--version", fmt::format("slurm-rt {} for Slurm {}", SLURM_RT_VERSION, get_slurm_release()),
                       "Show the version, and the Slurm release that it is for");
  GlobalOptions global;
  CommandLine::Action selected_action;
  CommandLine program(app, selected_action);
  program.add_option("--config", "FILE", global.config, "The site file; for health commands, the health file");
  program.add_option("--mock", "CLUSTER.toml", global.mock, "Use a simulated cluster in place of Slurm");
  program.add_flag("-v,--verbose", global.verbose, "Print more detail");
  program.add_flag("--no-color", global.no_color, "Plain text, as with NO_COLOR");
  declare_commands(program);

  arguments = normalize_arguments(arguments);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    print_output(format_help(make_command_info(*get_selected_command(app))));
    return 0;
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}; see --help", error.what());
  }
  reject_unparsed_arguments(app);
  if (selected_action) return selected_action(global);
  write_all(STDERR_FILENO, format_help(make_command_info(app)), "standard error");
  throw UsageError("name a command");
}

void print_output(std::string_view text) {
  write_all(STDOUT_FILENO, text, "standard output");
}

void print_diagnostic(std::string_view message) {
  for (const auto& line : split(message, "\n")) {
    std::fputs(fmt::format("slurm-rt: {}\n", sanitize_text(line, 4000)).c_str(), stderr);
  }
}

}  // namespace slurm_rt
