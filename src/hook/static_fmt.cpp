// Compiles fmt::vformat into the hook, so that it does not load libfmt. If another release of fmt needs more symbols,
// the linker falls back to the shared library.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

[[gnu::used]] static const auto kVformatReference =
    static_cast<std::string (*)(fmt::string_view, fmt::format_args)>(fmt::vformat);
