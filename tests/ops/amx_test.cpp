// The products of the path `amx` over a stand-in for the tile instructions. Where the processor has them, the other
// tests run on the real ones. With INGOT_TEST_AMX set, all tests of this program run over the stand-in.
#include <gmock/gmock.h>

#include <cstdlib>
#include <ingot/ops.hpp>

#include "conformance/ops/arrays.hpp"
#include "doubles/amx/stand_in.hpp"
#include "ops/cpu/amx/products.hpp"

namespace ingot::test {
namespace {

using amx_stand_in::Fault;

constexpr auto no_stand_in = "the stand-in for AMX needs a processor that has AVX-512 with bf16, and no AMX";

cpu::Kernels& kernels_of_process() { return const_cast<cpu::Kernels&>(cpu::kernels()); }

class EverythingOverAmx : public testing::Environment {
 public:
  void SetUp() override {
    if (std::getenv("INGOT_TEST_AMX") == nullptr) return;
    if (cpu_path() != "avx512_bf16") GTEST_SKIP() << no_stand_in;
    amx_stand_in::install();
    ASSERT_EQ(cpu::amx::add_if_right(kernels_of_process()), "");
  }
};

const testing::Environment* const everything_over_amx = testing::AddGlobalTestEnvironment(new EverythingOverAmx);

class Amx : public testing::Test {
 protected:
  void SetUp() override {
    if (cpu_path() != "avx512_bf16") GTEST_SKIP() << no_stand_in;
    amx_stand_in::install();
  }

  void TearDown() override {
    amx_stand_in::inject(Fault::none);
    kernels_of_process() = plain;
  }

  const DeviceScope scope{Device::cpu()};
  const cpu::Kernels plain = cpu::kernels();
  conformance::RandomTensors random;
};

TEST_F(Amx, IsLeftOutIfEitherProductIsWrong) {
  for (const auto& [fault, reason] : {std::pair{Fault::in_pairs, "bf16"}, {Fault::in_bytes, "integers"}}) {
    amx_stand_in::inject(fault);
    cpu::Kernels kernels = plain;
    EXPECT_THAT(cpu::amx::add_if_right(kernels), testing::HasSubstr(reason));
    EXPECT_FALSE(kernels.dot_matrices || kernels.quantized[quantized::Code::q4].matrices);
  }
}

TEST_F(Amx, QuantizedProductsHaveTheBitsOfAvx512) {
  for (const Weights format : {Weights::q4, Weights::q6, Weights::q8}) {
    const Tensor matrix = pack(random.reals({48, 720}), format);
    const Tensor x = random.reals({37, 720});
    const Tensor bias = random.reals({48});
    kernels_of_process() = plain;
    const std::vector<float> expected = linear(x, matrix, bias).to_vector();
    ASSERT_EQ(cpu::amx::add_if_right(kernels_of_process()), "");
    const std::int64_t before = amx_stand_in::byte_products();
    EXPECT_EQ(linear(x, matrix, bias).to_vector(), expected);
    EXPECT_EQ(amx_stand_in::byte_products() - before, 2 * 3 * 12);
  }
}

TEST_F(Amx, ARowInBf16HasTheSameBitsAmongAnyNumberOfOthers) {
  const Tensor matrix = pack(random.reals({53, 96}), Weights::bf16);
  const Tensor x = random.reals({70, 96});
  const std::vector<float> of_avx512 = linear(x, matrix).to_vector();
  ASSERT_EQ(cpu::amx::add_if_right(kernels_of_process()), "");
  const std::int64_t before = amx_stand_in::pair_products();
  const Tensor all = linear(x, matrix);
  EXPECT_GT(amx_stand_in::pair_products(), before);
  EXPECT_THAT(all.to_vector(), testing::Pointwise(testing::FloatNear(1e-4F), of_avx512));
  for (const std::int64_t rows : {1, 7, 16, 17, 32, 49}) {
    EXPECT_EQ(linear(slice(x, 0, 70 - rows, 70), matrix).to_vector(), slice(all, 0, 70 - rows, 70).to_vector()) << rows;
  }
}

}  // namespace
}  // namespace ingot::test
