#include "ops/gpu/twin_check.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <ingot/version.hpp>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "base/fail.hpp"
#include "base/warn.hpp"
#include "ops/dispatch.hpp"
#include "ops/fusion.hpp"
#include "ops/gpu/backend.hpp"
#include "ops/gpu/samples.hpp"
#include "ops/plan.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::gpu {
namespace {

using Results = std::vector<std::vector<float>>;

/// Why a tuning is not used; empty if it is.
using Mismatch = std::string;

/// They start as NaN, so that one that is never written cannot look right.
Results run_sample(const Tuning& tuning, Device device, const Choice& choose) {
  Samples samples;
  std::vector<Tensor> outputs;
  std::vector<ops::Node> nodes;
  {
    ops::Recording recording{device};
    outputs = tuning.sample(samples);
    nodes = ops::fuse(recording.take_nodes(), outputs);
  }
  for (const Tensor& output : outputs) {
    tensor::storage_of(output).allocate();
    Stream::current(device).fill(output.buffer(), std::byte{0xFF});
  }
  ops::Plan{std::move(nodes), outputs, device, Backend{choose}}.run();
  Results results;
  for (const Tensor& output : outputs) results.push_back(output.to_vector());
  return results;
}

Mismatch first_difference(const Tuning& tuning, const Results& tuned, const Results& twin) {
  for (std::size_t result = 0; result < twin.size(); ++result) {
    double greatest = 0;
    for (const double value : twin[result]) greatest = std::max(greatest, std::abs(value));
    for (std::size_t i = 0; i < twin[result].size(); ++i) {
      if (std::abs(tuned[result][i] - twin[result][i]) <= tuning.tolerance() * greatest) continue;
      return fmt::format("the tuned {} gives {} where its twin gives {}", tuning.name(), tuned[result][i],
                         twin[result][i]);
    }
  }
  return {};
}

/// The tuned form goes first, so that it finds none of the twin's values in memory that is reused.
Mismatch compare(const Tuning& tuning, Device device) {
  const DeviceScope device_scope{device};
  const StreamScope stream_scope{runtime::uncounted_stream(device)};
  bool is_reached = false;
  const Results tuned = run_sample(tuning, device, [&](const ops::Node& node) {
    const bool suits = tuning.suits(node);
    is_reached = is_reached || suits;
    return suits ? &tuning : nullptr;
  });
  if (!is_reached) return fmt::format("the tuned {} does not suit its own sample", tuning.name());
  return first_difference(tuning, tuned, run_sample(tuning, device, [](const ops::Node&) { return nullptr; }));
}

Mismatch examine(const Tuning& tuning, Device device) {
  const Capabilities& capabilities = device.capabilities();
  try {
    const std::string key = fmt::format("twin {}\n{}\n{}\n{}\n{}", version(), capabilities.name, capabilities.driver,
                                        tuning.name(), tuning.load(device));
    if (const auto known = runtime::disk_cache::read(key)) return *known;
    const Mismatch mismatch = std::async(std::launch::async, [&] { return compare(tuning, device); }).get();
    runtime::disk_cache::write(key, mismatch);
    return mismatch;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    if (error.code() != ErrorCode::device_lost) return error.what();
    fail(error.code(), "{} (while the tuned {} was tried; INGOT_GPU_PATH=portable avoids it)", error.what(),
         tuning.name());
  }
}

class Verdicts {
 public:
  bool trusts(const Tuning& tuning, Device device) {
    Verdict& verdict = verdict_on(tuning, device);
    std::unique_lock lock{verdict.mutex};
    if (verdict.is_trusted.has_value() || tensor::DryRun::active()) return verdict.is_trusted.value_or(true);
    const Mismatch mismatch = examine(tuning, device);
    verdict.is_trusted = mismatch.empty();
    lock.unlock();  // The handler of warnings may call an op.
    if (!mismatch.empty()) warn_of_fallback(device, mismatch);
    return mismatch.empty();
  }

 private:
  struct Verdict {
    std::mutex mutex;
    std::optional<bool> is_trusted;
  };

  Verdict& verdict_on(const Tuning& tuning, Device device) {
    const std::scoped_lock lock{mutex_};
    return verdicts_[{&tuning, device.type(), device.ordinal()}];
  }

  std::mutex mutex_;
  std::map<std::tuple<const Tuning*, DeviceType, int>, Verdict> verdicts_;
};

}  // namespace

void warn_of_fallback(Device device, std::string_view reason) {
  struct Given {
    std::mutex mutex;
    std::set<std::string> messages;
  };
  static auto* const given = new Given;
  const std::string message = fmt::format("{}: slower portable kernels take over: {}", device.id(), reason);
  std::unique_lock lock{given->mutex};
  const bool is_new = given->messages.insert(message).second;
  lock.unlock();
  if (is_new) warn(message);
}

const Tuning* first_trusted(Tunings tunings, const ops::Node& node) {
  static auto* const verdicts = new Verdicts;  // Never destroyed, like the tunings.
  for (const Tuning* tuning : tunings) {
    if (tuning->suits(node) && verdicts->trusts(*tuning, node.device())) return tuning;
  }
  return nullptr;
}

}  // namespace ingot::gpu
