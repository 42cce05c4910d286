#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ingot/bytes.hpp>
#include <ingot/error.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>
#include <ingot/stream.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"
#include "text_file.hpp"
#include "trace_file.hpp"

namespace ingot::cli {
namespace {

/// The header of what --logits writes, after its length.
constexpr Signature logits_signature{8, R"({"__metadata__":{"format":"pt"},"logits":{"data_offsets":[0,)"};

std::vector<TokenId> parse_ids(const std::string& list) {
  std::vector<TokenId> ids;
  std::istringstream items{list + ','};
  try {
    for (std::string item; std::getline(items >> std::ws, item, ',');) {
      ids.push_back(static_cast<TokenId>(parse_number<std::int64_t>(item, {0, std::numeric_limits<TokenId>::max()})));
    }
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("--ids: {}", error.what())};
  }
  return ids;
}

/// With the tokens that go around a text, unless it spells them.
std::vector<TokenId> tokens_of_document(const Tokenizer& tokenizer, const std::string& path, bool exact) {
  std::vector<TokenId> tokens = tokenizer.encode_prompt(read_text(path, exact));
  if (tokens.size() == tokenizer.start_tokens().size()) throw Error{ErrorCode::bad_file, path + ": the text is empty"};
  const std::span closing = tokenizer.closing_tokens();
  if (!std::ranges::equal(closing, std::span{tokens}.last(std::min(closing.size(), tokens.size())))) {
    tokens.insert(tokens.end(), closing.begin(), closing.end());
  }
  return tokens;
}

/// Subtracted from a logit, it gives the logarithm of the token's probability.
double log_normalizer(std::span<const float> logits) {
  const float maximum = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(static_cast<double>(logit) - maximum);
  if (std::isnan(sum))
    throw Error{ErrorCode::bad_file, "the model's logits are not numbers; its weights may be damaged"};
  return maximum + std::log(sum);
}

/// KL(reference || model), in nats.
double divergence(std::span<const float> reference, std::span<const float> logits) {
  const double reference_normalizer = log_normalizer(reference);
  const double normalizer = log_normalizer(logits);
  double sum = 0;
  for (std::size_t token = 0; token < logits.size(); ++token) {
    const double log_probability = reference[token] - reference_normalizer;
    sum += std::exp(log_probability) * (log_probability - (logits[token] - normalizer));
  }
  return sum;
}

/// Scores every token of a text but the first. A text longer than the context is read in windows, each after nothing
/// but its start tokens, of which it has `starts`.
class Scorer {
 public:
  Scorer(const LanguageModel& model, const std::optional<LanguageModel>& reference, std::span<const TokenId> tokens,
         std::int64_t starts, bool keeps_logits)
      : info_{model.info()}, tokens_{tokens}, sequence_{model} {
    if (reference) reference_.emplace(*reference);
    if (keeps_logits) logits_ = Tensor::empty({std::ssize(tokens), info_.vocabulary}, ElementType::f32, Device::cpu());
    const Monitor monitor = terminal_monitor();
    for (std::int64_t first = 0; first < std::ssize(tokens);) {
      monitor.report({"eval", static_cast<std::uint64_t>(first), tokens.size()});
      const std::int64_t kept = sequence_.size() == info_.context ? starts : sequence_.size();
      const std::int64_t count = std::min({step, info_.context - kept, std::ssize(tokens) - first});
      sequence_.truncate(kept);
      if (reference_) reference_->truncate(kept);
      score(first, count);
      first += count;
    }
  }

  /// The mean cross-entropy in nats, and its exponential. A text of one token has neither.
  Json loss() const { return tokens_.size() > 1 ? Json(surprise_ / static_cast<double>(tokens_.size() - 1)) : Json(); }
  Json perplexity() const { return tokens_.size() > 1 ? Json(std::exp(loss().get<double>())) : Json(); }
  Json mean_divergence() const { return reference_ ? Json(divergence_ / static_cast<double>(tokens_.size())) : Json(); }
  const Tensor& logits() const { return logits_; }

 private:
  /// The reference's logits are held for this many tokens.
  static constexpr std::int64_t step = 256;

  void score(std::int64_t first, std::int64_t count) {
    const std::span run = tokens_.subspan(first, count);
    std::vector<std::vector<float>> expected;
    const auto keep = [&](const Prediction& next) { expected.emplace_back(next.logits.begin(), next.logits.end()); };
    if (reference_) reference_->append(run, {.on_prediction = keep});

    std::size_t index = first;
    const auto tally = [&](const Prediction& next) {
      const std::size_t bytes = next.logits.size_bytes();
      if (logits_) Stream::current(Device::cpu()).copy(logits_.buffer().slice(index * bytes, bytes), next.logits);
      if (reference_) divergence_ += divergence(expected[index - first], next.logits);
      const double normalizer = log_normalizer(next.logits);
      if (++index < tokens_.size()) surprise_ += normalizer - next.logits[tokens_[index]];
    };
    sequence_.append(run, {.on_prediction = tally});
  }

  ModelInfo info_;
  std::span<const TokenId> tokens_;
  Sequence sequence_;
  std::optional<Sequence> reference_;
  Tensor logits_;
  double surprise_ = 0;
  double divergence_ = 0;
};

class Eval final : public Command {
 public:
  Eval() : Command{"eval", "Measure how well a model predicts a text"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
    trace_.declare(arguments);
    arguments.option("--file FILE", file_,
                     "A UTF-8 file, or - for standard input; one longer than the context is read in windows");
    arguments.flag("--exact", exact_, exact_help);
    arguments.option("--ids 1,2,3", ids_, "Token ids, in place of a file");
    arguments.option("--logits FILE", logits_, "Write f32 `logits` [tokens, vocabulary] to this safetensors file");
    arguments.option("--against FORMAT", against_, "Also give the mean KL divergence from the model in this format");
  }

  void run() override {
    if (file_.has_value() == ids_.has_value()) throw UsageError{"eval needs either --file or --ids"};
    require_harmless({"--logits", logits_}, logits_signature, {{"--file", file_}});
    trace_.around({{"--file", file_}, {"--logits", logits_}}, [this] { work(); });
  }

 private:
  void work() {
    std::vector<TokenId> tokens = ids_ ? parse_ids(*ids_) : std::vector<TokenId>{};
    LoadOptions options = model_.load_options();
    const ModelInfo info = model_.inspect(options);
    if (file_) tokens = tokens_of_document(options.tokenizer.emplace(model_.tokenizer()), *file_, exact_);
    const std::int64_t starts = options.tokenizer ? std::ssize(options.tokenizer->start_tokens()) : 0;
    check(tokens, starts, info);
    options.context = std::min<std::int64_t>(info.context, std::ssize(tokens));  // A short text needs no more cache.
    if (against_) require_room_for_both(options);

    const LanguageModel model = model_.load(options);
    options.weights = against_;
    options.cache.reset();
    const auto reference = against_ ? std::optional{model_.load(options)} : std::nullopt;
    const Scorer scorer{model, reference, tokens, starts, logits_.has_value()};
    if (logits_) save_tensors(*logits_, {{"logits", scorer.logits()}});
    report({{"perplexity", scorer.perplexity()},
            {"loss", scorer.loss()},
            {"kl", scorer.mean_divergence()},
            {"tokens", tokens.size()}});
  }

  void check(std::span<const TokenId> tokens, std::int64_t starts, const ModelInfo& info) const {
    if (const TokenId largest = std::ranges::max(tokens); largest >= info.vocabulary) {
      throw Error{ErrorCode::invalid_argument,
                  fmt::format("the token id {} is outside the model's vocabulary of {}", largest, info.vocabulary)};
    }
    info.require_fit(starts + 1, "the shortest window");
    if (ids_) info.require_fit(std::ssize(tokens), "--ids");
    if (std::ssize(tokens) > info.context) {
      tell("note", fmt::format("the text has {} tokens, so it is read in windows of {}", tokens.size(), info.context));
    }
  }

  /// Loading checks one model at a time, and so would refuse the second only after the first was read.
  void require_room_for_both(LoadOptions options) const {
    const auto bytes_of = [](const ModelInfo& info) {
      return info.weight_bytes + info.cache_bytes + info.workspace_bytes;
    };
    const ModelInfo scored = model_.inspect(options);
    options.weights = against_;
    options.cache.reset();
    const ModelInfo reference = model_.inspect(options);
    const Device device = options.device ? *options.device : Device::current();
    if (const std::uint64_t free = device.free_memory(); bytes_of(scored) + bytes_of(reference) > free) {
      throw Error{
          ErrorCode::out_of_memory,
          fmt::format("{}: out of memory: --against holds the model twice, as {} in {} and {} in {}, and {} is free; "
                      "try a smaller format, a shorter --context or another --device",
                      device.id(), format_bytes(bytes_of(scored)), to_string(scored.weights),
                      format_bytes(bytes_of(reference)), to_string(reference.weights), format_bytes(free))};
    }
  }

  void report(const Json& result) const {
    if (model_.json()) {
      print_json(result);
      return;
    }
    for (const auto& [name, value] : result.items()) {
      if (!value.is_null()) print(fmt::format("{:<12}{:.7g}\n", name, value.get<double>()));
    }
  }

  ModelArguments model_;
  TraceFile trace_;
  std::optional<std::string> file_;
  bool exact_ = false;
  std::optional<std::string> ids_;
  std::optional<std::string> logits_;
  std::optional<Weights> against_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace ingot::cli
