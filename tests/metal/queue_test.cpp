#include <future>

#include "metal/fixture.hpp"
#include "runtime/stream_state.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

class MetalStream : public TestWithDigits {
 protected:
  /// Holds up the stream until the result is dropped.
  std::promise<void> hold_up() const {
    std::promise<void> gate;
    stream.call([opened = gate.get_future().share()] { opened.wait(); });
    return gate;
  }

  /// Launches maps that do not commute, and gives what they make of 1.
  std::uint32_t launch_many(std::uint32_t launches) const {
    std::uint32_t expected = 1;
    for (std::uint32_t i = 0; i < launches; ++i) {
      stream.launch(advance, Grid{1, 1}, Affine{1, 3, i}, y);
      expected = expected * 3 + i;
    }
    return expected;
  }

  const Buffer y = holding({1});
};

void start_work_when(const std::function<bool()>& is_committed) {
  while (!is_committed()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  metal_double::set_work_starts_unasked(true);
}

const auto has_metals_message = fails(ErrorCode::device_lost, "metal:0", metal_double::page_fault);

TEST_F(MetalStream, ThrowsMetalsMessageOnceForAFailedCommandBuffer) {
  metal_double::fail_command_buffer_after(0);
  append(y, 2);
  EXPECT_THAT([&] { stream.wait(); }, has_metals_message);
  expect_working();
}

TEST_F(MetalStream, ReportsAFailureInTheMiddleOfManyCommandBuffers) {
  metal_double::fail_command_buffer_after(2);
  launch_many(1000);
  EXPECT_THAT([&] { contents(y); }, has_metals_message);
  expect_working();
}

TEST_F(MetalStream, ReleasesEveryWaiterOfAFailedCommandBuffer) {
  const Digits waiting;
  const Digits apart;
  const Buffer z = waiting.holding({1});
  const Stream on_the_cpu{Device::cpu()};

  // The command buffer fails only when the other stream's wait for it has been committed.
  metal_double::set_work_starts_unasked(false);
  metal_double::fail_command_buffer_after(0);
  const std::int64_t committed = counters().command_buffers;
  append(y, 2);
  const Event event = stream.record();
  waiting.stream.wait(event);
  waiting.append(z, 3);
  on_the_cpu.wait(event);
  start_work_when([&] { return counters().command_buffers >= committed + 2; });

  run_together(3, [&](int /*thread*/) { EXPECT_THAT([&] { event.wait(); }, has_metals_message); });
  for (const Stream& each : {waiting.stream, on_the_cpu, stream}) EXPECT_THAT([&] { each.wait(); }, has_metals_message);
  apart.expect_working();
  waiting.expect_working();
  expect_working();
}

TEST_F(MetalStream, EndsOnlyOnceTheEventsThatItWaitedForAreDone) {
  const Digits waiting;
  metal_double::set_work_starts_unasked(false);
  const std::int64_t committed = counters().command_buffers;

  // The GPU runs ahead of the first stream's thread, which is slow to learn of the second event.
  append(y, 2);
  const Event first = stream.record();
  detail::Access::state(first)->milestone.fence->when_done(
      [] { std::this_thread::sleep_for(std::chrono::milliseconds{200}); });
  append(y, 3);
  const Event second = stream.record();
  waiting.stream.wait(second);
  waiting.append(y, 4);
  const Event later = waiting.stream.record();
  start_work_when([&] { return counters().command_buffers >= committed + 3; });

  while (!later.done()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  EXPECT_TRUE(second.done());
  EXPECT_THAT(waiting.contents(y), ElementsAre(1234));
}

TEST_F(MetalStream, TakesTenThousandLaunchesWithNoWait) {
  const metal_double::Counters before = counters();
  metal_double::set_work_starts_unasked(false);
  const std::uint32_t expected = launch_many(10'000);
  start_work_when([&] { return counters().dispatches - before.dispatches > 9'000; });
  EXPECT_THAT(contents(y), ElementsAre(expected));
  EXPECT_EQ(counters().dispatches - before.dispatches, 10'000);
  EXPECT_EQ(counters().full_queues, before.full_queues);
}

TEST_F(MetalStream, TakesThemWhileItIsHeldUpAndGathersThemByTheDozen) {
  const std::int64_t before = counters().command_buffers;
  std::uint32_t expected = 0;
  {
    const std::promise<void> gate = hold_up();
    expected = launch_many(10'000);
    EXPECT_FALSE(stream.record().done());
  }
  EXPECT_THAT(contents(y), ElementsAre(expected));
  EXPECT_LT(counters().command_buffers - before, 10'000 / 24);
}

TEST_F(MetalStream, TakesMoreEventsThanItsQueueHasCommandBuffers) {
  std::vector<Event> events;
  for (int i = 0; i < 200; ++i) {
    stream.launch(advance, Grid{1, 1}, Affine{1, 1, 1}, y);
    events.push_back(stream.record());
  }
  EXPECT_THAT(contents(y), ElementsAre(201));
  EXPECT_TRUE(std::ranges::all_of(events, &Event::done));
}

}  // namespace
}  // namespace ingot::test
