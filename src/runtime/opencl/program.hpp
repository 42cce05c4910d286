#pragma once

#include <ingot/kernel.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/opencl/context.hpp"

// Driver::compiler_identity, compile and load.
namespace ingot::opencl {

std::string identity_of_compiler(const Context& context);
std::string compile_program(Context& context, const KernelSource& source, const LibraryOptions& options);
std::vector<std::shared_ptr<const runtime::Function>> load_program(Context& context, const std::string& code);

}  // namespace ingot::opencl
