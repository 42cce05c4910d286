#include "ops/cpu/quantizing.hpp"

#include <algorithm>
#include <functional>

#include "ops/cpu/parallel.hpp"

namespace ingot::cpu {
namespace {

/// A few panels, which one thread quantizes.
struct QuantizedBand {
  std::int64_t panel_count() const { return divide_up(std::ssize(weights) / depth, panel_rows); }

  Targets targets_of(std::int64_t panel, std::int64_t group) const {
    const std::span rest = weights.subspan(panel * panel_rows * depth);
    Targets targets;
    kernels().rotate_group(
        {rest.first(std::min(panel_rows * depth, std::ssize(rest))), depth, group * quantized::group_size, columns},
        targets);
    return targets;
  }

  void encode(std::int64_t panel, std::int64_t group, Targets& targets, const GroupFeedback* feedback) const {
    std::byte* start = panels + panel * layout.panel_bytes();
    if (group == 0) std::fill(start + layout.block_offset(0), start + layout.lines_offset(0), std::byte{0});
    kernels().encode_group({layout.code, &targets, feedback,
                            reinterpret_cast<BFloat16*>(start + layout.span_offset(group)),
                            start + layout.lines_offset(group)});
  }

  void round_plainly() const {
    for (std::int64_t panel = 0; panel < panel_count(); ++panel) {
      for (std::int64_t group = 0; group < layout.groups; ++group) {
        Targets targets = targets_of(panel, group);
        encode(panel, group, targets, nullptr);
      }
    }
  }

  // The errors of a panel's groups lie as a packed matrix of f32 does, so a product gives what a group takes on.
  void round_with(const Feedback& feedback) const {
    constexpr std::int64_t size = quantized::group_size;
    const std::int64_t rows = panel_count() * panel_rows;
    std::vector<Targets> errors(panel_count() * layout.groups);
    const Panels packed_errors{reinterpret_cast<std::byte*>(errors.data()), ElementType::f32, layout.groups * size};
    std::vector<float> taken(size * rows);
    for (std::int64_t group = layout.groups - 1; group >= 0; --group) {
      if (const std::int64_t later = (layout.groups - 1 - group) * size; later > 0) {
        multiply({feedback.from_later(group),
                  packed_errors.from(0, (group + 1) * size),
                  {},
                  {taken.data(), rows},
                  size,
                  rows,
                  later});
      }
      for (std::int64_t panel = 0; panel < panel_count(); ++panel) {
        const Targets own = targets_of(panel, group);
        Targets aims;
        for (std::int64_t column = 0; column < size; ++column) {
          const float* shift = &taken[column * rows + panel * panel_rows];
          std::transform(shift, shift + panel_rows, &own.values[column * panel_rows], &aims.values[column * panel_rows],
                         std::plus{});
        }
        encode(panel, group, aims, &feedback.within(group));
        std::ranges::transform(own.values, aims.values, errors[panel * layout.groups + group].values.begin(),
                               std::minus{});
      }
    }
  }

  std::span<const float> weights;
  std::int64_t depth;
  const quantized::Column* columns;
  quantized::Layout layout;
  std::byte* panels;
};

}  // namespace

void quantize(const Tensor& rows, std::span<const quantized::Column> columns, const quantized::Layout& layout,
              const Feedback* feedback, std::byte* panels) {
  const std::int64_t count = rows.shape()[0];
  const std::int64_t depth = rows.shape()[1];
  const std::int64_t band = feedback ? max_tile_panels * panel_rows : panel_rows;
  run_in_parallel("quantize", divide_up(count, band), [&, weights = data_of(rows)](std::int64_t i) {
    const QuantizedBand own{{weights + i * band * depth, weights + std::min(count, (i + 1) * band) * depth},
                            depth,
                            columns.data(),
                            layout,
                            panels + i * band / panel_rows * layout.panel_bytes()};
    feedback ? own.round_with(*feedback) : own.round_plainly();
  });
}

}  // namespace ingot::cpu
