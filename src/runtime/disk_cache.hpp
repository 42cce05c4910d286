#pragma once

#include <optional>
#include <string>
#include <string_view>

// What is slow to make and can be made again, kept under INGOT_CACHE, or else in the user's cache folder. A key is any
// bytes, and must hold all that the value depends on. Any threads and processes may use the cache at once.
namespace ingot::runtime::disk_cache {

/// Nothing if the entry is absent, unreadable or damaged.
std::optional<std::string> read(std::string_view key);

/// Replaces the entry in one step, or does nothing if it cannot be written.
void write(std::string_view key, std::string_view bytes);

}  // namespace ingot::runtime::disk_cache
