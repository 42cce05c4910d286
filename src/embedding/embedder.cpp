#include <algorithm>
#include <ingot/embedding.hpp>
#include <ingot/layers.hpp>
#include <ingot/tape.hpp>
#include <utility>

#include "base/fail.hpp"
#include "embedding/pooling.hpp"
#include "embedding/text_model.hpp"
#include "io/hub/model_files.hpp"
#include "models/families/families.hpp"

namespace ingot {
namespace {

using sentences::Pooling;
using sentences::SentenceFiles;
using sentences::TokenizedText;

/// What a module does to a pooled vector.
using VectorStep = std::function<void(std::vector<float>&)>;

/// `width` is that of its input, and becomes that of its result.
VectorStep read_dense(const std::filesystem::path& folder, std::int64_t& width) {
  const Config config = Config::load(folder / hub::config_file);
  const std::string activation = config.text("activation_function", "torch.nn.modules.activation.Tanh");
  const bool has_tanh = activation.ends_with(".Tanh");
  if (!has_tanh && !activation.ends_with(".Identity")) config.refuse("activation_function", "Identity and Tanh");
  if (config.flag("use_residual", false)) config.refuse("use_residual");
  const std::int64_t in = std::exchange(width, config.size("out_features"));
  const Linear product{Parameters::open(folder, Device::cpu(), {.frozen = Weights::f32}).scope("linear"),
                       {in, width, config.flag("bias", true)}};
  return [=](std::vector<float>& vector) {
    const Tensor result = product(Tensor::from(vector, {in}, Device::cpu()));
    vector = (has_tanh ? tanh(result) : result).to_vector();
  };
}

/// What sentence-transformers takes for a model that has none of its files.
Pooling::Mode usual_pooling(const Config& config) {
  const std::vector<std::string> classes = config.texts("architectures");
  return !classes.empty() && classes.front().ends_with("ForCausalLM") ? Pooling::Mode::last : Pooling::Mode::mean;
}

}  // namespace

struct Embedder::State : sentences::TextModel {
  State(models::Loader loader, SentenceFiles sentence_files, const LoadOptions& options)
      : TextModel{std::move(loader), std::move(sentence_files), options}, pooling{{usual_pooling(files.config)}} {
    constexpr std::string_view supported = "Pooling, and then any of Dense and Normalize";
    const std::vector<SentenceFiles::Module>& modules = files.modules;
    if (!modules.empty() && modules.front().kind != "Pooling") files.refuse(modules.front(), supported);
    if (!modules.empty()) {
      const SentenceFiles::Module& own = modules.front();  // Loading a config that is missing names that fault.
      pooling = Pooling::read(own.config.empty() ? Config::load(own.folder / hub::config_file) : own.config);
    }
    dimensions = loaded.width * std::ssize(pooling.modes);
    for (std::size_t i = 1; i < modules.size(); ++i) {
      normalizes = modules[i].kind == "Normalize";
      if (!normalizes && modules[i].kind != "Dense") files.refuse(modules[i], supported);
      modules[i].require_pooled_input();
      steps.push_back(normalizes ? VectorStep{sentences::normalize} : read_dense(modules[i].folder, dimensions));
    }
    dimensions = std::min(dimensions, files.settings.size("truncate_dim", dimensions));
    files.prompt(std::nullopt);  // Better to fail now than with every text.
  }

  /// With the tokens that go around a text, which are never cut.
  TokenizedText enclosed(std::vector<TokenId> tokens, std::size_t index, const ReadOptions& options) const {
    const std::span start = tokenizer().start_tokens();
    const std::span closing = tokenizer().closing_tokens();
    const std::size_t too_many = excess(start.size() + tokens.size() + closing.size(), index, options);
    cut(tokens, tokens.size() - std::min(too_many, tokens.size()));
    tokens.insert(tokens.begin(), start.begin(), start.end());
    tokens.insert(tokens.end(), closing.begin(), closing.end());
    tokens.shrink_to_fit();
    return {std::move(tokens)};
  }

  Embeddings embed(std::span<const TokenizedText> texts, std::size_t prompt_tokens, const EmbedOptions& options) const {
    const std::int64_t kept = options.dimensions.value_or(dimensions);
    require(kept >= 1 && kept <= dimensions, "dimensions is {}, but the model has 1 to {}", kept, dimensions);
    Embeddings result{std::vector<std::vector<float>>(texts.size())};
    const auto pool = [&](std::size_t index, std::span<const float> rows) {
      result.vectors[index] = pooling(rows, loaded.width, prompt_tokens);
    };
    result.tokens = read(texts, pool, options.reading);
    for (std::vector<float>& vector : result.vectors) {
      for (const VectorStep& step : steps) step(vector);
      vector.resize(kept);
      if (options.normalize || (normalizes && kept < dimensions)) sentences::normalize(vector);
      sentences::require_finite(vector);
    }
    return result;
  }

  Pooling pooling;
  std::vector<VectorStep> steps;
  bool normalizes = false;
  std::int64_t dimensions = 0;
};

Embedder Embedder::load(const std::filesystem::path& folder, const LoadOptions& options) {
  const io::ModelSource source{folder};
  source.require_existing();
  SentenceFiles files{source};
  if (sentences::use_of(files.config, source) == ModelUse::reranking) {
    fail(ErrorCode::unsupported, "{}: the model scores pairs of texts, and was not made to embed one", folder.string());
  }
  return Embedder{std::make_shared<const State>(models::Loader{folder, options, options.random_weights, nullptr},
                                                std::move(files), options)};
}

const ModelInfo& Embedder::info() const noexcept { return state_->loaded.info; }

std::int64_t Embedder::dimensions() const noexcept { return state_->dimensions; }

Embeddings Embedder::embed(const std::vector<std::string>& texts, const EmbedOptions& options) const {
  require(!options.prompt || !options.prompt_name, "there is both a prompt and the name of one");
  const State& state = *state_;
  const std::string markup = options.prompt ? "" : state.files.prompt(options.prompt_name);
  const std::string own_prompt = options.prompt.value_or("");
  const std::span start = state.tokenizer().start_tokens();

  std::vector<TokenizedText> tokenized;
  tokenized.reserve(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    options.reading.monitor.report({"prompt"});
    std::vector<TokenId> tokens = state.encode(markup, own_prompt + texts[i], i, options.reading);
    tokenized.push_back(state.enclosed(std::move(tokens), i, options.reading));
  }
  const bool has_prompt = !markup.empty() || !own_prompt.empty();
  const std::size_t prompt_tokens =
      has_prompt && !texts.empty() ? start.size() + state.encode(markup, own_prompt, 0, options.reading).size() : 0;
  return state.embed(tokenized, prompt_tokens, options);
}

Embeddings Embedder::embed_tokens(const std::vector<std::vector<TokenId>>& texts, const EmbedOptions& options) const {
  require(!options.prompt && !options.prompt_name, "tokens take no prompt");
  const std::span start = state_->tokenizer().start_tokens();
  const std::span closing = state_->tokenizer().closing_tokens();
  std::vector<TokenizedText> tokenized;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::span<const TokenId> all = texts[i];
    require(all.size() >= start.size() + closing.size() && std::ranges::equal(all.first(start.size()), start) &&
                std::ranges::equal(all.last(closing.size()), closing),
            "{} lacks the tokens that the model puts around a text, so its ids may be another tokenizer's; send texts",
            sentences::name_of_text(i, options.reading));
    const std::span words = all.subspan(start.size(), all.size() - start.size() - closing.size());
    tokenized.push_back(state_->enclosed({words.begin(), words.end()}, i, options.reading));
  }
  return state_->embed(tokenized, 0, options);
}

}  // namespace ingot
