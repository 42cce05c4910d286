#pragma once

#include <ingot/parameters.hpp>

namespace ingot::nn {

/// The checkpoint's tensors in the scopes that `Parameters::skip` set aside, on the CPU and as they are stored.
NamedTensors read_set_aside(const Parameters& parameters);

}  // namespace ingot::nn
