#pragma once

#include <ingot/parameters.hpp>

// What the library itself asks about the checkpoint behind some Parameters.
namespace ingot::nn {

/// Whether both scopes have a tensor of this name, with the same bytes.
bool is_copy(std::string_view name, const Parameters& scope, const Parameters& other);

/// Throws Error (unsupported) if a tensor of the stored adapter belongs to no Linear, and to no scope that was set
/// aside.
void require_adapter_used(const Parameters& parameters);

/// The checkpoint's tensors in the scopes that `Parameters::skip` set aside, on the CPU and as they are stored.
NamedTensors read_set_aside(const Parameters& parameters);

}  // namespace ingot::nn
