// The folders that tests/reference/release_files.py wrote: the last part of each name is the version of its checkpoint.
// usage: stored_runs SCRATCH SAVED
#include <algorithm>
#include <chrono>
#include <fstream>
#include <ingot/ingot.hpp>
#include <iterator>

#include "check.hpp"

namespace {

using namespace ingot;
using compatibility::fails_with;
using compatibility::near;
namespace fs = std::filesystem;

std::vector<float> stored_losses(const fs::path& saved, const std::string& name) {
  std::ifstream file{saved / (name + ".txt")};
  return {std::istream_iterator<float>{file}, {}};
}

/// The logits are those of transformers and peft.
void run_saved_weights(const fs::path& saved, const std::string& name, bool is_adapter) {
  Sequence sequence{is_adapter ? LanguageModel::load(saved / "model", {.adapter = saved / name})
                               : LanguageModel::load(saved / name)};
  sequence.append(65);
  CHECK(near({sequence.logits().begin(), sequence.logits().end()},
             load_tensors(saved / "logits.safetensors").at(name).to_vector()));
}

/// A run of three steps goes on for three more, with the losses that the release gave.
void resume_saved_run(const fs::path& scratch, const fs::path& saved, const std::string& name,
                      std::optional<LoraOptions> lora) {
  copy(saved / name, scratch / name);
  const TrainableModel model = TrainableModel::load(saved / "model", {.lora = lora});
  const TrainingOptions options{.data = saved / "text.txt",
                                .out = scratch / name,
                                .steps = 6,
                                .batch = 2,
                                .context = 8,
                                .learning_rate = 0.03,
                                .resume = true};
  std::vector<float> losses;
  std::int64_t first_step = 6;
  const auto watch = [&](const TrainingStep& step) { first_step = std::min(first_step, step.step); };
  const TrainingResult result = train(model, options, watch);
  std::ranges::transform(result.steps, std::back_inserter(losses), &TrainingStep::loss);
  CHECK(first_step >= 3 && near(losses, stored_losses(saved, name), 1e-3));
}

/// Its writer dropped the blank lines, so the text now has more tokens, and by default would have longer sequences.
void resume_run_on_paragraphs(const fs::path& scratch, const fs::path& saved) {
  const std::string name = "paragraphs-run-1";
  copy(saved / name, scratch / name);
  const TrainableModel model = TrainableModel::load(saved / "model");
  TrainingOptions options{
      .data = scratch / "other.txt", .out = scratch / name, .steps = 4, .batch = 2, .learning_rate = 0, .resume = true};
  std::ofstream{options.data} << std::string(1400, 'a');
  CHECK(fails_with(ErrorCode::invalid_argument, [&] { train(model, options); }));
  options.data = saved / "paragraphs.txt";
  CHECK(train(model, options).steps.size() == 4);

  const NamedTensors before = load_tensors(saved / name / "checkpoint.safetensors");
  const NamedTensors after = load_tensors(scratch / name / "checkpoint.safetensors");
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  CHECK(std::ranges::equal(slice(after.at("history"), 0, 0, 4).to_vector(), before.at("history").to_vector(), same));
  CHECK(after.at("optimizer.steps").to_vector<std::int32_t>() == std::vector{4});
  for (const auto& [key, weight] : model.weights()) {
    // At a rate of 0 the weights stay, and one gradient explains how both of AdamW's averages have moved.
    CHECK(after.at("weights." + key).to_vector() == before.at("weights." + key).to_vector());
    const Tensor gradient = (after.at("optimizer.mean." + key) - before.at("optimizer.mean." + key) * 0.9F) * 10.0F;
    const Tensor square = before.at("optimizer.square." + key) * 0.999F + gradient * gradient * 0.001F;
    CHECK(near(after.at("optimizer.square." + key).to_vector(), square.to_vector(), 1e-9));
  }
}

void refuse_base_that_was_trained_again(const fs::path& scratch, const fs::path& saved, const std::string& name) {
  const fs::path base = scratch / (name + " base");
  const fs::path adapter = scratch / (name + " adapter");
  copy(saved / "model", base);
  copy(saved / name, adapter);
  const auto later = last_write_time(adapter / "checkpoint.safetensors") + std::chrono::hours{1};

  std::string config;
  std::getline(std::ifstream{base / "config.json"}, config, '\0');
  std::ofstream{base / "config.json"} << config.insert(1, R"("note": "harmless",)");
  last_write_time(base / "config.json", later);
  CHECK(LanguageModel::load(base, {.adapter = adapter}).info().vocabulary == 256);

  copy(saved / "run-1/model.safetensors", base, fs::copy_options::overwrite_existing);
  last_write_time(base / "model.safetensors", later);
  CHECK(fails_with(ErrorCode::bad_file, [&] { LanguageModel::load(base, {.adapter = adapter}); }));
  CHECK(LanguageModel::load(base, {.adapter = adapter, .any_base = true}).info().vocabulary == 256);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  return compatibility::status_of([&] {
    const DeviceScope scope{Device::cpu()};
    for (const std::string name : {"run-1", "run-2"}) {
      const std::string adapter = "lora-" + name;
      run_saved_weights(argv[2], name, /*is_adapter=*/false);
      run_saved_weights(argv[2], adapter, /*is_adapter=*/true);
      resume_saved_run(argv[1], argv[2], name, std::nullopt);
      resume_saved_run(argv[1], argv[2], adapter, LoraOptions{.rank = 2, .alpha = 4});
      refuse_base_that_was_trained_again(argv[1], argv[2], adapter);
    }
    resume_run_on_paragraphs(argv[1], argv[2]);
  });
}
