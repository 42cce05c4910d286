#pragma once

#include <cstddef>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace ingot::io {

using Json = nlohmann::json;

inline constexpr std::size_t max_json_bytes = std::size_t{100} << 20;
inline constexpr int max_json_depth = 64;
inline constexpr std::size_t max_json_values = 5'000'000;  ///< The largest tokenizers have under half as many.

/// Parses a JSON object. Throws Error (bad_file), starting with `origin`, for anything else and past the limits above.
Json parse_json_object(std::string_view text, std::string_view origin);

/// The same for a whole file.
Json read_json_object(const std::filesystem::path& path);

}  // namespace ingot::io
