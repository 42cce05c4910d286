#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

// The module ingot._native. Its types are in ingot/_native.pyi, and the files beside that make a Python API of it.
namespace ingot::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_errors();
void bind_devices(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_generation(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace ingot::python
