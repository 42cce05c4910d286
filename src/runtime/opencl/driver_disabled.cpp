#include "base/fail.hpp"
#include "runtime/opencl/driver.hpp"

namespace ingot::opencl {

std::unique_ptr<runtime::Driver> open_driver() {
  fail(ErrorCode::unsupported, "OpenCL is off in this build of Ingot; it needs INGOT_OPENCL=ON and the header CL/cl.h");
}

}  // namespace ingot::opencl
