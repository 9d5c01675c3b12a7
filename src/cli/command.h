#pragma once

// Declares commands and their options, parses the command line, and writes to the standard streams.

#include <functional>
#include <memory>

#include "slurm_rt/base/strings.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}

namespace slurm_rt {

// The options that every command accepts.
struct GlobalOptions {
  std::string config;
  std::string mock;
  bool verbose = false;
  bool no_color = false;

  // Returns an absolute path, or an empty string without --mock.
  [[nodiscard]] std::string get_mock_file() const;
};

// The declaration of a command, from which --help, shell completion and the man page are generated.
struct CommandInfo {
  struct Argument {
    Strings names;           // {"-w", "--nodelist"}, or {"RUN"}
    std::string value_name;  // empty for a flag; in brackets if the value is optional
    std::string help;
    bool is_list = false;

    [[nodiscard]] bool is_positional() const { return !names[0].starts_with('-'); }
    [[nodiscard]] bool takes_next_word() const {
      return !is_positional() && !value_name.empty() && value_name[0] != '[';
    }
  };

  std::string name;  // "slurm-rt history node"
  std::string summary;
  std::string examples;
  std::vector<Argument> arguments;       // without those of its parent commands, which also apply
  std::vector<CommandInfo> subcommands;  // without the hidden ones
};

// Declares one command. Only command.cpp includes CLI11, because it is slow to compile.
class CommandLine {
 public:
  using Action = std::function<int(const GlobalOptions&)>;  // returns the exit status
  using ValueCallback = std::function<void(const std::string&)>;

  CommandLine(CLI::App& app, Action& selected_action) : app_(app), selected_action_(selected_action) {}

  // An empty `summary` hides the command from --help.
  CommandLine add_command(const std::string& name, const std::string& summary, const std::string& examples = "");

  // `names` is "-w,--nodelist", or a positional argument's name, such as "RUN".
  void add_flag(const std::string& names, bool& target, const std::string& help);
  void add_option(const std::string& names, const std::string& value_name, std::string& target,
                  const std::string& help);
  void add_option(const std::string& names, const std::string& value_name, Strings& target, const std::string& help);
  void add_option(const std::string& names, const std::string& value_name, unsigned& target, unsigned min, unsigned max,
                  const std::string& help);
  // `callback` is called for each value, and throws UsageError if it is invalid.
  void add_option(const std::string& names, const std::string& value_name, const ValueCallback& callback,
                  const std::string& help);

  // `action` runs after parsing, if the command line names this command.
  void set_action(Action action);

  [[nodiscard]] CommandInfo get_info() const;

 private:
  CLI::App& app_;
  Action& selected_action_;
};

// Parses `arguments`, runs the command that they name, and returns its exit status.
int run_command_line(Strings arguments, const std::function<void(CommandLine&)>& declare_commands);

// Writes results to standard output. Throws SystemError if that fails.
void print_output(std::string_view text);

// Writes each line of `message` to standard error, sanitized and with the program's name as a prefix.
void print_diagnostic(std::string_view message);

}  // namespace slurm_rt
