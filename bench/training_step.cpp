// Times steps of AdamW on batches of 4 by 64 tokens, without dropout. LoRA has 4 by 128, in bf16.
// compare_training.py runs it.
// usage: training_step FOLDER f32|bf16|lora STEPS
#include <chrono>
#include <ingot/ingot.hpp>
#include <iostream>
#include <random>
#include <string>

int main(int argc, char** argv) try {
  using namespace ingot;
  if (argc != 4) throw std::invalid_argument{"usage: training_step FOLDER f32|bf16|lora STEPS"};
  const DeviceScope scope{Device::cpu()};
  const Weights precision = argv[2] == to_string(Weights::f32) ? Weights::f32 : Weights::bf16;
  const auto lora = argv[2] == std::string{"lora"} ? std::optional{LoraOptions{8}} : std::nullopt;
  const TrainableModel model = TrainableModel::load(argv[1], {.weights = precision, .lora = lora});
  const AdamW optimizer{model.weights(), {.learning_rate = 1e-4}};
  const std::int64_t length = lora ? 128 : 64;
  const Shape shape{4, length + 1};
  Program step{{{shape, ElementType::i32}}, [&](std::span<const Tensor> inputs) {
                 const Tape tape;
                 const Tensor loss =
                     cross_entropy(model.logits(slice(inputs[0], 1, 0, length)), slice(inputs[0], 1, 1, length + 1));
                 optimizer.step(tape.gradients(loss));
                 return std::vector{loss};
               }};

  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run has the same work
  std::vector<std::int32_t> tokens(shape.count());
  for (int i = 1; i <= std::stoi(argv[3]); ++i) {
    for (std::int32_t& token : tokens) token = static_cast<std::int32_t>(random() % model.sizes().vocabulary);
    const auto start = std::chrono::steady_clock::now();
    const float loss = step.run({Tensor::from(tokens, shape)})[0].to_vector()[0];
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << "step " << i << ": loss " << loss << ", " << time.count() << " s\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
