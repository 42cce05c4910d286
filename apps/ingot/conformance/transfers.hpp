#pragma once

#include <ingot/stream.hpp>
#include <vector>

#include "conformance/check.hpp"

namespace ingot::conformance {

/// A buffer of the device under test that has these values when the call returns.
template <class T = std::uint32_t>
Buffer holding(const std::vector<T>& values, Memory memory = Memory::device) {
  Buffer buffer{device(), values.size() * sizeof(T), memory};
  const Stream stream = Stream::current(device());
  stream.copy(buffer, std::span{values});
  stream.wait();
  return buffer;
}

/// After the work of `stream`.
template <class T = std::uint32_t>
std::vector<T> contents(const Buffer& buffer, const Stream& stream = Stream::current(device())) {
  std::vector<T> values(buffer.size() / sizeof(T));
  stream.copy(std::span{values}, buffer);
  return values;
}

}  // namespace ingot::conformance
