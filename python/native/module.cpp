#include "module.hpp"

#include <ingot/version.hpp>

#include "calls.hpp"

NB_MODULE(_native, module) {
  using namespace ingot::python;
  nb::set_leak_warnings(false);  // Python need not free what is still referred to at its exit.
  module.attr("version") = ingot::version();
  prepare_calls();
  bind_errors();
  bind_devices(module);
  bind_tensors(module);
  bind_dlpack(module);
  bind_kernels(module);
  bind_loading(module);
  bind_generation(module);
  bind_training(module);
}
