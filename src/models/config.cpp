#include <algorithm>
#include <ingot/config.hpp>

#include "base/access.hpp"
#include "models/config_state.hpp"

namespace ingot {
namespace {

using io::Json;

bool is_integer(const Json& value) {
  return value.is_number_integer() && (!value.is_number_unsigned() || value.get<std::int64_t>() >= 0);
}

}  // namespace

Config Config::load(const std::filesystem::path& file) {
  return Config{std::make_shared<const State>(State{file.string(), "", io::read_json_object(file)})};
}

Config models::config_in(const io::ModelSource& source, std::string_view name, bool may_be_missing) {
  using State = detail::Access::State<Config>;
  return detail::Access::make<Config>(std::make_shared<const State>(
      State{source.origin(name).string(), "", may_be_missing ? source.object_or_empty(name) : source.object(name)}));
}

bool Config::contains(std::string_view key) const { return !state_->at(key).is_null(); }

bool Config::is_null(std::string_view key) const { return state_->object.contains(key) && !contains(key); }

Config Config::section(std::string_view key) const {
  const auto members = state_->get<Json::object_t>(key, Json::object_t{}, "an object", &Json::is_object);
  return Config{std::make_shared<const State>(State{state_->file, fmt::format("{}{}.", state_->prefix, key), members})};
}

bool Config::empty() const { return state_->object.empty(); }

std::vector<std::string> Config::keys() const {
  std::vector<std::string> names;
  for (const auto& member : state_->object.items()) names.push_back(member.key());
  return names;
}

std::int64_t Config::size(std::string_view key, std::optional<std::int64_t> fallback) const {
  return state_->get(key, fallback, fmt::format("an integer from 1 to {}", max_size),
                     [](const Json& value) { return is_integer(value) && value >= 1 && value <= max_size; });
}

std::int64_t Config::integer(std::string_view key, std::optional<std::int64_t> fallback) const {
  return state_->get(key, fallback, "an integer", is_integer);
}

double Config::number(std::string_view key, std::optional<double> fallback) const {
  return state_->get(key, fallback, "a finite number", &Json::is_number);
}

bool Config::flag(std::string_view key, std::optional<bool> fallback) const {
  return state_->get(key, fallback, "true or false", &Json::is_boolean);
}

std::string Config::text(std::string_view key, std::optional<std::string_view> fallback) const {
  return state_->get(key, std::optional<std::string>{fallback}, "a string", &Json::is_string);
}

std::vector<std::int64_t> Config::integers(std::string_view key) const {
  if (is_integer(state_->at(key))) return {integer(key)};
  const auto is_list = [](const Json& value) {
    return value.is_array() && std::ranges::all_of(value.get_ref<const Json::array_t&>(), is_integer);
  };
  return state_->get(key, std::optional{std::vector<std::int64_t>{}}, "an integer or a list of them", is_list);
}

std::vector<double> Config::numbers(std::string_view key) const {
  return state_->get(key, std::optional{std::vector<double>{}}, "a list of numbers", [](const Json& value) {
    return value.is_array() && std::ranges::all_of(value.get_ref<const Json::array_t&>(), &Json::is_number);
  });
}

std::vector<std::string> Config::texts(std::string_view key) const {
  return state_->get(key, std::optional{std::vector<std::string>{}}, "a list of strings", [](const Json& value) {
    return value.is_array() && std::ranges::all_of(value.get_ref<const Json::array_t&>(), &Json::is_string);
  });
}

void Config::refuse(std::string_view key, std::string_view supported) const {
  fail(ErrorCode::unsupported, "{}, which is not supported{}{}", state_->describe(key),
       supported.empty() ? "" : "; Ingot supports ", supported);
}

}  // namespace ingot
