// Softmax, the greatest elements and cross-entropy, a row at a time.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/backend.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/axes.hpp"

namespace ingot::cpu {
namespace {

/// A task that calls `body(number, row)` for each row of a matrix.
template <class Body>
Task for_each_row_of(const Tensor& matrix, Body body) {
  const float* x = data_of(matrix);
  const std::int64_t width = matrix.shape()[-1];
  return for_each(row_count(matrix.shape()), width,
                  [=](std::int64_t row) { body(row, std::span{x + row * width, x + (row + 1) * width}); });
}

/// Rises with x, and gives every NaN a place too.
std::int32_t rank_key(float x) {
  const auto bits = std::bit_cast<std::int32_t>(x);
  return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
}

}  // namespace

void lower(const ops::TopK& op, const ops::Node& node, Tasks& tasks) {
  float* values = data_of(node.outputs[0]);
  auto* indices = data_of<std::int32_t>(node.outputs[1]);
  const std::int64_t k = node.outputs[0].shape()[-1];
  tasks.push_back(for_each_row_of(node.inputs_of(op).x, [=](std::int64_t row, std::span<const float> x) {
    std::int32_t* best = indices + row * k;
    for (std::int32_t i = 0; i < std::ssize(x); ++i) {
      std::int64_t place = std::min<std::int64_t>(i, k);
      for (; place > 0 && rank_key(x[best[place - 1]]) < rank_key(x[i]); --place) {
        if (place < k) best[place] = best[place - 1];
      }
      if (place < k) best[place] = i;
    }
    std::transform(best, best + k, values + row * k, [x](std::int32_t i) { return x[i]; });
  }));
}

void lower(const ops::Softmax& op, const ops::Node& node, Tasks& tasks) {
  float* out = data_of(node.outputs[0]);
  tasks.push_back(for_each_row_of(
      node.inputs_of(op).x, [=, &path = kernels().training](std::int64_t row, std::span<const float> x) {
        const float maximum = path.maximum(x);
        path.exponentiate(x, maximum, 1 / path.exponentiate(x, maximum, 1, nullptr), out + row * std::ssize(x));
      }));
}

void lower(const ops::CrossEntropy& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const auto* labels = data_of<std::int32_t>(in.labels);
  float* losses = data_of(node.outputs[0]);
  float* counted = data_of(node.outputs[1]);
  float* saved = data_of(node.outputs[2]);
  tasks.push_back(
      for_each_row_of(in.logits, [=, &path = kernels().training](std::int64_t row, std::span<const float> x) {
        const std::int32_t label = labels[row];
        losses[row] = counted[row] = 0;
        if (label == op.ignored_label) return;
        if (label < 0 || label >= std::ssize(x)) throw ops::label_outside_classes(label, std::ssize(x));
        const float maximum = saved[2 * row] = path.maximum(x);
        const float sum = saved[2 * row + 1] = path.exponentiate(x, maximum, 1, nullptr);
        losses[row] = maximum - x[label] + std::log(sum);
        counted[row] = 1;
      }));
}

void lower(const ops::CrossEntropyGradient& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const auto* labels = data_of<std::int32_t>(in.labels);
  const float* saved = data_of(in.normalizers);
  const float* gradient = data_of(in.gradient);
  float* out = data_of(node.outputs[0]);
  tasks.push_back(
      for_each_row_of(in.logits, [=, &path = kernels().training](std::int64_t row, std::span<const float> x) {
        const std::int32_t label = labels[row];
        float* of_logits = out + row * std::ssize(x);
        if (label == op.ignored_label) {
          std::fill_n(of_logits, x.size(), 0.0F);
          return;
        }
        if (label < 0 || label >= std::ssize(x)) throw ops::label_outside_classes(label, std::ssize(x));
        path.exponentiate(x, saved[2 * row], gradient[row] / saved[2 * row + 1], of_logits);
        of_logits[label] -= gradient[row];
      }));
}

}  // namespace ingot::cpu
