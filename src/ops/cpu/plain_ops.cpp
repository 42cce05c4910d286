// Ops over dense tensors of any shape. They move far more memory than they compute, so plain loops serve every path.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/arithmetic.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/axes.hpp"
#include "tensor/conversion.hpp"

namespace ingot::cpu {
namespace {

/// Walks an operand along the rows of a result, whose last axis is the row.
struct Walk {
  Shape shape;
  ops::Strides strides;

  std::int64_t length() const { return shape.rank() == 0 ? 1 : shape.sizes().back(); }
  std::int64_t step() const { return shape.rank() == 0 ? 0 : strides[shape.rank() - 1]; }

  std::int64_t start_of(std::int64_t row) const {
    std::int64_t offset = 0;
    for (int axis = shape.rank() - 2; axis >= 0; --axis) {
      offset += row % shape.sizes()[axis] * strides[axis];
      row /= shape.sizes()[axis];
    }
    return offset;
  }
};

template <class Combine>
Task binary_task(const ops::Binary& op, const ops::Node& node, Combine combine) {
  const auto in = node.inputs_of(op);
  const float* a = data_of(in.a);
  const float* b = data_of(in.b);
  float* out = data_of(node.outputs[0]);
  const Shape& shape = node.outputs[0].shape();
  if (in.a.shape() == in.b.shape()) {
    return for_each_run(shape.count(), [=](Interval run) {
      std::transform(a + run.begin, a + run.end, b + run.begin, out + run.begin, combine);
    });
  }
  const Walk a_walk{shape, op.a_strides};
  const Walk b_walk{shape, op.b_strides};
  return for_each(row_count(shape), a_walk.length(), [=](std::int64_t row) {
    const std::int64_t length = a_walk.length();
    const float* a_row = a + a_walk.start_of(row);
    const float* b_row = b + b_walk.start_of(row);
    float* results = out + row * length;
    if (a_walk.step() == b_walk.step()) {
      std::transform(a_row, a_row + length, b_row, results, combine);
    } else if (b_walk.step() == 0) {
      std::transform(a_row, a_row + length, results, [&combine, y = *b_row](float x) { return combine(x, y); });
    } else {
      std::transform(b_row, b_row + length, results, [&combine, x = *a_row](float y) { return combine(x, y); });
    }
  });
}

template <std::size_t element_bytes>
Task copy_task(const ops::Copy& op, const ops::Node& node) {
  using Element = std::array<std::byte, element_bytes>;
  const Element* x = data_of<Element>(node.inputs_of(op).x);
  auto* out = data_of<Element>(node.outputs[0]);
  const Walk walk{node.outputs[0].shape(), op.strides};
  return for_each(row_count(walk.shape), walk.length(), [=, offset = op.offset](std::int64_t row) {
    const std::int64_t length = walk.length();
    const std::int64_t step = walk.step();
    const Element* source = x + offset + walk.start_of(row);
    if (step == 1) {
      std::copy_n(source, length, out + row * length);
    } else {
      for (std::int64_t i = 0; i < length; ++i) out[row * length + i] = source[i * step];
    }
  });
}

}  // namespace

void lower(const ops::Binary& op, const ops::Node& node, Tasks& tasks) {
  switch (op.kind) {
    case ops::Binary::Kind::add: tasks.push_back(binary_task(op, node, std::plus{})); break;
    case ops::Binary::Kind::subtract: tasks.push_back(binary_task(op, node, std::minus{})); break;
    case ops::Binary::Kind::multiply: tasks.push_back(binary_task(op, node, std::multiplies{})); break;
    case ops::Binary::Kind::divide: tasks.push_back(binary_task(op, node, std::divides{})); break;
  }
}

void lower(const ops::Sum& op, const ops::Node& node, Tasks& tasks) {
  constexpr std::int64_t strip = 64;  // Neighbouring sums are made together, so that whole cache lines are used.
  constexpr std::int64_t rows_ahead = 8;
  const float* x = data_of(node.inputs_of(op).x);
  float* out = data_of(node.outputs[0]);
  if (op.inner == 1) {
    tasks.push_back(for_each(op.outer, op.length, [=](std::int64_t row) {
      const auto add = [](double a, double b) { return a + b; };
      out[row] = static_cast<float>(std::reduce(x + row * op.length, x + (row + 1) * op.length, 0.0, add));
    }));
    return;
  }
  const std::int64_t strips = divide_up(op.inner, strip);
  tasks.push_back(for_each(op.outer * strips, op.length * std::min(strip, op.inner), [=](std::int64_t item) {
    const std::int64_t outer = item / strips;
    const std::int64_t first = item % strips * strip;
    const std::int64_t width = std::min(op.inner - first, +strip);
    std::array<double, strip> sums{};
    for (std::int64_t i = 0; i < op.length; ++i) {
      const float* row = x + (outer * op.length + i) * op.inner + first;
      if (i + rows_ahead < op.length)
        prefetch_lines(reinterpret_cast<const std::byte*>(row + rows_ahead * op.inner),
                       width * std::int64_t{sizeof(float)});
      for (std::int64_t j = 0; j < width; ++j) sums[j] += row[j];
    }
    for (std::int64_t j = 0; j < width; ++j) out[outer * op.inner + first + j] = static_cast<float>(sums[j]);
  }));
}

void lower(const ops::Copy& op, const ops::Node& node, Tasks& tasks) {
  switch (element_bits(node.inputs_of(op).x.type())) {
    case 8: tasks.push_back(copy_task<1>(op, node)); break;
    case 16: tasks.push_back(copy_task<2>(op, node)); break;
    case 32: tasks.push_back(copy_task<4>(op, node)); break;
    default: tasks.push_back(copy_task<8>(op, node)); break;
  }
}

void lower(const ops::Concatenate& op, const ops::Node& node, Tasks& tasks) {
  const auto run_bytes = [&](const Tensor& x) {
    return static_cast<std::int64_t>(storage_size(x.type(), count_between(x.shape(), op.axis, x.shape().rank())));
  };
  const std::int64_t runs = count_between(node.outputs[0].shape(), 0, op.axis);
  const std::int64_t stride = run_bytes(node.outputs[0]);
  std::byte* out = bytes_of(node.outputs[0]);
  for (const Tensor& part : node.inputs) {
    const std::byte* x = bytes_of(part);
    const std::int64_t length = run_bytes(part);
    tasks.push_back(for_each_part_of_row(runs * length, length, [=](std::int64_t run, Interval within) {
      std::copy_n(x + run * length + within.begin, within.size(), out + run * stride + within.begin);
    }));
    out += length;
  }
}

void lower(const ops::Convert& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const std::byte* x = bytes_of(in.x);
  std::byte* out = bytes_of(node.outputs[0]);
  const ElementType from = in.x.type();
  const ElementType to = node.outputs[0].type();
  tasks.push_back(for_each_run(in.x.shape().count(),
                               [=](Interval run) { tensor::convert_elements(x, from, out, to, run.begin, run.end); }));
}

}  // namespace ingot::cpu
