#pragma once

#include <cstddef>
#include <ingot/attention.hpp>

#include "base/access.hpp"
#include "nn/caches.hpp"

namespace ingot {

struct Context::State {
  Tensor positions;
  nn::Caches* caches = nullptr;  ///< Null if the tokens are whole sequences of one length.
  std::int64_t sequences = 1;
  Tensor seeds;  ///< One for each sequence, in a step of training.
  std::size_t next_layer = 0;
  std::uint64_t next_dropout = 0;
};

}  // namespace ingot
