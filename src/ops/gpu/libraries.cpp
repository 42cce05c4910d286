#include "ops/gpu/libraries.hpp"

#include <ingot/detail/kernel_file.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "arithmetic.kernel.hpp"
#include "attention.kernel.hpp"
#include "base/fail.hpp"
#include "batches.kernel.hpp"
#include "convert.kernel.hpp"
#include "copy.kernel.hpp"
#include "experts.kernel.hpp"
#include "quantized_weights.kernel.hpp"
#include "recurrent.kernel.hpp"
#include "rows.kernel.hpp"
#include "sampling.kernel.hpp"
#include "softmax.kernel.hpp"
#include "updates.kernel.hpp"
#include "weights.kernel.hpp"

namespace ingot::gpu {
namespace {

struct SizedLibrary {
  Library library;
  std::int64_t threads;
};

struct Entry {
  std::mutex mutex;
  std::optional<SizedLibrary> loaded;
};

const KernelFile& contents_of(File file) {
  switch (file) {
    case File::arithmetic: return arithmetic_kernels();
    case File::attention: return attention_kernels();
    case File::batches: return batches_kernels();
    case File::convert: return convert_kernels();
    case File::copy: return copy_kernels();
    case File::experts: return experts_kernels();
    case File::quantized_weights: return quantized_weights_kernels();
    case File::recurrent: return recurrent_kernels();
    case File::rows: return rows_kernels();
    case File::sampling: return sampling_kernels();
    case File::softmax: return softmax_kernels();
    case File::updates: return updates_kernels();
    case File::weights: break;
  }
  return weights_kernels();
}

Entry& entry_for(Device device, const KernelFile& file, int bits) {
  struct Entries {
    std::mutex mutex;
    std::map<std::tuple<DeviceType, int, const KernelFile*, int>, Entry> all;
  };
  static auto* const entries = new Entries;  // Never destroyed: a driver may not be called after main returns.
  const std::scoped_lock lock{entries->mutex};
  return entries->all[{device.type(), device.ordinal(), &file, bits}];
}

/// A kernel's limit is known only once it is compiled, so groups are halved until all of the file's kernels fit.
SizedLibrary load(Device device, const KernelFile& file, int bits) {
  LibraryOptions options{{{"ELEMENT", fmt::format("uint{}_t", bits)}, {"STORED_BITS", std::to_string(bits)}}};
  for (std::int64_t threads = usual_threads; threads >= subgroup_threads; threads /= 2) {
    if (std::cmp_greater(threads, device.capabilities().max_group_size)) continue;
    options.defines["GROUP_THREADS"] = std::to_string(threads);
    const Library library = Library::load(device, file, options);
    const auto fits = [&](const std::string& name) { return library.kernel(name).max_group_size() >= threads; };
    if (std::ranges::all_of(library.kernel_names(), fits)) return {library, threads};
  }
  fail(ErrorCode::unsupported, "{}: the ops need groups of {} threads, which it cannot run", device.id(),
       subgroup_threads);
}

const SizedLibrary& library_for(Device device, const KernelFile& file, ElementType type) {
  Entry& entry = entry_for(device, file, element_bits(type));
  const std::scoped_lock lock{entry.mutex};
  if (!entry.loaded) entry.loaded = load(device, file, element_bits(type));
  return *entry.loaded;
}

}  // namespace

SizedKernel find_kernel(Device device, const KernelFile& file, std::string_view name, ElementType type) {
  const SizedLibrary& sized = library_for(device, file, type);
  return {sized.library.kernel(name), sized.threads};
}

SizedKernel find_kernel(Device device, File file, std::string_view name, ElementType type) {
  return find_kernel(device, contents_of(file), name, type);
}

std::string load_file(Device device, const KernelFile& file, ElementType type) {
  const std::hash<std::string_view> hash;
  std::string identity =
      fmt::format("{} {:x}", library_for(device, file, type).threads, hash(file.text ? file.text : ""));
  if (device.type() != DeviceType::cuda) return identity;
  for (const detail::CudaBuild* build : file.cuda_builds) {
    identity += fmt::format(" {:x}", hash({build->image.first, build->image.count}));
  }
  return identity;
}

}  // namespace ingot::gpu
