// A request's tokens and log-probabilities are the same bits under any load. CTest runs this on each CPU path, and on
// the GPUs with INGOT_GPU_PATH=invariant.
#include <gtest/gtest.h>

#include <ingot/engine.hpp>
#include <numeric>
#include <random>

#include "engine/hybrid.hpp"
#include "models/devices.hpp"
#include "support/environment.hpp"
#include "support/seeded_models.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

class RandomLoad {
 public:
  RandomLoad(std::filesystem::path folder, LoadOptions options, std::uint32_t seed, std::size_t count)
      : folder_{std::move(folder)}, options_{std::move(options)}, model_{load(Draft::off)}, random_{seed} {
    while (requests_.size() < count) {
      requests_.push_back(new_request());
      alone_.push_back(model_.generate(requests_.back().tokens.value_or(Tokens{}), requests_.back().generation));
    }
  }

  /// With new sizes, a new order and the next way of drafting. Requests arrive while others run, and some are
  /// cancelled.
  EngineStatistics expect_the_results_of_each_alone(bool has_small_pool) {
    const CpuThreads threads{static_cast<int>(up_to(4))};
    const std::int64_t parallel = 2 + up_to(6);
    const std::array<Drafting, 4> drafts{Draft::lookup, folder_, Draft::off, Draft::lookup};
    const Drafting& draft = drafts[rounds_++ % drafts.size()];
    const std::uint64_t small_pool = model_.info().cache_bytes * (draft == Drafting{folder_} ? 2 : 1);
    Engine engine{load(draft),
                  {.parallel = parallel,
                   .cache_bytes = has_small_pool ? std::optional{small_pool} : std::nullopt,
                   .step_tokens = parallel + up_to(up_to(2) == 1 ? 12 : 200),
                   .kept_tokens = up_to(1000)}};
    std::vector<std::size_t> order(requests_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<Reply> replies;
    std::vector<bool> is_cancelled(order.size());
    for (const std::size_t index : order) {
      replies.push_back(engine.submit(requests_[index]));
      const std::size_t other = up_to(std::ssize(replies)) - 1;
      if (up_to(4) == 1) replies[other].next();
      if (up_to(8) > 1) continue;
      replies[other].cancel();
      is_cancelled[other] = true;
    }
    for (std::size_t i = 0; i < order.size(); ++i) expect_same(replies[i].wait(), alone_[order[i]], is_cancelled[i]);
    return engine.statistics();
  }

 private:
  using Tokens = std::vector<TokenId>;

  LanguageModel load(const Drafting& draft) {
    options_.draft = draft;
    return LanguageModel::load(folder_, options_);
  }

  std::int64_t up_to(std::int64_t most) { return 1 + static_cast<std::int64_t>(random_() % most); }

  /// Most start as an earlier prompt and its reply do.
  Request new_request() {
    Tokens prompt;
    if (!requests_.empty() && up_to(3) > 1) {
      const std::size_t earlier = up_to(std::ssize(requests_)) - 1;
      prompt = requests_[earlier].tokens.value_or(Tokens{});
      prompt.insert(prompt.end(), alone_[earlier].tokens.begin(), alone_[earlier].tokens.end());
      prompt.resize(std::min<std::int64_t>({up_to(2 * std::ssize(prompt)), std::ssize(prompt), 150}));
    }
    const std::int64_t last_id = std::min<std::int64_t>(model_.info().vocabulary - 1, 255);
    for (std::int64_t more = up_to(70); more > 0; --more) prompt.push_back(static_cast<TokenId>(up_to(last_id)));
    GenerateOptions options{
        .max_tokens = up_to(48), .seed = random_(), .end_tokens = Tokens{}, .logprobs = up_to(3) - 1};
    if (up_to(3) > 1) options.temperature = 1.5;
    if (up_to(3) == 1) options.top_p = 0.9;
    if (up_to(3) == 1) options.repetition_penalty = options.frequency_penalty = 1.2;
    if (up_to(4) == 1) options.allowed_tokens = Tokens{20, 21};  // Such a text repeats itself, now and then.
    if (up_to(4) == 1 && !options.allowed_tokens && last_id == 255) options.grammar = Grammar::regex("(tin, |iron, )+");
    if (up_to(5) == 1) options.prompt_logprobs = 1;
    return {.tokens = prompt, .generation = options};
  }

  static void expect_same(const Generation& actual, Generation expected, bool is_cancelled) {
    if (is_cancelled) {
      expected.logprobs.resize(actual.tokens.size());
      expected.prompt_logprobs.resize(actual.prompt_logprobs.size());
    } else {
      EXPECT_EQ(actual.text, expected.text);
    }
    EXPECT_TRUE(actual.logprobs == expected.logprobs);
    EXPECT_TRUE(actual.prompt_logprobs == expected.prompt_logprobs);
  }

  std::filesystem::path folder_;
  LoadOptions options_;
  LanguageModel model_;
  std::size_t rounds_ = 0;
  std::mt19937 random_;
  std::vector<Request> requests_;
  std::vector<Generation> alone_;
};

class Invariance : public testing::TestWithParam<std::tuple<Weights, Device>> {
  ScopedVariable path_{"INGOT_GPU_PATH", "invariant"};
  DeviceScope scope_{std::get<1>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(, Invariance,
                         testing::Combine(testing::Values(Weights::f32, Weights::bf16, Weights::q8, Weights::q4),
                                          testing::ValuesIn(Device::enumerate())),
                         [](const auto& test) {
                           return std::string{to_string(std::get<0>(test.param))} + '_' +
                                  name_of(std::get<1>(test.param));
                         });

// The models have learnt positions; windows beside full attention; and recurrent state.
TEST_P(Invariance, HoldsForAnyOrderChunksThreadsDraftsCancellationsAndEvictions) {
  const auto [weights, device] = GetParam();
  const bool is_cpu = device == Device::cpu();  // A GPU's kernels run here on a stand-in, which is slow.
  auto seed = static_cast<std::uint32_t>(weights) * 100;
  std::int64_t set_aside = 0;
  std::int64_t accepted = 0;
  std::int64_t rejected = 0;
  std::int64_t cached = 0;
  for (const char* name : {"gpt2", "gemma3", "hybrid"}) {
    SCOPED_TRACE(name);
    const ModelFolder folder = any_model_folder(name);
    RandomLoad load{folder.path(), {.weights = weights, .context = 270}, ++seed, is_cpu ? 24U : 5U};
    for (int round = 0; round < (is_cpu ? 4 : 1); ++round) {
      const EngineStatistics statistics = load.expect_the_results_of_each_alone(/*has_small_pool=*/round % 2 == 0);
      set_aside += statistics.set_aside;
      cached += statistics.cached_tokens;
      accepted += statistics.accepted_tokens;
      rejected += statistics.drafted_tokens - statistics.accepted_tokens;
    }
  }
  EXPECT_TRUE(!is_cpu || (accepted > 0 && rejected > 0)) << accepted << ' ' << rejected;
  EXPECT_TRUE(!is_cpu || (set_aside > 0 && cached > 0)) << set_aside << ' ' << cached;
}

// Its matrices have every number of bits.
TEST(InvarianceOfSavedWeights, HoldsWithACacheOfEightBits) {
  const LoadOptions options{.device = Device::cpu(), .context = 270, .cache = Weights::q8};
  RandomLoad load{data_path("../compatibility/saved/quantized_1"), options, 7, 24};
  for (const bool has_small_pool : {true, false}) load.expect_the_results_of_each_alone(has_small_pool);
}

// These add experts, the delta rule, convolutions, sinks, shared keys, and RoPE that changes past a length. On a GPU
// the formats take turns.
TEST_P(Invariance, HoldsForExpertsAndRecurrentLayers) {
  const auto [weights, device] = GetParam();
  const bool is_cpu = device == Device::cpu();
  auto seed = static_cast<std::uint32_t>(weights);
  std::int64_t cached = 0;
  for (const char* name :
       {"granitemoe", "qwen3_5_moe_text", "gpt_oss", "lfm2", "gemma4_text_shared_keys", "phi3_long"}) {
    if (++seed % 4 != 1 && !is_cpu) continue;
    SCOPED_TRACE(name);
    const SeededFolder folder{name};
    RandomLoad load{folder.path(), {.weights = weights, .context = 270}, seed, is_cpu ? 10U : 3U};
    for (int round = 0; round < (is_cpu ? 2 : 1); ++round) {
      cached += load.expect_the_results_of_each_alone(/*has_small_pool=*/round == 1).cached_tokens;
    }
  }
  EXPECT_TRUE(!is_cpu || cached > 0);
}

}  // namespace
}  // namespace ingot::test
