// The CPU time of a grammar's masks along a text, with a new matcher for each run, as a request has.
//
//   grammar_masks TOKENIZER_FOLDER bench/grammar_cases.json
//
// It prints a line of JSON for each case, which grammar_peer.py sets beside XGrammar's figures.

#include <algorithm>
#include <ctime>
#include <fstream>
#include <ingot/grammar.hpp>
#include <ingot/tokenizer.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "text/grammar/combine.hpp"
#include "text/grammar/matcher.hpp"

namespace {

using Json = nlohmann::ordered_json;

template <class Work>
double milliseconds(const Work& work) {
  const auto now = [] {
    std::timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
  };
  const double start = now();
  work();
  return now() - start;
}

ingot::Grammar grammar_of(const Json& job) {
  if (job.contains("schema")) return ingot::Grammar::json_schema(job["schema"].dump());
  if (job.contains("regex")) return ingot::Grammar::regex(job["regex"].get<std::string>());
  if (job.contains("gbnf")) return ingot::Grammar::gbnf(job["gbnf"].get<std::string>());
  return ingot::grammar::text_without(job.at("without").get<std::vector<std::string>>());
}

Json measure(const Json& job, const ingot::Tokenizer& tokenizer) {
  ingot::Grammar grammar = ingot::Grammar::json();
  const double build = milliseconds([&] { grammar = grammar_of(job); });
  ingot::grammar::Matcher matcher{grammar, tokenizer, {}};
  std::vector<std::uint32_t> allowed(tokenizer.size() / 32 + 1, ~0U);
  std::vector<double> times;
  for (const auto token : tokenizer.encode(job.at("text").get<std::string>(), {.add_special_tokens = false})) {
    times.push_back(milliseconds([&] {
      matcher.mask(allowed);
      matcher.accept(token);
    }));
  }
  return {{"build", build},
          {"mean", std::reduce(times.begin(), times.end()) / static_cast<double>(times.size())},
          {"most", std::ranges::max(times)}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error{"usage: grammar_masks TOKENIZER_FOLDER CASES"};
  const auto tokenizer = ingot::Tokenizer::load(argv[1]);
  const ingot::Grammar any = ingot::Grammar::json();
  const double index = milliseconds([&] { const ingot::grammar::Matcher first{any, tokenizer, {}}; });
  std::cout << Json{{"name", "vocabulary"}, {"build", index}} << '\n';

  for (const Json& job : Json::parse(std::ifstream{argv[2]})) {
    std::vector<Json> runs(9);
    std::ranges::generate(runs, [&] { return measure(job, tokenizer); });
    std::ranges::sort(runs, {}, [](const Json& run) { return run["mean"].get<double>(); });
    Json median = runs[runs.size() / 2];
    median["name"] = job.at("name");
    std::cout << median << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
