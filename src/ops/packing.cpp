#include "ops/packing.hpp"

#include <algorithm>
#include <ingot/stream.hpp>
#include <ingot/tape.hpp>

#include "base/fail.hpp"
#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "ops/quantized_matrix.hpp"
#include "tensor/weight_range.hpp"

namespace ingot {
namespace ops {
namespace {

void pack_floats(const Tensor& packed, std::int64_t first_row, const Tensor& rows) {
  dispatch({"pack", Pack{first_row}, {convert(rows, packed.type())}, {packed}});
}

}  // namespace

std::optional<quantized::Code> code_for(Weights format, const PackOptions& options) {
  require(options.least_bits >= 0 && options.least_bits <= 16, "pack: least_bits is {}, not 0 to 16",
          options.least_bits);
  const std::optional<int> bits = tensor::quantized_bits(format);
  if (!bits) return std::nullopt;
  for (const quantized::Code code : quantized::rotated_codes) {
    if (format_of(code).bits >= std::max(*bits, options.least_bits)) return code;
  }
  return std::nullopt;
}

void for_each_run_of_rows(const RowSource& source, Device device, std::int64_t multiple,
                          const std::function<void(std::int64_t, const Tensor&)>& body) {
  constexpr std::int64_t elements_per_run = std::int64_t{1} << 19;
  const std::int64_t step = round_up(elements_per_run / (source.shape[1] + 1) + 1, multiple);
  for (std::int64_t first = 0; first < source.shape[0]; first += step) {
    const Tensor rows = source.read(first, std::min(step, source.shape[0] - first), device);
    source.on_read(rows);
    body(first, rows);
  }
}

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
  for_each_run_of_rows(source, device, pack_row_step,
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
  if (format == Weights::stored) format = matrix.type() == ElementType::bf16 ? Weights::bf16 : Weights::f32;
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
