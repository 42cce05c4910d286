#include <ingot/stream.hpp>

#include "calls.hpp"
#include "module.hpp"

namespace ingot::python {

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def(
          "__init__", [](Device* self, std::string_view id) { new (self) Device{Device::get(id)}; }, "id"_a, unlocked)
      .def_static("best", &Device::best, unlocked)
      .def_prop_ro("id", &Device::id)
      .def_prop_ro("name", [](Device self) { return self.capabilities().name; })
      .def_prop_ro("is_gpu", [](Device self) { return self.capabilities().is_gpu; })
      .def_prop_ro("total_memory", [](Device self) { return self.capabilities().total_memory; })
      .def("free_memory", &Device::free_memory, unlocked)
      .def(
          "wait", [](Device self) { Stream::current(self).wait(); }, unlocked)
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, nb::is_operator())
      .def("__hash__", [](Device self) { return nb::hash(nb::cast(self.id())); })
      .def("__str__", &Device::id)
      .def("__repr__", [](Device self) { return "Device('" + self.id() + "')"; });
  module.def("devices", [] { return Device::enumerate(); }, unlocked);
  module.def("cpu_threads", cpu_threads, unlocked);
  module.def("set_cpu_threads", set_cpu_threads, "threads"_a, unlocked);
}

}  // namespace ingot::python
