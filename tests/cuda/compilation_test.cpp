// Which code a device gets: a cubin or the PTX of a fat binary, or what NVRTC makes of the text.
#include "conformance/runtime/integers.h"
#include "cuda/process.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

const KernelSource native_source{R"(
#include <cuda_bf16.h>
struct Scale { float factor; };
extern "C" __global__ void widen(Scale scale, const __nv_bfloat16* x, float* y) {
  y[threadIdx.x] = scale.factor * __bfloat162float(x[threadIdx.x]);
})",
                                 "widen.cu", KernelLanguage::native};

TEST(CudaCompiler, TakesCudaCppWithTheToolkitsHeaders) {
  struct Scale {
    float factor;
  };
  const Stream stream{cuda_device()};
  const std::array<std::uint16_t, 2> one_and_minus_two{0x3F80, 0xC000};
  std::array<float, 2> result{};
  const Buffer x{stream, sizeof one_and_minus_two};
  const Buffer y{stream, sizeof result};
  const Kernel widen = Library::compile(cuda_device(), native_source).kernel("widen");
  stream.copy(x, std::span{one_and_minus_two});
  stream.launch(widen, Grid{1, 2}, Scale{3}, x, y);
  stream.copy(std::span{result}, y);
  EXPECT_THAT(result, testing::ElementsAre(3, -6));
  EXPECT_THAT([&] { stream.launch(widen, Grid{1, 2}, Affine{}, x, y); }, fails(ErrorCode::invalid_argument, "12"));
}

TEST(CudaCompiler, IsNamedWhenItIsAbsent) {
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
  EXPECT_THAT([] { Library::compile(cuda_device(), native_source); },
              fails(ErrorCode::unsupported, "no NVRTC library", "INGOT_NVRTC_LIBRARY"));
}

void expect_to_work_on(const char* architecture) {
  use_an_empty_cache();
  set_variable("STANDIN_CUDA_ARCHITECTURE", architecture);
  expect_to_work(cuda_device());
}

using CudaFamily = testing::TestWithParam<const char*>;

TEST_P(CudaFamily, HasMachineCode) {
  if (CUDA_VERSION < 12080 && std::stoi(GetParam()) >= 100) GTEST_SKIP() << "this toolkit is older than the GPU";
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
  set_variable("STANDIN_CUDA_COMPILES_PTX", "0");
  expect_to_work_on(GetParam());
}

INSTANTIATE_TEST_SUITE_P(, CudaFamily, testing::Values("75", "80", "86", "89", "90", "100", "103", "120", "121"),
                         [](const auto& test) { return std::string{"sm_"} + test.param; });

TEST(CudaKernels, ServeANewerGpuThroughTheirPtx) {
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
  expect_to_work_on("130");
}

TEST(CudaKernels, AskForANewerDriverThanTheirPtx) {
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
  set_variable("STANDIN_CUDA_VERSION", std::to_string(CUDA_VERSION - 10));
  EXPECT_THAT([] { expect_to_work_on("130"); }, fails(ErrorCode::unsupported, "UNSUPPORTED_PTX_VERSION", "update it"));
}

TEST(CudaKernels, ServeThroughNvrtcWhereTheDriverRefusesTheirPtx) {
  set_variable("STANDIN_CUDA_COMPILES_PTX", "0");
  expect_to_work_on(CUDA_VERSION < 13000 ? "70" : "110");
}

TEST(CudaKernels, NameBothCausesWhereNothingServes) {
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
  EXPECT_THAT([] { expect_to_work_on("70"); },
              fails(ErrorCode::unsupported, "NO_BINARY_FOR_GPU", "70 in INGOT_CUDA_ARCHITECTURES", "no NVRTC library"));
}

}  // namespace
}  // namespace ingot::test
