#include <ingot/memory_pool.hpp>
#include <ingot/model.hpp>
#include <ingot/sequence.hpp>
#include <ingot/trainable_model.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

std::uint64_t bytes_in_use() { return MemoryPool{Device::cpu()}.statistics().in_use; }

auto loading(const ModelFolder& folder, const LoadOptions& options = {}) {
  return [&folder, options] { LanguageModel::load(folder.path(), options); };
}

TEST(Load, KeepsBf16AndRunsOtherTypesInF32) {
  EXPECT_EQ(LanguageModel::load(data_path("models/llama")).info().weights, Weights::bf16);
  EXPECT_EQ(LanguageModel::load(data_path("models/llama_sharded")).info().weights, Weights::f32);
  EXPECT_EQ(LanguageModel::load(data_path("models/gpt2")).info().weights, Weights::f32);
}

TEST(Load, ReadsReluWhereThereIsNoGate) {
  const ModelFolder folder{"gpt2", {{"activation_function", "relu"}}};
  const Config config = Config::load(folder.path() / "config.json");
  EXPECT_EQ(read_activation(config, "activation_function", "gelu", /*gated=*/false), Activation::relu);
}

TEST(Load, NamesWhatIsNotSupported) {
  for (const auto& [change, named] : std::vector<std::pair<Json, std::string>>{
           {{{"model_type", "mamba"}}, "\"mamba\", which is not supported; Ingot supports the architectures"},
           {{{"hidden_act", "relu2"}}, "relu2"},
           {{{"hidden_act", "relu"}}, "without a gate"},
           {{{"rope_parameters", {{"rope_type", "axial"}}}}, R"("rope_parameters.rope_type" is "axial")"},
           {{{"rope_scaling", {{"type", "dynamic"}, {"factor", 2}}}}, "dynamic"},
           {{{"partial_rotary_factor", 0.5}}, "partial_rotary_factor"},
           {{{"quantization_config", {{"bits", 4}}}}, "quantization_config"},
           {{{"is_causal", false}}, "is_causal"},
           {{{"transformers_weights", "other.safetensors"}}, "other.safetensors"},
       }) {
    EXPECT_THAT(loading(ModelFolder{"llama", change}), fails(ErrorCode::unsupported, "config.json", named));
  }
}

TEST(Load, NamesWhatIsWrongWithAConfigBeforeReadingAnyWeight) {
  const LoadOptions watched{.monitor = {.on_progress = [](const Progress&) { ADD_FAILURE(); }}};
  for (const auto& [change, named] : std::vector<std::pair<Json, std::string>>{
           {{{"model_type", nullptr}}, "\"model_type\" is missing"},
           {{{"hidden_size", "24"}}, R"("hidden_size" is "24", but must be an integer)"},
           {{{"num_attention_heads", 0}}, "\"num_attention_heads\" is 0"},
           {{{"vocab_size", 1'000'000'000'000}}, "\"vocab_size\" is 1000000000000"},
           {{{"vocab_size", 16'000'000}}, "[437, 24], but the model's configuration gives [16000000, 24]"},
           {{{"num_hidden_layers", 10'000}}, "no tensor \"model.layers.2."},
           {{{"tie_word_embeddings", false}}, "no tensor \"lm_head.weight\""},
           {{{"num_key_value_heads", 3}}, "config.json: SelfAttention: 4 query heads cannot share 3"},
           {{{"rms_norm_eps", -1}}, "config.json: rms_norm: epsilon is -1"},
           {{{"rope_parameters", {{"factor", nullptr}}}}, "\"rope_parameters.factor\" is missing"},
           {{{"eos_token_id", {1, "2"}}}, "eos_token_id"},
       }) {
    EXPECT_THAT(loading(ModelFolder{"llama", change}, watched), fails(ErrorCode::bad_file, named));
  }
}

TEST(Load, NamesHeadsThatDoNotDivideTheWidth) {
  EXPECT_THAT(loading(ModelFolder{"gpt2", {{"n_head", 4}}}), fails(ErrorCode::bad_file, "config.json: 4 heads", "15"));
}

TEST(Load, NamesAMissingOrCutOffFile) {
  for (const char* file : {"config.json", "model.safetensors.index.json", "model-00002-of-00003.safetensors"}) {
    const ModelFolder folder{"llama_sharded"};
    std::filesystem::resize_file(folder / file, std::filesystem::file_size(folder / file) / 2);
    EXPECT_THAT(loading(folder), fails(ErrorCode::bad_file, file, "cut off"));
    std::filesystem::remove(folder / file);
    EXPECT_THAT(loading(folder), fails(ErrorCode::bad_file, file));
  }
  EXPECT_THAT([] { LanguageModel::load(data_path("absent")); }, fails(ErrorCode::bad_file, "absent", "not a folder"));
}

TEST(Load, NamesAGenerationConfigWhoseValuesWouldBeUsedAndAreWrong) {
  const ModelFolder folder;
  folder.patch("generation_config.json", {{"top_p", 1.5}, {"top_k", 50.0}});
  EXPECT_EQ(LanguageModel::load(folder.path()).generate("a", {.max_tokens = 1}).tokens.size(), 1U);
  folder.patch("generation_config.json", {{"do_sample", true}});
  EXPECT_THAT([&] { LanguageModel::load(folder.path()).generate("a"); },
              fails(ErrorCode::bad_file, "generation_config.json: top_p"));
  std::filesystem::remove(folder / "generation_config.json");
  std::filesystem::create_symlink("gone", folder / "generation_config.json");
  EXPECT_THAT(loading(folder), fails(ErrorCode::bad_file, "generation_config.json: No such file"));
}

TEST(Load, RefusesJsonWithTooManyValuesBeforeBuildingThem) {
  const ModelFolder folder;
  write_file(folder / "config.json", "{\"a\": [" + std::string(5'000'000, ','));
  EXPECT_THAT(loading(folder), fails(ErrorCode::bad_file, "config.json", "more than 5000000 values"));
}

TEST(Load, HoldsATiedMatrixOnceThoughTheFileHasItTwiceAndEndsItsProgress) {
  const ModelFolder folder;
  const std::uint64_t once = LanguageModel::inspect(folder.path()).weight_bytes;
  NamedTensors tensors = load_tensors(folder.path());
  tensors["lm_head.weight"] = tensors.at("model.embed_tokens.weight");
  save_tensors(folder / "model.safetensors", tensors);
  tensors.clear();

  const std::uint64_t before = bytes_in_use();
  Progress last;
  const Monitor monitor{.on_progress = [&](const Progress& progress) { last = progress; },
                        .on_warning = [](const Warning& warning) { ADD_FAILURE() << warning.message; }};
  const auto model = LanguageModel::load(folder.path(), {.monitor = monitor});
  EXPECT_EQ(bytes_in_use() - before, once);
  EXPECT_EQ(model.info().weight_bytes, once);
  EXPECT_THAT(last.done, testing::AllOf(testing::Gt(0U), last.total));
}

TEST(Load, TakesATokenizerOfAnotherSizeButNoTokenPastTheEmbedding) {
  const LoadOptions quiet{.random_weights = true,
                          .monitor = {.on_warning = [](const Warning& warning) { ADD_FAILURE() << warning.message; }}};
  const auto generating = [&](int rows) {
    const auto model = LanguageModel::load(ModelFolder{"llama", {{"vocab_size", rows}}}.path(), quiet);
    return [model] { model.generate("The smith", {.max_tokens = 1}); };
  };
  EXPECT_NO_THROW(generating(1024)());
  EXPECT_THAT(generating(100), fails(ErrorCode::invalid_argument, "outside the model's vocabulary of 100"));
}

std::vector<float> logits_after_twenty(const ModelFolder& folder) {
  Sequence sequence{LanguageModel::load(folder.path())};
  for (TokenId token = 5; token < 25; ++token) sequence.append(token);
  const std::span logits = sequence.logits();
  return {logits.begin(), logits.end()};
}

// In transformers 5.27 neither changes a logit of `forward`.
TEST(Load, PassesOverAWindowThatTheFamilyDoesNotHave) {
  for (const char* family : {"llama", "gpt2"}) {
    EXPECT_EQ(logits_after_twenty(ModelFolder{family, {{"sliding_window", 2}, {"attention_chunk_size", 4}}}),
              logits_after_twenty(ModelFolder{family}));
  }
}

TEST(Load, ReadsTheFloatsThatPythonWrites) {
  const ModelFolder folder;
  const std::vector<float> expected = logits_after_twenty(folder);
  const std::string members =
      R"({"a": NaN, "b":[0,-Infinity], "c": Infinity, "d": "NaN \" NaN", "e": {"__float__": "Infinity"},)";
  write_file(folder / "config.json", members + read_file(folder / "config.json").substr(1));
  EXPECT_EQ(logits_after_twenty(folder), expected);
  const Config config = Config::load(folder / "config.json");
  EXPECT_THAT([&] { config.number("c"); }, fails(ErrorCode::bad_file, "\"c\" is Infinity, but must be a finite"));
  EXPECT_THAT([&] { config.number("e"); }, fails(ErrorCode::bad_file, "\"e\" is Infinity"));
  EXPECT_EQ(config.text("d"), "NaN \" NaN");
  EXPECT_THAT([&] { config.number("a"); }, fails(ErrorCode::bad_file, "\"a\" is NaN"));
}

TEST(Load, NeitherPassesOverNorPresumesAnAdapterInTheModelsOwnFolder) {
  const ModelFolder folder;
  std::filesystem::copy(data_path("training/llama_lora"), folder.path());
  EXPECT_THAT(loading(folder), fails(ErrorCode::unsupported, "adapter_config.json"));
  EXPECT_THAT([&] { TrainableModel::load(folder.path()); }, fails(ErrorCode::unsupported, "adapter_config.json"));
  EXPECT_NO_THROW(loading(folder, {.adapter = folder.path()})());
}

TEST(Load, ReadsAnAdaptersCopyOfTheTokenizerAsItsModelDoes) {
  const ModelFolder folder{"mistral"};  // Its type has the steps of tokenizer.json overrule those of the class.
  folder.patch("tokenizer.json", {{"normalizer", {{"type", "NFD"}}}});
  const TemporaryFolder adapter;
  TrainableModel::load(folder.path(), {.lora = LoraOptions{2}}).save(adapter.path());
  const std::vector<TokenId> expected = Tokenizer::load(folder.path()).encode("café");
  ASSERT_NE(Tokenizer::load(adapter.path()).encode("café"), expected);
  EXPECT_EQ(LanguageModel::load(folder.path(), {.adapter = adapter.path()}).tokenizer().encode("café"), expected);
}

TEST(Load, RefusesIntegerWeights) {
  const ModelFolder folder;
  NamedTensors tensors = load_tensors(folder.path());
  tensors["model.norm.weight"] = Tensor::zeros({24}, ElementType::i8);
  save_tensors(folder / "model.safetensors", tensors);
  EXPECT_THAT(loading(folder), fails(ErrorCode::unsupported, "model.norm.weight", "I8"));
}

TEST(Load, RefusesAModelLargerThanMemoryOrAContextPastItsLimit) {
  const ModelFolder folder{"llama", {{"hidden_size", 4'000'000}, {"vocab_size", 4'000'000}}};
  EXPECT_THAT(loading(folder, {.random_weights = true}), fails(ErrorCode::out_of_memory, "the model needs", "is free"));
  EXPECT_THAT(loading(ModelFolder{}, {.context = 601}), fails(ErrorCode::invalid_argument, "601", "600"));
}

TEST(Load, RefusesStoredTensorsThatTheModelHasNoPlaceFor) {
  EXPECT_THAT(loading(ModelFolder{"llama", {{"num_hidden_layers", 1}}}),
              fails(ErrorCode::bad_file, "\"model.layers.1."));
  EXPECT_THAT(loading(ModelFolder{"llama", {{"mlp_bias", false}}}), fails(ErrorCode::bad_file, "down_proj.bias"));
  EXPECT_THAT(loading(ModelFolder{"qwen3", {{"model_type", "llama"}}}), fails(ErrorCode::bad_file, "k_norm"));
}

TEST(Load, PassesOverStoredTensorsThatHaveNoPartInTheLogits) {
  const ModelFolder folder{"llama", {{"num_nextn_predict_layers", 1}}};
  const std::vector<float> expected = logits_after_twenty(folder);
  NamedTensors tensors = load_tensors(folder.path());
  const auto add = [&](const char* name) {
    tensors[name] = Tensor::zeros({3});
    save_tensors(folder / "model.safetensors", tensors);
  };
  for (const char* name :
       {"model.rotary_emb.inv_freq", "model.layers.0.self_attn.rotary_emb.cos_cached", "mtp.fc.weight",
        "model.vision_tower.blocks.0.weight", "model.layers.2.eh_proj.weight", "v_head.summary.bias"}) {
    add(name);
  }
  EXPECT_EQ(logits_after_twenty(folder), expected);
  add("score.weight");
  EXPECT_THAT(loading(folder), fails(ErrorCode::bad_file, "\"score.weight\", for which"));
}

TEST(Load, ReportsProgressAndFreesEverythingWhenCancelled) {
  const std::uint64_t before = bytes_in_use();
  Cancellation cancellation;
  const auto cancel_midway = [&](const Progress& progress) {
    if (progress.done > progress.total / 2) cancellation.cancel();
  };
  EXPECT_THAT(loading(ModelFolder{}, {.monitor = {.on_progress = cancel_midway, .cancellation = &cancellation}}),
              fails(ErrorCode::cancelled, "load"));
  EXPECT_EQ(bytes_in_use(), before);
}

TEST(Load, NeedsNoTokenizerUntilTextIsUsed) {
  const auto model = LanguageModel::load(data_path("models/gpt2"));
  EXPECT_THAT([&] { model.generate("iron"); }, fails(ErrorCode::bad_file, "tokenizer.json"));
}

TEST(Inspect, PredictsTheBuffersOfAFullContext) {
  for (const auto& [name, weights] :
       {std::pair{"llama", std::optional<Weights>{}}, {"gpt2", {}}, {"llama", Weights::q4}, {"gpt2", Weights::q8}}) {
    const ModelFolder folder{name};
    const std::uint64_t before = bytes_in_use();
    const ModelInfo info = LanguageModel::inspect(folder.path(), {.weights = weights, .context = 512});
    const auto model = LanguageModel::load(folder.path(), {.weights = weights, .context = 512});
    EXPECT_EQ(bytes_in_use() - before, info.weight_bytes);
    Sequence sequence{model};
    sequence.append(std::vector(512, 1));
    EXPECT_EQ(bytes_in_use() - before, info.weight_bytes + info.cache_bytes + info.workspace_bytes);

    std::filesystem::remove(folder / "model.safetensors");
    EXPECT_EQ(LanguageModel::inspect(folder.path(), {.weights = weights}).weight_bytes, info.weight_bytes);
  }
}

/// SmolLM2-135M's shape: 30 layers of width 576, with 3 of 9 heads for keys and an MLP of 1536, and a tied vocabulary.
ModelInfo small_llama(Weights weights, std::int64_t context) {
  return LanguageModel::inspect(data_path("../../bench/shapes/smollm2-135m"), {.weights = weights, .context = context});
}

TEST(Inspect, CountsTheWorkOfAToken) {
  constexpr std::int64_t layers = std::int64_t{30} * 576 * (2 * 576 + 2 * 192 + 3 * 1536);
  constexpr std::int64_t head = std::int64_t{49152} * 576;
  const ModelInfo info = small_llama(Weights::bf16, 1);
  EXPECT_EQ(info.token_operations, 2 * layers);
  EXPECT_EQ(info.token_bytes, 2 * (layers + head));
}

TEST(Inspect, ChargesALongerContextForItsCacheAlone) {
  const ModelInfo shorter = small_llama(Weights::q4, 768);
  const ModelInfo longer = small_llama(Weights::q4, 7680);
  EXPECT_EQ(longer.cache_bytes, 10 * shorter.cache_bytes);
  EXPECT_EQ(longer.weight_bytes + longer.workspace_bytes, shorter.weight_bytes + shorter.workspace_bytes);
}

TEST(Load, NeverHoldsTheUnquantizedModel) {
  const ModelFolder folder{"llama", {{"vocab_size", 1 << 14}, {"hidden_size", 256}, {"tie_word_embeddings", true}}};
  const std::uint64_t before = bytes_in_use();
  std::uint64_t most = 0;
  const auto watch = [&](const Progress& /*progress*/) { most = std::max(most, bytes_in_use() - before); };
  const auto model = LanguageModel::load(
      folder.path(), {.weights = Weights::q4, .random_weights = true, .monitor = {.on_progress = watch}});
  EXPECT_GT(most, model.info().weight_bytes);
  EXPECT_LT(most, model.info().weight_bytes + (3 << 20)) << "the vocabulary alone has 16 MiB in f32";
}

/// Predicts the token that follows the latest in the vocabulary, by a step that its config names. It may
/// lack the rows of the last tokens.
class Counter final : public Model {
 public:
  explicit Counter(const Config& config) {
    const std::int64_t step = config.size("step");
    const std::int64_t rows = config.size("rows", size);
    std::vector<float> table(rows * size);
    for (std::int64_t token = 0; token < rows; ++token) table[token * size + (token + step) % size] = 1;
    table_ = Tensor::from(table, {rows, size});
  }

  ModelSizes sizes() const override { return {.vocabulary = size, .context = 20}; }
  Tensor forward(const Tensor& tokens, Context& /*context*/) const override { return embedding(table_, tokens); }
  Tensor head(const Tensor& hidden) const override { return hidden; }

 private:
  static constexpr std::int64_t size = 10;
  Tensor table_;
};

void register_counter() {
  register_model("counter", [](const Config& config, const Parameters& parameters) {
    parameters.skip("model.");  // Its folder is a Llama's.
    return std::make_unique<Counter>(config);
  });
}

TEST(Model, OneWrittenOutsideTheLibraryGenerates) {
  register_counter();
  const ModelFolder folder{"llama", {{"model_type", "counter"}, {"step", 3}}};
  EXPECT_THAT(LanguageModel::load(folder.path()).generate(std::vector{9, 2}).tokens, ElementsAre(5, 8, 1));
  EXPECT_THAT(model_types(), testing::IsSupersetOf({"counter", "gpt2", "llama"}));
  EXPECT_TRUE(std::ranges::is_sorted(model_types()));
}

TEST(Model, ItsBadIndexEndsAGenerationOnEveryDevice) {
  register_counter();
  const ModelFolder folder{"llama", {{"model_type", "counter"}, {"step", 3}, {"rows", 6}}};
  for (const Device device : Device::enumerate()) {
    const auto model = LanguageModel::load(folder.path(), {.device = device});
    const auto generate = [&](std::int64_t count) { return model.generate(std::vector{2}, {.max_tokens = count}); };
    EXPECT_THAT([&] { generate(3); }, fails(ErrorCode::invalid_argument, "id 8", "6 rows")) << device.id();
    EXPECT_THAT(generate(2).tokens, ElementsAre(5, 8)) << device.id();
  }
}

}  // namespace
}  // namespace ingot::test
