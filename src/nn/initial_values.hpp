#pragma once

#include <cstdint>
#include <ingot/parameters.hpp>
#include <span>
#include <string_view>

namespace ingot::nn {

/// Elements from `first` on of a new parameter. Each depends on the seed, the name and its own index alone.
void fill_initial(std::span<float> values, std::uint64_t first, std::uint64_t seed, std::string_view name,
                  const Initial& initial);

}  // namespace ingot::nn
