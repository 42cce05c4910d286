#pragma once

#include <ingot/kernel.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/command.hpp"

// Portable text becomes a shared library, by way of the system's C++ compiler: $CXX, or else c++.
namespace ingot::cpu {

std::string compiler_identity();

/// The library's bytes. Throws Error: invalid_argument with the compiler's messages, or unsupported if there is none.
std::string compile_library(const KernelSource& source, const LibraryOptions& options);

std::vector<std::shared_ptr<const runtime::Function>> load_library(const std::string& bytes);

}  // namespace ingot::cpu
