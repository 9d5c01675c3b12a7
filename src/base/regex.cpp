#include "slurm_rt/base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <utility>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {
namespace {

template <class Type>
using PcrePointer = std::unique_ptr<Type, void (*)(Type*)>;

std::string get_pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> buffer{};
  pcre2_get_error_message(code, buffer.data(), buffer.size());
  return reinterpret_cast<const char*>(buffer.data());
}

// Returns the limits of one search, with a JIT stack that this thread's patterns share.
pcre2_match_context* get_match_context() {
  constexpr std::uint32_t kMatchLimit = 10'000'000;
  constexpr std::size_t kStackBytes = 16 << 20;
  thread_local const PcrePointer<pcre2_jit_stack> stack(pcre2_jit_stack_create(32 << 10, kStackBytes, nullptr),
                                                        pcre2_jit_stack_free);
  thread_local const PcrePointer<pcre2_match_context> context = [] {
    PcrePointer<pcre2_match_context> new_context(pcre2_match_context_create(nullptr), pcre2_match_context_free);
    pcre2_set_match_limit(new_context.get(), kMatchLimit);
    pcre2_set_heap_limit(new_context.get(), kStackBytes >> 10);
    pcre2_jit_stack_assign(new_context.get(), nullptr, stack.get());
    return new_context;
  }();
  return context.get();
}

}  // namespace

struct Regex::Compiled {
  PcrePointer<pcre2_code> code{nullptr, pcre2_code_free};
  PcrePointer<pcre2_match_data> match{nullptr, pcre2_match_data_free};
  const PCRE2_SIZE* bounds = nullptr;  // of the last match
  const PCRE2_SIZE* value = nullptr;
  std::size_t interpreted_bytes = 0;
  bool is_jit_attempted = false;
  decltype(&pcre2_match) matcher = pcre2_match;

  // Called at the first search, because most patterns are only validated.
  void create_match_data() {
    match.reset(pcre2_match_data_create_from_pattern(code.get(), nullptr));
    bounds = pcre2_get_ovector_pointer(match.get());
    value = pcre2_get_ovector_count(match.get()) > 1 ? bounds + 2 : bounds;
  }

  int search(std::string_view text, std::size_t start_offset, std::uint32_t options) {
    return matcher(code.get(), reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()), text.size(), start_offset,
                   options, match.get(), get_match_context());
  }

  // JIT compilation costs more than interpreting a few KiB, which is all that most health checks search. It happens
  // once more text has been searched, or when the interpreter reaches a limit.
  int search_before_jit(std::string_view text, std::size_t start_offset, std::uint32_t options) {
    constexpr std::size_t kMaxInterpretedBytes = 8 << 10;
    if (!match) create_match_data();
    interpreted_bytes += text.size() + 1;
    if (interpreted_bytes <= kMaxInterpretedBytes) {
      if (const int result = search(text, start_offset, options); result >= PCRE2_ERROR_NOMATCH) return result;
    }
    std::size_t jit_bytes = 0;
    pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(code.get(), PCRE2_INFO_JITSIZE, &jit_bytes);
    if (jit_bytes > 0) matcher = pcre2_jit_match;
    is_jit_attempted = true;
    return search(text, start_offset, options);
  }
};

Regex::Regex(std::string pattern) : pattern_(std::move(pattern)), compiled_(std::make_unique<Compiled>()) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  compiled_->code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern_.data()), pattern_.size(),
                                      PCRE2_MULTILINE | PCRE2_NEVER_UTF, &error, &offset, nullptr));
  if (!compiled_->code) {
    throw UsageError("bad regex '{}': {} at character {}", sanitize_text(pattern_, 200), get_pcre_message(error),
                     offset);
  }
}

Regex::Regex(Regex&&) noexcept = default;
Regex& Regex::operator=(Regex&&) noexcept = default;
Regex::~Regex() = default;

std::optional<Regex::Match> Regex::find_match(std::string_view text, std::size_t start_offset,
                                              Truncation truncation) const {
  if (start_offset > text.size()) return std::nullopt;
  const std::uint32_t options = (truncation.front ? PCRE2_NOTBOL : 0) | (truncation.back ? PCRE2_NOTEOL : 0);
  const int result = compiled_->is_jit_attempted ? compiled_->search(text, start_offset, options)
                                                 : compiled_->search_before_jit(text, start_offset, options);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) {
    throw RegexLimitError("regex '{}' exceeded a search limit ({}); simplify it", sanitize_text(pattern_, 200),
                          get_pcre_message(result));
  }
  const PCRE2_SIZE* bounds = compiled_->bounds;
  const PCRE2_SIZE* value = compiled_->value;
  return Match{.begin = bounds[0],
               .end = bounds[1],
               .value = value[0] == PCRE2_UNSET ? "" : text.substr(value[0], value[1] - value[0])};
}

}  // namespace slurm_rt
