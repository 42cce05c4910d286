#include "runtime/cpu/groups.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <ingot/device.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "runtime/cpu/fiber.hpp"

// Each thread of a group is a fiber. One subgroup at a time runs from a barrier to the next. Odd groups take their
// subgroups and lanes backwards, so that code which lacks a barrier goes wrong whichever way its data flows.
namespace ingot {
namespace {

/// The arrays of the group under way. Each is an allocation of its own, so that AddressSanitizer sees an overrun.
class SharedMemory {
 public:
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= 16, "a float4 must be aligned");

  void clear() {
    arrays_.clear();
    bytes_ = 0;
  }

  /// Null if the thread that came first declared another array in this place, or if there is no room.
  void* array(std::size_t index, std::size_t bytes) noexcept {
    if (index == arrays_.size() && bytes <= limit - bytes_) {
      try {
        arrays_.emplace_back(bytes, std::byte{0xff});  // A float that is read before it is written is NaN.
        bytes_ += bytes;
      } catch (const std::bad_alloc&) {
        return nullptr;
      }
    }
    return index < arrays_.size() && arrays_[index].size() == bytes ? arrays_[index].data() : nullptr;
  }

  const std::uint64_t limit = Device::cpu().capabilities().max_shared_bytes;

 private:
  std::vector<std::vector<std::byte>> arrays_;
  std::size_t bytes_ = 0;
};

}  // namespace

struct detail::GroupThread {
  static void serve(void* thread) {
    for (auto& self = *static_cast<GroupThread*>(thread);; self.fiber.suspend()) {
      self.arrays_declared = 0;
      self.kernel->run(self.row);
      self.site = nullptr;
      self.meeting = Meeting::barrier;
    }
  }

  const CpuKernel* kernel = nullptr;
  Row row;
  SharedMemory* shared = nullptr;
  std::size_t arrays_declared = 0;
  bool lacks_array = false;

  // Where it waits. The end of the kernel counts as a barrier with no site.
  Meeting meeting = Meeting::barrier;
  const char* site = nullptr;
  std::uint32_t bits = 0;
  std::uint32_t source_lane = 0;

  cpu::Fiber fiber{serve, this};
};

std::uint32_t detail::meet(GroupThread& thread, Meeting meeting, const char* site, std::uint32_t bits,
                           std::uint32_t lane) {
  thread.meeting = meeting;
  thread.site = site;
  thread.bits = bits;
  thread.source_lane = lane;
  thread.fiber.suspend();
  return thread.bits;
}

void* detail::shared_array(GroupThread& thread, std::size_t bytes) {
  void* array = thread.shared->array(thread.arrays_declared++, bytes);
  if (!array) {
    thread.lacks_array = true;
    thread.fiber.suspend();  // For good.
  }
  return array;
}

namespace cpu {
namespace {

using detail::GroupThread;
using detail::Meeting;
using Threads = std::span<const std::unique_ptr<GroupThread>>;

constexpr std::size_t subgroup_size = 32;
using LaneBits = std::array<std::uint32_t, subgroup_size>;

/// Halves the lanes at each step, as a GPU's shuffles do.
template <class T, class Combine>
std::uint32_t reduce(const LaneBits& bits, Combine combine) {
  auto values = std::bit_cast<std::array<T, subgroup_size>>(bits);
  for (std::size_t half = subgroup_size / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half; ++lane) values[lane] = combine(values[lane], values[lane + half]);
  }
  return std::bit_cast<std::uint32_t>(values[0]);
}

void exchange_values(Threads lanes) {
  const GroupThread& first = *lanes.front();
  require(lanes.size() == subgroup_size, "kernel {}: the subgroup call at {} needs groups of a multiple of {} threads",
          first.kernel->name, first.site, subgroup_size);
  LaneBits bits;
  std::ranges::transform(lanes, bits.begin(), &GroupThread::bits);
  std::uint32_t total = 0;
  if (first.meeting == Meeting::sum) total = reduce<float>(bits, std::plus{});
  if (first.meeting == Meeting::sum_int) total = reduce<std::uint32_t>(bits, std::plus{});
  if (first.meeting == Meeting::max) total = reduce<float>(bits, [](float a, float b) { return std::fmax(a, b); });
  for (const auto& lane : lanes) {
    lane->bits = first.meeting == Meeting::shuffle ? bits[lane->source_lane % subgroup_size] : total;
  }
}

std::string describe(const GroupThread& thread) {
  const auto [x, y, z] = thread.row.first.local;
  if (!thread.site) return fmt::format("thread ({}, {}, {}) has returned", x, y, z);
  return fmt::format("thread ({}, {}, {}) waits at the {} at {}", x, y, z,
                     thread.meeting == Meeting::barrier ? "barrier" : "subgroup call", thread.site);
}

[[noreturn]] void fail_to_meet(const GroupThread& thread, std::string_view how) {
  const auto [x, y, z] = thread.row.first.group;
  fail(ErrorCode::invalid_argument,
       "kernel {}: in group ({}, {}, {}), {}; every thread of a group must reach every barrier and subgroup call",
       thread.kernel->name, x, y, z, how);
}

void require_together(const GroupThread& a, const GroupThread& b) {
  const bool same_site =
      a.site == b.site || (a.site != nullptr && b.site != nullptr && std::strcmp(a.site, b.site) == 0);
  if (!same_site || a.meeting != b.meeting) fail_to_meet(a, describe(a) + " while " + describe(b));
}

/// Runs a subgroup to its next barrier, and counts the subgroup calls on the way.
std::int64_t run_to_barrier(Threads lanes, bool backwards) {
  for (std::int64_t calls = 0;; ++calls) {
    for (std::size_t turn = 0; turn < lanes.size(); ++turn) {
      GroupThread& lane = *lanes[backwards ? lanes.size() - 1 - turn : turn];
      lane.fiber.resume();
      require(!lane.lacks_array, "kernel {}: its shared arrays must fit in {} bytes, and stand at its top level",
              lane.kernel->name, lane.shared->limit);
    }
    for (const auto& lane : lanes) require_together(*lanes.front(), *lane);
    if (lanes.front()->meeting == Meeting::barrier) return calls;
    exchange_values(lanes);
  }
}

void run_group(Threads threads, bool backwards) {
  const std::size_t subgroups = (threads.size() + subgroup_size - 1) / subgroup_size;
  const GroupThread& leader = *(backwards ? threads.back() : threads.front());
  do {
    std::int64_t leader_calls = 0;
    for (std::size_t turn = 0; turn < subgroups; ++turn) {
      const std::size_t first = (backwards ? subgroups - 1 - turn : turn) * subgroup_size;
      const std::int64_t calls =
          run_to_barrier(threads.subspan(first, std::min(subgroup_size, threads.size() - first)), backwards);
      if (turn == 0) leader_calls = calls;
      require_together(leader, *threads[first]);
      if (calls != leader_calls) {
        fail_to_meet(leader, fmt::format("one subgroup makes {} subgroup calls and another {}", leader_calls, calls));
      }
    }
  } while (leader.site);
}

/// What one worker needs to run groups.
struct Crew {
  std::vector<std::unique_ptr<GroupThread>> threads;
  SharedMemory shared;
};

/// Keeps crews, and so their stacks, between launches.
class IdleCrews {
 public:
  static IdleCrews& instance() {
    static auto* const crews = new IdleCrews;  // Never destroyed, like the workers.
    return *crews;
  }

  std::unique_ptr<Crew> take() {
    const std::scoped_lock lock{mutex_};
    if (crews_.empty()) return std::make_unique<Crew>();
    std::unique_ptr<Crew> crew = std::move(crews_.back());
    crews_.pop_back();
    return crew;
  }

  void give_back(std::unique_ptr<Crew> crew) {
    const std::scoped_lock lock{mutex_};
    crews_.push_back(std::move(crew));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Crew>> crews_;
};

}  // namespace

void run_groups(const detail::CpuKernel& kernel, const detail::Row& launch, Interval groups) {
  const detail::Axes size = launch.first.group_size;
  const std::size_t count = std::size_t{size.x} * size.y * size.z;

  // A failure leaves fibers in the middle of the kernel, so their crew is then dropped.
  std::unique_ptr<Crew> crew = IdleCrews::instance().take();
  while (crew->threads.size() < count) crew->threads.push_back(std::make_unique<GroupThread>());
  const Threads threads{crew->threads.data(), count};
  for (std::int64_t index = 0; const auto& thread : threads) {
    thread->kernel = &kernel;
    thread->shared = &crew->shared;
    thread->row = launch;
    thread->row.thread = thread.get();
    thread->row.first.local = coordinates(index++, size);
  }

  for (std::int64_t index = groups.begin; index < groups.end; ++index) {
    const detail::Axes group = coordinates(index, launch.first.group_count);
    for (const auto& thread : threads) move_to(thread->row.first, group, thread->row.first.local);
    crew->shared.clear();
    run_group(threads, index % 2 == 1);
  }
  IdleCrews::instance().give_back(std::move(crew));
}

}  // namespace cpu
}  // namespace ingot
