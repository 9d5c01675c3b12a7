#pragma once

// The exception types.

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace slurm_rt {

// Every message states what failed, where, and what to do. Only the programs' entry points print them.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Wrong usage or configuration: the user can fix it.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Slurm, the machine or slurm-rt itself failed.
class SystemError : public Error {
 public:
  using Error::Error;
};

inline std::string format_errno(int code = errno) {
  return std::generic_category().message(code);
}

// Runs `action`, and prefixes `location` (a file:line or an option) to any UsageError that it throws.
template <class Action>
decltype(auto) with_error_location(std::string_view location, Action&& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", location, error.what());
  }
}

}  // namespace slurm_rt
