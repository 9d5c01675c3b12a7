// Converts match strings, sizes and counts.
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/units.h"
#include "syntax.h"

namespace slurm_rt::health::nhc {
namespace {

// Returns the length of the bracket expression at the start of `text`, or 0 if there is none.
std::size_t get_bracket_length(std::string_view text) {
  if (!text.starts_with('[')) return 0;
  std::size_t index = text.substr(1).starts_with('^') || text.substr(1).starts_with('!') ? 2 : 1;
  for (const std::size_t first = index; index < text.size(); ++index) {
    if (text[index] == ']' && index > first) return index + 1;
    if (text.substr(index).starts_with("[:")) index = std::min(text.find(":]", index), text.size()) + 1;
  }
  return 0;
}

std::string escape_regex(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").contains(character)) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::string convert_glob_to_regex(std::string_view glob) {
  std::string regex;
  while (!glob.empty()) {
    std::size_t length = get_bracket_length(glob);
    if (length > 0) {
      regex += glob[1] == '!' ? "[^" + std::string(glob.substr(2, length - 2)) : std::string(glob.substr(0, length));
    } else if (glob[0] == '*' || glob[0] == '?') {
      regex += glob[0] == '*' ? ".*" : ".";
      length = 1;
    } else {
      length = glob[0] == '\\' && glob.size() > 1 ? 2 : 1;
      regex += escape_regex(glob.substr(length - 1, 1));
    }
    glob.remove_prefix(length);
  }
  return regex;
}

// Converts a two-character POSIX `escape`. There, \< and \> are word boundaries, and \d is a literal d.
std::string_view convert_posix_escape(std::string_view escape) {
  const char character = escape[1];
  if (character == '<') return R"(\b(?=\w))";
  if (character == '>') return R"(\b(?<=\w))";
  const bool is_literal =
      std::isalpha(static_cast<unsigned char>(character)) != 0 && !std::string_view("bBsSwW").contains(character);
  return is_literal ? escape.substr(1) : escape;
}

// In POSIX, a backslash inside a bracket expression is a literal.
std::string convert_posix_to_pcre(std::string_view posix, bool allow_padding) {
  std::string regex;
  while (!posix.empty()) {
    std::size_t length = get_bracket_length(posix);
    if (length > 0) {
      for (const char character : posix.substr(0, length)) regex.append(character == '\\' ? 2 : 1, character);
    } else if (posix[0] == '\\' && posix.size() > 1) {
      length = 2;
      regex += convert_posix_escape(posix.substr(0, 2));
    } else {
      length = 1;
      if (allow_padding && posix[0] == '$') regex += "\\h*";
      regex += posix[0];
      if (allow_padding && posix[0] == '^') regex += "\\h*+";
    }
    posix.remove_prefix(length);
  }
  return regex;
}

}  // namespace

NhcMatchPattern::NhcMatchPattern(std::string_view text)
    : is_negated(text.starts_with('!')), body(text.substr(is_negated ? 1 : 0)) {
  const auto is_enclosed = [&](char open, char close) { return body.starts_with(open) && body.ends_with(close); };
  if (is_enclosed('/', '/') || is_enclosed('{', '}')) {
    syntax = body[0] == '/' ? Syntax::regex : Syntax::range;
    body = body.substr(1, body.size() - 2);
    return;
  }
  for (const char* prefix : {"@(", "+(", "?(", "*(", "!("}) {
    if (text.contains(prefix)) throw UsageError("'{}' is an extended glob; write it as a /regex/", text);
  }
}

bool NhcMatchPattern::is_literal() const {
  return syntax == Syntax::glob && !body.empty() && body.find_first_of("*?[\\") == std::string::npos;
}

std::string NhcMatchPattern::to_regex(bool allow_padding) const {
  if (syntax == Syntax::regex) return convert_posix_to_pcre(body, allow_padding);
  const std::string_view padding = allow_padding ? "\\h*" : "";
  Strings names = syntax == Syntax::range ? expand_hostlist(body) : Strings();
  for (auto& name : names) name = escape_regex(name);
  return fmt::format("^{0}{1}{0}$", padding,
                     syntax == Syntax::range ? "(" + join(names, "|") + ")" : convert_glob_to_regex(body));
}

std::string NhcMatchPattern::to_pattern(bool as_regex) const {
  const bool can_use_glob = syntax == Syntax::glob && !as_regex && !body.empty() && !body.starts_with("re:") &&
                            !body.starts_with('!') && trim(body) == body;
  return (is_negated ? "!" : "") + (can_use_glob ? body : "re:" + to_regex());
}

std::string intersect_matches(const Strings& matches) {
  if (matches.size() == 1) return NhcMatchPattern(matches[0]).to_pattern();
  std::string pattern = "re:^";
  for (const auto& text : matches) {
    const NhcMatchPattern match(text);
    pattern += fmt::format("(?{}.*(?:{}))", match.is_negated ? '!' : '=', match.to_regex());
  }
  return pattern;
}

std::int64_t parse_unsigned(const std::string& text) {
  const auto number = parse_integer(text);
  // bash would read a leading zero as octal.
  if (!number || *number < 0 || (text.size() > 1 && text[0] == '0'))
    throw UsageError("'{}' is not a non-negative decimal integer", text);
  return *number;
}

std::string convert_size(const std::string& text) {
  std::string size = to_upper(text);
  if (size.ends_with('B')) size.pop_back();  // as in NHC, "100b" is 100 kB
  if (parse_integer(size)) size += 'K';
  parse_bytes(size);  // throws UsageError for an invalid size
  return size;
}

std::string convert_size_or_percent(const std::string& text) {
  return text.ends_with('%') ? fmt::format("{}%", parse_unsigned(text.substr(0, text.size() - 1))) : convert_size(text);
}

std::string convert_count(const std::string& text) {
  if (text.ends_with('%')) return convert_size_or_percent(text);
  const auto suffix_index = std::string_view("kmgtpe").find(text.empty() ? '?' : to_lower(text).back());
  if (suffix_index == std::string_view::npos) return std::to_string(parse_unsigned(text));
  return std::to_string(parse_unsigned(text.substr(0, text.size() - 1))) + std::string(3 * (suffix_index + 1), '0');
}

}  // namespace slurm_rt::health::nhc
