#include <gmock/gmock.h>

#include <ingot/runtime.hpp>
#include <vector>

#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot {
namespace {

class CpuCompiler : public testing::Test {
 protected:
  static constexpr auto text = R"(typedef struct { int32_t value; } Offset;
INGOT_GROUP_KERNEL(reverse, Offset, p, INGOT_OUT(int32_t, y))
  INGOT_SHARED(int32_t, places, 32);
  places[local_index()] = (int32_t)global_id(0);
  group_barrier();
  y[global_id(0)] = FACTOR * places[31 - local_index()] + subgroup_sum_int(p.value);
INGOT_END)";

  static Kernel reverse(const std::string& factor) {
    return Library::compile(Device::cpu(), {text, "mine.kernel"}, {.defines = {{"FACTOR", factor}}}).kernel("reverse");
  }

  test::TemporaryFolder scratch;
  test::ScopedVariable cache{"INGOT_CACHE", scratch.path().c_str()};
};

TEST_F(CpuCompiler, MakesAGroupKernelThatOutlivesItsLibraryAndComesFromTheCacheWithNoCompiler) {
  const Stream stream{Device::cpu()};
  const Buffer out{stream, 64 * sizeof(std::int32_t)};
  const auto expect_reversed = [&](const Kernel& kernel) {
    const std::int32_t value = 100;
    stream.fill(out, std::byte{0});
    stream.launch(kernel, Grid{2, 32}, std::as_bytes(std::span{&value, 1}), std::span{&out, 1});
    std::vector<std::int32_t> values(64);
    stream.copy(values, out);
    for (int i = 0; i < 64; ++i) EXPECT_EQ(values[i], 3 * (i / 32 * 32 + 31 - i % 32) + 3200);
  };
  expect_reversed(reverse("3"));
  const test::ScopedVariable no_programs{"PATH", scratch.path().c_str()};
  expect_reversed(reverse("3"));
}

TEST_F(CpuCompiler, GivesTheLineOfAnError) {
  EXPECT_THAT([] { reverse("missing"); }, test::fails(ErrorCode::invalid_argument, "mine.kernel:6:", "missing"));
}

TEST_F(CpuCompiler, SaysWhatItLacks) {
  EXPECT_THAT([] { Library::compile(Device::cpu(), {.language = KernelLanguage::native}); },
              test::fails(ErrorCode::unsupported, "portable"));
  const test::ScopedVariable compiler{"CXX", "no-such-compiler"};
  EXPECT_THAT([] { reverse("3"); }, test::fails(ErrorCode::unsupported, "CXX", "no-such-compiler"));
}

}  // namespace
}  // namespace ingot
