#include <gmock/gmock.h>

#include <cmath>
#include <ingot/runtime.hpp>
#include <numeric>
#include <vector>

#include "faults.kernel.hpp"
#include "gpu_only.kernel.hpp"
#include "runtime/kernels/parameters.h"
#include "scaled.kernel.hpp"
#include "support/errors.hpp"

namespace ingot {
namespace {

using test::fails;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

template <class T = std::uint32_t>
std::vector<T> run(const Kernel& kernel, int groups, int group_size, std::uint32_t value) {
  std::vector<T> results(static_cast<std::size_t>(groups) * group_size);
  const Stream stream{Device::cpu()};
  const Buffer out{stream, results.size() * sizeof(T)};
  stream.launch(kernel, {groups, group_size}, Number{value}, out);
  stream.copy(std::span{results}, out);
  return results;
}

Library scaled(std::map<std::string, std::string> defines) {
  return Library::load(Device::cpu(), test::kernels::scaled_kernels(), {.defines = std::move(defines)});
}

Kernel faulty(std::string_view name) { return Library::load(Device::cpu(), faults_kernels()).kernel(name); }

const std::vector<std::string> names_before_main = scaled({{"FACTOR", "2"}}).kernel_names();

TEST(Library, LoadsBeforeMainAndSortsItsNames) { EXPECT_THAT(names_before_main, ElementsAre("only_doubled", "scale")); }

TEST(Library, TakesTheBuildWithTheSameDefines) {
  EXPECT_THAT(run(scaled({{"FACTOR", "2"}}).kernel("scale"), 1, 1, 10), ElementsAre(20));
  const Library other = scaled({{"FACTOR", "1 + 2"}, {"OFFSET", "4"}});
  EXPECT_THAT(run(other.kernel("scale"), 1, 1, 10), ElementsAre(34));
  EXPECT_THAT(other.kernel_names(), ElementsAre("scale"));
}

TEST(Library, NamesTheSetsThatTheCpuHas) {
  EXPECT_THAT([] { scaled({{"FACTOR", "5"}}); },
              fails(ErrorCode::unsupported, "scaled.kernel", "{FACTOR=2} and {FACTOR=1 + 2 OFFSET=4}, not {FACTOR=5}"));
  EXPECT_THAT([] { scaled({}); }, fails(ErrorCode::unsupported, "not {}"));
  EXPECT_THAT([] { scaled({{"FACTOR", "2"}, {"OFFSET", "4"}}); }, fails(ErrorCode::unsupported, "DEFINES"));
}

TEST(Library, RefusesWhatWasNotBuiltForTheCpu) {
  EXPECT_THAT([] { Library::load(Device::cpu(), gpu_only_kernels()); },
              fails(ErrorCode::unsupported, "gpu_only.kernel", "GPU_ONLY"));
}

TEST(Library, ListsItsKernelsForAnUnknownName) {
  EXPECT_THAT([] { scaled({{"FACTOR", "2"}}).kernel("scales"); },
              fails(ErrorCode::invalid_argument, "scaled.kernel", "\"scales\"", "only_doubled, scale"));
}

TEST(CpuGroups, AThreadThatReturnsBeforeABarrierIsAnError) {
  EXPECT_THAT([] { run(faulty("returns_early"), 3, 64, 64 + 37); },
              fails(ErrorCode::invalid_argument, "returns_early", "group (1, 0, 0)", "thread (37, 0, 0) has returned",
                    "waits at the barrier", "faults.kernel:6"));
}

TEST(CpuGroups, ASubgroupThatReturnsAsAWholeIsAnErrorToo) {
  EXPECT_THAT([] { run(faulty("returns_early"), 1, 33, 32); },
              fails(ErrorCode::invalid_argument, "thread (32, 0, 0) has returned"));
}

TEST(CpuGroups, LaterLaunchesAreUnharmedByAFailure) {
  std::vector<std::uint32_t> expected(128);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::uint32_t returning : {0, 127}) {
    EXPECT_THAT([&] { run(faulty("returns_early"), 2, 64, returning); }, fails(ErrorCode::invalid_argument));
    EXPECT_EQ(run(faulty("returns_early"), 2, 64, 128), expected);
  }
}

TEST(CpuGroups, ThreadsAtDifferentBarriersAreAnError) {
  for (const std::uint32_t split : {5, 32}) {
    EXPECT_THAT([&] { run(faulty("two_barriers"), 1, 64, split); },
                fails(ErrorCode::invalid_argument, "faults.kernel:12", "faults.kernel:14"));
  }
}

TEST(CpuGroups, EveryThreadMustMakeASubgroupCall) {
  const Kernel sum = faulty("partial_sum");
  EXPECT_THAT(run(sum, 1, 64, 64), Each(32));
  EXPECT_THAT([&] { run(sum, 1, 64, 40); }, fails(ErrorCode::invalid_argument, "subgroup call at", "faults.kernel:19"));
  EXPECT_THAT([&] { run(sum, 1, 64, 32); }, fails(ErrorCode::invalid_argument, "1 subgroup calls and another 0"));
  EXPECT_THAT([&] { run(sum, 1, 40, 40); }, fails(ErrorCode::invalid_argument, "multiple of 32"));
}

TEST(CpuGroups, AMissingBarrierShowsWhicheverWayTheDataFlows) {
  const std::vector from_first = run<float>(faulty("unsynchronized"), 2, 64, 0);
  EXPECT_THAT(std::span{from_first}.first(64), Each(1.0F));
  EXPECT_THAT(std::span{from_first}.last(63), Each(IsNan()));

  const std::vector from_last = run<float>(faulty("unsynchronized"), 2, 64, 63);
  EXPECT_THAT(std::span{from_last}.first(63), Each(IsNan()));
  EXPECT_THAT(std::span{from_last}.last(64), Each(1.0F));
}

TEST(CpuGroups, SharedMemoryKeepsToTheDevicesLimit) {
  EXPECT_THAT([] { run(faulty("too_much_shared"), 1, 1, 0); },
              fails(ErrorCode::invalid_argument, "too_much_shared",
                    std::to_string(Device::cpu().capabilities().max_shared_bytes)));
}

}  // namespace
}  // namespace ingot
