#include "server/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "server/api_error.hpp"

namespace ingot::server {
namespace {

const Json* member_of(const Json& object, std::string_view name) {
  const auto found = object.find(std::string{name});
  return found == object.end() ? nullptr : &*found;
}

bool asks_for_nothing(const Json& value) {
  if (value.is_boolean()) return !value.get<bool>();
  if (value.is_number()) return value.get<double>() == 0;
  return value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
}

}  // namespace

Field Field::operator[](std::string_view name) const {
  return {value_ ? member_of(object(), name) : nullptr, fmt::format("{}.{}", path_, name)};
}

std::vector<Field> Field::items() const {
  std::vector<Field> all;
  if (!value_) return all;
  expect(is_list(), "a list");
  for (const Json& item : *value_) all.emplace_back(&item, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

const Field& Field::required() const {
  if (!value_) throw ApiError{400, fmt::format("\"{}\" is missing", path_), path_, "missing_required_parameter"};
  return *this;
}

const Json& Field::object() const {
  expect(json().is_object(), "an object");
  return json();
}

const std::string& Field::text() const {
  expect(json().is_string(), "a string");
  return json().get_ref<const std::string&>();
}

const std::string& Field::one_of(Names names) const {
  if (std::ranges::count(names, text()) == 0)
    refuse(fmt::format("only \"{}\" can be", fmt::join(names.begin(), names.end(), "\", \"")));
  return text();
}

double Field::number() const {
  expect(json().is_number(), "a number");
  return json().get<double>();
}

bool Field::flag(bool otherwise) const {
  if (!value_) return otherwise;
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  const bool is_huge = json().is_number_unsigned() && json().get<std::int64_t>() < 0;
  if (json().is_number_integer() && !is_huge) {
    if (const auto number = json().get<std::int64_t>(); number >= least && number <= most) return number;
  }
  const std::string upper = most == std::numeric_limits<std::int64_t>::max() ? "up" : fmt::format("to {}", most);
  fail(fmt::format("is not a whole number from {} {}", least, upper));
}

void Field::fail(std::string_view predicate) const {
  throw ApiError{400, fmt::format("\"{}\" {}", path_, predicate), path_, "invalid_value"};
}

void Field::refuse(std::string_view reason) const {
  const std::string value = json().is_primitive() ? fmt::format(" is {:.100}, which", dump(json())) : "";
  throw ApiError{400, fmt::format("\"{}\"{} is not supported: {}", path_, value, reason), path_, "unsupported_value"};
}

void Field::expect(bool holds, std::string_view wanted) const {
  if (!holds) fail(fmt::format("is not {}", wanted));
}

Field Body::operator[](std::string_view name) {
  known_.emplace(name);
  return {member_of(root_, name), std::string{name}};
}

void Body::ignore(Names names) {
  for (const std::string_view name : names) known_.emplace(name);
}

void Body::refuse(Names names, std::string_view reason) {
  for (const std::string_view name : names) {
    const Field field = (*this)[name];
    if (field && (field.json().is_object() || !asks_for_nothing(field.json()))) field.refuse(reason);
  }
}

void Body::allow_only(std::string_view name, const Json& value, std::string_view reason) {
  if (const Field field = (*this)[name]; field && field.json() != value) field.refuse(reason);
}

void Body::refuse_unknown() const {
  for (const auto& [name, value] : root_.get_ref<const Json::object_t&>()) {
    if (known_.contains(name) || value.is_null()) continue;
    throw ApiError{
        400,
        fmt::format("the field \"{:.100}\" is unknown; the server's option --ignore-unknown-fields lets it pass", name),
        name.substr(0, 100), "unknown_parameter"};
  }
}

}  // namespace ingot::server
