#pragma once

#include <ingot/stream.hpp>

#include "runtime/driver.hpp"

namespace ingot::runtime {

Queue& queue_of(const Stream& stream);

}  // namespace ingot::runtime
