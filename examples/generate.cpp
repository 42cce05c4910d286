// Downloads a small model, and streams its continuation of a text.
#include <ingot/ingot.hpp>
#include <iostream>

int main() {
  try {
    const auto model = ingot::LanguageModel::load(ingot::pull("HuggingFaceTB/SmolLM2-135M-Instruct"));
    model.generate("The capital of France is", {.max_tokens = 32},
                   [](const ingot::Token& token) { std::cout << token.text << std::flush; });
    std::cout << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
