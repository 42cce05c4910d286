#pragma once

#include <ingot/element_type.hpp>
#include <ingot/error.hpp>
#include <optional>
#include <string>
#include <string_view>

// Python gives an enumerator by its name.
namespace ingot::python {

template <auto last>
auto named(std::string_view name, std::string_view what) {
  std::string known;
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    const auto value = static_cast<decltype(last)>(index);
    if (to_string(value) == name) return value;
    known.append(known.empty() ? "" : ", ").append(to_string(value));
  }
  throw Error{ErrorCode::invalid_argument,
              std::string{what}.append(" is \"").append(name).append("\", but must be one of ").append(known)};
}

inline ElementType element_type_named(std::string_view name) { return named<ElementType::u64>(name, "the type"); }

inline std::optional<Weights> weights_named(const std::optional<std::string>& name, std::string_view what = "weights") {
  return name ? std::optional{named<Weights::stored>(*name, what)} : std::nullopt;
}

}  // namespace ingot::python
