// Converters for check_cmd_*, check_net_* and check_nv*.
#include "conversion.h"

namespace slurm_rt::health::nhc {
namespace {

void convert_command(NhcCallConversion& call) {
  const Options options = call.parse_options(call.function == "cmd_status" ? "C:r:t:" : "C:M:O:e:m:r:t:");
  if (options.has_option('O')) call.omissions.emplace_back("the variable of -O");
  Strings words = call.function == "cmd_dmesg" ? Strings{"dmesg"} : options.operands;
  if (options.has_option('e')) words = split(options.get_value('e'), " \t");
  if (words.size() == 1 && words[0].contains(" -")) {
    call.notes.emplace_back("NHC treats the quoted command and its options as one file name and fails; here it runs");
    words = split_shell_words(words[0], call.variables);
  }
  CheckDraft& draft = call.add_command(words, words.empty() ? "" : words[0]);
  if (options.has_option('r') && parse_unsigned(options.get_value('r')) != 0)
    set_if_present(draft, "exit_codes", options.get_value('r'));
  if (options.has_option('t')) call.set_timeout(parse_unsigned(options.get_value('t')));
  if (!options.has_option('m')) return;
  // NHC matches only standard output.
  get_command(draft) += " 2>/dev/null";
  set_line_patterns(draft, options.get_values('m'));
}

void convert_ping(NhcCallConversion& call) {
  const Options options = call.parse_options("I:W:c:i:s:t:w:");
  if (options.operands.empty()) throw UsageError("the host is missing");
  if (!options.has_option('s') && !options.has_option('t') && !options.has_option('c') && !options.has_option('w')) {
    CheckDraft& draft = call.add_check("ping", options.operands[0]);
    draft.add_setting("hosts", options.operands);
    if (options.has_option('I')) draft.add_setting("interface", options.get_value('I'));
    return;
  }
  Strings ping_command = {"ping", "-q", "-n"};
  for (const auto& [letter, default_value] :
       std::map<char, std::string>{{'I', ""}, {'W', ""}, {'c', "1"}, {'i', ""}, {'s', ""}, {'t', "2"}, {'w', "1"}}) {
    const std::string value = options.has_option(letter) ? options.get_value(letter) : default_value;
    if (!value.empty()) ping_command.insert(ping_command.end(), {{'-', letter}, value});
  }
  for (const auto& host : options.operands) {
    Strings words = ping_command;
    words.push_back(host);
    call.add_command(words, host);
    if (options.has_option('w'))
      call.set_timeout(std::min<std::int64_t>(parse_unsigned(options.get_value('w')), 3600) + 2);
  }
}

void convert_socket(NhcCallConversion& call) {
  const Options options = call.parse_options("!0ad:l:n:p:r:s:t:u:e:E:", "eE");
  if (!options.operands.empty()) throw UsageError("NHC takes only options here");
  if (options.has_option('t')) call.omissions.emplace_back("the socket's type");
  CheckDraft& draft = call.add_check("socket", options.get_value(options.has_option('n') ? 'n' : 'd'));
  set_match(draft, "protocol", options.get_value('p'), true);
  set_match(draft, "state", options.get_value('s') == "LISTENING" ? "LISTEN" : options.get_value('s'));
  set_match(draft, "local", options.get_value('l'));
  set_match(draft, "remote", options.get_value('r'));
  set_match(draft, "user", options.get_value('u'));
  set_match(draft, "program", options.get_value('d'));
  if (options.has_option('!')) draft.add_setting("max_count", std::int64_t{0});
}

void convert_healthmon(NhcCallConversion& call) {
  const bool uses_smi = call.function == "nvsmi_healthmon";
  const std::string name = uses_smi ? "NVIDIA_SMI_HEALTHMON" : "NVIDIA_HEALTHMON";
  const std::string command = call.get_variable(name, uses_smi ? "nvidia-smi" : "nvidia-healthmon") + " " +
                              call.get_variable(name + "_ARGS", uses_smi ? "" : "-e -v");
  call.add_command(split(command, " "), "").add_setting("timeout", "30s");
}

void reject_moab(NhcCallConversion& /*call*/) {
  throw UsageError("it is for Moab or TORQUE, not Slurm");
}

}  // namespace

Converters get_command_converters() {
  return {{"cmd_output", convert_command},
          {"cmd_status", convert_command},
          {"cmd_dmesg", convert_command},
          {"net_ping", convert_ping},
          {"net_socket", convert_socket},
          {"nv_healthmon", convert_healthmon},
          {"nvsmi_healthmon", convert_healthmon},
          {"moab_sched", reject_moab},
          {"moab_rm", reject_moab},
          {"moab_torque", reject_moab}};
}

}  // namespace slurm_rt::health::nhc
