#include <array>
#include <ingot/runtime.hpp>
#include <span>

int main() {
  std::array sent{1, 2, 3};
  std::array received{0, 0, 0};
  const ingot::Stream stream{ingot::Device::cpu()};
  const ingot::Buffer buffer{ingot::Device::cpu(), sizeof sent};
  stream.copy(buffer, std::span{sent});
  stream.copy(std::span{received}, buffer);
  return received == sent ? 0 : 1;
}
