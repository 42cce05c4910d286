#include <numeric>

#include "models/devices.hpp"
#include "models/trainer.hpp"
#include "training/token_store.hpp"

namespace ingot::test {
namespace {

using TrainAnywhere = Trainer<OnEveryDevice>;
INSTANTIATE_ON_EVERY_DEVICE(TrainAnywhere);

TEST_P(TrainAnywhere, TeachesANewModelItsText) {
  std::filesystem::remove(model_ / "model.safetensors");
  loading_.device = GetParam();
  options_.steps = options_.save_every = 150;
  options_.batch = 4;
  options_.dropout = false;
  run();
  EXPECT_EQ(LanguageModel::load(options_.out).generate("the caf", {.max_tokens = 8}).text.substr(0, 6), "é has");
}

TEST_F(Train, StartsANewModelAsTransformersDoes) {
  std::filesystem::remove(model_ / "model.safetensors");
  const NamedTensors weights = TrainableModel::load(model_.path(), loading_).weights();
  const std::vector<float> matrix = weights.at("transformer.h.0.mlp.c_fc.weight").to_vector();
  const double squares = std::inner_product(matrix.begin(), matrix.end(), matrix.begin(), 0.0);
  EXPECT_NEAR(std::sqrt(squares / static_cast<double>(matrix.size())), 0.02, 0.002);
  EXPECT_THAT(weights.at("transformer.h.0.mlp.c_fc.bias").to_vector(), testing::Each(0));
  EXPECT_THAT(weights.at("transformer.ln_f.weight").to_vector(), testing::Each(1));
}

TEST_F(Train, GivesTheSameBytesAgainAndOthersWithAnotherSeed) {
  const auto first = results_on("data.txt", counting_text(60));
  EXPECT_TRUE(results_on("data.txt", counting_text(60)) == first);
  options_.seed = 1;
  EXPECT_NE(results_on("data.txt", counting_text(60)).at("loss.csv"), first.at("loss.csv"));
}

TEST_F(Train, ResumesACancelledRunToTheSameBytes) {
  for (const auto lora : {std::optional<LoraOptions>{}, std::optional{LoraOptions{2}}}) {
    loading_.lora = lora;
    options_.resume = true;  // With nothing saved yet, too.
    const auto whole = results_on("data.txt", counting_text(60));
    std::filesystem::remove_all(options_.out);
    run_until(1);
    run_until(2);
    EXPECT_EQ(run().size(), 4);
    EXPECT_TRUE(files_of(options_.out) == whole);
  }
}

TEST_F(Train, AccumulatesAsALargerBatchWould) {
  const std::vector<float> together = run();
  options_.out = scratch_ / "apart";
  options_.batch = 1;
  options_.accumulate = 2;
  EXPECT_THAT(run(), testing::Pointwise(testing::FloatNear(1e-4F), together));
}

TEST_F(Train, ReportsTheLossOfTextThatItDoesNotTrainOn) {
  write_file(options_.data, counting_text(60) + "QZ#QZ#QZ#\n");
  options_.context = 4;
  options_.steps = 1;
  options_.learning_rate = 0;
  const Tokenizer tokenizer = Tokenizer::load(model_.path());
  const std::vector<TokenId> ids = tokenizer.encode(read_file(options_.data));
  const std::size_t held_out = (ids.size() - 1) / 4 / 20;
  double total = 0;
  for (std::size_t from_end = 1; from_end <= held_out; ++from_end) {
    const std::span tokens = std::span{ids}.last(4 * from_end + 1).first(5);
    const Tensor logits = TrainableModel::load(model_.path()).logits(Tensor::from(tokens.first(4), {1, 4}));
    total += cross_entropy(logits, Tensor::from(tokens.last(4), {1, 4})).to_vector()[0];
  }
  int reports = 0;
  run([&](const TrainingStep& step) {
    EXPECT_NEAR(step.held_out_loss.value_or(0), total / static_cast<double>(held_out), 1e-4);
    ++reports;
  });
  EXPECT_EQ(reports, 2);
  EXPECT_THAT(read_file(options_.out / "loss.csv"),
              testing::MatchesRegex("step,loss,learning_rate,held_out_loss\n0,,,[0-9.]+\n1,[0-9.]+,0,[0-9.]+\n"));
}

TEST_F(Train, LearnsFromAllOfAShortTextButItsLastTwentieth) {
  options_.context = std::nullopt;
  options_.steps = std::nullopt;
  const std::string text = counting_text(60);
  const std::string model = results_on("data.txt", text).at("model.safetensors");
  for (const std::size_t percent : {1, 50, 90, 93}) {
    std::string changed = text;
    changed[text.find(' ', text.size() * percent / 100)] = '#';
    EXPECT_TRUE(results_on("data.txt", changed).at("model.safetensors") != model) << percent;
  }
}

TEST_F(Train, TrainsOnTheTokensAfterTheLastWholeSequence) {
  options_.context = 10;
  options_.steps = std::nullopt;
  const auto with = [&](char odd, std::size_t place) {
    return results_on("data.txt", std::string(57, '#').replace(place, 1, 1, odd)).at("model.safetensors");
  };
  EXPECT_TRUE(with('Q', 46) != with('Z', 46));
  EXPECT_TRUE(with('Q', 47) == with('Z', 47));  // The last ten of the 57 tokens are held out.
}

TEST_F(Train, HoldsNothingOutOfAFewSequences) {
  options_.context = 10;
  const auto ending_in = [&](char odd) {
    return results_on("data.txt", std::string(30, '#') + odd).at("model.safetensors");
  };
  EXPECT_TRUE(ending_in('Q') != ending_in('Z'));
}

TEST_F(Train, ResumesOnlyTheSameRunButForItsSchedule) {
  const std::vector<float> first = run();
  options_.resume = true;
  options_.steps = 3;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::invalid_argument, "made 4 steps"));
  options_.steps = std::nullopt;
  EXPECT_EQ(run(), first);
  options_.steps = 5;
  options_.learning_rate = 0.001;
  const std::vector<float> longer = run();
  EXPECT_EQ(longer.size(), 5);
  EXPECT_EQ(longer[3], first[3]);
  options_.seed = 9;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::invalid_argument, "its seed is 0", "is 9"));
  options_.seed = 0;
  write_file(options_.data, counting_text(60, "a"));
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::invalid_argument, "its data is"));
}

TEST_F(Train, ResumesWithTheScheduleOfItsCheckpointUnlessGivenAnother) {
  options_.warmup_steps = 2;
  options_.weight_decay = 0.5;
  options_.max_gradient_norm = 0.25;
  const auto whole = results_on("data.txt", counting_text(60));
  std::filesystem::remove_all(options_.out);
  run_until(1);
  options_ = {.data = options_.data, .out = options_.out, .batch = 2, .save_every = 2, .resume = true};
  run();
  EXPECT_TRUE(files_of(options_.out) == whole);
}

TEST_F(Train, ResumesNoAdapterOnOtherWeights) {
  loading_.lora = LoraOptions{2};
  options_.resume = true;
  run();
  const NamedTensors weights = load_tensors(model_ / "model.safetensors");
  weights.at("transformer.ln_f.bias").write(std::vector<float>(15, 1));
  save_tensors(model_ / "model.safetensors", weights);
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::invalid_argument, "its model is"));
}

TEST_F(Train, LeavesAModelThatRunsWhenCancelledAndKeepsFilesThatAreNotItsOwn) {
  run_until(1);
  EXPECT_EQ(LanguageModel::load(options_.out).generate("the", {.max_tokens = 2}).tokens.size(), 2);
  write_file(options_.out / "notes.partial", "mine");
  options_.resume = true;
  run();
  EXPECT_EQ(read_file(options_.out / "notes.partial"), "mine");
}

TEST_F(Train, GivesTwoModelsUnderOneTapeNoSharedGradient) {
  const Tensor tokens = Tensor::from(std::array{1, 2}, {1, 2});
  const auto logits = [&] { return TrainableModel::load(model_.path()).logits(tokens); };
  const Tape tape;
  const Tensor loss = mean_squared_error(logits(), logits());
  EXPECT_THAT([&] { tape.gradients(loss); }, fails(ErrorCode::invalid_argument, "names both", "Tape::Pause"));
}

TEST_F(Train, RefusesABatchThatCannotFit) {
  options_.batch = 100'000;
  options_.context = 200;
  model_.patch("config.json", {{"vocab_size", 200'000}});
  std::filesystem::remove(model_ / "model.safetensors");
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::out_of_memory, "batches of 100000"));
}

TEST(TrainingData, EachPassTakesEveryWindowOnceInAnotherOrder) {
  for (const std::int64_t count : {1, 2, 5, 64, 1000}) {
    std::vector<std::int64_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    std::array orders{all, all};
    for (std::uint64_t key = 0; key < orders.size(); ++key) {
      for (std::int64_t& place : orders[key]) place = training::shuffled(place, count, key);
      EXPECT_TRUE(std::ranges::is_permutation(orders[key], all));
    }
    EXPECT_TRUE(count < 64 || orders[0] != orders[1]);
  }
}

}  // namespace
}  // namespace ingot::test
