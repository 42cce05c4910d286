#include "server/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "server/api_error.hpp"

namespace ingot::server {
namespace {

constexpr std::size_t max_depth = 64;
constexpr std::size_t max_values = 1'000'000;
constexpr std::size_t max_keys = 100'000;  ///< A template pays far more for a member than for a token id.

/// The library's own builder has no limits, and searches an ordered object for each key that it adds.
class JsonBuilder final : public Json::json_sax_t {
 public:
  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return close(std::move(open_.back().values)); }

  bool key(string_t& name) override {
    if (++keys_ > max_keys) throw ApiError{400, fmt::format("the body has more than {} keys", max_keys)};
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() override {
    auto& [keys, values] = open_.back();
    std::vector<std::string_view> sorted{keys.begin(), keys.end()};
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
      throw ApiError{400, fmt::format("an object of the body has the key \"{:.100}\" twice", *twice)};
    Json::object_t object;
    object.reserve(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) object.emplace_back(std::move(keys[i]), std::move(values[i]));
    return close(std::move(object));
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view reason = error.what();  // "[json.exception...] parse error at ... - reason; last read: ..."
    const std::size_t dash = reason.find(" - ");
    const std::string_view cause = reason.substr(dash == std::string_view::npos ? reason.find(' ') + 1 : dash + 3);
    throw ApiError{400, fmt::format("the body is not valid JSON in UTF-8 at byte {}: {:.200}", position,
                                    cause.substr(0, cause.find("; last read")))};
  }

  Json result() { return std::move(open_.front().values.front()); }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool add(Json value) {
    if (++values_ > max_values) throw ApiError{400, fmt::format("the body has more than {} values", max_values)};
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (open_.size() > max_depth)
      throw ApiError{400, fmt::format("the body is nested more than {} levels deep", max_depth)};
    open_.emplace_back();
    return true;
  }

  bool close(Json container) {
    open_.pop_back();
    return add(std::move(container));
  }

  std::vector<Container> open_{1};
  std::size_t values_ = 0;
  std::size_t keys_ = 0;
};

}  // namespace

Json parse_object(std::string_view text) {
  // The parser would take a zero byte for the end.
  if (text.find('\0') != std::string_view::npos) throw ApiError{400, "the body is not valid JSON: it has a zero byte"};
  JsonBuilder builder;
  Json::sax_parse(text, static_cast<Json::json_sax_t*>(&builder));
  Json value = builder.result();
  if (!value.is_object()) throw ApiError{400, "the body is not a JSON object"};
  return value;
}

Json parse_arguments(std::string_view text) {
  constexpr int max_levels = 512;  // Copying and writing recurse.
  bool is_too_deep = false;
  const auto keeps = [&is_too_deep](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    is_too_deep = is_too_deep || depth > max_levels;
    return !is_too_deep;
  };
  Json value = Json::parse(text, keeps, /*allow_exceptions=*/false);
  if (is_too_deep || !value.is_object())
    throw ApiError{500, fmt::format("the model wrote a call that is no JSON object of up to {} levels", max_levels)};
  return value;
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace ingot::server
