#pragma once

#include <cstdint>
#include <ingot/parameters.hpp>
#include <span>
#include <string_view>

namespace ingot::nn {

/// Elements from `first` on of a new parameter. Each depends on the seed, the name and its own index alone.
void fill_initial(std::span<float> values, std::uint64_t first, std::uint64_t seed, std::string_view name,
                  const Initial& initial);

/// The same as an f32 tensor.
Tensor initial_tensor(const Shape& shape, std::uint64_t first, std::uint64_t seed, std::string_view name,
                      const Initial& initial, Device device);

/// Uniform within ±1 / sqrt(in), as in PyTorch.
Initial linear_values(std::int64_t in);

}  // namespace ingot::nn
