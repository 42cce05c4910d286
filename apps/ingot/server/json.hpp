#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace ingot::server {

/// The order of a schema's properties is the order in which a model writes them.
using Json = nlohmann::ordered_json;

/// In linear time. Throws ApiError for anything but an object, for a repeated key, or past a limit.
Json parse_object(std::string_view text);

/// What a model wrote for a call. Of a repeated key the last value counts, as in a client that joins a stream.
/// Throws ApiError (500) for anything but an object, or one that is nested too deeply to write.
Json parse_arguments(std::string_view text);

/// A byte that is no part of a character becomes U+FFFD.
std::string dump(const Json& value);

}  // namespace ingot::server
