#pragma once

#include <cstdint>
#include <ingot/device.hpp>
#include <string_view>

namespace ingot::runtime {

/// Throws Error (out_of_memory), naming `purpose`, if the device has fewer than `bytes` free.
void require_free_memory(Device device, std::uint64_t bytes, std::string_view purpose);

}  // namespace ingot::runtime
