// Runs a kernel on opencl:0, after removing its barrier if there is an argument, and checks nothing itself.
#include <ingot/runtime.hpp>
#include <iostream>

namespace {

constexpr const char* reverse = R"(
typedef struct { uint32_t last; } Last;

INGOT_GROUP_KERNEL(reverse, Last, p, INGOT_OUT(uint32_t, y))
  INGOT_SHARED(uint32_t, values, 32);
  values[local_id(0)] = local_id(0);
  group_barrier();
  y[local_id(0)] = values[p.last - local_id(0)];
INGOT_END
)";

}  // namespace

int main(int argc, char** /*argv*/) {
  try {
    ingot::KernelSource source{reverse};
    const std::string barrier = "group_barrier();";
    if (argc > 1) source.text.erase(source.text.find(barrier), barrier.size());
    const ingot::Stream stream{ingot::Device::get("opencl:0")};
    const ingot::Kernel kernel = ingot::Library::compile(stream.device(), source).kernel("reverse");
    stream.launch(kernel, {1, 32}, std::array{31U}, ingot::Buffer{stream, 32 * sizeof(std::uint32_t)});
    stream.wait();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
