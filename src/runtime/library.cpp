#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ingot/detail/kernel_file.hpp>
#include <ingot/kernel.hpp>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/builds.hpp"
#include "runtime/compilation.hpp"
#include "runtime/cpu/kernels.hpp"
#include "runtime/kernel_state.hpp"

namespace ingot {
namespace {

using Functions = std::vector<std::shared_ptr<const runtime::Function>>;

Functions compile_functions(Device device, const KernelSource& source, const LibraryOptions& options) {
  const runtime::DeviceRecord& record = runtime::record_of(device);
  return runtime::compile_functions(*record.driver, device.ordinal(), record.capabilities, source, options);
}

Functions compile_text(Device device, const KernelFile& file, const LibraryOptions& options) {
  if (!file.text)
    fail(ErrorCode::unsupported, "{}: it was not built for {} with these defines", file.name, device.id());
  return compile_functions(device, {.text = file.text, .name = file.name}, options);
}

/// The text serves a GPU or a driver that is too old for the image.
Functions load_image(Device device, const KernelFile& file, detail::Table<char> image, const LibraryOptions& options) {
  std::string refusal;
  try {
    return runtime::record_of(device).driver->load(device.ordinal(), {image.begin(), image.end()});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported || !file.text) throw;
    refusal = error.what();
  }
  try {
    return compile_text(device, file, options);
  } catch (const Error& error) {
    fail(error.code(), "{}. Compiling {} instead failed too: {}", refusal, file.name, error.what());
  }
}

Functions load_functions(Device device, const KernelFile& file, const LibraryOptions& options) {
  if (device.type() == DeviceType::cpu) return cpu::load_functions(file, options);
  const auto* build =
      device.type() == DeviceType::cuda ? runtime::find_build(file.cuda_builds, options.defines) : nullptr;
  return build ? load_image(device, file, build->image, options) : compile_text(device, file, options);
}

}  // namespace

const std::string& Kernel::name() const noexcept { return state_->function->name; }

Device Kernel::device() const noexcept { return state_->device; }

std::int64_t Kernel::max_group_size() const noexcept { return state_->function->max_group_size; }

struct Library::State {
  State(Device device, std::string source_name, const Functions& functions) : name{std::move(source_name)} {
    using KernelState = detail::Access::State<Kernel>;
    for (const auto& function : functions) {
      kernels.emplace(function->name,
                      detail::Access::make<Kernel>(std::make_shared<const KernelState>(KernelState{device, function})));
    }
  }

  std::string name;
  std::map<std::string, Kernel, std::less<>> kernels;
};

Library Library::load(Device device, const KernelFile& file, const LibraryOptions& options) {
  return Library{std::make_shared<const State>(device, file.name, load_functions(device, file, options))};
}

Library Library::compile(Device device, const KernelSource& source, const LibraryOptions& options) {
  return Library{std::make_shared<const State>(device, source.name, compile_functions(device, source, options))};
}

Kernel Library::kernel(std::string_view name) const {
  if (const auto found = state_->kernels.find(name); found != state_->kernels.end()) return found->second;
  if (state_->kernels.empty()) {
    fail(ErrorCode::invalid_argument, "{}: there is no kernel \"{}\", nor any other", state_->name, name);
  }
  fail(ErrorCode::invalid_argument, "{}: there is no kernel \"{}\"; it has {}", state_->name, name,
       fmt::join(kernel_names(), ", "));
}

std::vector<std::string> Library::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(state_->kernels.size());
  for (const auto& [name, kernel] : state_->kernels) names.push_back(name);
  return names;
}

}  // namespace ingot
