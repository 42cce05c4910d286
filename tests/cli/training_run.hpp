#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "cli/program.hpp"

namespace ingot::test {

class TrainingRun : public testing::Test {
 protected:
  TrainingRun() { write_file(scratch_ / "data.txt", counting_text(60)); }

  /// The arguments of a run into the folder `out` of the scratch folder.
  std::vector<std::string> training(const std::string& out, std::vector<std::string> more,
                                    const std::string& rate = "0.01") const {
    more.insert(more.begin(), {"train", model_.path(), "--data", scratch_ / "data.txt", "--out", scratch_ / out,
                               "--device", "cpu", "--threads", "2", "--context", "8", "--learning-rate", rate});
    return more;
  }

  void wait_for(const std::string& file) const {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
    while (!exists(scratch_ / file)) {
      if (std::chrono::steady_clock::now() > limit) throw std::runtime_error{file + " was never written"};
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

  /// The number of steps in a folder's curve.
  std::string steps_in(const std::string& out) const {
    return std::to_string(std::ranges::count(read_file(scratch_ / out / "loss.csv"), '\n') - 2);
  }

  ModelFolder model_{"gpt2"};
  TemporaryFolder scratch_;
};

}  // namespace ingot::test
