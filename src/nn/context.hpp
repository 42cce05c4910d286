#pragma once

#include <cstddef>
#include <ingot/attention.hpp>
#include <span>
#include <vector>

#include "base/access.hpp"
#include "nn/state_layout.hpp"

namespace ingot {
namespace nn {

/// Where the state of a step's sequences lies.
struct StoredState {
  const StateLayout* layout;
  std::span<const Tensor> layers;
  Tensor positions;                ///< Negative for padding.
  std::vector<PageTables> tables;  ///< For each group.
  StateSlots slots;
  Tensor needed_rows{};  ///< Null if all are.
};

}  // namespace nn

struct Context::State {
  Tensor positions;
  Tensor lengths;                             ///< Of each token's sequence.
  Tensor token_types;                         ///< May be null.
  bool is_packed = false;                     ///< The tokens are whole sequences of any lengths.
  const nn::StoredState* stored = nullptr;    ///< Null if the tokens are whole sequences.
  nn::StateDeclarations* declared = nullptr;  ///< If it is set, it hears of each call.
  std::int64_t sequences = 1;
  Tensor seeds;  ///< One for each sequence, in a step of training.
  std::size_t next_call = 0;
  bool has_dropped_rows = false;  ///< Or has asked to.
  std::uint64_t next_dropout = 0;
};

}  // namespace ingot
