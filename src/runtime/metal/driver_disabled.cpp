#include "base/fail.hpp"
#include "runtime/metal/driver.hpp"

namespace ingot::metal {

std::unique_ptr<runtime::Driver> open_driver() {
#ifdef __APPLE__
  fail(ErrorCode::unsupported, "Metal is off in this build of Ingot; it needs INGOT_METAL=ON, Clang and metal-cpp");
#else
  fail(ErrorCode::unsupported, "Metal exists only on Apple's systems");
#endif
}

}  // namespace ingot::metal
