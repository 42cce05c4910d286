// The two tests of llama-bench: a prompt, with logits for its last token only, and tokens one by one, with logits for
// each. A third times `generate`, which on a GPU leaves the logits there. With --parallel the second is that of
// llama-batched-bench, through an Engine.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <ingot/ceilings.hpp>
#include <ingot/memory_pool.hpp>
#include <ingot/ops.hpp>
#include <ingot/sequence.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "engine_arguments.hpp"
#include "model_arguments.hpp"
#include "shares.hpp"
#include "terminal.hpp"
#include "trace_file.hpp"

namespace ingot::cli {
namespace {

std::vector<TokenId> varied_tokens(std::int64_t count, std::int64_t vocabulary, std::int64_t first = 0) {
  std::vector<TokenId> tokens(count);
  constexpr std::int64_t stride = 7919;  // A prime, so that the tokens spread over the vocabulary.
  for (std::int64_t i = 0; i < count; ++i) tokens[i] = static_cast<TokenId>((first + i * stride) % vocabulary);
  return tokens;
}

using Clock = std::chrono::steady_clock;

double per_second(std::size_t tokens, std::chrono::duration<double> time) {
  return static_cast<double>(tokens) / time.count();
}

double median_of(std::int64_t repeats, const std::function<double()>& measure) {
  std::vector<double> speeds(repeats);
  std::ranges::generate(speeds, measure);
  std::ranges::sort(speeds);
  return (speeds[(repeats - 1) / 2] + speeds[repeats / 2]) / 2;
}

/// The median speed of appending `tokens` in runs of `step`, after one run that is not timed.
double appending_speed(Sequence& sequence, std::span<const TokenId> tokens, std::size_t step, std::int64_t repeats) {
  const std::int64_t depth = sequence.size();
  const auto speed_of = [&](std::span<const TokenId> all) {
    const auto start = Clock::now();
    for (std::size_t done = 0; done < all.size(); done += step) {
      sequence.append(all.subspan(done, step));
      sequence.logits();
    }
    const double speed = per_second(all.size(), Clock::now() - start);
    sequence.truncate(depth);
    return speed;
  };
  speed_of(tokens.first(step));
  return median_of(repeats, [&] { return speed_of(tokens); });
}

/// The same for `count` greedy tokens after the first, which comes with the prompt.
double sampling_speed(const LanguageModel& model, std::span<const TokenId> prompt, std::int64_t count,
                      std::int64_t repeats) {
  const auto speed_of = [&](std::int64_t tokens) {
    const GenerateOptions greedy{
        .max_tokens = tokens + 1, .end_tokens = std::vector<TokenId>{}, .model_settings = false};
    std::vector<Clock::time_point> times;
    model.generate(prompt, greedy, [&](const Token& /*token*/) { times.push_back(Clock::now()); });
    return per_second(times.size() - 1, times.back() - times.front());
  };
  speed_of(1);
  return median_of(repeats, [&] { return speed_of(count); });
}

/// The total speed of `count` greedy tokens for each of several sequences, which share no token. A first round puts
/// their `depth` tokens into the cache, so each later one starts with the step that follows those.
double parallel_speed(const LanguageModel& model, std::int64_t sequences, std::int64_t depth, std::int64_t count,
                      std::int64_t repeats) {
  Engine engine{model, {.parallel = sequences, .kept_tokens = sequences * (depth + count + 2 * KvCache::page_tokens)}};
  const auto speed_of = [&](std::int64_t tokens) {
    const GenerateOptions greedy{
        .max_tokens = tokens, .end_tokens = std::vector<TokenId>{}, .model_settings = false, .decode = false};
    std::vector<Reply> replies;
    replies.reserve(sequences);
    const auto start = Clock::now();
    for (std::int64_t i = 0; i < sequences; ++i) {
      replies.push_back(
          engine.submit({.tokens = varied_tokens(depth + 1, model.info().vocabulary, i), .generation = greedy}));
    }
    std::size_t generated = 0;
    for (Reply& reply : replies) generated += reply.wait().tokens.size();
    return per_second(generated, Clock::now() - start);
  };
  speed_of(count);
  return median_of(repeats, [&] { return speed_of(count); });
}

/// Random weights report their progress as f32 values, and have no file to give it a total.
Monitor with_random_total(Monitor monitor, const ModelInfo& info) {
  const std::uint64_t total = storage_size(ElementType::f32, info.parameters);
  monitor.on_progress = [show = monitor.on_progress, total](Progress progress) {
    if (progress.stage == "load" && progress.total == 0) progress.total = total;
    show(progress);
  };
  return monitor;
}

class Bench final : public Command {
 public:
  Bench() : Command{"bench", "Measure how fast a model reads and writes tokens"} {}

  void declare(Arguments& arguments) override {
    constexpr Range<std::int64_t> tokens{0, std::numeric_limits<TokenId>::max()};
    model_.declare(arguments);
    model_.declare_cache(arguments);
    model_.declare_draft(arguments, "off");
    trace_.declare(arguments);
    arguments.flag("--random-weights", random_weights_, "Needs only config.json");
    arguments.flag("--no-ceilings", no_ceilings_, "Do not measure the device's arithmetic and memory bandwidth");
    arguments.option("--prompt N", prompt_, tokens, "Tokens to read at once (default: 512; 0 skips the test)");
    arguments.option("--generate N", generate_, tokens, "Tokens to take one by one (default: 128; 0 skips the test)");
    arguments.option("--sample N", sample_, tokens, "Tokens to generate as `run` does; needs a tokenizer (default: 0)");
    arguments.option("--depth N", depth_, tokens, "Tokens in the cache before each test (default: 0)");
    arguments.option("--parallel N", parallel_, parallel_range,
                     "Generate for this many sequences at once, and give their total");
    arguments.option("--repeat N", repeat_, {1, 10000}, "Runs of each test, of which the median counts (default: 3)");
  }

  void run() override {
    Json result;
    trace_.around({}, [&] { result = run_tests(); });
    // After the tests, so that neither their trace nor their peak of memory has the measurement in it.
    const Ceilings ceilings = no_ceilings_ ? Ceilings{} : measure_ceilings(info_.weights, device_);
    add_shares(result, ceilings, info_, depth_.value_or(0));
    if (model_.json()) {
      print_json(result);
    } else {
      print(describe_shares(result));
    }
  }

 private:
  Json run_tests() {
    const std::int64_t prompt = prompt_.value_or(512);
    const std::int64_t generate = generate_.value_or(128);
    const std::int64_t sample = sample_.value_or(0);
    const std::int64_t depth = depth_.value_or(0);
    const std::int64_t repeats = repeat_.value_or(3);
    const std::int64_t longest = depth + std::max({prompt, generate, sample > 0 ? sample + 1 : 0});
    LoadOptions options = model_.load_options();
    options.random_weights = random_weights_;
    if (!options.draft) options.draft = Draft::off;
    const ModelInfo expected = model_.inspect(options);
    expected.require_fit(longest, "the longest test");
    if (random_weights_) options.monitor = with_random_total(options.monitor, expected);
    if (sample > 0) options.tokenizer = model_.tokenizer();
    const std::filesystem::path folder = model_.location().folder(/*weights=*/!random_weights_);
    const auto start = Clock::now();
    const LanguageModel model = LanguageModel::load(folder, options);
    const std::chrono::duration<double> load_time = Clock::now() - start;
    info_ = model.info();
    device_ = model.device();
    const auto tokens = [&](std::int64_t count) { return varied_tokens(count, model.info().vocabulary); };

    Sequence sequence{model};
    sequence.reserve(longest);
    sequence.append(tokens(depth), {.monitor = options.monitor});
    const auto measure = [&](const char* label, std::int64_t count, const std::function<double()>& test) -> Json {
      if (count == 0) return nullptr;
      const double speed = test();
      if (!model_.json()) print(fmt::format("{:<9}{:>6} tokens {:>10.1f} tokens/s\n", label, count, speed));
      return speed;
    };
    const auto at_once = [&] { return appending_speed(sequence, tokens(prompt), prompt, repeats); };
    const auto one_by_one = [&] {
      return parallel_ ? parallel_speed(model, *parallel_, depth, generate, repeats)
                       : appending_speed(sequence, tokens(generate), 1, repeats);
    };
    const auto sampled = [&] { return sampling_speed(model, tokens(depth + 1), sample, repeats); };
    return Json{{"prompt_tokens_per_second", measure("prompt", prompt, at_once)},
                {"generated_tokens_per_second", measure("generate", generate, one_by_one)},
                {"sampled_tokens_per_second", measure("sample", sample, sampled)},
                {"load_seconds", load_time.count()},
                {"device", model.device().id()},
                {"parallel", parallel_.value_or(1)},
                {"threads", cpu_threads()},
                {"cpu_path", cpu_path()},
                {"weights", to_string(model.info().weights)},
                {"peak_buffer_bytes", MemoryPool{model.device()}.statistics().peak}};
  }

  ModelArguments model_;
  TraceFile trace_;
  bool random_weights_ = false;
  bool no_ceilings_ = false;
  std::optional<std::int64_t> prompt_;
  std::optional<std::int64_t> generate_;
  std::optional<std::int64_t> sample_;
  std::optional<std::int64_t> depth_;
  std::optional<std::int64_t> parallel_;
  std::optional<std::int64_t> repeat_;
  ModelInfo info_;  ///< Of the model that was tested, as is the device.
  Device device_ = Device::cpu();
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace ingot::cli
