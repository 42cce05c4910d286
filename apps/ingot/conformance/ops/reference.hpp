#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "conformance/ops/arrays.hpp"

// The ops that have gradients, by their definitions, in double precision. Axes count from the front.
namespace ingot::conformance::reference {

using Index = std::vector<std::int64_t>;

inline Index sizes_of(const Array& x) { return {x.shape.sizes().begin(), x.shape.sizes().end()}; }

/// The element that a broadcast reads: `index` is lined up with the last axis, and a size of 1 repeats.
inline double element(const Array& x, const Index& index) {
  std::int64_t flat = 0;
  auto coordinate = index.end() - x.shape.rank();
  for (const std::int64_t size : x.shape.sizes()) flat = flat * size + *coordinate++ % size;
  return x[flat];
}

inline Array tabulate(const Index& sizes, const std::function<double(Index)>& value_at) {
  Array result{Shape{sizes}};
  Index index(sizes.size());
  for (double& value : result.values) {
    value = value_at(index);
    for (int axis = result.shape.rank() - 1; axis >= 0; --axis) {
      if (++index[axis] < sizes[axis]) break;
      index[axis] = 0;
    }
  }
  return result;
}

inline Array broadcast(const Array& a, const Array& b, const std::function<double(double, double)>& combine) {
  Index sizes(std::max(a.shape.rank(), b.shape.rank()), 1);
  for (const Shape& shape : {a.shape, b.shape}) {
    for (int axis = -shape.rank(); axis < 0; ++axis) {
      if (shape[axis] != 1) sizes.end()[axis] = shape[axis];
    }
  }
  return tabulate(sizes, [&](const Index& index) { return combine(element(a, index), element(b, index)); });
}

inline Array add(const Array& a, const Array& b) { return broadcast(a, b, std::plus{}); }
inline Array subtract(const Array& a, const Array& b) { return broadcast(a, b, std::minus{}); }
inline Array divide(const Array& a, const Array& b) { return broadcast(a, b, std::divides{}); }
inline Array multiply(const Array& a, const Array& b) { return broadcast(a, b, std::multiplies{}); }

inline Array reshape(Array x, const Shape& shape) {
  x.shape = shape;
  return x;
}

inline Array sum(const Array& x, int axis) {
  Index sizes = sizes_of(x);
  sizes.erase(sizes.begin() + axis);
  return tabulate(sizes, [&](Index index) {
    double total = 0;
    for (index.insert(index.begin() + axis, 0); index[axis] < x.shape[axis]; ++index[axis]) total += element(x, index);
    return total;
  });
}

inline Array sum(const Array& x) { return sum(reshape(x, {x.size()}), 0); }

inline Array transpose(const Array& x, int first, int second) {
  const auto swapped = [=](Index index) {
    std::swap(index[first], index[second]);
    return index;
  };
  return tabulate(swapped(sizes_of(x)), [&](const Index& index) { return element(x, swapped(index)); });
}

inline Array slice(const Array& x, int axis, std::int64_t begin, std::int64_t end) {
  Index sizes = sizes_of(x);
  sizes[axis] = end - begin;
  return tabulate(sizes, [&](Index index) {
    index[axis] += begin;
    return element(x, index);
  });
}

inline Array concatenate(const std::vector<Array>& parts, int axis) {
  Index sizes = sizes_of(parts.front());
  sizes[axis] = 0;
  for (const Array& part : parts) sizes[axis] += part.shape[axis];
  return tabulate(sizes, [&](Index index) {
    auto part = parts.begin();
    for (; index[axis] >= part->shape[axis]; ++part) index[axis] -= part->shape[axis];
    return element(*part, index);
  });
}

/// Calls `change` on each run of the last axis.
inline Array by_rows(Array x, const std::function<void(std::span<double>)>& change) {
  for (std::int64_t i = 0; i < x.size(); i += x.shape[-1]) change(std::span{x.values}.subspan(i, x.shape[-1]));
  return x;
}

inline Array softmax(const Array& x) {
  return by_rows(x, [](std::span<double> row) {
    const double maximum = std::ranges::max(row);
    double total = 0;
    for (double& value : row) total += value = std::exp(value - maximum);
    for (double& value : row) value /= total;
  });
}

inline Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {}) {
  const std::int64_t rows = a.shape[options.transpose_a ? -1 : -2];
  const std::int64_t depth = a.shape[options.transpose_a ? -2 : -1];
  const std::int64_t columns = b.shape[options.transpose_b ? -2 : -1];
  Array result{a.shape.with(-2, rows).with(-1, columns)};
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t matrix = i / columns / rows;
    const double* row = a.values.data() + matrix * rows * depth;
    const double* column = b.values.data() + (b.shape.rank() == 2 ? 0 : matrix) * depth * columns;
    double total = 0;
    for (std::int64_t k = 0, r = i / columns % rows, c = i % columns; k < depth; ++k) {
      total += row[options.transpose_a ? k * rows + r : r * depth + k] *
               column[options.transpose_b ? c * depth + k : k * columns + c];
    }
    result[i] = total;
  }
  return result;
}

inline Array linear(const Array& x, const Array& weight) {
  const std::int64_t columns = weight.shape[0];
  const std::int64_t depth = weight.shape[1];
  Array result{x.shape.with(-1, columns)};
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const double* a = x.values.data() + i / columns * depth;
    const double* b = weight.values.data() + i % columns * depth;
    double total = 0;
    for (std::int64_t k = 0; k < depth; ++k) total += a[k] * b[k];
    result[i] = total;
  }
  return result;
}

/// Of a gated activation, the part that is applied to the gate.
inline Array activate(Array x, Activation activation) {
  using std::numbers::pi, std::numbers::sqrt2;
  for (double& v : x.values) {
    if (activation == Activation::gelu || activation == Activation::geglu) {
      v *= std::erfc(-v / sqrt2) / 2;
    } else if (activation == Activation::gelu_tanh || activation == Activation::geglu_tanh) {
      v *= (1 + std::tanh(std::sqrt(2 / pi) * (v + 0.044715 * v * v * v))) / 2;
    } else if (activation == Activation::relu) {
      v = std::max(v, 0.0);
    } else {
      v /= 1 + std::exp(-v);
    }
  }
  return x;
}

inline Array magnitudes(Array x) {
  for (double& value : x.values) value = std::abs(value);
  return x;
}

}  // namespace ingot::conformance::reference
