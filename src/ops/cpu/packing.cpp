// Into and out of the packed layout of layout.hpp.
#include <algorithm>
#include <cstring>

#include "ops/backend.hpp"
#include "ops/cpu/layout.hpp"
#include "ops/cpu/lowering.hpp"

namespace ingot::cpu {
namespace {

constexpr std::int64_t lane_bytes = line_bytes / panel_rows;

/// In either type, a panel is its rows' 32-bit words, transposed.
void pack_panel(const std::byte* rows, std::int64_t count, std::int64_t row_bytes, const Panels& panel) {
  if (count < panel_rows || row_bytes % lane_bytes != 0) std::fill_n(panel.data, panel.panel_bytes, std::byte{0});
  std::byte* line = panel.data;
  std::int64_t offset = 0;
  for (; offset + lane_bytes <= row_bytes; offset += lane_bytes, line += line_bytes) {
    for (std::int64_t row = 0; row < count; ++row) {
      std::memcpy(line + row * lane_bytes, rows + row * row_bytes + offset, lane_bytes);
    }
  }
  for (std::int64_t row = 0; offset < row_bytes && row < count; ++row) {
    std::memcpy(line + row * lane_bytes, rows + row * row_bytes + offset, row_bytes - offset);
  }
}

template <class T>
Task embedding_task(const ops::Node& node) {
  const Tensor& table = node.inputs[0];
  const std::int64_t rows = table.shape()[0];
  const std::int64_t width = table.shape()[1];
  const Panels panels{bytes_of(table), table.type(), width};
  const T* plain = table.is_packed() ? nullptr : data_of<T>(table);
  const auto* ids = data_of<std::int32_t>(node.inputs[1]);
  float* out = data_of(node.outputs[0]);
  return for_each(node.inputs[1].shape().count(), width, [=](std::int64_t token) {
    const std::int64_t id = ids[token];
    if (id < 0 || id >= rows) throw ops::id_outside_table(id, rows);
    for (std::int64_t i = 0; i < width; ++i) {
      out[token * width + i] = static_cast<float>(plain ? plain[id * width + i] : panels.at<T>(id, i));
    }
  });
}

}  // namespace

void lower(const ops::Pack& op, const ops::Node& node, Tasks& tasks) {
  const Tensor& source = node.inputs[0];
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

void lower(const ops::Embedding& /*op*/, const ops::Node& node, Tasks& tasks) {
  const bool is_f32 = node.inputs[0].type() == ElementType::f32;
  tasks.push_back(is_f32 ? embedding_task<float>(node) : embedding_task<BFloat16>(node));
}

}  // namespace ingot::cpu
