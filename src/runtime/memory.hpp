#pragma once

#include <ingot/buffer.hpp>
#include <string_view>

#include "runtime/driver.hpp"

namespace ingot::runtime {

Range range_of(const Buffer& buffer);

/// Throws Error (out_of_memory), naming `purpose`, if the device has fewer than `bytes` free.
void require_free_memory(Device device, std::uint64_t bytes, std::string_view purpose);

}  // namespace ingot::runtime
