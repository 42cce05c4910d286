// Threads queue random work on shared streams, and hand buffers to each other with events. Each buffer travels with
// what it should hold. INGOT_TEST_DEVICE names the device, and --gtest_random_seed gives other work.
#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <ingot/runtime.hpp>
#include <mutex>
#include <optional>
#include <random>

#include "conformance/runtime/integers.h"
#include "integers.kernel.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using Words = std::vector<std::uint32_t>;

struct Parcel {
  Buffer buffer;
  Words expected;
  Event ready;  ///< After all work on the buffer.
};

struct Shared {
  explicit Shared(Device target) : device{target} {
    for (int i = 0; i < 4; ++i) streams.emplace_back(device);
    streams.push_back(Stream::current(device));
  }

  /// Gives the parcel that has waited longest, once there are a few.
  std::optional<Parcel> exchange(Parcel parcel) {
    const std::scoped_lock lock{mutex};
    parcels.push_back(std::move(parcel));
    if (parcels.size() < 4) return {};
    Parcel oldest = std::move(parcels.front());
    parcels.pop_front();
    return oldest;
  }

  Device device;
  Library library = Library::load(device, conformance::integers_kernels());
  std::vector<Stream> streams;
  std::mutex mutex;
  std::deque<Parcel> parcels;
};

class Worker {
 public:
  Worker(Shared& shared, std::uint32_t seed) : shared_{&shared}, random_{seed}, stream_{shared.streams[0]} { renew(); }

  void step() {
    // Every stream first waits for the parcel, so that only missing order within the runtime can spoil it.
    stream_ = draw(16) == 0 ? Stream{shared_->device} : shared_->streams[draw(shared_->streams.size())];
    stream_.wait(parcel_.ready);
    constexpr std::array actions{&Worker::advance, &Worker::advance,        &Worker::add_temporary, &Worker::fill_part,
                                 &Worker::replay,  &Worker::move_elsewhere, &Worker::check_in_turn, &Worker::check,
                                 &Worker::renew,   &Worker::fail_elsewhere};
    (this->*actions[draw(actions.size())])();
    parcel_.ready = stream_.record();
    if (draw(100) == 0) MemoryPool{shared_->device}.trim();
    if (draw(4) != 0) return;
    std::optional<Parcel> received = shared_->exchange(std::move(parcel_));
    if (received) {
      parcel_ = std::move(*received);
    } else {
      renew();
    }
  }

  void check() {
    stream_.wait(parcel_.ready);
    Words actual(count());
    stream_.copy(std::span{actual}, parcel_.buffer);
    EXPECT_EQ(actual, parcel_.expected);
    EXPECT_TRUE(parcel_.ready.done());
  }

 private:
  std::uint32_t draw(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  std::uint32_t count() const { return static_cast<std::uint32_t>(parcel_.expected.size()); }

  /// Drops the buffer, whatever is queued on it. The sizes are few, so that the pool reuses them.
  void renew() {
    Words values(std::size_t{61} << 2 * draw(4));
    for (std::uint32_t& value : values) value = draw(1000);
    parcel_.buffer = Buffer{stream_, values.size() * 4};
    stream_.copy(parcel_.buffer, std::span{values});
    parcel_.expected = std::move(values);
    parcel_.ready = stream_.record();
  }

  void advance() {
    const Affine map{count(), 2 * draw(50) + 1, draw(1000)};
    stream_.launch(shared_->library.kernel("advance"), cover(count(), 64), map, parcel_.buffer);
    for (std::uint32_t& value : parcel_.expected) value = value * map.factor + map.offset;
  }

  void add_temporary() {
    const Buffer temporary{shared_->streams[draw(shared_->streams.size())], parcel_.buffer.size()};
    const std::uint32_t byte = draw(256);
    stream_.fill(temporary, static_cast<std::byte>(byte));
    stream_.launch(shared_->library.kernel("accumulate"), cover(count(), 64), Affine{count(), 1, 0}, temporary,
                   parcel_.buffer);
    for (std::uint32_t& value : parcel_.expected) value += byte * 0x01010101;
  }

  void fill_part() {
    const std::uint64_t first = draw(count() - 5);
    stream_.fill(parcel_.buffer.slice(4 * first, 20), std::byte{1});
    std::fill_n(&parcel_.expected[first], 5, 0x01010101);
  }

  void replay() {
    stream_.run(Graph{shared_->device, [&] {
                        advance();
                        add_temporary();
                      }});
  }

  void move_elsewhere() {
    constexpr std::array kinds{Memory::device, Memory::host, Memory::constant};
    const Buffer between{draw(2) == 0 ? Device::cpu() : shared_->device, parcel_.buffer.size(), kinds[draw(3)]};
    stream_.copy(between, parcel_.buffer);
    parcel_.buffer = Buffer{stream_, between.size()};
    stream_.copy(parcel_.buffer, between);
  }

  void check_in_turn() {
    const Buffer seen{stream_, parcel_.buffer.size(), Memory::host};
    stream_.copy(seen, parcel_.buffer);
    stream_.call([seen, expected = parcel_.expected] {
      const std::span actual = seen.host<std::uint32_t>();
      EXPECT_EQ(Words(actual.begin(), actual.end()), expected);
    });
  }

  void fail_elsewhere() {
    const Stream doomed{shared_->device};
    doomed.wait(parcel_.ready);
    doomed.call([] { throw Error{ErrorCode::cancelled, "planted"}; });
    doomed.fill(Buffer{doomed, parcel_.buffer.size()}, std::byte{0xFF});
    EXPECT_THROW(doomed.wait(), Error);
  }

  Shared* shared_;
  std::mt19937 random_;
  Stream stream_;
  Parcel parcel_;
};

TEST(Stress, ThreadsShareStreamsEventsAndPools) {
  const char* id = std::getenv("INGOT_TEST_DEVICE");
  const Device device = id ? Device::get(id) : Device::cpu();
  const CpuThreads pool{3};
  const std::uint64_t in_use = MemoryPool{device}.statistics().in_use;
  {
    Shared shared{device};
    run_together(6, [&](int thread) {
      Worker worker{shared, static_cast<std::uint32_t>(GTEST_FLAG_GET(random_seed) * 6 + thread)};
      for (int i = 0; i < 600 && !HasFailure(); ++i) worker.step();
      worker.check();
    });
    for (const Stream& stream : shared.streams) stream.wait();
  }
  EXPECT_EQ(MemoryPool{device}.statistics().in_use, in_use);
}

}  // namespace
}  // namespace ingot::test
