#include "slurm_rt/base/strings.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <numeric>

namespace slurm_rt {
namespace {

template <class Number>
std::optional<Number> parse_entire_text(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// A transposition of adjacent characters counts as one edit, because it is the most common typo.
std::size_t compute_edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> second_previous(right.size() + 1);
  auto previous = second_previous;
  auto current = second_previous;
  std::ranges::iota(previous, 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replace});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        current[j] = std::min(current[j], second_previous[j - 2] + 1);
      }
    }
    second_previous = previous;
    previous = current;
  }
  return previous.back();
}

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_';
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string_view take_until(std::string_view& text, char separator) {
  const auto piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const auto piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + separator.size(), text.size()));
  return piece;
}

std::string replace_all(std::string_view text, std::string_view pattern, std::string_view replacement) {
  std::string result;
  for (auto offset = text.find(pattern); offset != std::string_view::npos; offset = text.find(pattern)) {
    result.append(text.substr(0, offset)).append(replacement);
    text.remove_prefix(offset + pattern.size());
  }
  result.append(text);
  return result;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

bool contains(const Strings& list, std::string_view item) {
  return std::ranges::contains(list, item);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_entire_text<std::int64_t>(text);
}

std::optional<double> parse_number(std::string_view text) {
  return parse_entire_text<double>(text);
}

bool matches_glob(const std::string& glob, const std::string& text) {
  return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, is_word_character);
}

std::string quote_shell_word(std::string_view text) {
  const auto needs_no_quoting = [](char c) { return is_word_character(c) || std::string_view("-./:,@%+").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, needs_no_quoting)) return std::string(text);
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string quote_shell_words(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(quote_shell_word(word));
  return join(quoted, " ");
}

std::string sanitize_text(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  std::string result;
  while (!text.empty() && result.size() < max_bytes) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool is_decoded = length > 0 && length <= text.size();
    if (is_decoded && std::iswprint(character) != 0) {
      result += text.substr(0, length);
    } else {
      result += is_decoded && std::iswspace(character) != 0 ? ' ' : '?';
    }
    text.remove_prefix(is_decoded ? length : 1);
  }
  uselocale(previous);
  return text.empty() ? result : result + "...";
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_suggestion(std::string_view input, const Strings& choices) {
  constexpr std::size_t kMaxListedCount = 24;
  const std::string lower_input = to_lower(input.substr(0, 64));
  const std::string* closest = nullptr;
  std::size_t min_distance = lower_input.size() / 3 + 1;
  for (const auto& choice : choices) {
    if (const auto distance = compute_edit_distance(lower_input, to_lower(choice)); distance < min_distance) {
      min_distance = distance;
      closest = &choice;
    }
  }
  if (closest != nullptr) return fmt::format("did you mean '{}'?", *closest);
  if (choices.empty()) return "there are none";
  const Strings listed(choices.begin(), choices.begin() + std::min(choices.size(), kMaxListedCount));
  return fmt::format("the choices are {}{}", join(listed, ", "), choices.size() > kMaxListedCount ? ", ..." : "");
}

}  // namespace slurm_rt
