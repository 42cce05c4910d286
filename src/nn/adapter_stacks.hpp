#pragma once

#include <vector>

#include "nn/adapters.hpp"

// Several adapters over one model. A Linear has their factors in stacks, as a mixture has its experts, so each row of a
// batch takes its own.
namespace ingot::nn {

/// As Adapters::make. A lower rank is padded with zeros, and so is an adapter that leaves this Linear out.
Adapter stack_adapters(std::vector<Adapters>& all, const std::string& in_model, const std::string& as_stored,
                       const LinearOptions& linear, Device device);

/// While one lives, the Linears of this thread apply to each row the adapter that `ids` [rows, 1] name in their stacks,
/// or none for a negative one.
class RowAdapters {
 public:
  explicit RowAdapters(Tensor ids);
  ~RowAdapters();
  RowAdapters(const RowAdapters&) = delete;
  RowAdapters& operator=(const RowAdapters&) = delete;

  /// Adds to y, a Linear's result for x. Throws Error (unsupported) unless x has those rows.
  static Tensor apply(const Adapter& stacks, const Tensor& x, const Tensor& y);

 private:
  Tensor ids_;
  const RowAdapters* outer_;
};

}  // namespace ingot::nn
