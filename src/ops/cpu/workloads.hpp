#pragma once

#include <ingot/buffer.hpp>
#include <ingot/element_type.hpp>
#include <ingot/graph.hpp>
#include <optional>

// Work that meets one limit of the processor and no other, for measuring its ceilings.
namespace ingot::cpu {

struct Workload {
  Graph graph;
  double amount = 0;  ///< Of one run.
};

/// The arithmetic of this format's products, on registers alone and in operations. None if the path has no such kernel.
std::optional<Workload> arithmetic_workload(Weights format);

/// Reads all of `memory`, in bytes. Each piece reads one stream, as a product with a single row of x does.
Workload reading_workload(const Buffer& memory);

}  // namespace ingot::cpu
