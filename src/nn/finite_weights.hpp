#pragma once

#include "io/checkpoint.hpp"

namespace ingot::nn {

/// Makes a read of `stored`, which must outlive it, throw Error (bad_file) at a value that is not finite, or would not
/// be in `format`. Throws Error (unsupported) at once unless the tensor is f32, f16 or bf16.
io::StoredTensor::Check finite_in(Weights format, const io::StoredTensor& stored);

}  // namespace ingot::nn
