#include <nanobind/stl/array.h>

#include <array>
#include <ingot/stream.hpp>
#include <ingot/tensor.hpp>

#include "calls.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Axes = std::array<std::int64_t, 3>;

Size3 size_of(const Axes& axes) { return {axes[0], axes[1], axes[2]}; }

Kernel compile(Device device, std::string text, std::string_view name, std::map<std::string, std::string> defines) {
  return Library::compile(device, {.text = std::move(text)}, {.defines = std::move(defines)}).kernel(name);
}

void launch(const Kernel& kernel, const Axes& items, const std::optional<Axes>& group, const nb::bytes& parameters,
            const std::vector<Tensor>& tensors) {
  const std::span bytes{static_cast<const std::byte*>(parameters.data()), parameters.size()};
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) buffers.push_back(tensor.buffer());
  const Grid grid = cover(size_of(items), group ? std::optional{size_of(*group)} : std::nullopt);
  const Unlocked without_gil;
  Stream::current(kernel.device()).launch(kernel, grid, bytes, std::span<const Buffer>{buffers});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_static("compile", compile, unlocked)
      .def("launch", launch, "items"_a, "group"_a.none(), "parameters"_a, "tensors"_a);
}

}  // namespace ingot::python
