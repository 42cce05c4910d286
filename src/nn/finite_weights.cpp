#include "nn/finite_weights.hpp"

#include "base/fail.hpp"
#include "tensor/weight_range.hpp"

namespace ingot::nn {

io::StoredTensor::Check finite_in(Weights format, const io::StoredTensor& stored) {
  if (stored.type != ElementType::f32 && stored.type != ElementType::f16 && stored.type != ElementType::bf16) {
    fail(ErrorCode::unsupported,
         "{}: \"{}\" has the type {:.20}, but weights must be F32, F16 or BF16, unless config.json has a "
         "quantization_config for them",
         stored.file->path().string(), stored.name, stored.type_name);
  }
  return [format, &stored, type = stored.type.value_or(ElementType::f32)](std::span<const std::byte> bytes,
                                                                          std::uint64_t offset) {
    const auto first = static_cast<std::int64_t>(offset * 8 / element_bits(type));
    if (const auto unfit = tensor::find_unfit_weight(bytes, type, format, stored.shape, first)) {
      fail(ErrorCode::bad_file, "{}: \"{}\" has the weight {}", stored.file->path().string(), stored.name, *unfit);
    }
  };
}

}  // namespace ingot::nn
