#pragma once

#include <gtest/gtest.h>

#include "conformance/ops/arrays.hpp"

namespace ingot::test {

using conformance::Array;
using conformance::bf16_unit;
using conformance::Expected;
using conformance::f32_unit;
using conformance::floats;
using conformance::indices;
using conformance::RandomTensors;

inline testing::AssertionResult is_close(const Tensor& result, const Expected& expected) {
  const std::string difference = conformance::first_difference(result, expected);
  return difference.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << difference;
}

inline testing::AssertionResult is_exactly(const Tensor& result, const Array& expected) {
  return is_close(result, {expected, 0});
}

}  // namespace ingot::test
