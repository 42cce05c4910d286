#pragma once

#include <algorithm>
#include <cstdint>
#include <ingot/element_type.hpp>
#include <ingot/stream.hpp>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"

namespace ingot::gpu {

/// The portable files of kernels/.
enum class File {
  arithmetic,
  attention,
  batches,
  convert,
  copy,
  experts,
  quantized_weights,
  recurrent,
  rows,
  sampling,
  softmax,
  updates,
  weights
};

/// The size of a group, on a device whose kernels all allow it.
inline constexpr std::int64_t usual_threads = 128;
inline constexpr std::int64_t subgroup_threads = 32;

/// A kernel, and the one size of group that it was compiled for.
struct SizedKernel {
  Kernel kernel;
  std::int64_t threads;

  /// The groups that have a thread for each item.
  std::int64_t groups_for(std::int64_t items) const { return divide_up(items, threads); }

  template <class Parameters, class... Buffers>
  void launch(const Stream& stream, std::int64_t groups, Parameters parameters, const Buffers&... buffers) const {
    constexpr std::int64_t most_groups = (std::int64_t{1} << 30) / usual_threads;
    for (parameters.first_group = 0; parameters.first_group < groups; parameters.first_group += most_groups) {
      stream.launch(kernel, {std::min(most_groups, groups - parameters.first_group), threads}, parameters, buffers...);
    }
  }
};

/// Each file is loaded when it is first needed, once for a device and a `type`: that of the weights or cache, or of
/// the elements to copy. Any thread may call it.
SizedKernel find_kernel(Device device, File file, std::string_view name, ElementType type = ElementType::f32);

/// The same for the file of a Tuning, which gets the same defines.
SizedKernel find_kernel(Device device, const KernelFile& file, std::string_view name, ElementType type);

/// Tuning::load for such a file.
std::string load_file(Device device, const KernelFile& file, ElementType type);

}  // namespace ingot::gpu
