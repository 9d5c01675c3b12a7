#include "slurm_rt/base/hostlist.h"

#include <sys/utsname.h>

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxDigits = 18;
constexpr std::size_t kMaxNameLength = 255;

std::string_view get_leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of(kDigits));
}

void check_host_count(std::size_t count) {
  if (count > kMaxHosts) throw UsageError("it names more than {} hosts", kMaxHosts);
}

struct NumberRange {
  std::int64_t first;
  std::int64_t last;
  std::size_t width;
};

NumberRange parse_range(std::string_view range) {
  const auto dash = range.find('-');
  const auto low = trim(range.substr(0, dash));
  const auto high = dash == std::string_view::npos ? low : trim(range.substr(dash + 1));
  for (const auto bound : {low, high}) {
    if (bound.empty() || bound != get_leading_digits(bound)) {
      throw UsageError("'{}' is not a number or a range such as 1-4", range);
    }
    if (bound.size() > kMaxDigits) throw UsageError("a number has more than {} digits", kMaxDigits);
  }
  const NumberRange parsed{parse_integer(low).value_or(0), parse_integer(high).value_or(0), low.size()};
  if (parsed.first > parsed.last) throw UsageError("the range {} runs backwards", range);
  return parsed;
}

// Parses the text between brackets: "1-3,07".
std::vector<NumberRange> parse_ranges(std::string_view ranges) {
  std::vector<NumberRange> parsed;
  for (std::size_t begin = 0; begin <= ranges.size();) {
    const auto end = std::min(ranges.find(',', begin), ranges.size());
    parsed.push_back(parse_range(ranges.substr(begin, end - begin)));
    begin = end + 1;
  }
  return parsed;
}

// Builds every name of one hostlist entry.
struct HostlistEntryExpander {
  Strings names = {""};

  void append_character(char character) {
    for (auto& name : names) name += character;
    check_length();
  }

  void append_ranges(const std::vector<NumberRange>& ranges) {
    std::size_t count = 0;
    for (const auto& range : ranges) {
      count += range.last - range.first + 1;
      check_host_count(count);
    }
    check_host_count(count * names.size());
    Strings extended_names;
    extended_names.reserve(count * names.size());
    for (const auto& prefix : names) {
      for (const auto& [first, last, width] : ranges) {
        for (auto number = first; number <= last; ++number)
          extended_names.push_back(fmt::format("{}{:0{}}", prefix, number, width));
      }
    }
    names = std::move(extended_names);
    check_length();
  }

  void check_length() const {
    if (names.back().size() > kMaxNameLength) throw UsageError("a name is over {} characters", kMaxNameLength);
  }
};

// Matches one name against an entry. `suffixes` has the unmatched end of the name for each way to match the entry so
// far.
struct HostlistEntryMatcher {
  std::set<std::string_view> suffixes;

  void append_character(char character) {
    for (const auto rest : std::exchange(suffixes, {})) {
      if (rest.starts_with(character)) suffixes.insert(rest.substr(1));
    }
  }

  void append_ranges(const std::vector<NumberRange>& ranges) {
    for (const auto rest : std::exchange(suffixes, {})) {
      for (std::size_t size = 1; size <= std::min(get_leading_digits(rest).size(), kMaxDigits); ++size) {
        const auto number = parse_integer(rest.substr(0, size)).value_or(0);
        for (const auto& [first, last, width] : ranges) {
          const bool has_same_padding = size == width || (size > width && rest[0] != '0');
          if (has_same_padding && first <= number && number <= last) suffixes.insert(rest.substr(size));
        }
      }
    }
  }
};

// Removes the first entry of `list`, and appends its parts to `entry`.
template <class Entry>
Entry take_entry(std::string_view& list, Entry entry) {
  while (!list.empty() && list[0] != ',' && std::isspace(static_cast<unsigned char>(list[0])) == 0) {
    const char next = list[0];
    if (next == '[') {
      const auto close = list.find(']');
      if (close == std::string_view::npos) throw UsageError("a '[' is never closed");
      entry.append_ranges(parse_ranges(list.substr(1, close - 1)));
      list.remove_prefix(close + 1);
    } else if (std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '-' || next == '_' || next == '.') {
      entry.append_character(next);
      list.remove_prefix(1);
    } else {
      throw UsageError("'{}' cannot be part of a node's name", sanitize_text(list.substr(0, 1)));
    }
  }
  return entry;
}

template <class Entry, class Callback>
void for_each_entry(std::string_view hostlist, const Entry& initial_entry, Callback callback) {
  try {
    if (hostlist.find_first_not_of(", \t\r\n\v\f") == std::string_view::npos) throw UsageError("it names no host");
    for (auto rest = hostlist; !rest.empty(); rest.remove_prefix(rest.empty() ? 0 : 1))
      callback(take_entry(rest, initial_entry));
  } catch (const UsageError& error) {
    throw UsageError("bad hostlist '{}': {}; write it like nid[001-004,007],login", sanitize_text(hostlist, 80),
                     error.what());
  }
}

// A host name split into a prefix and its trailing digits.
struct NumberedHost {
  std::string_view prefix;
  std::string_view digits;

  explicit NumberedHost(std::string_view name)
      : prefix(name.substr(0, name.find_last_not_of(kDigits) + 1)), digits(name.substr(prefix.size())) {}

  // Whether `next` has the following number, with the same zero padding.
  [[nodiscard]] bool is_followed_by(const NumberedHost& next) const {
    std::string successor(digits);
    const std::size_t carry_end = successor.find_last_not_of('9') + 1;
    std::ranges::fill(successor.begin() + carry_end, successor.end(), '0');
    if (carry_end == 0) return next.digits == "1" + successor;
    ++successor[carry_end - 1];
    return next.digits == successor;
  }
};

}  // namespace

Strings expand_hostlist(std::string_view hostlist) {
  Strings hosts;
  std::unordered_set<std::string> seen;
  std::size_t count = 0;
  for_each_entry(hostlist, HostlistEntryExpander{}, [&](HostlistEntryExpander entry) {
    for (auto& name : entry.names) {
      if (name.empty()) continue;
      check_host_count(++count);
      if (seen.insert(name).second) hosts.push_back(std::move(name));
    }
  });
  return hosts;
}

bool hostlist_contains(std::string_view hostlist, std::string_view host) {
  bool found = false;
  for_each_entry(hostlist, HostlistEntryMatcher{{host}},
                 [&](const HostlistEntryMatcher& entry) { found |= entry.suffixes.contains(""); });
  return found && !host.empty();
}

bool is_host_less(std::string_view left, std::string_view right) {
  const auto is_digit = [](std::string_view text, std::size_t index) {
    return index < text.size() && text[index] >= '0' && text[index] <= '9';
  };
  const std::size_t common_size = std::ranges::mismatch(left, right).in1 - left.begin();
  const bool in_number = (common_size > 0 && is_digit(left, common_size - 1)) ||
                         (is_digit(left, common_size) && is_digit(right, common_size));
  if (in_number) {
    const auto left_digits = get_leading_digits(left.substr(common_size)).size();
    const auto right_digits = get_leading_digits(right.substr(common_size)).size();
    if (left_digits != right_digits) return left_digits < right_digits;
  }
  return left.substr(common_size) < right.substr(common_size);
}

std::string compress_hosts(Strings names) {
  if (!std::ranges::is_sorted(names, is_host_less)) std::ranges::sort(names, is_host_less);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return compress_hosts_in_order(names);
}

std::string compress_hosts_in_order(const Strings& names) {
  const std::vector<NumberedHost> hosts(names.begin(), names.end());
  std::string hostlist;
  for (std::size_t first = 0, end = 0; first < hosts.size(); first = end) {
    const auto is_in_group = [&](std::size_t index) {
      return index < hosts.size() && !hosts[index].digits.empty() && hosts[index].prefix == hosts[first].prefix;
    };
    if (first > 0) hostlist += ',';
    if (!is_in_group(first) || !is_in_group(first + 1)) {
      hostlist += names[end++];
      continue;
    }
    hostlist += hosts[first].prefix;
    for (; is_in_group(end); ++end) {
      const std::size_t range_start = end;
      while (is_in_group(end + 1) && hosts[end].is_followed_by(hosts[end + 1])) ++end;
      hostlist += range_start == first ? '[' : ',';
      hostlist += hosts[range_start].digits;
      if (end > range_start) hostlist.append("-").append(hosts[end].digits);
    }
    hostlist += ']';
  }
  return hostlist;
}

std::string get_short_host_name() {
  utsname host_info{};
  uname(&host_info);
  const std::string name = host_info.nodename;
  return name.substr(0, name.find('.'));
}

}  // namespace slurm_rt
