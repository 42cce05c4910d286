#include "nn/initial_values.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tensor/split_mix.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {

void fill_initial(std::span<float> values, std::uint64_t first, std::uint64_t seed, std::string_view name,
                  const Initial& initial) {
  const std::uint64_t state = digest_of(name, split_mix(seed, 0));
  const auto mean = static_cast<float>(initial.mean);
  const auto step = static_cast<float>(initial.deviation * std::numbers::sqrt3 * 0x1p-31);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto signed_bits = static_cast<std::int32_t>(split_mix(state, first + i) >> 32);
    values[i] = mean + step * static_cast<float>(signed_bits);
  }
}

Tensor initial_tensor(const Shape& shape, std::uint64_t first, std::uint64_t seed, std::string_view name,
                      const Initial& initial, Device device) {
  Tensor result = Tensor::empty(shape, ElementType::f32, device);
  if (tensor::DryRun::active()) return result;
  std::vector<float> values(shape.count());
  fill_initial(values, first, seed, name, initial);
  result.write(values);
  return result;
}

Initial linear_values(std::int64_t in) {
  return {.deviation = 1 / std::sqrt(3 * std::max(static_cast<double>(in), 1.0))};
}

}  // namespace ingot::nn
