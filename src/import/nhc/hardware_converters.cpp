// Converters for check_hw_* and check_dmi_*.
#include "conversion.h"

namespace slurm_rt::health::nhc {
namespace {

void convert_cpuinfo(NhcCallConversion& call) {
  CheckDraft& draft = call.add_check("cpu");
  std::size_t index = 0;
  for (const char* key : {"sockets", "cores", "threads"}) set_if_present(draft, key, call.get_argument(index++));
}

void convert_memory(NhcCallConversion& call) {
  static const std::map<std::string, std::string> quantity_by_function = {
      {"hw_physmem", "total"},     {"hw_swap", "swap"},           {"hw_mem", "total_with_swap"},
      {"hw_physmem_free", "free"}, {"hw_swap_free", "free_swap"}, {"hw_mem_free", "free_with_swap"}};
  const std::string& quantity = quantity_by_function.at(call.function);
  CheckDraft& draft = call.add_check("memory");
  draft.add_setting("min_" + quantity, convert_size(call.require_argument(0)));
  if (call.function.ends_with("_free")) return;
  draft.add_setting("max_" + quantity, convert_size(call.require_argument(1)));
  if (!call.get_argument(2).empty()) draft.add_setting("tolerance", convert_size_or_percent(call.get_argument(2)));
}

void convert_ib(NhcCallConversion& call) {
  const std::string port = call.get_argument(1);
  CheckDraft& draft = call.add_check("infiniband", port);
  if (!port.empty()) draft.add_setting("devices", Strings{port});
  set_if_present(draft, "rate", call.get_argument(0));
}

void convert_eth(NhcCallConversion& call) {
  const std::string device = call.require_argument(0);
  if (!NhcMatchPattern(device).is_literal()) throw UsageError("name each device in place of the glob");
  CheckDraft& draft = call.add_check("ethernet", device);
  draft.add_setting("devices", Strings{device});
  draft.add_setting("require_up", false);
}

void convert_gm(NhcCallConversion& call) {
  convert_eth(call);
  CheckDraft& draft = call.add_check("file", "module");
  draft.add_setting("path", "/proc/modules");
  draft.add_setting("expect", Strings{"^gm "});
}

// The limits apply to the last 24 hours, which only mcelog counts, so the check runs its client. As in NHC, it passes
// if mcelog is not installed.
void convert_mcelog(NhcCallConversion& call) {
  const std::string client = call.get_variable("MCELOG", "mcelog") + " " + call.get_variable("MCELOG_ARGS", "--client");
  call.add_check("command").add_setting(
      "run",
      fmt::format("{{ {} || true; }} 2>&1 | awk '/^corrected memory errors:$/ {{ row = NR + 2; limit = {} }} "
                  "/^uncorrected memory errors:$/ {{ row = NR + 2; limit = {} }} NR == row && $1 > limit {{ print; "
                  "failed = 1 }} END {{ exit failed }}'",
                  client, parse_unsigned(call.get_variable("MCELOG_MAX_CORRECTED_RATE", "9")),
                  parse_unsigned(call.get_variable("MCELOG_MAX_UNCORRECTED_RATE", "0"))));
}

// Joins `operands` into one match string. At least one line must match it or, if it is negated, no line.
std::string join_dmi_match(Strings operands, bool is_negated = false) {
  if (!operands.empty() && operands[0] == "!") {
    is_negated = true;
    operands.erase(operands.begin());
  }
  const std::string match = join(operands, " ");
  if (match.empty() || match.starts_with('!')) throw UsageError("it needs a pattern, with -n to negate it");
  return (is_negated ? "!" : "") + match;
}

// Returns false, and adds no check, unless `match` is a glob for a field that the kernel exports.
bool try_convert_dmi_field(NhcCallConversion& call, const NhcMatchPattern& match) {
  static const std::map<std::string, std::string> field_by_prefix = {
      {"BIOS Information: Vendor: ", "bios_vendor"},
      {"BIOS Information: Version: ", "bios_version"},
      {"BIOS Information: Release Date: ", "bios_date"},
      {"System Information: Manufacturer: ", "sys_vendor"},
      {"System Information: Product Name: ", "product_name"},
      {"Base Board Information: Manufacturer: ", "board_vendor"},
      {"Base Board Information: Product Name: ", "board_name"}};
  for (const auto& [prefix, field] : field_by_prefix) {
    if (match.syntax != NhcMatchPattern::Syntax::glob || !match.body.starts_with(prefix)) continue;
    NhcMatchPattern value = match;
    value.body.erase(0, prefix.size());
    call.add_check("dmi", field).add_setting("fields", std::map<std::string, std::string>{{field, value.to_pattern()}});
    return true;
  }
  return false;
}

void convert_dmi(NhcCallConversion& call) {
  const Options options = call.parse_options("!h:nt:");
  const std::string match = join_dmi_match(options.operands, options.has_option('!') || options.has_option('n'));
  if (try_convert_dmi_field(call, NhcMatchPattern(match))) return;
  // For all other fields, run dmidecode and prefix each line with its headings, as NHC does.
  CheckDraft& draft = call.add_check("command");
  draft.add_setting(
      "run",
      fmt::format(
          "dmidecode | awk -v expected_type={} -v expected_handle={} -F '\\t' '"
          "/^Handle / {{ split($0, word, /[ ,]+/); next }} "
          "{{ path[NF] = (NF > 1 ? path[NF - 1] \" \" : \"\") $NF; line = path[NF]; sub(/:?$/, \":\", path[NF]) }} "
          "NF > 1 && (expected_type == \"\" || expected_type == word[5] || expected_type \":\" == path[1]) && "
          "(expected_handle == \"\" || toupper(expected_handle) == toupper(word[2])) {{ print line }}'",
          quote_shell_word(options.get_value('t')), quote_shell_word(options.get_value('h'))));
  set_line_patterns(draft, {match});
}

void convert_raw_dmi(NhcCallConversion& call) {
  set_line_patterns(call.add_command({"dmidecode"}, ""), {join_dmi_match(call.arguments)});
}

}  // namespace

Converters get_hardware_converters() {
  return {{"hw_cpuinfo", convert_cpuinfo},
          {"hw_physmem", convert_memory},
          {"hw_swap", convert_memory},
          {"hw_mem", convert_memory},
          {"hw_physmem_free", convert_memory},
          {"hw_swap_free", convert_memory},
          {"hw_mem_free", convert_memory},
          {"hw_ib", convert_ib},
          {"hw_eth", convert_eth},
          {"hw_gm", convert_gm},
          {"hw_mcelog", convert_mcelog},
          {"dmi_data_match", convert_dmi},
          {"dmi_raw_data_match", convert_raw_dmi}};
}

}  // namespace slurm_rt::health::nhc
