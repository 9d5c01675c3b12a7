#pragma once

// Describes the members of a struct for a serializer.

#include <string_view>
#include <tuple>

namespace slurm_rt {

// Binds a member to its key in a stored format, so that renaming the member cannot change the format.
template <class Owner, class Member>
struct Field {
  std::string_view key;
  Member Owner::* member;
};

// Calls `callback(key, member_pointer)` for each Field of the tuple `fields`.
template <class Fields, class Callback>
void for_each_field(const Fields& fields, Callback&& callback) {
  std::apply([&](const auto&... field) { (callback(field.key, field.member), ...); }, fields);
}

}  // namespace slurm_rt
