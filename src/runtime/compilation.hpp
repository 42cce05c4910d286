#pragma once

#include <memory>
#include <vector>

#include "runtime/driver.hpp"

namespace ingot::runtime {

/// The kernels of `source`, from the disk cache if it has code that the driver accepts, or else compiled and stored.
/// Throws Error (invalid_argument) for a define that is not one, or with the compiler's messages.
std::vector<std::shared_ptr<const Function>> compile_functions(Driver& driver, int ordinal,
                                                               const Capabilities& capabilities, KernelSource source,
                                                               const LibraryOptions& options);

}  // namespace ingot::runtime
