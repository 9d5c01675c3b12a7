#pragma once

// Converts the return codes, strings and lists of libslurm to C++ values and exceptions.

#include <memory>
#include <vector>

#include "release.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt::api {

inline std::string copy_string(const char* text) {
  return text != nullptr ? text : "";
}

// Some calls return the error code, and others -1 with the code in errno.
inline int get_error_code(int result) {
  return result > 0 || errno == 0 ? result : errno;
}

inline void check_result(int result, std::string_view action) {
  if (result != 0) throw SystemError("cannot {}: {}", action, slurm_strerror(get_error_code(result)));
}

// As check_result(), for a call that changes nodes or reservations.
inline void check_privileged_result(int result, std::string_view action) {
  if (result != 0 && get_error_code(result) == ESLURM_USER_ID_MISSING)
    throw SystemError("cannot {}: that requires root, SlurmUser or a Slurm administrator", action);
  check_result(result, action);
}

// Calls `send_request` with the address of a reply pointer, and returns an owner of the reply. Throws if it is null.
template <class Reply, class Result, class Request>
auto load_reply(std::string_view action, Result (*free_reply)(Reply*), Request&& send_request) {
  Reply* reply = nullptr;
  check_result(send_request(&reply), action);
  if (reply == nullptr) throw SystemError("cannot {}: the controller sent no reply", action);
  return std::unique_ptr<Reply, Result (*)(Reply*)>(reply, free_reply);
}

// The deleter of a reply that a worker requests once, and whose free function is not public in every release.
template <class Reply>
void skip_free(Reply* /*reply*/) {}

// Returns the items of a Slurm list, which may be null.
template <class Item>
std::vector<Item*> get_list_items(decltype(slurm_list_create(nullptr)) list) {
  std::vector<Item*> items;
  if (list == nullptr) return items;
  auto* const iterator = slurm_list_iterator_create(list);
  while (void* item = slurm_list_next(iterator)) items.push_back(static_cast<Item*>(item));
  slurm_list_iterator_destroy(iterator);
  return items;
}

// Returns the controller's configuration, which only the first call requests.
const slurm_conf_t& load_controller_config();

}  // namespace slurm_rt::api
