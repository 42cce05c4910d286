// Which device is chosen automatically. The devices are imagined; opencl_source_test.cpp runs the check itself.
#include "runtime/best_device.hpp"

#include <ingot/monitor.hpp>
#include <string>
#include <vector>

#include "base/access.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using enum DeviceType;
using runtime::Candidate;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Candidate candidate(DeviceType type, int ordinal, Capabilities capabilities) {
  return {detail::Access::make<Device>(type, ordinal), std::move(capabilities)};
}

class BestDevice : public testing::Test {
 protected:
  BestDevice() {
    set_warning_handler([this](const Warning& warning) { warnings.emplace_back(warning.message); });
  }
  ~BestDevice() override { set_warning_handler(nullptr); }

  /// Devices whose name is "wrong" fail.
  runtime::DeviceCheck check = [this](const Candidate& gpu) {
    checked.push_back(gpu.device.id());
    if (gpu.capabilities.name == "wrong") throw Error{ErrorCode::unsupported, "2 + 2 is 5"};
  };
  std::vector<std::string> checked;
  std::vector<std::string> warnings;
};

TEST_F(BestDevice, IsNeverACpuThatServesAsAnOpenClDevice) {
  const std::vector all{candidate(cpu, 0, {}), candidate(opencl, 0, {.total_memory = 64})};
  EXPECT_EQ(runtime::choose_device(all, check), Device::cpu());
  EXPECT_THAT(checked, IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(BestDevice, IsTheFirstGpuThatPassesAfterAWarningForEachThatFails) {
  const std::vector all{candidate(cpu, 0, {}), candidate(opencl, 0, {}),
                        candidate(opencl, 1, {.name = "wrong", .is_gpu = true}), candidate(opencl, 2, {.is_gpu = true}),
                        candidate(opencl, 3, {.is_gpu = true})};
  EXPECT_EQ(runtime::choose_device(all, check).id(), "opencl:2");
  EXPECT_THAT(checked, ElementsAre("opencl:1", "opencl:2"));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("opencl:1 (wrong)"), HasSubstr("2 + 2 is 5"))));
}

TEST_F(BestDevice, TriesNativeBackendsThenOwnMemoryThenSizeAndLastTheCpu) {
  const std::vector all{
      candidate(opencl, 0, {.name = "wrong", .total_memory = 64, .unified_memory = true, .is_gpu = true}),
      candidate(opencl, 1, {.name = "wrong", .total_memory = 8, .is_gpu = true}),
      candidate(opencl, 2, {.name = "wrong", .total_memory = 16, .is_gpu = true}),
      candidate(cuda, 0, {.name = "wrong", .total_memory = 4, .is_gpu = true})};
  EXPECT_EQ(runtime::choose_device(all, check), Device::cpu());
  EXPECT_THAT(checked, ElementsAre("cuda:0", "opencl:2", "opencl:1", "opencl:0"));
}

TEST_F(BestDevice, RemembersAPassForTheModelAndDriverButNoFailure) {
  const TemporaryFolder cache;
  const ScopedVariable variable{"INGOT_CACHE", cache.path().c_str()};
  runtime::check_unless_remembered(candidate(opencl, 0, {.name = "right", .driver = "1.0"}), check);
  runtime::check_unless_remembered(candidate(opencl, 1, {.name = "right", .driver = "1.0"}), check);
  runtime::check_unless_remembered(candidate(opencl, 2, {.name = "right", .driver = "1.1"}), check);
  for (const int ordinal : {3, 4}) {
    const Candidate wrong = candidate(opencl, ordinal, {.name = "wrong", .driver = "1.0"});
    EXPECT_THAT([&] { runtime::check_unless_remembered(wrong, check); }, fails(ErrorCode::unsupported, "2 + 2"));
  }
  EXPECT_THAT(checked, ElementsAre("opencl:0", "opencl:2", "opencl:3", "opencl:4"));
}

}  // namespace
}  // namespace ingot::test
