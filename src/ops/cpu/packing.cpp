// Into and out of the packed layout of layout.hpp.
#include <algorithm>
#include <cstring>

#include "ops/backend.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/experts.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

constexpr std::int64_t lane_bytes = line_bytes / panel_rows;

/// In either type, a panel is its rows' 32-bit words, transposed.
void pack_panel(const std::byte* rows, std::int64_t count, std::int64_t row_bytes, const Panels& panel) {
  if (count < panel_rows || row_bytes % lane_bytes != 0) std::fill_n(panel.data, panel.panel_bytes, std::byte{0});
  if (row_bytes % lane_bytes == 0) {
    kernels().transpose_words(rows, row_bytes / lane_bytes, panel.data, panel_rows, count, row_bytes / lane_bytes);
    return;
  }
  std::byte* line = panel.data;
  std::int64_t offset = 0;
  for (; offset + lane_bytes <= row_bytes; offset += lane_bytes, line += line_bytes) {
    for (std::int64_t row = 0; row < count; ++row) {
      std::memcpy(line + row * lane_bytes, rows + row * row_bytes + offset, lane_bytes);
    }
  }
  for (std::int64_t row = 0; row < count; ++row) {
    std::memcpy(line + row * lane_bytes, rows + row * row_bytes + offset, row_bytes - offset);
  }
}

template <class T>
auto float_rows(const Tensor& table) {
  return [type = table.type(), is_packed = table.is_packed()](std::byte* matrix, std::int64_t id,
                                                              std::span<float> row) {
    const std::int64_t width = std::ssize(row);
    const Panels panels{matrix, type, width};
    for (std::int64_t i = 0; i < width; ++i) {
      row[i] = static_cast<float>(is_packed ? panels.at<T>(id, i) : reinterpret_cast<const T*>(matrix)[id * width + i]);
    }
  };
}

auto quantized_rows(const quantized::Layout& layout) {
  return [layout](const std::byte* matrix, std::int64_t id, std::span<float> row) {
    quantized::restore_row(layout, matrix, id, row);
  };
}

template <class ReadRow>
Task embedding_task(const ops::Node& node, const ReadRow& read_row) {
  const auto in = node.inputs_of<ops::Embedding>();
  const std::int64_t rows = row_count(in.table.shape());
  const std::int64_t matrix_rows = in.table.shape()[-2];
  const std::int64_t width = in.table.shape()[-1];
  const std::int64_t stride = ops::matrix_bytes(in.table);
  std::byte* table = bytes_of(in.table);
  const auto* ids = data_of<std::int32_t>(in.ids);
  float* out = data_of(node.outputs[0]);
  return for_each(in.ids.shape().count(), width, [=](std::int64_t token) {
    const std::int64_t id = ids[token];
    if (id < 0 || id >= rows) throw ops::id_outside_table(id, rows);
    read_row(table + id / matrix_rows * stride, id % matrix_rows, {out + token * width, out + (token + 1) * width});
  });
}

}  // namespace

void lower(const ops::Pack& op, const ops::Node& node, Tasks& tasks) {
  const Tensor& source = node.inputs_of(op).rows;
  const std::byte* rows = bytes_of(source);
  const std::int64_t count = source.shape()[0];
  const std::int64_t depth = source.shape()[1];
  const auto row_bytes = static_cast<std::int64_t>(storage_size(source.type(), depth));
  const Panels panels = Panels{bytes_of(node.outputs[0]), source.type(), depth}.from(op.first_row, 0);
  tasks.push_back(for_each(divide_up(count, panel_rows), depth * panel_rows, [=](std::int64_t panel) {
    const std::int64_t first = panel * panel_rows;
    pack_panel(rows + first * row_bytes, std::min(panel_rows, count - first), row_bytes, panels.from(first, 0));
  }));
}

void lower(const ops::Embedding& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  if (const auto& layout = tensor::layout_of(in.table)) {
    tasks.push_back(embedding_task(node, quantized_rows(*layout)));
  } else if (in.table.type() == ElementType::f32) {
    tasks.push_back(embedding_task(node, float_rows<float>(in.table)));
  } else {
    tasks.push_back(embedding_task(node, float_rows<BFloat16>(in.table)));
  }
}

}  // namespace ingot::cpu
