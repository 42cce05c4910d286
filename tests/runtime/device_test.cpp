// Finding devices, and what the CPU reports of itself.
#include <sched.h>

#include <atomic>
#include <ingot/device.hpp>
#include <map>
#include <type_traits>

#include "base/access.hpp"
#include "runtime/backend.hpp"
#include "runtime/cpu/host.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using testing::IsEmpty;

/// A value for a device that need not exist.
Device imagined(DeviceType type, int ordinal) { return detail::Access::make<Device>(type, ordinal); }

TEST(Device, IsACheapComparableValue) {
  constexpr Device cpu = Device::cpu();
  static_assert(cpu.type() == DeviceType::cpu && cpu.ordinal() == 0 && cpu == Device::cpu());
  static_assert(noexcept(Device::cpu().type()) && noexcept(cpu.ordinal()) && noexcept(cpu == Device::cpu()));
  static_assert(std::is_trivially_copyable_v<Device>);
  EXPECT_NE(cpu, imagined(DeviceType::cuda, 0));
  EXPECT_NE(cpu, imagined(DeviceType::cpu, 1));
  EXPECT_EQ(cpu.id(), "cpu:0");
}

TEST(Device, ParsesIdsInAnyCase) {
  for (const char* id : {"cpu:0", "CPU:0", "cPu", "cpu:00"}) EXPECT_EQ(Device::get(id), Device::cpu()) << id;
}

TEST(Device, RefusesOtherIdsAndListsTheValidOnes) {
  for (const char* id : {"cuda:-1", "cuda:1x", "cuda:99", "cpu:1", "cpu:-0", "cpu:+0", "cpu:", "cpu: 0", "cpu:0:0",
                         "cpu:4294967296", ":0", "gpu", ""}) {
    EXPECT_THAT([&] { Device::get(id); }, fails(invalid_argument, '"' + std::string{id} + '"', "valid ids are cpu:0"));
  }
  EXPECT_THAT([] { Device::get(DeviceType::cpu, -1); }, fails(invalid_argument, "cpu:-1", "valid ids are cpu:0"));
}

TEST(Device, EnumeratesEachTypeInOrdinalOrder) {
  std::vector<Device> all;
  for (const DeviceType type : DeviceRegistry::types()) {
    const std::vector<Device> devices = Device::enumerate(type);
    ASSERT_EQ(std::ssize(devices), Device::count(type));
    for (int i = 0; i < Device::count(type); ++i) EXPECT_EQ(devices[i], Device::get(type, i));
    all.insert(all.end(), devices.begin(), devices.end());
  }
  EXPECT_EQ(Device::enumerate(), all);
  EXPECT_EQ(Device::count(), std::ssize(all));
  EXPECT_THAT(all, testing::Contains(Device::best()));
  EXPECT_THAT(Device::enumerate(DeviceType::cpu), ElementsAre(Device::cpu()));
}

TEST(Device, IsCurrentWithinItsScopeAndOnItsThreadOnly) {
  const Device outer = imagined(DeviceType::opencl, 7);
  {
    const DeviceScope outer_scope{outer};
    {
      const DeviceScope inner_scope{Device::cpu()};
      EXPECT_EQ(Device::current(), Device::cpu());
    }
    EXPECT_EQ(Device::current(), outer);
    run_together(1, [](int /*thread*/) { EXPECT_EQ(Device::current(), Device::best()); });
  }
  EXPECT_EQ(Device::current(), Device::best());
}

TEST(Device, DescribesTheCpuOnceForAllThreads) {
  std::vector<const Capabilities*> seen(8);
  run_together(8, [&](int thread) { seen[thread] = &Device::get("cpu").capabilities(); });
  const Capabilities& cpu = Device::cpu().capabilities();
  EXPECT_THAT(seen, testing::Each(&cpu));
  EXPECT_NE(cpu.name, "");
  EXPECT_GE(cpu.compute_units, 1);
  EXPECT_GT(Device::cpu().free_memory(), 0);
  EXPECT_LE(Device::cpu().free_memory(), cpu.total_memory);
}

TEST(DeviceRegistry, GivesEachBackendEitherDevicesOrAReason) {
  static_assert(!std::is_copy_constructible_v<DeviceRegistry>);
  const DeviceRegistry& registry = DeviceRegistry::instance();
  for (const DeviceType type : DeviceRegistry::types()) {
    const std::string_view reason = registry.unavailable_reason(type);
    EXPECT_NE(registry.devices(type).empty(), reason.empty()) << to_string(type);
    EXPECT_THAT([&] { Device::get(type, 99); }, fails(invalid_argument, reason));
  }
}

/// A driver that does nothing but discovery.
class ListingDriver final : public runtime::Driver {
 public:
  using Discover = std::function<std::vector<Capabilities>()>;

  explicit ListingDriver(Discover discover) : discover_{std::move(discover)} {}

  std::vector<Capabilities> discover() override { return discover_(); }
  std::uint64_t free_memory(int /*ordinal*/) override { return 0; }
  NativeDevice native(int /*ordinal*/) override { return {}; }
  runtime::Allocation allocate(int /*ordinal*/, Memory /*memory*/, std::uint64_t /*bytes*/) override { return {}; }
  void free(int /*ordinal*/, Memory /*memory*/, runtime::Allocation /*allocation*/) noexcept override {}
  runtime::Allocation wrap(int /*ordinal*/, void* /*handle*/, std::uint64_t /*bytes*/) override { return {}; }
  std::unique_ptr<runtime::Queue> open_queue(int /*ordinal*/, void* /*native_handle*/) override { return nullptr; }
  std::shared_ptr<const runtime::Recorded> prepare(int /*ordinal*/,
                                                   std::span<const runtime::Command> /*commands*/) override {
    return nullptr;
  }
  std::string compiler_identity(int /*ordinal*/) override { return {}; }
  std::string compile(int /*ordinal*/, const KernelSource& /*source*/, const LibraryOptions& /*options*/) override {
    return {};
  }
  std::vector<std::shared_ptr<const runtime::Function>> load(int /*ordinal*/, const std::string& /*code*/) override {
    return {};
  }

 private:
  Discover discover_;
};

runtime::Backend backend_that(const ListingDriver::Discover& discover) {
  return {DeviceType::cuda, [=] { return std::make_unique<ListingDriver>(discover); }};
}

TEST(Backend, IsProbedOnceWhenFirstAskedFromManyThreads) {
  std::atomic<int> probes = 0;
  runtime::Backend backend = backend_that([&] {
    ++probes;
    return std::vector<Capabilities>{{.name = "first"}, {.name = "second"}};
  });
  EXPECT_EQ(probes, 0);
  run_together(16, [&](int /*thread*/) {
    EXPECT_THAT(backend.devices(), ElementsAre(imagined(DeviceType::cuda, 0), imagined(DeviceType::cuda, 1)));
  });
  EXPECT_EQ(backend.record(1).capabilities.name, "second");
  EXPECT_EQ(backend.unavailable_reason(), "");
  EXPECT_EQ(probes, 1);
}

TEST(Backend, GivesTheReasonWhyItsDriverDoesNotOpenAndTriesOnlyOnce) {
  int attempts = 0;
  runtime::Backend backend{DeviceType::cuda, [&]() -> std::unique_ptr<runtime::Driver> {
                             ++attempts;
                             throw Error{unsupported, "libcuda.so.1 is missing"};
                           }};
  EXPECT_THAT(backend.devices(), IsEmpty());
  EXPECT_EQ(backend.unavailable_reason(), "libcuda.so.1 is missing");
  EXPECT_EQ(attempts, 1);
}

TEST(Backend, GivesTheReasonWhyDiscoveryFoundNothing) {
  runtime::Backend broken =
      backend_that([]() -> std::vector<Capabilities> { throw std::runtime_error{"no platform"}; });
  EXPECT_THAT(broken.devices(), IsEmpty());
  EXPECT_EQ(broken.unavailable_reason(), "no platform");
  runtime::Backend empty = backend_that([] { return std::vector<Capabilities>{}; });
  EXPECT_EQ(empty.unavailable_reason(), "the driver reports no devices");
}

/// The limits of a process in `groups`, given the files under the control groups' mount.
cpu::ContainerLimits limits_of(std::string_view groups, const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  write_file(root / "proc/self/cgroup", groups);
  for (const auto& [name, contents] : files) write_file(root / "sys/fs/cgroup" / name, contents + "\n");
  return cpu::container_limits(root.path());
}

TEST(Container, HasAsManyCoresAsItsQuotaRoundedDownAndAtLeastOne) {
  for (const auto& [quota, cores] : std::map<std::string, int>{{"400000", 4}, {"299999", 2}, {"50000", 1}}) {
    EXPECT_EQ(limits_of("0::/\n", {{"cpu.max", quota + " 100000"}}).cores, cores);
    const std::map<std::string, std::string> version_1{{"cpu,cpuacct/job/cpu.cfs_quota_us", quota},
                                                       {"cpu,cpuacct/job/cpu.cfs_period_us", "100000"}};
    EXPECT_EQ(limits_of("5:memory:/\n4:cpu,cpuacct:/job\n0::/\n", version_1).cores, cores);
  }
}

#ifdef __linux__
TEST(Container, LimitsTheUsableCores) {
  const TemporaryFolder root;
  write_file(root / "proc/self/cgroup", "0::/\n");
  write_file(root / "sys/fs/cgroup/cpu.max", "150000 100000");
  EXPECT_EQ(cpu::usable_cores(root.path()), 1);
}
#endif

TEST(Container, TakesTheTightestLimitsAmongItsAncestors) {
  const cpu::ContainerLimits limits = limits_of("0::/pod/job:1\n", {{"cpu.max", "800000 100000"},
                                                                    {"pod/cpu.max", "30000 10000"},
                                                                    {"pod/memory.max", "max"},
                                                                    {"pod/job:1/cpu.max", "600000 100000"},
                                                                    {"pod/job:1/memory.max", "8589934592"},
                                                                    {"other/cpu.max", "100000 100000"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory, std::uint64_t{8} << 30);
}

TEST(Container, ReadsTheMountWhenItIsTheGroupItself) {
  EXPECT_EQ(limits_of("9:memory:/docker/0123\n", {{"memory/memory.limit_in_bytes", "4096"}}).memory, 4096U);
}

TEST(Container, HasNoLimitWhereNoneIsSetOrReadable) {
  for (const cpu::ContainerLimits& limits :
       {limits_of("0::/\n", {{"cpu.max", "max 100000"}, {"memory.max", "max"}}),
        limits_of("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
        limits_of("0::/\n", {{"cpu.max", "400000 0"}, {"memory.max", ""}}), limits_of("nonsense", {}),
        cpu::container_limits(TemporaryFolder{}.path())}) {
    EXPECT_FALSE(limits.cores);
    EXPECT_FALSE(limits.memory);
  }
}

#ifdef __linux__
TEST(Host, CountsOnlyTheCoresInTheAffinityMask) {
  run_together(1, [](int /*thread*/) {
    cpu_set_t mask{};
    CPU_SET(::sched_getcpu(), &mask);
    ASSERT_EQ(::sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(cpu::usable_cores(), 1);
  });
}
#endif

}  // namespace
}  // namespace ingot::test
