#pragma once

#include <gtest/gtest.h>

#include <ingot/stream.hpp>
#include <vector>

namespace ingot::test {

/// Fails, with the reason, on a machine that has no OpenCL device.
class OpenCl : public testing::Test {
 protected:
  struct Add {
    int count;
    int term;
  };

  static constexpr const char* add_source = R"(
    typedef struct { int32_t count; int32_t term; } Add;
    INGOT_KERNEL(add, Add, p, INGOT_OUT(int32_t, values))
      if (global_id(0) < p.count) values[global_id(0)] += p.term;
    INGOT_END)";

  Buffer upload(const std::vector<int>& values, Memory memory = Memory::device) const {
    Buffer buffer{device, values.size() * sizeof(int), memory};
    stream.copy(buffer, std::span{values});
    return buffer;
  }

  std::vector<int> download(const Buffer& buffer) const {
    std::vector<int> values(buffer.size() / sizeof(int));
    stream.copy(std::span{values}, buffer);
    return values;
  }

  Device device = Device::get(DeviceType::opencl);
  Stream stream{device};
};

}  // namespace ingot::test
