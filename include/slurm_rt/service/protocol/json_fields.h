#pragma once

// Converts between JSON and the structs that specialize kFields. It passes only scalars to nlohmann's own conversions,
// which are slow to compile. A null optional is stored as the default value of its type: 0 for a time, "" for a string.

#include <nlohmann/json.hpp>

#include "slurm_rt/base/clock.h"
#include "slurm_rt/base/stored_fields.h"
#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/node_change.h"

namespace slurm_rt::service {

using Json = nlohmann::json;

template <class Type>
inline constexpr auto kFields = nullptr;

template <>
inline constexpr auto kFields<ClusterAddress> =
    std::tuple(Field("name", &ClusterAddress::name), Field("slurm_conf", &ClusterAddress::slurm_conf));
template <>
inline constexpr auto kFields<ReturnCandidate> =
    std::tuple(Field("node", &ReturnCandidate::node), Field("reason", &ReturnCandidate::reason));
template <>
inline constexpr auto kFields<ReturnBatch> =
    std::tuple(Field("reservation", &ReturnBatch::reservation), Field("nodes", &ReturnBatch::nodes),
               Field("returnees", &ReturnBatch::candidates));

template <class Type>
concept HasFields = !std::is_null_pointer_v<decltype(kFields<Type>)>;
template <class Type>
concept IsOptional = std::same_as<Type, std::optional<typename Type::value_type>>;
template <class Type>
concept IsVector = std::same_as<Type, std::vector<typename Type::value_type>>;
template <class Type>
concept IsMap = std::same_as<Type, std::map<std::string, typename Type::mapped_type>>;

template <class Type>
Json encode_json(const Type& value) {
  Json json;
  if constexpr (HasFields<Type>) {
    for_each_field(kFields<Type>, [&](std::string_view key, auto member) { json[key] = encode_json(value.*member); });
  } else if constexpr (IsOptional<Type>) {
    json = encode_json(value.value_or(typename Type::value_type()));
  } else if constexpr (IsVector<Type>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encode_json(item));
  } else if constexpr (IsMap<Type>) {
    json = Json::object();
    for (const auto& [key, item] : value) json[key] = encode_json(item);
  } else if constexpr (std::same_as<Type, WallTime>) {
    json = to_unix_seconds(value);
  } else if constexpr (std::same_as<Type, Seconds>) {
    json = value.count();
  } else {
    json = value;
  }
  return json;
}

// `value` must be default-constructed. Throws Json::exception for a missing key or a wrong type.
template <class Type>
void decode_json(const Json& json, Type& value) {
  if constexpr (HasFields<Type>) {
    for_each_field(kFields<Type>, [&](std::string_view key, auto member) { decode_json(json.at(key), value.*member); });
  } else if constexpr (IsOptional<Type>) {
    decode_json(json, value.emplace());
    if (*value == typename Type::value_type()) value.reset();
  } else if constexpr (IsVector<Type>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) decode_json(item, value.emplace_back());
  } else if constexpr (IsMap<Type>) {
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) decode_json(item, value[key]);
  } else if constexpr (std::same_as<Type, WallTime> || std::same_as<Type, Seconds>) {
    value = Type(Seconds(json.get<double>()));
  } else {
    json.get_to(value);
  }
}

// Replaces invalid UTF-8.
std::string format_json_line(const Json& json);

}  // namespace slurm_rt::service
