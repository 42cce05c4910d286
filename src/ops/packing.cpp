#include "ops/packing.hpp"

#include <algorithm>
#include <ingot/stream.hpp>
#include <ingot/tape.hpp>

#include "base/fail.hpp"
#include "ops/backend.hpp"
#include "ops/cpu/quantizing.hpp"
#include "ops/dispatch.hpp"
#include "runtime/cpu/task.hpp"
#include "tensor/weight_range.hpp"

namespace ingot {
namespace ops {
namespace {

/// Null if the matrix is not quantized.
std::optional<quantized::Code> code_for(Weights format, const PackOptions& options) {
  require(options.least_bits >= 0 && options.least_bits <= 16, "pack: least_bits is {}, not 0 to 16",
          options.least_bits);
  if (format != Weights::q8 && format != Weights::q4) return std::nullopt;
  const int bits = std::max(options.least_bits, format == Weights::q8 ? 8 : 4);
  for (const quantized::Code code : quantized::codes) {
    if (bits_of(code) >= bits) return code;
  }
  return std::nullopt;
}

/// Calls `body(first, rows)` for runs of about half a million elements.
template <class Body>
void for_each_run_of_rows(const RowSource& source, Device device, const Body& body) {
  constexpr std::int64_t elements_per_run = std::int64_t{1} << 19;
  const std::int64_t step = round_up(elements_per_run / (source.shape[1] + 1) + 1, pack_row_step);
  for (std::int64_t first = 0; first < source.shape[0]; first += step) {
    const Tensor rows = source.read(first, std::min(step, source.shape[0] - first), device);
    source.on_read(rows);
    body(first, rows);
  }
}

void pack_floats(const Tensor& packed, std::int64_t first_row, const Tensor& rows) {
  dispatch({"pack", Pack{first_row}, {convert(rows, packed.type())}, {packed}});
}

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

Tensor quantized_matrix(const Shape& shape, quantized::Code code, Device device) {
  // A Shape checks its product, and this one bounds the layout's.
  [[maybe_unused]] const Shape bound{divide_up(shape[0], quantized::panel_rows) + 1,
                                     divide_up(shape[1], quantized::group_size), 32 * quantized::line_bytes};
  const std::int64_t bytes = quantized::Layout{code, shape[1]}.panel_offset(divide_up(shape[0], quantized::panel_rows));
  return tensor::make({.shape = shape,
                       .type = ElementType::i8,
                       .storage = std::make_shared<tensor::Storage>(device, bytes),
                       .packed = true,
                       .code = code});
}

/// The CPU does the work for every device.
Tensor quantize_rows(const RowSource& source, quantized::Code code, Device device) {
  Tensor packed = quantized_matrix(source.shape, code, device);
  tensor::storage_of(packed).allocate();
  if (tensor::DryRun::active()) return packed;

  const Buffer& matrix = tensor::storage_of(packed).buffer();
  const quantized::Layout layout{code, source.shape[1]};
  const Device host = Device::cpu();
  const Stream stream = Stream::current(device);
  const std::vector<quantized::Column> columns = quantized::fit_columns(sample_of(source), source.shape[1]);
  stream.copy(matrix.slice(0, layout.column_bytes()), std::as_bytes(std::span{columns}));
  for_each_run_of_rows(source, host, [&](std::int64_t first, const Tensor& rows) {
    const Buffer panels = matrix.slice(layout.panel_offset(first / quantized::panel_rows),
                                       divide_up(rows.shape()[0], quantized::panel_rows) * layout.panel_bytes());
    const Buffer staged = device == host ? panels : Buffer{host, panels.size()};
    cpu::quantize(convert(rows, ElementType::f32), columns, layout, staged);
    Stream::current(host).wait();
    if (device == host) return;
    stream.copy(panels, staged);
    stream.wait();  // Or the runs could pile up on the host.
  });
  return packed;
}

}  // namespace

Tensor packed_matrix(const Shape& shape, ElementType type, Device device) {
  return tensor::packed_placeholder(shape, type, device, backend_for(device).packed_bytes(shape, type));
}

Weights packed_format(Weights format, const PackOptions& options) {
  return code_for(format, options) || format == Weights::f32 ? format : Weights::bf16;
}

Tensor pack_rows(const RowSource& source, Weights format, const PackOptions& options, Device device) {
  const std::optional<quantized::Code> code = code_for(format, options);
  if (code && source.shape.count() > 0) return quantize_rows(source, *code, device);
  Tensor packed = packed_matrix(source.shape, tensor::element_type_for(format), device);
  tensor::storage_of(packed).allocate();
  if (tensor::DryRun::active()) return packed;
  for_each_run_of_rows(source, device,
                       [&](std::int64_t first, const Tensor& rows) { pack_floats(packed, first, rows); });
  return packed;
}

Tensor pack_stack(const Shape& shape, const std::function<Tensor(std::int64_t)>& pack_one) {
  require(shape[0] > 0, "pack: the stack {} has no matrix", to_string(shape));
  require(!tensor::host_access_refused(), "pack: a Program cannot pack a stack; do so before recording");
  tensor::State stack;
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const Tensor matrix = pack_one(i);
    const tensor::Storage& part = tensor::storage_of(matrix);
    if (i == 0) {
      stack = tensor::state_of(matrix);
      stack.shape = shape;
      const Shape bytes{shape[0], static_cast<std::int64_t>(part.bytes())};
      stack.storage = std::make_shared<tensor::Storage>(part.device(), bytes.count());
      stack.storage->allocate();
    }
    if (tensor::DryRun::active()) break;
    const Stream stream = Stream::current(part.device());
    stream.copy(stack.storage->buffer().slice(i * part.bytes(), part.bytes()), part.buffer());
    stream.wait();  // Or the matrices could pile up.
  }
  return tensor::make(std::move(stack));
}

}  // namespace ops

Tensor pack(const Tensor& matrix, Weights format, const PackOptions& options) {
  const Shape& shape = matrix.shape();
  require((shape.rank() == 2 || shape.rank() == 3) && !matrix.is_packed(), "pack: {} is not a plain matrix or stack",
          matrix);
  const Tape::Pause frozen;
  if (shape.rank() == 3) {
    return ops::pack_stack(shape, [&](std::int64_t i) {
      return pack(reshape(slice(matrix, 0, i, i + 1), {shape[1], shape[2]}), format, options);
    });
  }
  if (!ops::code_for(format, options)) {
    Tensor packed = ops::packed_matrix(matrix.shape(), tensor::element_type_for(format), matrix.device());
    ops::pack_floats(packed, 0, matrix);
    return packed;
  }
  require(!tensor::host_access_refused(), "pack: a Program cannot quantize; pack the matrix before recording");
  const auto read = [&matrix, format](std::int64_t first, std::int64_t count, Device device) {
    Tensor rows = convert(slice(matrix, 0, first, first + count).to(device), ElementType::f32);
    const std::vector<float> weights = rows.to_vector();
    const auto unfit = tensor::find_unfit_weight(std::as_bytes(std::span{weights}), ElementType::f32, format,
                                                 matrix.shape(), first * matrix.shape()[1]);
    require(!unfit, "pack: the matrix has the weight {}", unfit.value_or(""));
    return rows;
  };
  return ops::pack_rows({matrix.shape(), read}, format, options, matrix.device());
}

}  // namespace ingot
