// libslurm's lists and hostlists.
#include "library/library.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"

namespace mock_slurm {
namespace {

struct PointerList {
  std::vector<void*> items;
  ListDelF destroy_item;
};

struct ListIterator {
  const PointerList* list;
  std::size_t next_index = 0;
};

PointerList* unwrap_handle(release::ListHandle list) {
  return reinterpret_cast<PointerList*>(list);
}

ListIterator* unwrap_handle(release::IteratorHandle iterator) {
  return reinterpret_cast<ListIterator*>(iterator);
}

Strings* unwrap_handle(release::HostlistHandle hosts) {
  return reinterpret_cast<Strings*>(hosts);
}

}  // namespace

MOCK_EXPORT release::ListHandle slurm_list_create(ListDelF destroy_item) {
  return reinterpret_cast<release::ListHandle>(new PointerList{.destroy_item = destroy_item});
}

MOCK_EXPORT void slurm_list_destroy(release::ListHandle list) {
  const std::unique_ptr<PointerList> owned(unwrap_handle(list));
  if (owned->destroy_item != nullptr) std::ranges::for_each(owned->items, owned->destroy_item);
}

MOCK_EXPORT release::AppendResult slurm_list_append(release::ListHandle list, void* item) {
  return static_cast<release::AppendResult>(unwrap_handle(list)->items.emplace_back(item));
}

MOCK_EXPORT release::IteratorHandle slurm_list_iterator_create(release::ListHandle list) {
  return reinterpret_cast<release::IteratorHandle>(new ListIterator{.list = unwrap_handle(list)});
}

MOCK_EXPORT void slurm_list_iterator_destroy(release::IteratorHandle iterator) {
  delete unwrap_handle(iterator);
}

MOCK_EXPORT void* slurm_list_next(release::IteratorHandle iterator) {
  auto& [list, next_index] = *unwrap_handle(iterator);
  return next_index < list->items.size() ? list->items[next_index++] : nullptr;
}

MOCK_EXPORT release::HostlistHandle slurm_hostlist_create(const char* hostlist) {
  try {
    const auto text = copy_c_string(hostlist);
    return reinterpret_cast<release::HostlistHandle>(new Strings(text.empty() ? Strings() : expand_hostlist(text)));
  } catch (const UsageError&) {
    errno = EINVAL;
    return nullptr;
  }
}

MOCK_EXPORT void slurm_hostlist_destroy(release::HostlistHandle hosts) {
  delete unwrap_handle(hosts);
}

MOCK_EXPORT int slurm_hostlist_push_host(release::HostlistHandle hosts, const char* host) {
  unwrap_handle(hosts)->emplace_back(host);
  return 1;
}

MOCK_EXPORT ssize_t slurm_hostlist_ranged_string(release::HostlistHandle hosts, size_t size, char* buffer) {
  const auto text = compress_hosts_in_order(*unwrap_handle(hosts));
  std::snprintf(buffer, size, "%s", text.c_str());
  return text.size() < size ? std::ssize(text) : -1;
}

}  // namespace mock_slurm
