#pragma once

#include <cstdint>
#include <ingot/error.hpp>
#include <ingot/ops.hpp>
#include <ingot/stream.hpp>
#include <memory>
#include <span>
#include <vector>

#include "ops/node.hpp"

namespace ingot::ops {

/// Nodes resolved to kernels and addresses. Their memory must outlive it.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Called once, if it is to run many times.
  virtual void prepare_replays() {}

  virtual void run(const Stream& stream) = 0;
};

/// The ops of one type of device. Shapes and types have been checked above it.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Of a packed matrix. It is filled in runs of rows that start at multiples of `pack_row_step`.
  virtual std::uint64_t packed_bytes(const Shape& shape, ElementType type) const = 0;

  /// Of a cache. The bytes of a smaller cache are the first bytes of a larger one.
  virtual std::uint64_t cache_bytes(const KvCacheOptions& options) const = 0;

  /// Whether a row's results are the same bits whatever other rows an op has.
  virtual bool is_invariant() const = 0;

  /// Whether the second operand of a Matmul may be a packed matrix of bf16, as it is in a Linear's gradient.
  virtual bool multiplies_by_packed_bf16() const { return false; }

  /// Adds what the kernels need before memory is planned: nodes that change a layout, and outputs to work in.
  /// Of the results, only those that are kept have memory yet.
  virtual std::vector<Node> prepare(std::vector<Node> nodes) const = 0;

  /// Every tensor of the prepared nodes now has its memory. The result may be null if there are no nodes.
  virtual std::unique_ptr<Executable> compile(std::span<const Node> nodes) const = 0;
};

inline constexpr std::int64_t pack_row_step = 64;

const Backend& backend_for(Device device);

/// Throws Error (unsupported) if there is no kernel for the node's types. Every backend has the same ones.
void check_types(const Node& node);

/// The failures that only a running kernel can find.
Error id_outside_table(std::int64_t id, std::int64_t rows);
Error label_outside_classes(std::int64_t label, std::int64_t classes);
Error slot_outside_states(std::int64_t slot, std::int64_t slots);
Error position_past_cache(std::int64_t position, std::int64_t capacity);

}  // namespace ingot::ops
