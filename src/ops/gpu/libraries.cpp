#include "ops/gpu/libraries.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "arithmetic.kernel.hpp"
#include "attention.kernel.hpp"
#include "convert.kernel.hpp"
#include "copy.kernel.hpp"
#include "rows.kernel.hpp"
#include "runtime/fail.hpp"
#include "sampling.kernel.hpp"
#include "weights.kernel.hpp"

namespace ingot::gpu {
namespace {

struct Loaded {
  std::mutex mutex;
  std::optional<Library> library;
  std::int64_t threads = 0;
};

const KernelFile& contents_of(File file) {
  switch (file) {
    case File::arithmetic: return arithmetic_kernels();
    case File::attention: return attention_kernels();
    case File::convert: return convert_kernels();
    case File::copy: return copy_kernels();
    case File::rows: return rows_kernels();
    case File::sampling: return sampling_kernels();
    case File::weights: break;
  }
  return weights_kernels();
}

Loaded& entry_for(Device device, File file, int bits) {
  struct Entries {
    std::mutex mutex;
    std::map<std::tuple<DeviceType, int, File, int>, Loaded> loaded;
  };
  static auto* const entries = new Entries;  // Never destroyed: a driver may not be called after main returns.
  const std::scoped_lock lock{entries->mutex};
  return entries->loaded[{device.type(), device.ordinal(), file, bits}];
}

/// A kernel's limit is known only once it is compiled, so groups are halved until all of the file's kernels fit.
void load(Loaded& entry, Device device, File file, int bits) {
  LibraryOptions options{{{"ELEMENT", fmt::format("uint{}_t", bits)}, {"STORED_BF16", bits == 16 ? "1" : "0"}}};
  for (entry.threads = usual_threads; entry.threads >= subgroup_threads; entry.threads /= 2) {
    if (std::cmp_greater(entry.threads, device.capabilities().max_group_size)) continue;
    options.defines["GROUP_THREADS"] = std::to_string(entry.threads);
    const Library library = Library::load(device, contents_of(file), options);
    const auto fits = [&](const std::string& name) { return library.kernel(name).max_group_size() >= entry.threads; };
    if (std::ranges::all_of(library.kernel_names(), fits)) {
      entry.library = library;
      return;
    }
  }
  fail(ErrorCode::unsupported, "{}: the ops need groups of {} threads, which it cannot run", device.id(),
       subgroup_threads);
}

}  // namespace

SizedKernel find_kernel(Device device, File file, std::string_view name, ElementType type) {
  Loaded& entry = entry_for(device, file, element_bits(type));
  const std::scoped_lock lock{entry.mutex};
  if (!entry.library) load(entry, device, file, element_bits(type));
  return {entry.library.value().kernel(name), entry.threads};
}

}  // namespace ingot::gpu
