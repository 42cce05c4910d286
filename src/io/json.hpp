#pragma once

#include <cstddef>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace ingot::io {

using Json = nlohmann::json;

inline constexpr std::size_t max_json_bytes = std::size_t{100} << 20;
inline constexpr int max_json_depth = 64;
inline constexpr std::size_t max_json_values = 5'000'000;  ///< The largest tokenizers have under half as many.

/// Parses JSON as Python writes it. Its `NaN` and `Infinity` become objects such as {"__float__": "NaN"}, which is how
/// transformers 5 saves them. Throws Error (bad_file), starting with `origin`, also past the limits above.
Json parse_json(std::string_view text, std::string_view origin);

/// The same, for what must be an object.
Json parse_json_object(std::string_view text, std::string_view origin);

/// The same for a whole file.
Json read_json_object(const std::filesystem::path& path);

/// The value of a number, or of one of those objects.
std::optional<double> number_in(const Json& value);

/// For a message: its JSON, or the word that one of those objects stands for.
std::string as_written(const Json& value);

}  // namespace ingot::io
