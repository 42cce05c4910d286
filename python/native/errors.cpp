#include <ingot/error.hpp>

#include "calls.hpp"
#include "module.hpp"

namespace ingot::python {

void bind_errors() {
  nb::register_exception_translator([](const std::exception_ptr& failure, void* /*payload*/) {
    try {
      std::rethrow_exception(failure);
    } catch (const Error& error) {
      const nb::object exception = exception_of(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
}

}  // namespace ingot::python
