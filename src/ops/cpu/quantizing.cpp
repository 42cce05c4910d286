#include "ops/cpu/quantizing.hpp"

#include <algorithm>
#include <ingot/stream.hpp>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "runtime/cpu/driver.hpp"

namespace ingot::cpu {

void quantize(const Tensor& rows, std::span<const quantized::Column> columns, const quantized::Layout& layout,
              const Buffer& panels) {
  const std::span<const float> weights{data_of(rows), static_cast<std::size_t>(rows.shape().count())};
  const std::int64_t depth = rows.shape()[1];
  const auto encode_one = [=, encode = kernels().encode_group, out = address_of(panels),
                           fitted = std::vector(columns.begin(), columns.end())](std::int64_t item) {
    const std::int64_t group = item % layout.groups;
    const std::int64_t first = item / layout.groups * panel_rows * depth;
    std::byte* panel = out + item / layout.groups * layout.panel_bytes();
    if (group == 0)
      std::fill(panel + quantized::Layout::scales_offset(layout.groups), panel + layout.lines_offset(0), std::byte{0});
    encode({.code = layout.code,
            .rows = weights.subspan(first, std::min(panel_rows * depth, std::ssize(weights) - first)),
            .depth = depth,
            .first_column = group * quantized::group_size,
            .columns = fitted.data(),
            .scales = reinterpret_cast<BFloat16*>(panel + quantized::Layout::scales_offset(group)),
            .lines = panel + layout.lines_offset(group)});
  };
  constexpr std::int64_t cost = 8 * panel_rows * quantized::group_size;
  Task task = for_each(divide_up(rows.shape()[0], panel_rows) * layout.groups, cost, encode_one);
  task.name = "quantize";
  Stream::current(Device::cpu()).run(make_graph({std::move(task)}, {rows.buffer(), panels}));
}

}  // namespace ingot::cpu
