#pragma once

#include <filesystem>
#include <ingot/monitor.hpp>
#include <ingot/tensor.hpp>

namespace ingot {

/// Every tensor of a safetensors file, or of a model's folder, sharded or not, in its stored type. Stage "load".
/// Throws Error: bad_file, cancelled, or unsupported for a type that is no ElementType.
NamedTensors load_tensors(const std::filesystem::path& path, Device device = Device::current(),
                          const Monitor& monitor = {});

/// Writes a safetensors file. It replaces an older one only once it is whole. Throws Error (bad_file).
void save_tensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace ingot
