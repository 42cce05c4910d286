#pragma once

#include <cstdint>

// What attention takes in every form and on every device, so that a model which trains also runs.
namespace ingot::ops {

inline constexpr std::int64_t max_head_size = 512;
inline constexpr std::int64_t max_head_group = 128;  ///< The query heads that share a key head.

/// Throws Error (unsupported) past those limits. `shared_heads` divides `heads`.
void require_supported_heads(std::int64_t heads, std::int64_t shared_heads, std::int64_t head_size);

}  // namespace ingot::ops
