// The checks of `ingot selftest`.
#include "conformance/suite.hpp"
#include "cuda/process.hpp"

namespace ingot::test {
namespace {

void expect_to_conform(std::string_view area, bool quick) {
  int passed = 0;
  for (const conformance::Check& check : conformance::checks()) {
    if (!check.group.starts_with(area) || (quick && check.length == conformance::Length::full)) continue;
    const conformance::Outcome outcome = conformance::run(check, {cuda_device(), quick});
    EXPECT_THAT(outcome.failures, testing::IsEmpty()) << check.name();
    passed += outcome.skipped.empty() ? 1 : 0;
  }
  EXPECT_GT(passed, 0);
  EXPECT_THAT(warnings(), testing::IsEmpty());
}

TEST(CudaConformance, OfTheRuntime) { expect_to_conform("runtime", false); }

TEST(CudaConformance, OfTheDialect) { expect_to_conform("dialect", false); }

void expect_ops_to_conform(const char* path) {
  allow_what_ops_keep();
  set_variable("INGOT_GPU_PATH", path);
  set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");  // All of their kernels are built in.
  const StreamScope host{Stream{Device::cpu()}};        // The default one would keep its queue for copies from the GPU.
  expect_to_conform("ops", INGOT_QUICK_OPS != 0);
}

TEST(CudaConformance, OfTheTunedOps) {
  have_the_multiprocessors_of_an_h100();
  expect_ops_to_conform("tuned");
}

TEST(CudaConformance, OfThePortableOps) { expect_ops_to_conform("portable"); }

}  // namespace
}  // namespace ingot::test
