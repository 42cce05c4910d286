#pragma once

#include <memory>

#include "runtime/driver.hpp"

namespace ingot::opencl {

/// Throws Error (unsupported) if the machine has no OpenCL library, or this build no OpenCL.
std::unique_ptr<runtime::Driver> open_driver();

}  // namespace ingot::opencl
