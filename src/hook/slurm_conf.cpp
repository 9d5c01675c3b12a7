// Parses the lines of slurm.conf that define a node's features and partitions. The hook must not link libslurm, which
// also has no function for this.
#include <algorithm>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/hook/selection.h"

namespace slurm_rt::health {
namespace {

using ConfigFields = std::map<std::string, std::string>;  // keys in lower case

ConfigFields parse_fields(std::string_view line) {
  ConfigFields fields;
  while (line.contains('=')) {
    std::string key = to_lower(trim(take_until(line, '=')));
    line = trim(line);
    const bool is_quoted = line.starts_with('"');
    line.remove_prefix(is_quoted ? 1 : 0);
    fields[key == "features" ? "feature" : key] = take_until(line, is_quoted ? '"' : ' ');
  }
  return fields;
}

std::string_view strip_comment(std::string_view line) {
  for (std::size_t i = 0; i < line.size(); i += line[i] == '\\' ? 2 : 1) {
    if (line[i] == '#') return line.substr(0, i);
  }
  return line;
}

class SlurmConfParser {
 public:
  SlurmConfParser(fs::path directory, const std::string& node) : directory_(std::move(directory)), node_(node) {}

  void parse_file(const fs::path& path, int depth) {
    constexpr int kMaxIncludeDepth = 16;
    if (depth > kMaxIncludeDepth) throw UsageError("{} includes itself", path.string());
    const std::string text = read_file(path, kMaxConfigBytes);
    std::string line;
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view physical_line = take_until(rest, '\n');
      physical_line = strip_comment(physical_line);
      line += physical_line.substr(0, physical_line.find_last_not_of(" \t\r") + 1);
      if (line.ends_with('\\')) {
        line.pop_back();
        continue;
      }
      std::ranges::replace(line, '\t', ' ');
      parse_line(trim(line), depth);
      line.clear();
    }
  }

  [[nodiscard]] std::optional<NodeAttributes> get_attributes() const {
    if (!features_) return std::nullopt;
    Strings node_set_names;
    for (auto node_set : node_sets_) {
      if (includes_node(node_set["nodes"], {}) || contains(*features_, node_set["feature"]))
        node_set_names.push_back(node_set["nodeset"]);
    }
    NodeAttributes attributes{.features = *features_};
    for (const auto& [name, nodes] : partitions_) {
      if (includes_node(nodes, node_set_names)) attributes.partitions.push_back(name);
    }
    return attributes;
  }

 private:
  void parse_line(std::string_view line, int depth) {
    const std::string keyword = to_lower(line.substr(0, line.find_first_of("= ")));
    if (keyword == "include") {
      parse_file(directory_ / replace_all(trim(line.substr(keyword.size())), "%c", cluster_), depth + 1);
      return;
    }
    if (keyword != "nodename" && keyword != "partitionname" && keyword != "nodeset" && keyword != "clustername") return;
    ConfigFields fields = parse_fields(line);
    const std::string name = fields[keyword];
    if (to_lower(name) == "default") {
      fields.merge(defaults_[keyword]);
      defaults_[keyword] = fields;
      return;
    }
    fields.merge(ConfigFields(defaults_[keyword]));
    if (keyword == "clustername") cluster_ = to_lower(name);
    if (keyword == "nodeset") node_sets_.push_back(fields);
    if (keyword == "partitionname") partitions_.emplace_back(name, fields["nodes"]);
    if (keyword == "nodename" && includes_node(name, {})) features_ = split(fields["feature"], ",");
  }

  // Returns true if `hostlist` is ALL, or names the node or one of `node_set_names`.
  [[nodiscard]] bool includes_node(const std::string& hostlist, const Strings& node_set_names) const {
    if (trim(hostlist).empty()) return false;
    if (to_upper(hostlist) == "ALL") return true;
    const auto is_listed = [&](const std::string& name) { return hostlist_contains(hostlist, name); };
    return is_listed(node_) || std::ranges::any_of(node_set_names, is_listed);
  }

  fs::path directory_;
  const std::string& node_;
  std::string cluster_;
  std::map<std::string, ConfigFields> defaults_;
  std::optional<Strings> features_;  // null until the node is defined
  std::vector<ConfigFields> node_sets_;
  std::vector<std::pair<std::string, std::string>> partitions_;  // name and hostlist
};

}  // namespace

std::optional<NodeAttributes> read_attributes_from_slurm_conf(const fs::path& path, const std::string& node) {
  try {
    SlurmConfParser parser(path.parent_path(), node);
    parser.parse_file(path, 0);
    return parser.get_attributes();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace slurm_rt::health
