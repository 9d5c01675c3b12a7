// Helpers for the functions that the mock libslurm exports. Like its callers, the library is single-threaded.
#pragma once

#include <cstring>
#include <memory>

#include "common/connection.h"
#include "common/release.h"

#define MOCK_EXPORT extern "C" __attribute__((visibility("default")))

namespace mock_slurm {

// Returns the connection, with the cluster of `working_cluster_rec` selected. Throws SlurmError.
Connection& get_controller();

// Runs `action`. If that throws SlurmError, sets errno and returns SLURM_ERROR, as libslurm does.
template <class Action>
int run_api_call(Action&& action) {
  try {
    action();
    return SLURM_SUCCESS;
  } catch (const SlurmError& error) {
    errno = error.code;
    return SLURM_ERROR;
  }
}

// Returns an empty string for a null pointer.
inline std::string copy_c_string(const char* text) {
  return text != nullptr ? text : "";
}

// Owns a C structure and all memory that it points to, until release() is called with the structure's address.
class Arena {
 public:
  // Sets `root` to a zero-initialized structure, and returns its arena.
  template <class Root>
  static Arena& create(Root*& root) {
    Arena arena;
    root = arena.allocate<Root>();
    return get_arenas().insert_or_assign(root, std::move(arena)).first->second;
  }
  static void release(const void* root) { get_arenas().erase(root); }

  // Returns `count` zero-initialized items, followed by one more as a terminator.
  template <class Item>
  Item* allocate(std::size_t count = 1) {
    return static_cast<Item*>(blocks_.emplace_back(std::calloc(count + 1, sizeof(Item))).get());
  }

  // Returns null for an empty `value`, as in Slurm's replies.
  char* copy_string(const std::string& value) {
    return value.empty() ? nullptr : static_cast<char*>(blocks_.emplace_back(strdup(value.c_str())).get());
  }

  // Returns an array with one record for each of `infos`.
  template <class Record, class Info>
  Record* make_records(const std::vector<Info>& infos, void (*fill_record)(Record&, const Info&, Arena&)) {
    auto* records = allocate<Record>(infos.size());
    for (std::size_t index = 0; index < infos.size(); ++index) fill_record(records[index], infos[index], *this);
    return records;
  }

 private:
  struct BlockDeleter {
    void operator()(void* block) const { std::free(block); }
  };

  static std::map<const void*, Arena>& get_arenas() {
    static std::map<const void*, Arena> arenas;
    return arenas;
  }

  std::vector<std::unique_ptr<void, BlockDeleter>> blocks_;
};

// Implements a slurm_load_* function, whose `reply` has an array in its member `records`.
template <class Argument, class Message, class Record, class Info>
int load_records(const char* call_name, const Argument& argument, Message** reply, Record* Message::* records,
                 void (*fill_record)(Record&, const Info&, Arena&)) {
  return run_api_call([&] {
    const auto infos = get_controller().call<std::vector<Info>>(call_name, argument);
    Arena& arena = Arena::create(*reply);
    Message& message = **reply;
    message.last_update = time(nullptr);
    message.record_count = infos.size();
    message.*records = arena.make_records(infos, fill_record);
  });
}

}  // namespace mock_slurm
