#include "runtime/best_device.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <ingot/detail/kernel_file.hpp>
#include <ingot/stream.hpp>
#include <tuple>
#include <vector>

#include "arithmetic_check.kernel.hpp"
#include "base/fail.hpp"
#include "base/warn.hpp"
#include "runtime/disk_cache.hpp"

namespace ingot {
namespace runtime {
namespace {

constexpr int groups = 8;
constexpr int group_size = 64;
constexpr int subgroup_size = 32;
constexpr int threads = groups * group_size;

struct Parameters {
  float scale = 0.125F;
};

/// Small whole numbers, whose sums are exact in any order.
float input_at(int thread) { return static_cast<float>(1 + thread * thread % 23); }

float mirrored_input_at(int thread) { return input_at(thread ^ (group_size - 1)); }

double expected_at(int thread) {
  double sum = 0;
  for (int lane = 0; lane < subgroup_size; ++lane) sum += mirrored_input_at(thread - thread % subgroup_size + lane);
  return sum * std::exp(static_cast<double>(Parameters{}.scale) * mirrored_input_at(thread));
}

void require_close(std::string_view what, double found, double expected, double tolerance) {
  if (std::abs(found - expected) <= tolerance * expected) return;
  fail(ErrorCode::unsupported, "{} is {} and should be {}", what, found, expected);
}

/// On a thread of its own, since the caller's may be recording a Graph.
void check_apart(const Candidate& gpu) {
  std::async(std::launch::async, [&] { check_arithmetic(gpu.device, arithmetic_check_kernels()); }).get();
}

Device choose_among_all() {
  std::vector<Candidate> candidates;
  for (const Device device : Device::enumerate()) candidates.push_back({device, device.capabilities()});
  return choose_device(candidates, [](const Candidate& gpu) { check_unless_remembered(gpu, check_apart); });
}

}  // namespace

void check_arithmetic(Device device, const KernelFile& file) {
  std::vector<float> values(threads);
  double expected_total = 0;
  for (int thread = 0; thread < threads; ++thread) expected_total += values[thread] = input_at(thread);

  const Kernel kernel = Library::load(device, file).kernel("check");
  const Stream stream{device};
  const Buffer x{stream, threads * sizeof(float)};
  const Buffer y{stream, x.size()};
  const Buffer total{stream, sizeof(float)};
  stream.copy(x, std::span{values});
  stream.fill(y, std::byte{0});
  stream.fill(total, std::byte{0});
  stream.launch(kernel, Grid{groups, group_size}, Parameters{}, x, y, total);

  float found_total = 0;
  stream.copy(std::span{values}, y);
  stream.copy(std::span{&found_total, 1}, total);
  for (int thread = 0; thread < threads; ++thread) {
    require_close("a thread's result", values[thread], expected_at(thread), 1e-5);
  }
  require_close("an atomic sum", found_total, expected_total, 0);
}

void check_unless_remembered(const Candidate& candidate, const DeviceCheck& check) {
  const std::string key =
      fmt::format("check\n{}\n{}\n{}\n{}", to_string(candidate.device.type()), candidate.capabilities.name,
                  candidate.capabilities.driver, arithmetic_check_kernels().text);
  if (disk_cache::read(key)) return;
  check(candidate);
  disk_cache::write(key, "passed");
}

Device choose_device(std::span<const Candidate> candidates, const DeviceCheck& check) {
  std::vector<const Candidate*> gpus;
  for (const Candidate& candidate : candidates) {
    if (candidate.capabilities.is_gpu) gpus.push_back(&candidate);
  }
  std::ranges::sort(gpus, {}, [](const Candidate* gpu) {
    const Capabilities& has = gpu->capabilities;
    return std::tuple{gpu->device.type(), has.unified_memory, ~has.total_memory, gpu->device.ordinal()};
  });
  for (const Candidate* gpu : gpus) {
    try {
      check(*gpu);
      return gpu->device;
    } catch (const std::exception& error) {
      warn(fmt::format("{} ({}) failed its check, so it is used only when asked for by name: {}", gpu->device.id(),
                       gpu->capabilities.name, error.what()));
    }
  }
  return Device::cpu();
}

}  // namespace runtime

Device Device::best() {
  static const Device chosen = runtime::choose_among_all();
  return chosen;
}

}  // namespace ingot
