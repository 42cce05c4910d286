#pragma once

#include <cstddef>
#include <ingot/attention.hpp>
#include <vector>

#include "runtime/access.hpp"

namespace ingot {
namespace nn {

/// The KV caches of one sequence. Each is made when its layer first attends, so a model need not declare them.
struct Caches {
  ElementType type = ElementType::f32;
  std::int64_t capacity = 0;
  std::vector<KvCache> layers;
};

}  // namespace nn

struct Context::State {
  Tensor positions;
  nn::Caches* caches = nullptr;  ///< Null if the tokens are whole sequences of one length.
  std::int64_t sequences = 1;
  Tensor seeds;  ///< One for each sequence, in a step of training.
  std::size_t next_layer = 0;
  std::uint64_t next_dropout = 0;
};

}  // namespace ingot
