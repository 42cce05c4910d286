#pragma once

#include <filesystem>

#include "io/checkpoint.hpp"

// A safetensors file whose last tensor, of 8 bytes, is the Digest of all the bytes before it.
namespace ingot::io {

inline constexpr auto seal_name = "digest";

void write_sealed_tensors(const std::filesystem::path& path, const NamedTensors& tensors, const Metadata& metadata);

/// Reads the whole file.
bool has_unbroken_seal(const std::filesystem::path& path);

}  // namespace ingot::io
