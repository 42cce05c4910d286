#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "io/gguf/file.hpp"

namespace ingot::gguf {

/// The keys of a file that start with one prefix, such as its architecture. They throw Error (bad_file), naming the
/// key, if a value is of the wrong kind, or is missing and has no fallback.
class Keys {
 public:
  static constexpr std::int64_t max_size = (std::int64_t{1} << 31) - 1;

  Keys(const File& file, std::string_view prefix) : file_{&file}, prefix_{std::string{prefix} + '.'} {}

  bool has(std::string_view key) const { return file_->has(name_of(key)); }
  io::Json value(std::string_view key) const { return file_->value(name_of(key)); }
  std::vector<std::string_view> texts(std::string_view key) const { return file_->texts(name_of(key)); }

  std::int64_t size(std::string_view key, std::optional<std::int64_t> fallback = {}) const {
    return get(key, fallback, "a whole number below 2^31", is_size);
  }
  double number(std::string_view key, std::optional<double> fallback = {}) const {
    return get(key, fallback, "a finite number", is_finite);
  }
  bool flag(std::string_view key, bool fallback) const {
    return get(key, std::optional{fallback}, "true or false", [](const io::Json& x) { return x.is_boolean(); });
  }
  std::string text(std::string_view key, const std::optional<std::string>& fallback = {}) const {
    return get(key, fallback, "a text", [](const io::Json& x) { return x.is_string(); });
  }

  /// A list of `count` numbers or flags, or one that stands for all.
  std::vector<double> numbers(std::string_view key, std::size_t count, std::optional<double> fallback = {}) const {
    const io::Json list = value(key);
    if (!list.is_array()) return std::vector(count, number(key, fallback));
    if (list.size() < count) reject(key, fmt::format("a list of {} numbers", count));
    std::vector<double> all(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (!is_finite(list[i]) && !list[i].is_boolean()) reject(key, "a list of finite numbers");
      all[i] = list[i].is_boolean() ? static_cast<double>(list[i].get<bool>()) : list[i].get<double>();
    }
    return all;
  }

  [[noreturn]] void reject(std::string_view key, std::string_view kind) const {
    fail(ErrorCode::bad_file, "{}: the key {} {} {}", file_->path().string(), name_of(key),
         has(key) ? "must be" : "is missing; it is", kind);
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view supported) const {
    fail(ErrorCode::unsupported, "{}: {} is {:.100}, which is not supported; Ingot supports {}", file_->path().string(),
         name_of(key), value(key).dump(-1, ' ', false, io::Json::error_handler_t::replace), supported);
  }

 private:
  static bool is_size(const io::Json& x) { return x.is_number_integer() && x.get<std::uint64_t>() <= max_size; }
  static bool is_finite(const io::Json& x) { return x.is_number() && std::isfinite(x.get<double>()); }

  std::string name_of(std::string_view key) const { return prefix_ + std::string{key}; }

  template <class T, class Accepts>
  T get(std::string_view key, const std::optional<T>& fallback, std::string_view kind, const Accepts& accepts) const {
    const io::Json own = value(key);
    if (own.is_null() && fallback) return *fallback;
    if (!accepts(own)) reject(key, kind);
    return own.get<T>();
  }

  const File* file_;
  std::string prefix_;
};

inline std::string architecture_of(const File& file) { return Keys{file, "general"}.text("architecture"); }

}  // namespace ingot::gguf
