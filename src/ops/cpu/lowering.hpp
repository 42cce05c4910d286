#pragma once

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
void lower(const ops::Convert& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Pack& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Embedding& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Linear& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Norm& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Activate& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::RopeRotations& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Rope& op, const ops::Node& node, Tasks& tasks);
void lower(const ops::Attention& op, const ops::Node& node, Tasks& tasks);
inline void lower(const ops::Reshape& /*op*/, const ops::Node& /*node*/, Tasks& /*tasks*/) {}

/// Two more outputs for a linear node: x in bf16, and x rounded for each quantized matrix. Either may be empty.
void add_linear_workspace(ops::Node& node);

/// A second output for an attention node to work in. Throws Error (unsupported) for sizes past the kernel's limits.
Tensor attention_workspace(const ops::Node& node);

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

}  // namespace ingot::cpu
