#pragma once

#include <functional>
#include <ingot/config.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "io/model_source.hpp"

namespace ingot {

struct Config::State {
  std::string file;
  std::string prefix;  ///< The keys that lead here.
  io::Json object;

  const io::Json& at(std::string_view key) const {
    static const io::Json null;
    const auto found = object.find(key);
    return found == object.end() ? null : *found;
  }

  /// The key and its value, for a message.
  std::string describe(std::string_view key) const {
    return fmt::format("{}: \"{}{}\" is {:.100}", file, prefix, key, io::as_written(at(key)));
  }

  [[noreturn]] void reject(std::string_view key, std::string_view kind) const {
    if (at(key).is_null()) fail(ErrorCode::bad_file, "{}: \"{}{}\" is missing", file, prefix, key);
    fail(ErrorCode::bad_file, "{}, but must be {}", describe(key), kind);
  }

  template <class T, class Accepts>
  T get(std::string_view key, const std::optional<T>& fallback, std::string_view kind, const Accepts& accepts) const {
    const io::Json& value = at(key);
    if (value.is_null() && fallback) return *fallback;
    if (!std::invoke(accepts, value)) reject(key, kind);
    return value.get<T>();
  }
};

namespace models {

/// A file of settings of a model, which is empty if it may be missing and is.
Config config_in(const io::ModelSource& source, std::string_view name, bool may_be_missing = false);

}  // namespace models
}  // namespace ingot
