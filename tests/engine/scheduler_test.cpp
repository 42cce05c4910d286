// The scheduler and the pool, with no model. A stand-in for the device stores in each place of a page a digest of all
// the tokens up to there, and checks every place that a step reads.
#include "engine/scheduler.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <list>
#include <map>
#include <numeric>
#include <random>

#include "support/errors.hpp"

namespace ingot::engine {
namespace {

using testing::ElementsAre;
using Counts = std::vector<std::int64_t>;
using Group = nn::StateLayout::Group;

constexpr Group full_group{.page_bytes = 1};
constexpr Group window_group{.window = 70, .page_bytes = 1};
constexpr Group recurrent_group{.is_recurrent = true, .page_bytes = 1};

std::vector<TokenId> counting(TokenId first, std::int64_t count, std::vector<TokenId> before = {}) {
  for (TokenId token = first; token < first + count; ++token) before.push_back(token);
  return before;
}

class Simulation {
 public:
  Simulation(const std::vector<Group>& groups, const StepLimits& limits, std::optional<std::uint64_t> pages = {},
             std::int64_t kept_tokens = 100'000)
      : plan{{groups}, {1000, limits.sequences, limits.rows, kept_tokens, pages}},
        pool{plan.groups},
        scheduler{pool, limits},
        limits_{limits} {}

  SequenceState& submit(std::vector<TokenId> prompt, std::int64_t new_tokens = 1) {
    const std::int64_t size = std::ssize(prompt);
    SequenceState& sequence = sequences_.emplace_back(SequenceState{std::move(prompt), 0, size - 1, size});
    final_sizes_[&sequence] = size + new_tokens;
    scheduler.add(sequence);
    return sequence;
  }

  void cancel(SequenceState& sequence) {
    if (final_sizes_.erase(&sequence) > 0) scheduler.remove(sequence);
  }

  /// Returns the size of each chunk.
  Counts step() {
    const std::span chunks = scheduler.schedule();
    Step step{.starts = std::vector<std::vector<std::int32_t>>(plan.groups.size())};
    Counts counts;
    if (guess) add_drafts(chunks);
    for (const Chunk& chunk : chunks) {
      pool.describe(*chunk.sequence, with_draft(chunk).count, step);
      counts.push_back(chunk.count);
    }
    EXPECT_THAT(std::reduce(counts.begin(), counts.end()), testing::AllOf(testing::Gt(0), testing::Le(limits_.rows)));
    for (const auto& [group, from, to] : std::exchange(pool.copies(), {}))
      memory_[{group, to}] = memory_[{group, from}];
    for (const bool stores : {true, false}) {
      std::int64_t row = 0;
      for (const Chunk& chunk : chunks)
        run(with_draft(chunk), step, std::exchange(row, row + with_draft(chunk).count), stores);
    }
    for (const Chunk& chunk : chunks) finish(chunk);
    return counts;
  }

  /// Returns how many tokens went through the steps.
  std::int64_t run_all() {
    std::int64_t rows = 0;
    while (!is_idle() && !testing::Test::HasFailure()) {
      for (const std::int64_t count : step()) rows += count;
    }
    return rows;
  }

  bool is_idle() const { return final_sizes_.empty(); }

  PoolPlan plan;
  StatePool pool;
  Scheduler scheduler;
  std::function<TokenId(TokenId)> guess;  ///< Of the token after this one, which is in truth the next number.
  std::int64_t accepted = 0;

 private:
  using Digest = std::uint64_t;

  static Chunk with_draft(const Chunk& chunk) {
    return {chunk.sequence, chunk.first, chunk.count + std::ssize(chunk.sequence->draft)};
  }

  void add_drafts(std::span<const Chunk> chunks) {
    std::int64_t room = scheduler.room_for_drafts().value_or(0);
    for (const Chunk& chunk : chunks) {
      SequenceState& own = *chunk.sequence;
      for (std::int64_t end = own.size(); room > 0 && end + 1 < final_sizes_.at(&own); --room, ++end)
        own.draft.push_back(guess(own.token_at(end - 1)));
      if (!own.draft.empty()) pool.extend_for_draft(own);
    }
  }

  void run(const Chunk& chunk, const Step& step, std::int64_t first_row, bool stores) {
    std::vector<Digest> digests{0};
    for (std::int64_t i = 0; i < chunk.end(); ++i)
      digests.push_back(digests.back() * 1'000'003 + chunk.sequence->token_at(i) + 1);
    for (std::size_t group = 0; group < plan.groups.size(); ++group) {
      const auto place = [&](std::int64_t position) -> Digest& {
        const PageId page = step.lists.at(step.starts[group][first_row] + position / page_tokens);
        EXPECT_TRUE(page >= 0 && page < plan.groups[group].limit);
        return memory_[{group, page}][position % page_tokens];
      };
      const std::int64_t first_seen =
          std::max<std::int64_t>(0, chunk.first + 1 - plan.groups[group].window.value_or(1000));
      for (std::int64_t position = stores ? chunk.first : first_seen; position < chunk.end(); ++position) {
        const std::int64_t row = first_row + position - chunk.first;
        if (!plan.groups[group].is_recurrent) {
          if (stores) place(position) = digests[position + 1];
          ASSERT_EQ(place(position), digests[position + 1]) << position;
        } else if (stores) {
          ASSERT_EQ((step.sources[row] < 0 ? 0 : memory_[{group, step.sources[row]}][0]), digests[position]);
          ASSERT_LT(step.targets[row], plan.groups[group].limit);
          memory_[{group, step.targets[row]}][0] = digests[position + 1];
        }
      }
    }
  }

  void finish(const Chunk& chunk) {
    SequenceState& sequence = *chunk.sequence;
    pool.commit(sequence, chunk.count);
    if (sequence.unread() > 0) return;
    sequence.tokens.push_back(sequence.tokens.back() + 1);
    for (; pool.commit_guess(sequence); ++accepted) sequence.tokens.push_back(sequence.tokens.back() + 1);
    sequence.first_logits = sequence.stored;
    if (sequence.size() == final_sizes_.at(&sequence)) cancel(sequence);
  }

  StepLimits limits_;
  std::list<SequenceState> sequences_;
  std::map<SequenceState*, std::int64_t> final_sizes_;
  std::map<std::pair<std::size_t, PageId>, std::array<Digest, page_tokens>> memory_;
};

StepLimits unpadded(std::int64_t sequences, std::int64_t rows) { return {sequences, rows, rows, rows}; }

TEST(Scheduler, GivesRunningRepliesTheirRowsAndPromptsTheRest) {
  Simulation engine{{full_group}, unpadded(3, 100)};
  engine.submit(counting(0, 5), 9);
  engine.submit(counting(1000, 250));
  engine.submit(counting(2000, 60), 2);
  engine.submit(counting(3000, 7));
  for (const Counts& expected : {Counts{5, 95}, {1, 99}, {1, 56, 43}, {1, 17, 7}, {1, 1}, {1}}) {
    EXPECT_EQ(engine.step(), expected);
  }
}

TEST(Scheduler, LetsAShortPromptPassALongOne) {
  Simulation engine{{full_group}, unpadded(3, 100)};
  engine.submit(counting(0, 900));
  engine.submit(counting(1000, 70));
  for (const Counts& expected : {Counts{100}, {50, 50}, {80, 20}, {100}}) EXPECT_EQ(engine.step(), expected);
}

TEST(Scheduler, HoldsPromptsToALimitButNeverStandsStill) {
  Simulation engine{{full_group}, unpadded(3, 100)};
  engine.submit(counting(0, 5), 3);
  engine.submit(counting(1000, 500));
  EXPECT_THAT(engine.step(), ElementsAre(5, 95));
  engine.scheduler.limit_prompt_rows(8);
  EXPECT_THAT(engine.step(), ElementsAre(1, 8));
  engine.scheduler.limit_prompt_rows(0);
  EXPECT_THAT(engine.step(), ElementsAre(1));
  EXPECT_THAT(engine.step(), ElementsAre(1));
}

TEST(Scheduler, CutsAPromptRatherThanPadAStepMuch) {
  Simulation engine{{full_group}, {1, 512, 96, /*sizes_per_doubling=*/4, /*most_padding=*/8}};
  engine.submit(counting(0, 300));
  EXPECT_THAT(engine.step(), ElementsAre(256));
  EXPECT_THAT(engine.step(), ElementsAre(44));
}

TEST(Scheduler, KeepsTheRowsThatNeedLogitsWithinTheirLimit) {
  Simulation engine{{full_group}, {2, 100, 10, 100}};
  engine.submit(counting(0, 40)).first_logits = 25;
  engine.submit(counting(100, 3));
  EXPECT_THAT(engine.step(), ElementsAre(35, 2));
}

constexpr std::array kinds_of_state{"Full", "Window", "Recurrent", "All"};

class EachKindOfState : public testing::TestWithParam<std::vector<Group>> {};

INSTANTIATE_TEST_SUITE_P(, EachKindOfState,
                         testing::Values(std::vector{full_group}, std::vector{window_group},
                                         std::vector{recurrent_group},
                                         std::vector{window_group, recurrent_group, full_group}),
                         [](const auto& test) { return kinds_of_state[test.index]; });

TEST_P(EachKindOfState, OnlyRequestsOfOneScopeShareAPrefixOrWaitForIt) {
  Simulation engine{GetParam(), unpadded(4, 1000)};
  const auto submit = [&](const char* scope) { engine.submit(counting(0, 129)).scope.name = scope; };
  for (const char* scope : {"a", "b", "a"}) submit(scope);
  EXPECT_THAT(engine.step(), ElementsAre(129, 129));
  EXPECT_EQ(engine.run_all(), 1);
  for (const char* scope : {"b", ""}) submit(scope);
  EXPECT_THAT(engine.step(), ElementsAre(1, 129));
}

TEST_P(EachKindOfState, RequestsThatArriveTogetherReadTheirCommonPrefixOnce) {
  Simulation engine{GetParam(), unpadded(16, 128)};
  for (TokenId i = 0; i < 12; ++i) engine.submit(counting(5000 + 100 * i, 10, counting(0, 320)));
  EXPECT_EQ(engine.run_all(), 320 + 12 * 10);
}

TEST_P(EachKindOfState, ACommonPrefixOutlastsLongSuffixesAndLaterArrivals) {
  for (const std::int64_t parallel : {1, 4}) {
    Simulation engine{GetParam(), unpadded(parallel, 64), 1000, /*kept_tokens=*/64};
    for (TokenId i = 0; i < 12; ++i) engine.submit(counting(5000 + 1000 * i, 750, counting(0, 200)));
    // One at a time, the second shows where they part. Otherwise some read again from the snapshot before that.
    EXPECT_LE(engine.run_all() - std::int64_t{12} * 750, parallel == 1 ? 2 * 200 : 200 + 11 * 8) << parallel;
  }
}

TEST_P(EachKindOfState, ASecondTurnOrASecondTryReadsOnlyWhatIsNew) {
  Simulation engine{GetParam(), unpadded(2, 128)};
  const SequenceState& first = engine.submit(counting(0, 150), 200);
  engine.run_all();
  engine.submit(counting(5000, 9, first.tokens));
  EXPECT_EQ(engine.run_all(), 1 + 9);
  engine.submit(counting(0, 150));
  EXPECT_EQ(engine.run_all(), 1);
}

TEST_P(EachKindOfState, TenTimesTheRequestsTakeNoMorePages) {
  Simulation engine{GetParam(), unpadded(4, 128), {}, /*kept_tokens=*/256};
  auto pages_after = [&, next = 0](int requests) mutable {
    for (int i = 0; i < requests; ++i) engine.submit(counting(next += 1000, 100), 40);
    engine.run_all();
    return engine.pool.pages(0).size();
  };
  const std::int64_t pages = pages_after(20);
  EXPECT_EQ(pages_after(200), pages);
}

TEST_P(EachKindOfState, EveryStepReadsTheRightStateUnderAnyLoad) {
  std::int64_t set_aside = 0;
  std::int64_t accepted = 0;
  for (std::uint32_t seed = 0; seed < 18 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const auto up_to = [&](std::int64_t most) { return 1 + static_cast<std::int64_t>(random() % most); };
    const StepLimits limits{up_to(6), 6 + up_to(150), 6, 4, 8};
    Simulation engine{GetParam(), limits, GetParam().size() * (6 + up_to(seed < 12 ? 5 : 30)), up_to(500)};
    const auto mostly_right = [&](TokenId last) { return up_to(4) > 1 ? last + 1 : last; };
    if (seed >= 8) engine.guess = mostly_right;
    const std::int64_t context = std::min<std::int64_t>(engine.plan.context, 400);
    std::vector<SequenceState*> all{&engine.submit({0})};
    while (all.size() < 25 || !engine.is_idle()) {
      if (all.size() < 25 && (engine.is_idle() || up_to(6) == 1)) {
        std::vector<TokenId> prompt = all[up_to(std::ssize(all)) - 1]->tokens;
        prompt.resize(std::min<std::int64_t>(up_to(2 * std::ssize(prompt)), std::ssize(prompt)));
        prompt = counting(static_cast<TokenId>(up_to(3)), up_to(150) - 1, prompt);
        prompt.resize(std::min<std::int64_t>(std::ssize(prompt), context));
        all.push_back(&engine.submit(prompt, std::min<std::int64_t>(up_to(80), context + 1 - std::ssize(prompt))));
      }
      engine.step();
      if (up_to(20) == 1) engine.cancel(*all[up_to(std::ssize(all)) - 1]);
      if (HasFailure()) return;
    }
    for (std::size_t group = 0; group < GetParam().size(); ++group) EXPECT_EQ(engine.pool.pages(group).held(), 0);
    set_aside += engine.scheduler.times_set_aside();
    accepted += engine.accepted;
  }
  EXPECT_GT(accepted, 100);
  EXPECT_TRUE(set_aside > 0 || GetParam().front().is_recurrent);
}

TEST_P(EachKindOfState, ASequenceThatIsAloneStepsBackAndForthWithoutReadingMuchAgain) {
  Simulation engine{GetParam(), unpadded(1, 128), {}, /*kept_tokens=*/0};
  SequenceState& sequence = engine.submit(counting(0, 300), 10'000);
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): predictable on purpose
  for (TokenId round = 0; round < 60 && !HasFailure(); ++round) {
    while (sequence.unread() > 1) engine.step();
    const std::int64_t size = sequence.stored - 1 - static_cast<std::int64_t>(random() % 30);
    sequence.tokens.resize(size);
    engine.pool.rewind(sequence, size);
    EXPECT_GE(sequence.stored, std::ranges::any_of(GetParam(), &Group::is_recurrent) ? size - page_tokens : size);
    sequence.tokens = counting(5000 + round % 3, 22, sequence.tokens);
  }
}

TEST(FullPool, GivesUpIdlePagesThenMakesRequestsWaitThenSetsTheYoungestAside) {
  Simulation engine{{full_group}, unpadded(4, 512), 4};
  engine.submit(counting(0, 200));
  engine.run_all();
  const SequenceState& oldest = engine.submit(counting(1000, 127), 5);
  const SequenceState& youngest = engine.submit(counting(2000, 127), 5);
  engine.submit(counting(3000, 10));
  EXPECT_THAT(engine.step(), ElementsAre(127, 127));
  EXPECT_THAT(engine.step(), ElementsAre(1, 1));
  EXPECT_THAT(engine.step(), ElementsAre(1));
  EXPECT_THAT(engine.scheduler.running(), ElementsAre(&oldest));
  engine.run_all();
  EXPECT_EQ(youngest.size(), 132);
}

TEST(PoolPlan, ShortensTheContextToWhatItsBudgetHolds) {
  const nn::StateLayout layout{{{.page_bytes = 1000}, {.window = 65, .page_bytes = 3000}}};
  const PoolRequest request{.context = 6400, .sequences = 4, .step_rows = 64};
  const auto with_budget = [&](std::uint64_t bytes) {
    PoolRequest limited = request;
    limited.budget = bytes;
    return PoolPlan{layout, limited};
  };
  EXPECT_EQ((PoolPlan{layout, request}.bytes()), 4 * (100 * 1000 + 3 * 3000));
  EXPECT_EQ(with_budget(19'500).context, 640);
  EXPECT_EQ(with_budget(150'000).context, 6400);
  EXPECT_EQ(with_budget(150'000).groups[1].limit, 4 * 3);
  EXPECT_EQ(with_budget(150'000).bytes(), 148'000);
  EXPECT_THAT([&] { with_budget(3999); }, test::fails(ErrorCode::out_of_memory, "at least"));
}

}  // namespace
}  // namespace ingot::engine
