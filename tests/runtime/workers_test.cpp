// No test here measures time. One that waits for something which never happens is ended by CTest.
#include "runtime/cpu/workers.hpp"

#include <algorithm>
#include <chrono>
#include <latch>
#include <set>

#include "support/errors.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using cpu::Piece;
using cpu::Task;
using cpu::Workers;
using Tasks = std::vector<Task>;

/// Runs tasks of many sizes in one region. Each piece checks that the task before it ran whole and the next has not
/// begun. The counts are not atomic, so that ThreadSanitizer checks the ordering too.
void expect_every_piece_once_and_in_order(Workers& workers) {
  const std::vector<int> sizes{0, 3, 1, 1, 2, 0, 64, 7, 1, 101, 2, 0};
  std::vector<std::vector<int>> runs{{}};
  Tasks tasks;
  for (const int pieces : sizes) {
    tasks.push_back({pieces, [&runs, pieces, task = runs.size()](const Piece& piece) {
                       const auto count = [&](std::size_t of, int times) {
                         return std::ranges::count(runs[of], times);
                       };
                       EXPECT_EQ(piece.count, pieces);
                       EXPECT_EQ(count(task - 1, 0), 0);
                       EXPECT_EQ(count(task + 1, 1), 0);
                       ++runs[task].at(piece.index);
                     }});
    runs.emplace_back(pieces);
  }
  workers.run(tasks);
  for (const std::vector<int>& task : runs) EXPECT_THAT(task, testing::Each(1));
}

/// Runs `body` on all workers at the same time.
void run_on_every_worker(Workers& workers, const std::function<void(const Piece&)>& body) {
  std::latch all_here{workers.size()};
  workers.run(Tasks{{workers.size(), [&](const Piece& piece) {
                       all_here.arrive_and_wait();
                       body(piece);
                     }}});
}

void wait_until_asleep(const Workers& workers, int count) {
  while (workers.sleeping() < count) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

TEST(Share, CutsItemsIntoNeighbouringPartsOfNearlyEqualSize) {
  for (const std::int64_t total : {std::int64_t{0}, std::int64_t{1}, std::int64_t{100}, INT64_MAX}) {
    for (const std::int64_t parts : {1, 3, 7, 128}) {
      std::int64_t end = 0;
      for (std::int64_t i = 0; i < parts; ++i) {
        const cpu::Interval part = cpu::share(total, i, parts);
        EXPECT_EQ(part.begin, end);
        EXPECT_THAT(part.size() - total / parts, testing::AnyOf(0, 1));
        end = part.end;
      }
      EXPECT_EQ(end, total);
    }
  }
}

TEST(Workers, RunEveryPieceOnceAndTasksInOrder) {
  for (const int threads : {1, 2, 3, 16}) {
    Workers workers{threads};
    for (int region = 0; region < 20; ++region) expect_every_piece_once_and_in_order(workers);
    workers.run({});
    EXPECT_EQ(workers.regions_run(), 21);
  }
}

TEST(Workers, EachHaveAlignedScratchMemoryOfTheirOwn) {
  Workers workers{4};
  std::vector<std::uintptr_t> addresses(4);
  run_on_every_worker(workers, [&](const Piece& piece) {
    std::fill_n(piece.scratch, cpu::scratch_bytes, std::byte{1});
    addresses[piece.index] = reinterpret_cast<std::uintptr_t>(piece.scratch);
  });
  EXPECT_EQ(std::set(addresses.begin(), addresses.end()).size(), 4);
  for (const std::uintptr_t address : addresses) EXPECT_EQ(address % 64, 0);
}

TEST(Workers, TakeOverThePiecesOfOneThatIsHeldUp) {
  constexpr int pieces = 30;
  Workers workers{3};
  std::latch others{pieces - 1};
  workers.run(Tasks{{pieces, [&](const Piece& piece) { piece.index == 0 ? others.wait() : others.count_down(); }}});
  EXPECT_TRUE(others.try_wait());
}

TEST(Workers, RethrowWhatAPieceThrowsAndDropLaterTasks) {
  for (const int threads : {1, 4}) {
    Workers workers{threads};
    for (const int pieces : {1, 50}) {
      const Tasks tasks{{pieces, [](const Piece& /*piece*/) { throw Error{ErrorCode::context_full, "full"}; }},
                        {pieces, [](const Piece& /*piece*/) { ADD_FAILURE() << "a later task ran"; }}};
      EXPECT_THAT([&] { workers.run(tasks); }, fails(ErrorCode::context_full, "full"));
      expect_every_piece_once_and_in_order(workers);
    }
  }
}

TEST(Workers, ServeCallersInTurnWhileOneResizesThem) {
  Workers workers{3};
  run_together(4, [&](int thread) {
    for (int i = 0; i < 20; ++i) {
      if (thread == 0) workers.resize(i % 5 + 1);
      expect_every_piece_once_and_in_order(workers);
    }
  });
  EXPECT_EQ(workers.regions_run(), 80);
}

TEST(Workers, AllWorkAfterAResize) {
  Workers workers{2};
  for (const int threads : {5, 1, 3, 3}) {
    workers.resize(threads);
    std::vector<std::thread::id> ids(threads);
    run_on_every_worker(workers, [&](const Piece& piece) { ids.at(piece.index) = std::this_thread::get_id(); });
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), threads);
    EXPECT_THAT(ids, testing::Contains(std::this_thread::get_id()));
  }
}

TEST(Workers, SleepWhenIdleAndWakeForWork) {
  Workers workers{4};
  for (int round = 0; round < 3; ++round) {
    wait_until_asleep(workers, 3);
    std::atomic<int> awake = 0;
    run_on_every_worker(workers, [&](const Piece& /*piece*/) { ++awake; });
    EXPECT_EQ(awake, 4);
  }
}

TEST(Workers, WakeACallerThatFellAsleepWaitingForThem) {
  Workers workers{2};
  const std::thread::id caller = std::this_thread::get_id();
  run_on_every_worker(workers, [&](const Piece& /*piece*/) {
    if (std::this_thread::get_id() != caller) wait_until_asleep(workers, 1);
  });
  expect_every_piece_once_and_in_order(workers);
}

TEST(CpuThreads, AreOnePerUsableCoreUnlessSet) {
  const int cores = Device::cpu().capabilities().compute_units;
  EXPECT_EQ(cpu_threads(), cores);
  set_cpu_threads(cores + 1);
  EXPECT_EQ(cpu_threads(), cores + 1);
  set_cpu_threads(0);
  EXPECT_EQ(cpu_threads(), cores);
}

TEST(CpuThreads, MustBeWithinTheLimits) {
  EXPECT_THAT([] { set_cpu_threads(-1); }, fails(ErrorCode::invalid_argument, "-1", "0 and 1024"));
  EXPECT_THAT([] { set_cpu_threads(1025); }, fails(ErrorCode::invalid_argument, "1025"));
}

}  // namespace
}  // namespace ingot::test
