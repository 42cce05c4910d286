#include "nn/weight_rows.hpp"

#include <algorithm>

#include "nn/finite_weights.hpp"
#include "tensor/axes.hpp"

namespace ingot::nn {

ReadRows float_rows_of(const io::StoredWeight& weight, Weights format, std::int64_t offset) {
  if (weight.encoded) {
    return [&source = *weight.encoded, offset](std::int64_t first, std::int64_t count, Device device) {
      return ops::widen_rows(source, offset + first, count).to(device);
    };
  }
  io::StoredTensor rows = weight.tensor;
  rows.shape = {row_count(rows.shape), rows.shape[-1]};
  return [=, check = finite_in(format, weight.tensor)](std::int64_t first, std::int64_t count, Device device) {
    return rows.read_rows(offset + first, count, device, check);
  };
}

Tensor read_whole(const io::StoredWeight& weight, Weights format, Device device) {
  if (!weight.encoded) return weight.tensor.read(device, finite_in(format, weight.tensor));
  const Shape& shape = weight.tensor.shape;
  const std::int64_t height = shape.rank() > 1 ? shape[-2] : 1;
  std::vector<Tensor> matrices(row_count(shape) / height);
  for (std::int64_t i = 0; i < std::ssize(matrices); ++i)
    matrices[i] = float_rows_of(weight, format, i * height)(0, height, device);
  return reshape(concatenate(matrices, 0), shape);
}

std::optional<ops::EncodedSource> kept_form_of(const io::StoredWeight& weight, Weights format) {
  if (format == Weights::f32 || format == Weights::bf16) return std::nullopt;
  const bool stays_f16 = format == Weights::stored && weight.tensor.type == ElementType::f16 && weight.tensor.bytes > 0;
  return stays_f16 ? io::held_as_f16(weight.tensor).encoded : weight.encoded;
}

Weights packed_as(const io::StoredWeight* weight, Weights format) {
  if (format != Weights::stored) return format;
  return !weight || weight->tensor.type == ElementType::bf16 ? Weights::bf16 : Weights::f32;
}

ReadRows joined(std::vector<ReadRows> parts, std::int64_t height) {
  return [parts = std::move(parts), height](std::int64_t first, std::int64_t count, Device device) {
    std::vector<Tensor> runs;
    for (std::int64_t row = first; row < first + count; row += runs.back().shape()[0]) {
      runs.push_back(parts[row / height](row % height, std::min(first + count - row, height - row % height), device));
      if (runs.back().type() != runs.front().type()) {
        for (Tensor& run : runs) run = convert(run, ElementType::f32);
      }
    }
    return runs.size() == 1 ? runs.front() : concatenate(runs, 0);
  };
}

ops::EncodedSource joined(std::vector<ops::EncodedSource> parts, const Shape& shape) {
  const quantized::Layout layout = parts.front().layout;
  return {shape, layout, [layout, parts = std::move(parts)](std::int64_t first, std::int64_t count) {
            const std::int64_t height = parts.front().shape[0];
            if (first % height + count <= height) return parts[first / height].read(first % height, count);
            quantized::EncodedRows rows{layout, count};
            for (std::int64_t row = first; row < first + count; row += height - row % height) {
              rows.place(row - first,
                         parts[row / height].read(row % height, std::min(first + count - row, height - row % height)));
            }
            return rows;
          }};
}

}  // namespace ingot::nn
