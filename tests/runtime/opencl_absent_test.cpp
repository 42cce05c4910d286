// Machines without OpenCL. A backend is probed once, so each case runs in a process of its own.
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <ingot/runtime.hpp>
#include <iostream>

namespace ingot::test {
namespace {

/// Prints the reason, and exits with 0 if the CPU is chosen and works.
[[noreturn]] void probe_with(const char* variable, const char* value) {
  ::setenv(variable, value, 1);
  std::cerr << DeviceRegistry::instance().unavailable_reason(DeviceType::opencl);
  const Stream stream = Stream::current(Device::current());
  const Buffer buffer{stream, 1};
  std::array<std::byte, 1> result{};
  stream.fill(buffer, std::byte{7});
  stream.copy(std::span{result}, buffer);
  const bool works = stream.device() == Device::cpu() && result[0] == std::byte{7};
  std::_Exit(works && Device::count(DeviceType::opencl) == 0 ? 0 : 1);
}

class OpenClAbsent : public testing::Test {
 protected:
  OpenClAbsent() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  testing::ExitedWithCode works{0};
};

TEST_F(OpenClAbsent, ForLackOfALibrary) {
  EXPECT_EXIT(probe_with("INGOT_OPENCL_LIBRARY", "libabsent.so"), works, "no OpenCL library .libabsent.so");
}

TEST_F(OpenClAbsent, ForLackOfAFunction) {
  EXPECT_EXIT(probe_with("INGOT_OPENCL_LIBRARY", "libm.so.6"), works, "lacks cl.*needs OpenCL 1.2");
}

TEST_F(OpenClAbsent, ForLackOfAPlatform) {
  EXPECT_EXIT(probe_with("OCL_ICD_VENDORS", INGOT_NO_VENDORS), works, "finds no platform");
}

TEST_F(OpenClAbsent, ForLackOfADevice) {
  const auto probe = [] {
    ::setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    probe_with("POCL_DEVICES", "none");
  };
  EXPECT_EXIT(probe(), works, "no usable OpenCL device: the platform \"Portable Computing Language\" has none");
}

}  // namespace
}  // namespace ingot::test
