#include "ops/sampling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ingot/stream.hpp>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/cpu/sampling.hpp"
#include "ops/dispatch.hpp"

namespace ingot {
namespace {

static_assert(INGOT_LOGPROB_ENTRIES == 1 + max_top_logprobs);

/// Never 0 or infinite, which would make NaN of the score of a masked token or of the likeliest.
float positive_float(double value) {
  using Limits = std::numeric_limits<float>;
  return static_cast<float>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

void check_row(const SampleRow& row, std::int64_t vocabulary, Device device) {
  ops::check_options(row.options);
  if (ops::needs_cpu(row.options) && device != Device::cpu()) {
    fail(ErrorCode::unsupported, "sample: top_h, typical_p and the cutoffs need the CPU, not {}", device.id());
  }
  TokenId previous = -1;
  for (const LogitChange& change : row.changes) {
    require(change.token > previous && change.token < vocabulary,
            "sample: the changes must name tokens below {} in rising order, but one names {}", vocabulary,
            change.token);
    previous = change.token;
  }
  const std::int64_t words = divide_up(vocabulary, ops::mask_word_bits);
  require(row.mask.empty() || std::ssize(row.mask) == words, "sample: a mask has {} words, not {}", row.mask.size(),
          words);
  require(row.logprobs.value_or(0) >= 0 && row.logprobs.value_or(0) <= max_top_logprobs,
          "logprobs is {}, but must be from 0 to {}", row.logprobs.value_or(0), max_top_logprobs);
  require(row.given.value_or(0) >= 0 && row.given.value_or(0) < vocabulary,
          "sample: token {} is given, but there are {} logits", row.given.value_or(0), vocabulary);
}

std::vector<TokenValue> read_token_values(const Tensor& words) {
  std::vector<TokenValue> values(words.shape().count() / 2);
  if (!values.empty()) Stream::current(words.device()).copy(values, words.buffer());
  return values;
}

}  // namespace

void ops::check_options(const SamplerOptions& options) {
  require(options.repetition_penalty > 0 && std::isfinite(options.repetition_penalty),
          "repetition_penalty is {}, but must be positive", options.repetition_penalty);
  require(options.temperature >= 0 && std::isfinite(options.temperature), "temperature is {}, but must be 0 or more",
          options.temperature);
  require(options.top_k >= 0, "top_k is {}, but must be 0 or more", options.top_k);
  require(options.top_p >= 0 && options.top_p <= 1, "top_p is {}, but must be from 0 to 1", options.top_p);
  require(options.min_p >= 0 && options.min_p <= 1, "min_p is {}, but must be from 0 to 1", options.min_p);
  for (const auto& [name, share] : {std::pair{"top_h", options.top_h.value_or(1)}, {"typical_p", options.typical_p}}) {
    require(share > 0 && share <= 1, "{} is {}, but must be above 0 and at most 1", name, share);
  }
  for (const auto& [name, cutoff] :
       {std::pair{"epsilon_cutoff", options.epsilon_cutoff}, {"eta_cutoff", options.eta_cutoff}}) {
    require(cutoff >= 0 && cutoff < 1, "{} is {}, but must be 0 or more and below 1", name, cutoff);
  }
}

bool ops::needs_cpu(const SamplerOptions& options) {
  return options.top_h || options.typical_p < 1 || options.epsilon_cutoff > 0 || options.eta_cutoff > 0;
}

SampleSettings ops::settings_of(const SampleRow& row, std::int64_t vocabulary, std::vector<std::int32_t>& lists) {
  const SamplerOptions& options = row.options;
  const auto end_of_lists = [&lists] { return static_cast<std::int32_t>(lists.size()); };
  SampleSettings settings{.coldness = options.temperature == 0 ? 0 : positive_float(1 / options.temperature),
                          .top_k = static_cast<std::int32_t>(options.top_k < vocabulary ? options.top_k : 0),
                          .top_p = static_cast<float>(options.top_p),
                          .min_p = static_cast<float>(options.min_p),
                          .random = row.random,
                          .given = row.given.value_or(-1),
                          .logprobs = static_cast<std::int32_t>(row.logprobs.value_or(-1)),
                          .mask = row.mask.empty() ? -1 : end_of_lists(),
                          .changes = static_cast<std::int32_t>(row.changes.size()),
                          .top_h = options.top_h ? positive_float(*options.top_h) : 0,
                          .typical_p = static_cast<float>(options.typical_p),
                          .epsilon_cutoff = static_cast<float>(options.epsilon_cutoff),
                          .eta_cutoff = static_cast<float>(options.eta_cutoff)};
  lists.insert(lists.end(), row.mask.begin(), row.mask.end());
  settings.first_change = end_of_lists();
  for (const LogitChange& change : row.changes) {
    const float penalty = change.is_repeated ? positive_float(options.repetition_penalty) : 1;
    lists.insert(lists.end(),
                 {change.token, std::bit_cast<std::int32_t>(penalty), std::bit_cast<std::int32_t>(change.bias)});
  }
  return settings;
}

void ops::include_row(Sample& op, const SampleSettings& row) {
  const bool draws = row.given < 0 && row.coldness > 0;
  op.draws = op.draws || draws;
  op.cuts_top_k = op.cuts_top_k || (draws && row.top_k > 0);
  op.cuts_top_p = op.cuts_top_p || (draws && row.top_p < 1);
  op.scores = op.scores || row.logprobs >= 0;
}

std::vector<Tensor> ops::dispatch_sample(const Sample& op, const Tensor& logits, const Tensor& settings,
                                         const Tensor& lists) {
  const std::int64_t rows = logits.shape()[0];
  std::vector results{
      tensor::placeholder({rows, 2}, ElementType::i32, logits.device()),
      tensor::placeholder({rows, op.scores ? INGOT_LOGPROB_ENTRIES : 0, 2}, ElementType::i32, logits.device())};
  dispatch({"sample", op, {logits, settings, lists}, results});
  return results;
}

ScoredToken ops::result_of(const SampleSettings& row, TokenValue choice, std::span<const TokenValue> logprobs) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  require(choice.value < infinity, "sample: the logit of token {} is {}; the weights may be damaged", choice.token,
          choice.value);
  require(choice.value > -infinity, "sample: every token is masked");
  ScoredToken result{.token = choice.token};
  if (row.logprobs < 0) return result;
  result.logprob = logprobs.front().value;
  for (const TokenValue& entry : logprobs.subspan(1, row.logprobs)) {
    if (entry.token >= 0) result.top.push_back({entry.token, entry.value});
  }
  return result;
}

TokenId ops::choose_on_host(const SampleRow& row, std::span<const float> logits, std::vector<std::int32_t>& lists,
                            std::vector<float>& scratch) {
  lists.clear();
  scratch.resize(cpu::sampling_arrays * logits.size());
  SampleSettings settings = settings_of(row, std::ssize(logits), lists);
  settings.logprobs = -1;
  return result_of(settings, cpu::choose_token(settings, lists.data(), logits, scratch.data()), {}).token;
}

ScoredToken ops::score_on_host(TokenId token, std::int64_t top, std::span<const float> logits) {
  const SampleSettings settings{.given = token, .logprobs = static_cast<std::int32_t>(top), .mask = -1};
  const TokenValue choice = cpu::choose_token(settings, nullptr, logits, nullptr);
  std::array<TokenValue, INGOT_LOGPROB_ENTRIES> logprobs{};
  cpu::score_tokens(token, logits, std::span{logprobs}.first(1 + top));
  return result_of(settings, choice, logprobs);
}

std::vector<ScoredToken> sample(const Tensor& logits, std::span<const SampleRow> rows) {
  const Shape& shape = logits.shape();
  require(shape.rank() == 2 && shape[0] == std::ssize(rows) && shape[1] > 0,
          "sample: the logits are {}, but must be [{}, vocabulary]", logits, rows.size());
  if (rows.empty()) return {};
  ops::Sample op;
  std::vector<SampleSettings> settings;
  std::vector<std::int32_t> lists;
  for (const SampleRow& row : rows) {
    check_row(row, shape[1], logits.device());
    ops::include_row(op, settings.emplace_back(ops::settings_of(row, shape[1], lists)));
  }
  const Tensor words = Tensor::empty({shape[0], ops::sample_settings_words}, ElementType::i32, logits.device());
  Stream::current(logits.device()).copy(words.buffer(), settings);
  const std::vector<Tensor> outputs =
      ops::dispatch_sample(op, logits, words, Tensor::from(lists, {std::ssize(lists)}, logits.device()));

  const std::vector<TokenValue> choices = read_token_values(outputs[0]);
  const std::vector<TokenValue> logprobs = read_token_values(outputs[1]);
  const std::size_t entries = logprobs.size() / rows.size();
  std::vector<ScoredToken> results;
  results.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    results.push_back(ops::result_of(settings[i], choices[i], std::span{logprobs}.subspan(i * entries, entries)));
  }
  return results;
}

Sampler::Sampler(const SamplerOptions& options) : options_{options}, random_{options.seed} {
  ops::check_options(options);
}

TokenId Sampler::sample(std::span<const float> logits, std::span<const TokenId> history) {
  changes_.clear();
  if (options_.repetition_penalty != 1) {
    is_seen_.assign(logits.size(), false);
    changes_.reserve(logits.size());
    lists_.reserve(INGOT_CHANGE_WORDS * logits.size());
    for (const TokenId token : history) {
      require(token >= 0 && token < std::ssize(logits), "sample: the history has token {}, but there are {} logits",
              token, logits.size());
      if (!is_seen_[token]) changes_.push_back({.token = token, .is_repeated = true});
      is_seen_[token] = true;
    }
  }
  return ops::choose_on_host({options_, ops::next_random(random_), changes_}, logits, lists_, scratch_);
}

}  // namespace ingot
