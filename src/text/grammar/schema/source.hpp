#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/grammar/budget.hpp"

namespace ingot::grammar {

using OrderedJson = nlohmann::ordered_json;

/// A value in a schema's JSON. Asking for what it is not throws Error (invalid_argument) with its place.
struct Located {
  const OrderedJson* json;
  std::string place;            ///< A JSON pointer, after "#".
  std::size_t base;             ///< The length of the place of the schema with an `$id` that holds it.
  const OrderedJson* resource;  ///< That schema, or else the root.
  Budget* budget;

  std::optional<Located> find(const std::string& name) const;
  bool is_set(const std::string& flag) const;
  const std::string& string() const;
  double number() const;
  std::vector<Located> elements() const;
  std::vector<std::pair<std::string, Located>> members() const;

  /// None if there is no such keyword.
  std::vector<std::pair<std::string, Located>> members_of(const std::string& keyword) const;

  [[noreturn]] void malformed(std::string_view expected) const;
};

/// The JSON of a schema, within limits, and its references.
class SchemaSource {
 public:
  SchemaSource(std::string_view text, Budget& budget);

  Located root() const { return {&json_, "#", 1, &json_, &budget_}; }
  bool is_before_2019() const { return is_before_2019_; }

  /// What a `$ref` points to. Throws Error (unsupported) unless it is a JSON pointer into this document.
  static Located resolve(const Located& reference);

 private:
  OrderedJson json_;
  Budget& budget_;
  bool is_before_2019_ = false;
};

}  // namespace ingot::grammar
