// Layers, optimizers, and a family of one's own. usage: training SCRATCH SAVED
#include <algorithm>
#include <fstream>
#include <ingot/ingot.hpp>

#include "check.hpp"

namespace {

using namespace ingot;
using compatibility::fails_with;
using compatibility::near;
namespace fs = std::filesystem;

void use_parameters(const fs::path& scratch) {
  const Parameters parameters{Device::cpu(),
                              {.seed = 1, .deviation = 0.1, .precision = ElementType::f32, .monitor = {}}};
  const Parameters scope = parameters.scope("part").scope(0);
  CHECK(near(scope.tensor("vector", {1}, Initial{.mean = 3, .deviation = 0}).to_vector(), {3}));
  CHECK(scope.matrix("matrix", 2, 3, MatrixOptions{.initial = Initial{0, 1}, .transposed = true, .least_bits = 8})
            .shape()[0] == 3);
  CHECK(scope.tensors().contains("part.0.vector") && parameters.trainable().size() == 2 &&
        scope.device() == Device::cpu());

  save_tensors(scratch / "parameters.safetensors", parameters.tensors());
  const ParameterOptions fixed{.frozen = Weights::f32, .lora = std::nullopt, .adapter = std::nullopt};
  const Parameters opened = Parameters::open(scratch / "parameters.safetensors", Device::cpu(), fixed);
  CHECK(opened.body("absent", "part.0.vector").contains("part.0.matrix") && opened.unused().size() == 2);
  CHECK(opened.scope("other").stored_as("part.0").contains("matrix"));
  opened.skip("part.0.vector");
  CHECK(opened.unused() == std::vector<std::string>{"part.0.matrix"});
}

template <class Kind, class Options>
void use_optimizer(const Options& options) {
  const Parameters parameters;
  const Mlp mlp{parameters, MlpOptions{.in = 2,
                                       .hidden = 8,
                                       .out = 1,
                                       .activation = Activation::swiglu,
                                       .bias = true,
                                       .transposed = false,
                                       .names = MlpNames{.up = "u", .down = "d", .gate = "g"}}};
  const Optimizer optimizer = Kind{parameters, options};
  const Tensor x = Tensor::from(std::vector{1.0F, 2.0F}, {1, 2});
  const auto loss = [&] { return mean_squared_error(mlp(x), sum(reshape(x, {1, 1, 2}), -1)); };
  const float first = loss().to_vector()[0];
  const GradientSum total{parameters.trainable()};
  optimizer.set_learning_rate(0.01);
  for (int i = 0; i < 5; ++i) {
    const Tape tape;
    total.clear();
    total.add(tape.gradients(loss()));
    const OptimizerStep step = optimizer.step(total.gradients());
    CHECK(step.gradient_norm.to_vector()[0] > 0 && step.learning_rate.to_vector()[0] <= 0.0101);
  }
  CHECK(loss().to_vector()[0] < first);
  Kind{parameters.trainable(), options}.restore(optimizer.state());
}

void use_config(const Config& config) {
  CHECK(config.contains("width") && !config.contains("none") && config.is_null("none") &&
        config.section("none").empty());
  CHECK(config.integer("absent", -1) == -1 && config.number("width") == 8 && config.flag("absent", true));
  CHECK(config.text("model_type") == "own" && config.texts("names").size() == 1 && config.integers("width")[0] == 8);
  CHECK(config.size("absent", Config::max_size) >= 1 << 24 &&
        fails_with(ErrorCode::unsupported, [&] { config.refuse("width", "16"); }));
  CHECK(read_activation(config, "absent", "silu", true) == Activation::swiglu);
  CHECK(read_rope(config, 4).theta == 10000 && read_rope(config, config.section("absent"), 4, 5).theta == 5);
}

class OwnModel final : public Model {
 public:
  OwnModel(std::int64_t width, const Parameters& parameters)
      : tokens_{parameters.scope("tokens"), parameters.scope("head"),
                TokenEmbeddingOptions{.vocabulary = 256, .width = width, .tied = true}},
        places_{parameters.scope("places"), EmbeddingOptions{.rows = 32, .width = width}},
        first_norm_{parameters.scope("first"), NormOptions{.width = width, .epsilon = 1e-5, .adds_one = false}},
        last_norm_{parameters.scope("last"), {.width = width, .adds_one = true}},
        rope_{RopeOptions{.head_size = 4,
                          .theta = 100,
                          .scaling = RopeScaling::llama3,
                          .factor = 2,
                          .low_frequency_factor = 1,
                          .high_frequency_factor = 4,
                          .original_context = 16},
              parameters.device()},
        attention_{parameters.scope("attention"), SelfAttentionOptions{.width = width,
                                                                       .heads = 2,
                                                                       .kv_heads = 1,
                                                                       .head_size = 4,
                                                                       .bias = true,
                                                                       .attention = {},
                                                                       .output_bias = false,
                                                                       .head_norm = NormOptions{4}}},
        mix_{parameters.scope("mix"), LinearOptions{.in = width, .out = width, .bias = false, .transposed = false}} {}

  ModelSizes sizes() const override { return {.vocabulary = 256, .context = 32}; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    CHECK(tokens.shape()[0] % context.sequences() == 0);
    Tensor x = tokens_(tokens) + places_(context.positions());
    x = x + attention_(first_norm_(x), context, rope_.rotations(context.positions()));
    const Tensor head = reshape(mix_(x), {x.shape()[0], 1, x.shape()[1]});
    x = x + reshape(context.attend(head, head, head, {.window = 4}), x.shape());
    return last_norm_(context.training() ? context.dropout(x, 0.1F) : x);
  }

  Tensor head(const Tensor& hidden) const override { return tokens_.logits(hidden); }

 private:
  TokenEmbedding tokens_;
  Embedding places_;
  LayerNorm first_norm_;
  RmsNorm last_norm_;
  Rope rope_;
  SelfAttention attention_;
  Linear mix_;
};

void use_own_family(const fs::path& scratch, const fs::path& saved) {
  create_directories(scratch / "own");
  std::ofstream{scratch / "own/config.json"} << R"({"model_type": "own", "width": 8, "none": null, "names": ["a"]})";
  use_config(Config::load(scratch / "own/config.json"));
  CHECK(RopeOptions{}.scaling == RopeScaling::none && RopeOptions{}.scaling != RopeScaling::linear);
  copy(saved / "model/tokenizer.json", scratch / "own");
  const ModelFactory factory = [](const Config& config, const Parameters& parameters) {
    return std::make_unique<OwnModel>(config.size("width"), parameters);
  };
  register_model("own", factory);
  for (const char* type : {"own", "gemma3", "gemma3_text", "gpt2", "llama", "ministral", "mistral", "qwen2", "qwen3"}) {
    CHECK(std::ranges::count(model_types(), type) == 1);
  }

  const TrainableModelOptions fresh{
      .device = Device::cpu(), .weights = Weights::f32, .lora = {}, .seed = 1, .name = "own", .monitor = {}};
  const TrainableModel model = TrainableModel::load(scratch / "own", fresh);
  CHECK(model.is_new() && model.device() == Device::cpu() && model.sizes().context == 32 && !model.weights().empty());
  const TrainingOptions options{.data = saved / "text.txt",
                                .out = scratch / "run",
                                .steps = 4,
                                .batch = 2,
                                .accumulate = 1,
                                .context = 8,
                                .learning_rate = 0.03,
                                .warmup_steps = 1,
                                .weight_decay = 0,
                                .max_gradient_norm = 1,
                                .dropout = true,
                                .seed = 1,
                                .save_every = 2,
                                .resume = false,
                                .group = TrainingGroup{.rank = 0, .size = 1, .sum = [](const GroupSum& /*sum*/) {}},
                                .monitor = {}};
  CHECK(GroupSum{.values = {}}.values.empty());
  TrainingStep last;
  const TrainingResult result = train(model, options, [&](const TrainingStep& step) { last = step; });
  CHECK(last.step == 4 && last.steps == 4 && last.tokens == 16 && last.learning_rate > 0 && last.loss > 0);
  CHECK(result.steps.size() == 4 && last.held_out_loss < result.first_held_out_loss);

  model.save(scratch / "trained");
  const Tensor token = Tensor::from(std::vector<TokenId>{65}, {1, 1});
  CHECK(model.logits(token, PassOptions{.seeds = Tensor::from({std::uint64_t{1}}, {1})}).shape() == Shape{1, 1, 256});
  Sequence sequence{LanguageModel::load(scratch / "trained")};
  sequence.append(65);
  CHECK(near({sequence.logits().begin(), sequence.logits().end()}, model.logits(token).to_vector()));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  return compatibility::status_of([&] {
    const DeviceScope scope{Device::cpu()};
    const Schedule schedule{.warmup_steps = 1, .total_steps = 10, .final_share = 0.1};
    use_parameters(argv[1]);
    use_optimizer<AdamW>(AdamWOptions{.learning_rate = 1,
                                      .beta1 = 0.9,
                                      .beta2 = 0.99,
                                      .epsilon = 1e-8,
                                      .weight_decay = 0.1,
                                      .decays_vectors = false,
                                      .max_gradient_norm = 1,
                                      .schedule = schedule});
    use_optimizer<Sgd>(SgdOptions{.learning_rate = 1,
                                  .momentum = 0.5,
                                  .weight_decay = 0.1,
                                  .decays_vectors = false,
                                  .max_gradient_norm = 1,
                                  .schedule = schedule});
    use_own_family(argv[1], argv[2]);
  });
}
