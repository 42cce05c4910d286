// The mean KL divergence of some forms of a model from the first of them, on some texts, as a line of JSON for each:
//
//   divergence TEXT... -- MODEL[,WEIGHTS[,CACHE]]...
//
// Texts are read in windows of 512 tokens.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <ingot/ingot.hpp>
#include <sstream>

namespace {

using namespace ingot;

constexpr std::int64_t window = 512;

LanguageModel load(const std::string& form) {
  std::istringstream parts{form};
  const auto next_format = [&parts]() -> std::optional<Weights> {
    std::string name;
    std::getline(parts, name, ',');
    for (const Weights format : {Weights::f32, Weights::bf16, Weights::q8, Weights::q6, Weights::q5, Weights::q4}) {
      if (to_string(format) == name) return format;
    }
    if (name.empty()) return std::nullopt;
    throw std::invalid_argument{name + " is no format"};
  };
  std::string path;
  std::getline(parts, path, ',');
  LoadOptions options{.device = Device::cpu(), .context = window};
  options.weights = next_format();
  options.cache = next_format();
  return LanguageModel::load(path, options);
}

/// Calls `take` with the logarithms of the probabilities at each position.
template <class Take>
void predict(const LanguageModel& model, std::span<const TokenId> tokens, const Take& take) {
  for (std::size_t first = 0; first < tokens.size(); first += window) {
    const auto normalize = [&](const Prediction& next) {
      std::vector<float> logs{next.logits.begin(), next.logits.end()};
      const float top = std::ranges::max(logs);
      double total = 0;
      for (const float logit : logs) total += std::exp(logit - top);
      const double normalizer = top + std::log(total);
      for (float& logit : logs) logit = static_cast<float>(logit - normalizer);
      take(std::move(logs));
    };
    Sequence{model}.append(tokens.subspan(first, std::min<std::size_t>(window, tokens.size() - first)), {normalize});
  }
}

struct Reference {
  double divergence_of(const LanguageModel& model) const {
    double total = 0;
    auto expected = logs.begin();
    predict(model, tokens, [&](const std::vector<float>& own) {
      for (std::size_t i = 0; i < own.size(); ++i) total += std::exp((*expected)[i]) * ((*expected)[i] - own[i]);
      ++expected;
    });
    return total / static_cast<double>(tokens.size());
  }

  std::vector<TokenId> tokens;
  std::vector<std::vector<float>> logs;
};

std::vector<Reference> references_of(const LanguageModel& model, std::span<const std::string> texts) {
  std::vector<Reference> references;
  for (const std::string& text : texts) {
    Reference& own = references.emplace_back(Reference{model.tokenizer().encode(TextReader{text}.read_rest(1 << 20))});
    predict(model, own.tokens, [&](std::vector<float> logs) { own.logs.push_back(std::move(logs)); });
  }
  return references;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments{words + 1, words + count};
  const auto forms = std::ranges::find(arguments, "--");
  if (arguments.end() - forms < 3)
    throw std::invalid_argument{"usage: divergence TEXT... -- REFERENCE MODEL[,WEIGHTS[,CACHE]]..."};
  const std::vector<Reference> references = references_of(load(forms[1]), {arguments.begin(), forms});
  for (const std::string& form : std::span{forms + 2, arguments.end()}) {
    const LanguageModel model = load(form);
    std::vector<double> divergences(references.size());
    std::ranges::transform(references, divergences.begin(),
                           [&](const Reference& own) { return own.divergence_of(model); });
    fmt::print("{{\"kl\": [{:.6f}], \"memory\": {}}}\n", fmt::join(divergences, ", "), model.info().weight_bytes);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "divergence: {}\n", error.what());
  return 1;
}
