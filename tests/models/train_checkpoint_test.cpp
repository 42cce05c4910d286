// No checkpoint gives way to a ruined one, and no damaged one is resumed.
#include "io/checkpoint.hpp"
#include "models/trainer.hpp"

namespace ingot::test {
namespace {

TEST_F(Train, KeepsTheLastGoodCheckpointWhenTheLossIsNotFinite) {
  const TrainableModel model = TrainableModel::load(model_.path(), loading_);
  std::map<std::string, std::string> saved;
  const auto spoil = [&](const TrainingStep& step) {
    if (step.step != 3) return;
    saved = files_of(options_.out);
    model.weights().at("transformer.ln_f.bias").write(std::vector<float>(15, std::numeric_limits<float>::infinity()));
  };
  EXPECT_THAT([&] { train(model, options_, spoil); },
              fails(ErrorCode::diverged, "step 4", "not finite", "holds step 2"));
  EXPECT_TRUE(files_of(options_.out) == saved);
}

TEST_F(Train, SavesNoWeightsThatTheLastUpdateSpoiled) {
  options_.save_every = 1;
  options_.learning_rate = 1e38;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::diverged, "step 1", "Nothing was saved"));
}

TEST_F(Train, KeepsTheModelAndTheCheckpointWhenTheLossExplodes) {
  for (const int lines : {60, 2}) {  // Of two lines, nothing is held out.
    options_.steps = 4;
    options_.learning_rate = 0.01;
    const auto good = results_on("data.txt", counting_text(lines));
    options_.resume = true;
    options_.steps = 6;
    options_.learning_rate = 1000;
    EXPECT_THAT([&] { run(); }, fails(ErrorCode::diverged, "exploded", "holds step 4"));
    EXPECT_TRUE(files_of(options_.out) == good);
  }
}

TEST_F(Train, KeepsAnAdapterThatTheNextStepsWouldRuin) {
  loading_.lora = LoraOptions{4};  // The frozen norm and head keep its loss small, whatever it does.
  options_.steps = options_.save_every = 100;
  const auto good = results_on("data.txt", counting_text(60));
  options_.resume = true;
  options_.steps = 103;
  options_.learning_rate = 1000;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::diverged, "exploded", "holds step 100"));
  EXPECT_TRUE(files_of(options_.out) == good);
}

TEST_F(Train, SavesNoExplodedWeightsWhenCancelled) {
  const auto good = results_on("data.txt", counting_text(60));
  Cancellation stop;
  options_.monitor.cancellation = &stop;
  options_.resume = true;
  options_.steps = 20;
  options_.learning_rate = 1000;
  const auto watch = [&](const TrainingStep& step) {
    if (step.step == 5) stop.cancel();
  };
  EXPECT_THAT([&] { run(watch); }, fails(ErrorCode::diverged, "step 5", "exploded", "holds step 4"));
  EXPECT_TRUE(files_of(options_.out) == good);
}

TEST_F(Train, OutlastsASpikeOfTheLossButNotALastingExplosion) {
  const TrainableModel model = TrainableModel::load(model_.path(), loading_);
  const Tensor gain = model.weights().at("transformer.ln_f.weight");
  const std::vector<float> sound = gain.to_vector();
  std::string saved;
  const auto disturb = [&](const TrainingStep& step) {
    if (step.step == 2) saved = read_file(options_.out / "checkpoint.safetensors");
    if (step.step == 3 || step.step == 9) gain.write(std::vector<float>(sound.size(), 1e6));
    if (step.step != 5) return;
    EXPECT_TRUE(read_file(options_.out / "checkpoint.safetensors") == saved);
    gain.write(sound);
  };
  options_.steps = 1000;
  options_.learning_rate = 1e-5;
  EXPECT_THAT([&] { train(model, options_, disturb); }, fails(ErrorCode::diverged, "step 110", "holds step 8"));
}

TEST_F(Train, SavesEveryStepOfANoisyRunThatOverfits) {
  write_file(options_.data, counting_text(4) + "QZ#KJ%XW&VY");
  options_.steps = 120;
  options_.batch = options_.save_every = 1;
  options_.learning_rate = 0.05;
  options_.monitor.on_warning = [](const Warning& warning) { ADD_FAILURE() << warning.message; };
  const TrainingResult result = train(TrainableModel::load(model_.path(), loading_), options_);
  EXPECT_GT(result.steps.back().held_out_loss, result.first_held_out_loss.value_or(0) + 1);
}

TEST_F(Train, ResumesNoCheckpointWithAChangedByte) {
  run();
  const auto file = options_.out / "checkpoint.safetensors";
  const std::string good = read_file(file);
  options_.resume = true;
  const TrainableModel model = TrainableModel::load(model_.path(), loading_);
  const auto with = [&](std::size_t place, int bits) {
    std::string changed = good;
    changed.at(place) = static_cast<char>(changed[place] ^ bits);
    write_file(file, changed);
    return [&] { train(model, options_); };
  };
  const std::size_t rate = good.find(R"("learning rate":"0.01)") + 20;
  for (const std::size_t place : {rate, good.size() / 2, good.size() - 9, good.size() - 1}) {
    EXPECT_THAT(with(place, 1), fails(ErrorCode::bad_file, "checkpoint.safetensors", "damaged")) << place;
  }
  const std::size_t version = good.find(R"("ingot_checkpoint":")") + 20;
  EXPECT_THAT(with(version, '1' ^ '2'), fails(ErrorCode::bad_file, "damaged"));
  for (std::size_t place = 0; place < good.size(); place += 1 + place / 20) {
    EXPECT_THAT(with(place, 0x20), testing::Throws<Error>()) << place;
  }
}

TEST_F(Train, RefusesACheckpointOfALaterFormat) {
  run();
  const auto file = options_.out / "checkpoint.safetensors";
  io::Metadata metadata = io::read_metadata(file);
  EXPECT_EQ(std::exchange(metadata.at("ingot_checkpoint"), "3"), "2");
  io::write_safetensors(file, load_tensors(file), metadata);
  options_.resume = true;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::unsupported, "version 3"));
}

}  // namespace
}  // namespace ingot::test
