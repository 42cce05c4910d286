// Teaches the model of hybrid_model.hpp a text, and has an Engine continue several prompts at once. A second round goes
// on from the first, and reads only what is new. The tokenizer in model/ has a token for each byte.
// usage: hybrid model ../variant/rhyme.txt OUT [DEVICE [STEPS]]
#include <ingot/ingot.hpp>
#include <iostream>
#include <string>
#include <vector>

#include "hybrid_model.hpp"

int main(int argc, char** argv) try {
  if (argc < 4 || argc > 6) {
    std::cerr << "usage: hybrid MODEL TEXT OUT [DEVICE [STEPS]]\n";
    return 2;
  }
  const ingot::DeviceScope scope{argc > 4 ? ingot::Device::get(argv[4]) : ingot::Device::current()};
  hybrid::register_family();
  const int steps = argc > 5 ? std::stoi(argv[5]) : 200;
  ingot::train(ingot::TrainableModel::load(argv[1]),
               {.data = argv[2], .out = argv[3], .steps = steps, .batch = 4, .context = 24, .learning_rate = 0.01});

  ingot::Engine engine{ingot::LanguageModel::load(argv[3])};
  std::vector<std::string> texts{"on the bench,", "takes one;"};
  for (int round = 0; round < 2; ++round) {
    std::vector<ingot::Reply> replies;
    replies.reserve(texts.size());
    for (const std::string& text : texts) {
      replies.push_back(engine.submit({.prompt = text, .generation = {.max_tokens = 10}}));
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const ingot::Generation& result = replies[i].wait();
      texts[i] += result.text;
      std::cout << "read " << result.prompt_tokens - result.cached_tokens << " of " << result.prompt_tokens
                << " tokens: " << texts[i] << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
