#include "cuda/process.hpp"

#include <ingot/monitor.hpp>
#include <mutex>

#include "conformance/runtime/integers.h"
#include "integers.kernel.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

constexpr int most_devices = 8;

// For each device: its default stream, and the last events that were recorded there and timed.
stand_in::Counts kept_for_good{{"stream", 1}, {"event", 2}};

std::mutex warnings_mutex;
std::vector<std::string> all_warnings;

std::vector<Device> devices_with_a_context() {
  std::vector<Device> devices;
  for (int ordinal = 0; ordinal < most_devices; ++ordinal) {
    if (stand_in::has_context(ordinal)) devices.push_back(cuda_device(ordinal));
  }
  return devices;
}

class OwnProcess : public testing::Environment {
 public:
  void SetUp() override {
    ASSERT_EQ(testing::UnitTest::GetInstance()->test_to_run_count(), 1)
        << "each of these tests needs a process of its own: run them through ctest, or name one with --gtest_filter";
    ::unsetenv("INGOT_CUDA_LIBRARY");  // The program links the stand-in, so libcuda.so.1 is that.
    ::unsetenv("INGOT_GPU_PATH");
    set_variable("INGOT_CUBLASLT_LIBRARY", INGOT_CUBLASLT_STAND_IN);
    set_variable("INGOT_NVRTC_LIBRARY", INGOT_NVRTC_WRAPPER);
    set_variable("INGOT_OPENCL_LIBRARY", "libabsent.so");
    set_variable("INGOT_TEST_DEVICE", "cuda:0");
    set_warning_handler([](const Warning& warning) {
      const std::scoped_lock lock{warnings_mutex};
      all_warnings.emplace_back(warning.message);
    });
  }

  void TearDown() override { EXPECT_THAT(leaks(), testing::IsEmpty()); }
};

const testing::Environment* const own_process = testing::AddGlobalTestEnvironment(new OwnProcess);

}  // namespace

void use_an_empty_cache() {
  static const TemporaryFolder cache;
  set_variable("INGOT_CACHE", cache.path());
}

void allow_what_ops_keep() {
  kept_for_good["module"] = 29;  // One for each file of kernels that the ops load.
  kept_for_good["cuBLASLt handle"] = 1;
}

std::vector<std::string> warnings() {
  const std::scoped_lock lock{warnings_mutex};
  return all_warnings;
}

stand_in::Counts held_objects() {
  for (const Device device : devices_with_a_context()) {
    const auto try_to = [device](const std::function<void(const Stream&)>& action) {
      try {
        action(Stream::current(device));
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::device_lost, ErrorCode::out_of_memory)) << error.what();
      }
    };
    try_to([](const Stream& stream) { stream.wait(); });
    try_to([](const Stream& stream) { stream.record(); });  // It drops the events that it has passed.
  }
  for (const Device device : devices_with_a_context()) {
    for (const Memory memory : {Memory::device, Memory::host, Memory::constant}) MemoryPool{device, memory}.trim();
  }
  return stand_in::live_objects();
}

stand_in::Counts leaks() {
  stand_in::Counts counts = held_objects();
  const std::int64_t devices = std::ssize(devices_with_a_context());
  std::erase_if(counts, [&](const auto& kind) { return kind.second <= devices * kept_for_good[kind.first]; });
  return counts;
}

std::int64_t calls_of(const std::string& name) { return stand_in::activity().calls[name]; }

std::int64_t runs_of(const std::string& part) {
  std::int64_t runs = 0;
  for (const auto& [name, count] : stand_in::activity().kernels)
    runs += name.find(part) == std::string::npos ? 0 : count;
  return runs;
}

Advance::Advance(Device device) : kernel_{Library::load(device, conformance::integers_kernels()).kernel("advance")} {}

void Advance::operator()(const Stream& stream, const Buffer& buffer, std::uint64_t words) const {
  stream.launch(kernel_, cover(words), Affine{static_cast<std::uint32_t>(words), 3, 1}, buffer);
}

void expect_to_work(Device device) {
  const Advance advance{device};
  const Stream stream{device};
  std::vector<std::uint32_t> words{0, 1, 10};
  const Buffer buffer{stream, words.size() * sizeof(words[0])};
  stream.copy(buffer, std::span{words});
  advance(stream, buffer);
  stream.run(Graph{device, [&] { advance(stream, buffer); }});
  stream.copy(std::span{words}, buffer);
  EXPECT_THAT(words, testing::ElementsAre(4, 13, 94));
}

}  // namespace ingot::test
