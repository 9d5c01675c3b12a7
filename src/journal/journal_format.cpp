#include "journal_format.h"

// These remove the SIMD kernels of the On-Demand API from the header, which is most of its compile time. The DOM parser
// is in the library, and still selects a kernel for the CPU.
#define SIMDJSON_IMPLEMENTATION_ICELAKE 0
#define SIMDJSON_IMPLEMENTATION_HASWELL 0
#define SIMDJSON_IMPLEMENTATION_WESTMERE 0
#include <simdjson.h>

#include <map>
#include <utility>

#include "journal_fields.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/json_string.h"

namespace slurm_rt {
namespace {

using journal_fields::kEventNames;
using journal_fields::kFields;
using JsonElement = simdjson::dom::element;

constexpr int kFormatVersion = 1;

template <class Value>
bool is_default(const Value& value, const Value& default_value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty() && default_value.empty();
  } else if constexpr (std::equality_comparable<Value>) {
    return value == default_value;
  } else {
    return false;
  }
}

// Keys and their encoded values. Writing the text directly compiles several times faster than building a JSON tree.
using JsonMembers = std::map<std::string_view, std::string>;

void add_encoded_member(JsonMembers& members, std::string_view key, std::string value) {
  members.emplace(key, std::move(value));
}

std::string format_json_object(const JsonMembers& members) {
  std::string text = "{";
  for (const auto& [key, value] : members) {
    if (text.size() > 1) text += ',';
    text.append(format_json_string(key)).append(":").append(value);
  }
  text += '}';
  return text;
}

template <class Value>
std::string encode_value(const Value& value);

// Omits a member that has its default, which makes the journal of a large run several times smaller.
template <class Member>
void add_member(JsonMembers& members, std::string_view key, const Member& value, const Member& default_value) {
  if (!is_default(value, default_value)) add_encoded_member(members, key, encode_value(value));
}

template <class Struct>
void add_members(JsonMembers& members, const Struct& value) {
  static const Struct defaults{};
  kFields<Struct>([&](const auto&... field) {
    (add_member(members, field.key, value.*field.member, defaults.*field.member), ...);
  });
}

template <class Value>
std::string encode_value(const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<Value>) {
    return std::to_string(value);
  } else if constexpr (std::is_same_v<Value, double>) {
    return format_json_number(value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return format_json_string(value);
  } else if constexpr (std::is_enum_v<Value>) {
    return std::to_string(std::to_underlying(value));
  } else if constexpr (std::is_same_v<Value, Duration>) {
    return std::to_string(value.count());
  } else if constexpr (std::is_same_v<Value, WallTime>) {
    return format_json_number(to_unix_seconds(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode_value(*value) : "null";
  } else if constexpr (requires { typename Value::first_type; }) {
    return fmt::format("[{},{}]", encode_value(value.first), encode_value(value.second));
  } else if constexpr (requires { typename Value::mapped_type; }) {
    JsonMembers members;
    for (const auto& [key, item] : value) add_encoded_member(members, key, encode_value(item));
    return format_json_object(members);
  } else if constexpr (std::ranges::range<Value>) {
    std::string text = "[";
    for (const auto& item : value) {
      if (text.size() > 1) text += ',';
      text += encode_value(item);
    }
    text += ']';
    return text;
  } else {
    JsonMembers members;
    add_members(members, value);
    return format_json_object(members);
  }
}

template <class Value>
void decode_value(JsonElement element, Value& value);

// Returns false if `entry` has another key.
template <class Member>
bool try_decode_member(const simdjson::dom::key_value_pair& entry, std::string_view key, Member& member) {
  if (entry.key != key) return false;
  decode_value(entry.value, member);
  return true;
}

template <class Value>
void decode_value(JsonElement element, Value& value) {
  if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, double>) {
    value = element.get<Value>().value();
  } else if constexpr (std::is_unsigned_v<Value>) {
    value = static_cast<Value>(element.get_uint64().value());
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, Duration>) {
    value = static_cast<Value>(element.get_int64().value());
  } else if constexpr (std::is_same_v<Value, WallTime>) {
    value = from_unix_seconds(element.get_double().value());
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = element.get_string().value();
  } else if constexpr (requires { value.has_value(); }) {
    value.reset();
    if (!element.is_null()) decode_value(element, value.emplace());
  } else if constexpr (requires { typename Value::first_type; }) {
    decode_value(element.at(0).value(), value.first);
    decode_value(element.at(1).value(), value.second);
  } else if constexpr (requires { typename Value::mapped_type; }) {
    value.clear();
    for (const auto field : simdjson::dom::object(element)) decode_value(field.value, value[std::string(field.key)]);
  } else if constexpr (requires { value.emplace_back(); }) {
    const simdjson::dom::array items(element);
    value.clear();
    value.reserve(items.size());
    for (const JsonElement item : items) decode_value(item, value.emplace_back());
  } else {
    kFields<Value>([&](const auto&... field) {
      for (const auto entry : simdjson::dom::object(element)) {
        // Comparing the sizes first avoids most of the calls.
        ((entry.key.size() == field.key.size() && try_decode_member(entry, field.key, value.*field.member)) || ...);
      }
    });
  }
}

// Release 0.2.0 stored no codes. The notes of its reports depend on this one, which its reason text identifies.
void add_missing_exclusion_codes(Plan& plan) {
  for (PlanNode& node : plan.nodes) {
    if (node.exclusion_code == ExclusionCode::none &&
        node.exclusion_reason.starts_with("the test that drained it does not run here"))
      node.exclusion_code = ExclusionCode::drain_test_not_planned;
  }
}

template <std::size_t Index = 0>
Event decode_named_event(JsonElement element, std::string_view name) {
  if constexpr (Index == kEventNames.size()) {
    throw UsageError("unknown event '{}'; open the run with the slurm-rt that wrote it, or a later one",
                     sanitize_text(name, 40));
  } else {
    if (name != kEventNames[Index]) return decode_named_event<Index + 1>(element, name);
    std::variant_alternative_t<Index, Event> event;
    decode_value(element, event);
    if constexpr (std::is_same_v<decltype(event), ClusterPlanned>) add_missing_exclusion_codes(event.plan);
    return event;
  }
}

}  // namespace

std::string_view get_event_name(const Event& event) {
  return kEventNames.at(event.index());
}

std::string encode_event(const Event& event) {
  JsonMembers members;
  std::visit([&](const auto& alternative) { add_members(members, alternative); }, event);
  add_encoded_member(members, "event", format_json_string(get_event_name(event)));
  if (std::holds_alternative<RunStarted>(event)) add_encoded_member(members, "format", std::to_string(kFormatVersion));
  return format_json_object(members) + "\n";
}

Event decode_event(std::string_view line) {
  thread_local simdjson::dom::parser parser;
  try {
    const JsonElement element = parser.parse(line.data(), line.size());
    if (std::int64_t format = 0; element["format"].get(format) == simdjson::SUCCESS && format != kFormatVersion) {
      throw UsageError("it has format {}, and this slurm-rt reads {}; use a later release", format, kFormatVersion);
    }
    return decode_named_event(element, element["event"].get_string().value());
  } catch (const simdjson::simdjson_error& error) {
    throw UsageError("the journal is damaged: {}", sanitize_text(error.what(), 200));
  }
}

}  // namespace slurm_rt
