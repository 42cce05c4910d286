#pragma once

#include <ingot/device.hpp>
#include <ingot/element_type.hpp>

namespace ingot {

/// The most that a device can do. A figure that is not known is 0.
struct Ceilings {
  /// Of the instructions that multiply many tokens by weights of one format, with every operand in a register.
  /// A multiply-add is two operations. It is not known for GPUs.
  double operations_per_second = 0;
  double bytes_per_second = 0;  ///< Through the device's memory.
};

/// Keeps the device, or the CPU's threads, busy for about half a second, and takes up to 512 MiB for that time.
Ceilings measure_ceilings(Weights format, Device device = Device::current());

}  // namespace ingot
