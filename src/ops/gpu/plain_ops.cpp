// Ops over dense tensors of any shape.
#include <bit>

#include "ops/gpu/lowering.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

static_assert(MAX_AXES == Shape::max_rank);

/// Neighbouring axes that both operands read as one are joined, since each axis costs a thread a division.
WalkParameters walk_for(const Shape& shape, const ops::Strides& a_strides, const ops::Strides& b_strides) {
  WalkParameters walk{.count = shape.count()};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t size = shape[axis];
    if (size == 1) continue;
    const bool joins = walk.axes > 0 && walk.a_strides[walk.axes - 1] == a_strides[axis] * size &&
                       walk.b_strides[walk.axes - 1] == b_strides[axis] * size;
    if (!joins) walk.sizes[walk.axes++] = 1;
    walk.sizes[walk.axes - 1] *= size;
    walk.a_strides[walk.axes - 1] = a_strides[axis];
    walk.b_strides[walk.axes - 1] = b_strides[axis];
  }
  return walk;
}

std::int32_t number_of(ops::Binary::Kind kind) {
  switch (kind) {
    case ops::Binary::Kind::add: return COMBINE_ADD;
    case ops::Binary::Kind::subtract: return COMBINE_SUBTRACT;
    case ops::Binary::Kind::multiply: return COMBINE_MULTIPLY;
    case ops::Binary::Kind::divide: break;
  }
  return COMBINE_DIVIDE;
}

std::int32_t strip_for(const ops::Sum& op) {
  constexpr std::int64_t widest = 32;
  return static_cast<std::int32_t>(std::bit_ceil(static_cast<std::uint32_t>(std::min(op.inner, +widest))));
}

std::int64_t strips_of(const ops::Sum& op) { return op.outer * divide_up(op.inner, strip_for(op)); }

void add_sum(const ops::Sum& op, std::int64_t parts, const Tensor& x, const Tensor& out, Steps& steps) {
  const SumParameters parameters{.terms = op.length, .inner = op.inner, .parts = parts, .strip = strip_for(op)};
  steps.launch(steps.kernel(File::arithmetic, "sum_terms"), strips_of(op) * parts, parameters, x, out);
}

Format format_of(ElementType type) {
  using enum ElementType;
  const int bits = element_bits(type);
  switch (type) {
    case f32: return {KIND_IEEE, bits, 23};
    case f16: return {KIND_IEEE, bits, 10};
    case bf16: return {KIND_IEEE, bits, 7};
    case f8_e4m3: return {KIND_NAN_ONLY, bits, 3};
    case f8_e5m2: return {KIND_IEEE, bits, 2};
    case f4_e2m1: return {KIND_FINITE, bits, 1};
    case i8:
    case i16:
    case i32:
    case i64: return {KIND_SIGNED, bits, 0};
    case u8:
    case u16:
    case u32:
    case u64: break;
  }
  return {KIND_UNSIGNED, bits, 0};
}

}  // namespace

void lower(const ops::Binary& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  WalkParameters walk = walk_for(node.outputs[0].shape(), op.a_strides, op.b_strides);
  walk.combination = number_of(op.kind);
  const SizedKernel kernel = steps.kernel(File::arithmetic, "combine");
  steps.launch(kernel, kernel.groups_for(walk.count), walk, in.a, in.b, node.outputs[0]);
}

Tensor sum_workspace(const ops::Sum& op, Device device) {
  constexpr std::int64_t least_thread_terms = 4;
  const std::int64_t most = op.length / (least_thread_terms * usual_threads / strip_for(op));
  const std::int64_t parts = parts_for(device, strips_of(op), most);
  return tensor::placeholder({op.outer, parts > 1 ? parts : 0, 2, op.inner}, ElementType::f32, device);
}

void lower(const ops::Sum& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const std::int64_t parts = node.outputs[1].shape()[1];
  if (parts == 0) {
    add_sum(op, 1, in.x, node.outputs[0], steps);
  } else {
    add_sum(op, parts, in.x, node.outputs[1], steps);
    add_sum({op.outer, 2 * parts, op.inner}, 1, node.outputs[1], node.outputs[0], steps);
  }
}

void lower(const ops::Copy& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const int rank = in.x.shape().rank();
  if (op.swapped_axes == std::pair{rank - 2, rank - 1} || op.swapped_axes == std::pair{rank - 1, rank - 2}) {
    const TransposeParameters matrix{.rows = in.x.shape()[-2], .columns = in.x.shape()[-1]};
    const std::int64_t tiles = divide_up(matrix.rows, TRANSPOSE_TILE) * divide_up(matrix.columns, TRANSPOSE_TILE);
    steps.launch(steps.kernel(File::copy, "transpose_tiles", in.x.type()),
                 count_between(in.x.shape(), 0, rank - 2) * tiles, matrix, in.x, node.outputs[0]);
    return;
  }
  WalkParameters walk = walk_for(node.outputs[0].shape(), op.strides, {});
  walk.a_offset = op.offset;
  const SizedKernel kernel = steps.kernel(File::copy, "gather", in.x.type());
  steps.launch(kernel, kernel.groups_for(walk.count), walk, in.x, node.outputs[0]);
}

void lower(const ops::Concatenate& op, const ops::Node& node, Steps& steps) {
  const Tensor& out = node.outputs[0];
  const auto run_length = [&](const Tensor& x) { return count_between(x.shape(), op.axis, x.shape().rank()); };
  const SizedKernel kernel = steps.kernel(File::copy, "place_runs", out.type());
  std::int64_t offset = 0;
  for (const Tensor& part : node.inputs) {
    const RunParameters runs{
        .count = part.shape().count(), .length = run_length(part), .stride = run_length(out), .offset = offset};
    steps.launch(kernel, kernel.groups_for(runs.count), runs, part, out);
    offset += runs.length;
  }
}

void lower(const ops::Convert& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Tensor& out = node.outputs[0];
  if (in.x.type() == out.type()) {
    steps.copy(out, 0, in.x);
    return;
  }
  const ConvertParameters parameters{
      .count = in.x.shape().count(), .from = format_of(in.x.type()), .to = format_of(out.type())};
  const std::int64_t items = parameters.to.bits < 8 ? divide_up(parameters.count, 2) : parameters.count;
  const SizedKernel kernel = steps.kernel(File::convert, "convert_elements");
  steps.launch(kernel, kernel.groups_for(items), parameters, in.x, out);
}

}  // namespace ingot::gpu
