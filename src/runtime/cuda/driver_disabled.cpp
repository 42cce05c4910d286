#include "base/fail.hpp"
#include "runtime/cuda/driver.hpp"

namespace ingot::cuda {

std::unique_ptr<runtime::Driver> open_driver() {
  fail(ErrorCode::unsupported, "CUDA is off in this build of Ingot; it needs Linux, INGOT_CUDA=ON and a CUDA toolkit");
}

}  // namespace ingot::cuda
