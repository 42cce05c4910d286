#include <cstdlib>
#include <ingot/ops.hpp>

#include "ops/cpu/kernels.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

using Names = std::vector<std::string>;

/// Skips every test when INGOT_CPU_PATH names a path that this processor cannot run.
class ForcedPath : public testing::Environment {
 public:
  void SetUp() override {
    try {
      cpu_path();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

const testing::Environment* const forced_path = testing::AddGlobalTestEnvironment(new ForcedPath);

std::string_view widest_path() {
  const std::vector<std::string>& sets = Device::cpu().capabilities().instruction_sets;
  for (const auto& [set, path] : {std::pair{"amx_int8", "amx"},
                                  {"avx512bf16", "avx512_bf16"},
                                  {"avx512vnni", "avx512_vnni"},
                                  {"avx512vl", "avx512"},
                                  {"avx2", "avx2"},
                                  {"dotprod", "neon_dotprod"},
                                  {"neon", "neon"}}) {
    if (std::ranges::count(sets, set) > 0) return path;
  }
  return "portable";
}

TEST(CpuKernel, ComesFromTheExpectedPath) {
  const char* expected = std::getenv("INGOT_TEST_EXPECTED_PATH");
  EXPECT_EQ(cpu_path(), expected ? expected : widest_path());
}

TEST(CpuPath, IsPortableWithoutVectorInstructions) { EXPECT_EQ(cpu::choose_path({}, "").name, "portable"); }

TEST(CpuPath, RefusesToForceWhatTheProcessorLacks) {
  for (const char* name : {"avx2", "neon", "fastest"}) {
    EXPECT_THAT([&] { cpu::choose_path({}, name); }, fails(ErrorCode::unsupported, "INGOT_CPU_PATH", name, "portable"));
  }
}

#if defined(__x86_64__)
TEST(CpuPath, IsTheFastestWhoseInstructionsAreAllPresent) {
  Names sets{"avx512bf16", "avx512vnni", "avx512vl", "avx512dq", "avx512bw", "avx512f", "bmi2", "f16c", "fma", "avx2"};
  const auto path_without = [&](const std::string& missing) {
    Names present = sets;
    std::erase(present, missing);
    return cpu::choose_path(present, "").name;
  };
  EXPECT_EQ(path_without(""), "avx512_bf16");
  sets.insert(sets.end(), {"amx_bf16", "amx_int8"});
  EXPECT_EQ(path_without(""), "amx");
  EXPECT_EQ(path_without("amx_int8"), "avx512_bf16");
  EXPECT_EQ(path_without("avx512bf16"), "avx512_vnni");
  EXPECT_EQ(path_without("avx512vnni"), "avx512");
  EXPECT_EQ(path_without("avx512vl"), "avx2");
  EXPECT_EQ(path_without("fma"), "portable");
  for (const char* name : {"portable", "avx2", "avx512", "avx512_vnni", "avx512_bf16"}) {
    EXPECT_EQ(cpu::choose_path(sets, name).name, name);
  }
}
#elif defined(__aarch64__)
TEST(CpuPath, UsesDotProductsWherePresentUnlessAnotherIsForced) {
  const Names sets{"neon", "dotprod"};
  EXPECT_EQ(cpu::choose_path(sets, "").name, "neon_dotprod");
  EXPECT_EQ(cpu::choose_path(Names{"neon"}, "").name, "neon");
  EXPECT_EQ(cpu::choose_path(sets, "portable").name, "portable");
}
#endif

}  // namespace
}  // namespace ingot::test
