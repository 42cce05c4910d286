#pragma once

#include <algorithm>
#include <cstdint>
#include <ingot/ops.hpp>
#include <utility>
#include <vector>

#include "ops/node.hpp"
#include "runtime/cpu/task.hpp"

// Each op becomes one or more Tasks, which hold plain addresses and sizes.
namespace ingot::cpu {

using Tasks = std::vector<Task>;

void lower(const ops::Binary& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Sum& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Copy& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Concatenate& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Zeros& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Matmul& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Softmax& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::TopK& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Convert& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Pack& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Embedding& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Linear& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::ExpertProduct& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Norm& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Function& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Activate& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::RopeRotations& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Rope& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Attention& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Convolution& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::DeltaRule& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Sample& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::BatchAttention& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Dropout& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::CrossEntropy& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Custom& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::NormGradient& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::CrossEntropyGradient& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::BatchAttentionGradient& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::ExpertOuterProduct& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Squares& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::AddRuns& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::AddRows& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Update& op, const ops::Node& node, Tasks& tasks);
inline void lower(const ops::Reshape& /*op*/, const ops::Node& /*node*/, Tasks& /*tasks*/) {}

/// Two more outputs for a linear node: x in bf16, and x rounded for each quantized matrix. Either may be empty.
void add_linear_workspace(ops::Node& node);

/// A second output for a Matmul node: its first matrix as the tiles read it, or nothing if they read it as it is.
Tensor matmul_workspace(const ops::Node& node);

/// One more output for these nodes to work in.
Tensor attention_workspace(const ops::Node& node);
Tensor sample_workspace(const ops::Node& node);

/// Two more outputs for either op over experts: the pairs sorted by expert, and their rows in that order.
void add_expert_workspace(ops::Node& node);

/// Null for the null tensor.
std::byte* bytes_of(const Tensor& tensor);

template <class T = float>
T* data_of(const Tensor& tensor) {
  return reinterpret_cast<T*>(bytes_of(tensor));
}

/// Into how many pieces to cut `items` that each touch about `elements` elements. Small work stays in one piece, which
/// costs no synchronisation.
int pieces_for(std::int64_t items, std::int64_t elements);

/// A task that calls `body(i)` for each i in [0, items).
template <class Body>
Task for_each(std::int64_t items, std::int64_t elements, Body body) {
  return {pieces_for(items, elements), [items, body = std::move(body)](const Piece& piece) {
            const Interval part = piece.share_of(items);
            for (std::int64_t i = part.begin; i < part.end; ++i) body(i);
          }};
}

/// A task that calls `body(interval)` for runs of [0, count) that start at multiples of a cache line.
template <class Body>
Task for_each_run(std::int64_t count, Body body) {
  constexpr std::int64_t run = 1024;
  return for_each((count + run - 1) / run, run,
                  [count, body](std::int64_t i) { body(Interval{i * run, std::min(count, (i + 1) * run)}); });
}

/// The same, where the elements form rows of `length`: it calls `body(row, columns)` for parts of rows.
template <class Body>
Task for_each_part_of_row(std::int64_t count, std::int64_t length, Body body) {
  return for_each_run(count, [length, body](Interval run) {
    for (std::int64_t row = run.begin / length; row * length < run.end; ++row) {
      const std::int64_t start = row * length;
      body(row, Interval{std::max(run.begin, start) - start, std::min(run.end - start, length)});
    }
  });
}

/// A task that calls `body(i, scratch)` for each i in [0, items). Each is long enough to be handed out by itself.
template <class Body>
Task for_each_block(std::int64_t items, Body body) {
  constexpr std::int64_t most_pieces = 4096;
  return {static_cast<int>(std::clamp<std::int64_t>(items, 1, most_pieces)), [items, body](const Piece& piece) {
            const Interval part = piece.share_of(items);
            for (std::int64_t i = part.begin; i < part.end; ++i) body(i, piece.scratch);
          }};
}

}  // namespace ingot::cpu
