#pragma once

#include <gtest/gtest.h>

#include <ingot/device.hpp>
#include <ostream>
#include <string>

namespace ingot {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name
inline void PrintTo(Device device, std::ostream* stream) { *stream << device.id(); }

namespace test {

/// As part of a test's name, which has no colon.
inline std::string name_of(Device device) {
  return std::string{to_string(device.type())} + std::to_string(device.ordinal());
}

/// A test that runs on each device of the machine, with that device current.
class OnEveryDevice : public testing::TestWithParam<Device> {
 private:
  DeviceScope scope_{GetParam()};
};

#define INSTANTIATE_ON_EVERY_DEVICE(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(Device::enumerate()), \
                           [](const auto& test) { return name_of(test.param); })

}  // namespace test
}  // namespace ingot
