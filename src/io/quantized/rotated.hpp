#pragma once

#include <ingot/tensor.hpp>
#include <string>

// The files of `ingot::quantize`, which docs/quantized-files.md describes to the bit. Every later release reads them.
namespace ingot::io {

/// What their quantization_config has as its "quant_method" and its "version".
inline constexpr auto own_method = "ingot";
inline constexpr int own_version = 1;

/// The tensors that stand for a rotated matrix or stack on the CPU.
NamedTensors saved_form_of(const std::string& name, const Tensor& packed);

}  // namespace ingot::io
