#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "io/json.hpp"

// The parts of a tokenizer read their JSON without knowing its file; `naming_file` adds that to whatever they throw.
namespace ingot::text {

using io::Json;

template <class Read>
auto naming_file(const std::filesystem::path& path, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // "[json.exception.out_of_range.403] key 'type' not found"
    fail(ErrorCode::bad_file, "{}: malformed or cut off: {:.200}", path.string(), reason.substr(reason.find(' ') + 1));
  }
}

/// Null if `object` has no such key.
inline const Json& optional_field(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

/// `fallback` if the key is missing or null.
template <class Value>
Value field_or(const Json& object, std::string_view key, const Value& fallback) {
  const Json& value = optional_field(object, key);
  return value.is_null() ? fallback : value.get<Value>();
}

/// Throws unless `value` is an array. Iterating over another kind of Json would not.
inline const Json::array_t& elements(const Json& value) { return value.get_ref<const Json::array_t&>(); }

inline std::string type_of(const Json& step) { return step.at("type"); }

/// The steps of one stage in order, with each "Sequence" replaced by those that it lists under `list_key`.
inline std::vector<Json> flatten_sequences(const Json& stage, std::string_view list_key) {
  constexpr std::size_t max_steps = 32;
  if (stage.is_null()) return {};
  if (type_of(stage) != "Sequence") return std::vector<Json>(1, stage);
  std::vector<Json> steps;
  for (const Json& part : elements(stage.at(list_key))) {
    for (Json& step : flatten_sequences(part, list_key)) steps.push_back(std::move(step));
    if (steps.size() > max_steps)
      fail(ErrorCode::unsupported, "more than {} {} are not supported", max_steps, list_key);
  }
  return steps;
}

inline std::ptrdiff_t count_steps(const std::vector<Json>& steps, std::string_view type) {
  return std::ranges::count(steps, type, type_of);
}

}  // namespace ingot::text
