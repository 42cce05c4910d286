// Lets the scripts in tests/reference ask about grammars. It answers each line of JSON on standard input with one.
//
//   grammar_probe TOKENIZER_FOLDER
//   {"kind": "schema", "source": "...", "texts": ["..."], "walks": 10}
//   {"matches": [true], "walks": ["..."], "seconds": 0.001}, or {"error": "...", "unsupported": true}

#include <ctime>
#include <ingot/error.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "text/grammar/walk.hpp"

namespace {

using nlohmann::json;

json answer(const json& question, const ingot::Tokenizer& tokenizer) {
  const std::clock_t start = std::clock();
  const ingot::Grammar grammar = ingot::test::grammar_of(question.at("kind").get<std::string>(), question.at("source"));
  json reply{{"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC},
             {"matches", json::array()},
             {"walks", json::array()}};
  for (const std::string text : question.value("texts", json::array()))
    reply["matches"].push_back(grammar.matches(text));
  for (unsigned seed = 0; seed < question.value("walks", 0U); ++seed) {
    if (const auto text = ingot::test::random_walk(grammar, tokenizer, seed)) reply["walks"].push_back(*text);
  }
  return reply;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error{"usage: grammar_probe TOKENIZER_FOLDER"};
  const auto tokenizer = ingot::Tokenizer::load(argv[1]);
  for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
    try {
      std::cout << answer(json::parse(line), tokenizer);
    } catch (const ingot::Error& error) {
      std::cout << json{{"error", error.what()}, {"unsupported", error.code() == ingot::ErrorCode::unsupported}};
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
