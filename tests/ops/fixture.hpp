#pragma once

#include <gtest/gtest.h>

#include <array>
#include <ingot/ops.hpp>
#include <string>

#include "support/arrays.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"

namespace ingot::test {

inline constexpr std::array plain_activations{Activation::gelu, Activation::gelu_tanh, Activation::silu};
inline constexpr std::array gated_activations{Activation::geglu, Activation::geglu_tanh, Activation::swiglu};

class OpTest : public testing::Test {
 protected:
  RandomTensors random;
};

/// Calls `body` with pools that leave work whole, cut it evenly and cut it unevenly.
template <class Body>
void for_each_thread_count(const Body& body) {
  for (const int count : {1, 2, 5}) {
    SCOPED_TRACE(std::to_string(count) + " threads");
    const CpuThreads threads{count};
    body();
  }
}

}  // namespace ingot::test
