// A product with quantized weights goes block by block. A block is some groups of a few panels, which stay in the
// first-level cache while all rows of x pass in tiles. Those tiles share the work of prefetching a later block.
#include <algorithm>
#include <array>

#include "ops/cpu/product.hpp"

namespace ingot::cpu {
namespace {

/// Up to this many rows, x stays in the cache whole, so the weights are read in the order in which they lie.
constexpr std::int64_t max_streaming_rows = 64;

/// Of a block that is not unpacked.
constexpr std::int64_t stored_block_bytes = 16 << 10;

/// For the rows of one tile no weight is used twice, so there is nothing to keep in the cache.
void multiply_in_one_sweep(const QuantizedProduct& product) {
  const quantized::Layout& layout = product.layout;
  const Tile tile{.x = product.x.at(0, 0),
                  .x_stride = product.x.stride(),
                  .weights = product.panels + layout.lines_offset(0),
                  .panel_bytes = layout.panel_bytes(),
                  .depth = layout.groups,
                  .addend = product.addend.data,
                  .addend_stride = product.addend.stride,
                  .out = product.out.data,
                  .out_stride = product.out.stride,
                  .upcoming_bytes = divide_up(layout.panel_bytes(), layout.groups),
                  .upcoming = product.panels + layout.lines_offset(0) + stream_ahead,
                  .panel = product.panels,
                  .layout = &layout};
  sweep(kernels().quantized[layout.code].stored_tiles, tile, product.rows, product.columns);
}

class QuantizedBlocks {
 public:
  explicit QuantizedBlocks(const QuantizedProduct& product) : product_{product} {}

  void multiply() const {
    const std::int64_t together = is_streaming_ ? width_ : product_.columns;
    for (std::int64_t first = 0; first < product_.columns; first += together) {
      for (std::int64_t group = 0; group < layout_.groups; group += block_groups_) {
        for (std::int64_t column = first; column < first + together; column += width_) {
          multiply_block({column, std::min(column + width_, product_.columns)},
                         {group, std::min(group + block_groups_, layout_.groups)});
        }
      }
    }
  }

 private:
  std::int64_t groups_in_block() const {
    const std::int64_t most = unpacks_ ? max_block_groups : stored_block_bytes / layout_.group_bytes();
    return divide_up(layout_.groups, divide_up(layout_.groups, most));
  }

  /// How far from a block the bytes that it prefetches start.
  std::int64_t lead() const {
    if (!is_streaming_ || panels_ > 1) return panels_ * panel_bytes_;
    return std::max(stream_ahead, block_groups_ * group_bytes_);
  }

  void multiply_block(Interval columns, Interval groups) const {
    const std::byte* first_panel = product_.panels + columns.begin / panel_rows * panel_bytes_;
    const Rows<const float> addend = groups.begin == 0 ? product_.addend : product_.out;
    Tile tile{.x_stride = product_.x.stride(),
              .weights = first_panel + layout_.lines_offset(groups.begin),
              .panel_bytes = panel_bytes_,
              .depth = groups.size(),
              .addend_stride = addend.stride,
              .out_stride = product_.out.stride,
              .upcoming_bytes = upcoming_bytes_,
              .upcoming = first_panel + groups.begin * group_bytes_ + lead_,
              .panel = first_panel,
              .layout = &layout_,
              .first_group = groups.begin};

    std::array<UnpackedGroup, max_integer_panels * max_block_groups> unpacked;
    if (unpacks_) {
      for (std::int64_t panel = 0; panel * panel_rows < columns.size(); ++panel) {
        path_.unpack(layout_, first_panel + panel * panel_bytes_, groups, &unpacked[panel * max_block_groups]);
      }
      tile.weights = reinterpret_cast<const std::byte*>(unpacked.data());
      tile.panel_bytes = max_block_groups * sizeof(UnpackedGroup);
    }
    const std::byte* end_of_upcoming = tile.upcoming + groups.size() * group_bytes_;
    const auto start_at = [&](std::int64_t row) {
      tile.x = product_.x.at(groups.begin, row);
      tile.addend = addend.from(row, columns.begin).data;
      tile.out = product_.out[row] + columns.begin;
    };
    if (matrix_rows_ > 0) {
      start_at(0);
      tile.upcoming_bytes = std::max(line_bytes, divide_up(group_bytes_, matrix_rows_ / matrix_rows * panels_));
      path_.matrices(tile, matrix_rows_, columns.size() / panel_rows);
      tile.upcoming = end_of_upcoming;
    }
    for (std::int64_t i = 0, row = matrix_rows_; i < tiles_; ++i) {
      const std::int64_t rows = tile_rows_ + (i < taller_tiles_ ? 1 : 0);
      start_at(row);
      if (tile.upcoming >= end_of_upcoming) tile.upcoming_bytes = 0;
      if (columns.size() == width_) {
        kernels_.by_size[panels_ - 1][rows - 1](tile);
      } else {
        sweep(kernels_, tile, rows, columns.size());
      }
      tile.upcoming += groups.size() * tile.upcoming_bytes;
      row += rows;
    }
  }

  const QuantizedProduct& product_;
  const quantized::Layout layout_ = product_.layout;
  const FormatKernels& path_ = kernels().quantized[layout_.code];
  const bool unpacks_ = product_.rows > path_.most_stored_rows;
  const bool is_streaming_ = product_.rows <= max_streaming_rows;
  const TileKernels& kernels_ = unpacks_ ? path_.tiles : path_.stored_tiles;
  const std::int64_t panels_ = kernels_.panels.back();
  const std::int64_t width_ = panels_ * panel_rows;
  const std::int64_t panel_bytes_ = layout_.panel_bytes();
  const std::int64_t matrix_rows_ =
      path_.matrices && product_.columns % panel_rows == 0 ? product_.rows / matrix_rows * matrix_rows : 0;
  const std::int64_t tiles_ = divide_up(product_.rows - matrix_rows_, max_tile_rows);  ///< For the other rows.
  const std::int64_t tile_rows_ = (product_.rows - matrix_rows_) / std::max<std::int64_t>(tiles_, 1);
  const std::int64_t taller_tiles_ = product_.rows - matrix_rows_ - tiles_ * tile_rows_;
  const std::int64_t block_groups_ = groups_in_block();
  const std::int64_t group_bytes_ = panels_ * divide_up(panel_bytes_, layout_.groups);  ///< With its scales.
  const std::int64_t upcoming_bytes_ = std::max(line_bytes, divide_up(group_bytes_, std::max<std::int64_t>(tiles_, 1)));
  const std::int64_t lead_ = lead();
};

}  // namespace

void multiply_quantized(const QuantizedProduct& product) {
  if (product.rows <= max_tile_rows && product.rows <= kernels().quantized[product.layout.code].most_stored_rows) {
    multiply_in_one_sweep(product);
  } else {
    QuantizedBlocks{product}.multiply();
  }
}

}  // namespace ingot::cpu
