#pragma once

#include <gmock/gmock.h>

#include <ingot/ingot.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {

/// A short run on a tiny GPT-2.
template <class Base>
class Trainer : public Base {
 protected:
  Trainer() { write_file(options_.data, counting_text(60)); }

  std::vector<float> run(const std::function<void(const TrainingStep&)>& on_step = {}) const {
    std::vector<float> losses;
    for (const TrainingStep& step : train(TrainableModel::load(model_.path(), loading_), options_, on_step).steps) {
      losses.push_back(step.loss);
    }
    return losses;
  }

  /// The files of a run on this data, in a new folder.
  std::map<std::string, std::string> results_on(const std::string& name, const std::string& data) {
    write_file(options_.data = scratch_ / name, data);
    std::filesystem::remove_all(options_.out);
    run();
    return files_of(options_.out);
  }

  void run_until(std::int64_t last) {
    Cancellation stop;
    options_.monitor.cancellation = &stop;
    const auto watch = [&](const TrainingStep& step) {
      if (step.step == last) stop.cancel();
    };
    EXPECT_THAT([&] { run(watch); }, fails(ErrorCode::cancelled, "holds step " + std::to_string(last)));
    options_.monitor.cancellation = nullptr;
  }

  ModelFolder model_{"gpt2"};
  TemporaryFolder scratch_;
  TrainableModelOptions loading_{.device = Device::cpu()};
  TrainingOptions options_{.data = scratch_ / "data.txt",
                           .out = scratch_ / "out",
                           .steps = 4,
                           .batch = 2,
                           .context = 8,
                           .learning_rate = 0.01,
                           .save_every = 2};
};

using Train = Trainer<testing::Test>;

}  // namespace ingot::test
