#include "ops/quantized_matrix.hpp"

#include <algorithm>
#include <cstring>
#include <ingot/stream.hpp>

#include "ops/backend.hpp"
#include "ops/cpu/parallel.hpp"
#include "ops/cpu/quantizing.hpp"
#include "ops/cpu/repacking.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

using quantized::Layout;

/// The middle of each eighth of the rows. The ends of a vocabulary hold special tokens, which are not typical.
std::vector<float> sample_of(const RowSource& source) {
  constexpr std::int64_t parts = 8;
  const std::int64_t rows = source.shape[0];
  const std::int64_t most = std::clamp<std::int64_t>(rows / 64, 16, 128);
  std::vector<float> sample;
  for (std::int64_t i = 0; i < parts; ++i) {
    const cpu::Interval part = cpu::share(rows, i, parts);
    const std::int64_t count = std::min(most, part.size());
    const Tensor band = source.read(part.begin + (part.size() - count) / 2, count, Device::cpu());
    sample.resize(sample.size() + band.shape().count());
    convert(band, ElementType::f32).read(std::span{sample}.last(band.shape().count()));
  }
  return sample;
}

/// Empty for a null tensor.
std::vector<float> diagonal_of(const Tensor& square) {
  if (!square) return {};
  Stream::current(Device::cpu()).wait();
  std::vector<float> diagonal(square.shape()[0]);
  for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = cpu::data_of(square)[i * (diagonal.size() + 1)];
  return diagonal;
}

std::int64_t matrices_in(const Shape& shape) { return shape.rank() == 3 ? shape[0] : 1; }

Tensor allocate_quantized(const Shape& shape, const Layout& layout, Device device, Tensor column_order = {}) {
  // A Shape checks its product, and this one bounds the layout's.
  [[maybe_unused]] const Shape bound{matrices_in(shape), divide_up(shape[-2], quantized::panel_rows) + 1, layout.groups,
                                     40 * quantized::line_bytes};
  auto storage = std::make_shared<tensor::Storage>(device, matrices_in(shape) * layout.bytes_for(shape[-2]));
  storage->allocate();
  return tensor::make({.shape = shape,
                       .type = ElementType::i8,
                       .storage = std::move(storage),
                       .packed = true,
                       .layout = layout,
                       .column_order = std::move(column_order)});
}

/// Has the host `write` the panels of some rows of a matrix, wherever that lies.
void fill_panels(const Buffer& matrix, const Layout& layout, cpu::Interval rows,
                 const std::function<void(std::byte*)>& write) {
  const Buffer panels = matrix.slice(layout.panel_offset(rows.begin / quantized::panel_rows),
                                     divide_up(rows.size(), quantized::panel_rows) * layout.panel_bytes());
  const Buffer staged = panels.device() == Device::cpu() ? panels : Buffer{Device::cpu(), panels.size()};
  write(cpu::address_of(staged));
  if (panels.device() == Device::cpu()) return;
  const Stream stream = Stream::current(panels.device());
  stream.copy(panels, staged);
  stream.wait();  // Or the runs could pile up on the host.
}

void write_columns(const Buffer& matrix, std::span<const quantized::Column> columns) {
  if (!columns.empty())
    Stream::current(matrix.device()).copy(matrix.slice(0, columns.size_bytes()), std::as_bytes(columns));
}

/// The rows that a thread reads at once, which stay in its cache.
std::int64_t band_of(const Layout& layout) {
  constexpr std::int64_t band_bytes = 128 << 10;
  return quantized::panel_rows * divide_up(band_bytes, layout.panel_bytes());
}

void repack_matrix(const EncodedSource& source, std::int64_t index, const Buffer& matrix) {
  constexpr std::int64_t bands_per_run = 256;
  const Layout& layout = source.layout;
  const std::int64_t rows = source.shape[-2];
  const std::int64_t band = band_of(layout);
  if (layout.is_rotated()) write_columns(matrix, source.read_columns(index));
  for (std::int64_t first = 0; first < rows; first += bands_per_run * band) {
    const cpu::Interval run{first, std::min(rows, first + bands_per_run * band)};
    fill_panels(matrix, layout, run, [&](std::byte* panels) {
      cpu::run_in_parallel("repack", divide_up(run.size(), band), [&](std::int64_t i) {
        cpu::place_in_panels(source.read(index * rows + first + i * band, std::min(band, run.size() - i * band)),
                             panels + i * band / quantized::panel_rows * layout.panel_bytes());
      });
    });
    source.on_read(run.size());
  }
}

Tensor take_columns(const Tensor& x, const Tensor& columns) {
  const Tensor rows = reshape(x, {row_count(x.shape()), x.shape()[-1]});
  return reshape(transpose(embedding(transpose(rows), columns)), x.shape());
}

}  // namespace

Tensor quantize_rows(const RowSource& source, quantized::Code code, Device device, const InputMoments& inputs) {
  const Layout layout{code, source.shape[1]};
  Tensor packed = allocate_quantized(source.shape, layout, device);
  if (tensor::DryRun::active()) return packed;

  const Buffer& matrix = tensor::storage_of(packed).buffer();
  const std::vector<quantized::Column> columns =
      quantized::fit_columns(sample_of(source), source.shape[1], diagonal_of(inputs.moments));
  write_columns(matrix, columns);
  const auto feedback =
      inputs.moments ? std::make_unique<cpu::Feedback>(inputs.moments, columns, inputs.damping) : nullptr;
  const std::int64_t least_rows = feedback ? pack_row_step * cpu_threads() * 2 : pack_row_step;
  for_each_run_of_rows(source, Device::cpu(), least_rows, [&](std::int64_t first, const Tensor& rows) {
    fill_panels(matrix, layout, {first, first + rows.shape()[0]}, [&](std::byte* panels) {
      cpu::quantize(convert(rows, ElementType::f32), columns, layout, feedback.get(), panels);
    });
  });
  return packed;
}

Tensor repack(const EncodedSource& source, Device device) {
  const std::vector<std::int32_t>& order = source.column_order;
  Tensor packed = allocate_quantized(source.shape, source.layout, device,
                                     order.empty() ? Tensor{} : Tensor::from(order, {std::ssize(order)}, device));
  if (tensor::DryRun::active()) return packed;
  const std::int64_t bytes = source.layout.bytes_for(source.shape[-2]);
  for (std::int64_t index = 0; index < matrices_in(source.shape); ++index) {
    repack_matrix(source, index, tensor::storage_of(packed).buffer().slice(index * bytes, bytes));
  }
  return packed;
}

EncodedSource encoded_source_of(const Tensor& packed) {
  Stream::current(Device::cpu()).wait();
  const Layout layout = tensor::layout_of(packed).value_or(Layout{});
  const std::int64_t rows = packed.shape()[-2];
  const auto matrix = [=](std::int64_t index) { return cpu::bytes_of(packed) + index * layout.bytes_for(rows); };
  const auto read = [=](std::int64_t first, std::int64_t count) {
    return cpu::take_from_panels(
        layout, matrix(first / rows) + layout.panel_offset(first % rows / quantized::panel_rows), count);
  };
  return {packed.shape(), layout, read, [=](std::int64_t index) {
            const auto* columns = reinterpret_cast<const quantized::Column*>(matrix(index));
            return std::vector(columns, columns + layout.groups * quantized::group_size);
          }};
}

Tensor widen_rows(const EncodedSource& source, std::int64_t first, std::int64_t count) {
  const Layout& layout = source.layout;
  const std::int64_t depth = source.shape[-1];
  Tensor result = Tensor::empty({count, depth}, ElementType::f32, Device::cpu());
  if (tensor::DryRun::active() || count == 0) return result;
  const auto columns =
      layout.is_rotated() ? source.read_columns(first / source.shape[-2]) : std::vector<quantized::Column>{};
  const std::int64_t band = band_of(layout);
  cpu::run_in_parallel("widen", divide_up(count, band), [&, out = cpu::data_of(result)](std::int64_t i) {
    const quantized::EncodedRows rows = source.read(first + i * band, std::min(band, count - i * band));
    std::vector<std::byte> matrix(layout.bytes_for(rows.count));
    std::ranges::copy(std::as_bytes(std::span{columns}), matrix.begin());
    cpu::place_in_panels(rows, &matrix[layout.panel_offset(0)]);
    std::vector<float> stored(depth);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      float* own = out + (i * band + row) * depth;
      quantized::restore_row(layout, matrix.data(), row,
                             source.column_order.empty() ? std::span{own, own + depth} : stored);
      for (std::size_t k = 0; k < source.column_order.size(); ++k) own[source.column_order[k]] = stored[k];
    }
  });
  return result;
}

Tensor in_order_of(const Tensor& matrix, const Tensor& x) {
  const Tensor& order = tensor::state_of(matrix).column_order;
  return order ? take_columns(x, order) : x;
}

}  // namespace ingot::ops
