#pragma once

#include <functional>
#include <ingot/device.hpp>
#include <span>
#include <string_view>

// The parts of Device::best.
namespace ingot::runtime {

struct Candidate {
  Device device;
  Capabilities capabilities;
};

/// Throws what is wrong with the device.
using DeviceCheck = std::function<void(const Candidate&)>;

/// The first GPU that passes `check`, or else the CPU. The order is that of DeviceType; within a type, those with
/// memory of their own go first, and then the largest. It warns of each that fails.
Device choose_device(std::span<const Candidate> candidates, const DeviceCheck& check);

/// Calls `check` unless the same model of device has passed it under the same driver. A failure is not remembered,
/// since its cause, such as a lack of memory, may pass.
void check_unless_remembered(const Candidate& candidate, const DeviceCheck& check);

/// A portable kernel with shared memory, a barrier, a subgroup sum, an atomic and `exp`.
extern const std::string_view arithmetic_check_source;

/// Runs that kernel. Throws Error, with the value that is wrong if one is.
void check_arithmetic(Device device, std::string_view source = arithmetic_check_source);

}  // namespace ingot::runtime
