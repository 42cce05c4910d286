#pragma once

#include <ingot/detail/kernel_file.hpp>
#include <ingot/kernel.hpp>
#include <memory>
#include <vector>

#include "runtime/command.hpp"

namespace ingot::cpu {

/// Each keeps `code` alive.
std::vector<std::shared_ptr<const runtime::Function>> functions_of(detail::Table<detail::CpuKernel> kernels,
                                                                   const std::shared_ptr<void>& code);

/// The kernels that the build compiled with these defines. Throws Error (unsupported) if it did not.
std::vector<std::shared_ptr<const runtime::Function>> load_functions(const KernelFile& file,
                                                                     const LibraryOptions& options);

}  // namespace ingot::cpu
