// A transformer variant with an op of its own: attention and the MLP work side by side, and the MLP squares a ReLU.
// It learns a text from scratch, is saved, and continues a prompt. The tokenizer in model/ has a token for each byte.
// usage: variant model rhyme.txt OUT [DEVICE [STEPS]]
#include <ingot/ingot.hpp>
#include <iostream>

#include "squared_relu.h"
#include "squared_relu.kernel.hpp"

namespace {

using namespace ingot;

class SquaredRelu {
 public:
  Tensor operator()(const Tensor& x) const {
    const Elements all{static_cast<std::uint32_t>(x.shape().count())};
    const auto launch = [all, kernel = library_.kernel("squared_relu")](const OpLaunch& call) {
      call.stream.launch(kernel, cover(all.count), all, call.inputs[0], call.outputs[0]);
    };
    const auto launch_gradient = [all, kernel = library_.kernel("squared_relu_gradient")](const OpLaunch& call) {
      call.stream.launch(kernel, cover(all.count), all, call.inputs[0], call.inputs[1], call.outputs[0]);
    };
    const auto gradient = [launch_gradient](const OpGradient& pass) {
      const Tensor& input = pass.inputs[0];
      return run_op({.name = "squared_relu_gradient", .outputs = {{input.shape()}}, .launch = launch_gradient},
                    {input, pass.output_gradients[0]});
    };
    return run_op({.name = "squared_relu", .outputs = {{x.shape()}}, .launch = launch, .gradient = gradient}, {x})[0];
  }

 private:
  Library library_ = Library::load(Device::current(), squared_relu_kernels());
};

class Block {
 public:
  Block(const Parameters& parameters, std::int64_t width, std::int64_t heads)
      : norm_{parameters.scope("norm"), {.width = width}},
        attention_{parameters.scope("attention"), {.width = width, .heads = heads}},
        up_{parameters.scope("up"), {.in = width, .out = 4 * width}},
        down_{parameters.scope("down"), {.in = 4 * width, .out = width}} {}

  Tensor operator()(const Tensor& x, Context& context, const Tensor& rotations) const {
    const Tensor normed = norm_(x);
    return x + attention_(normed, context, rotations) + down_(activation_(up_(normed)));
  }

 private:
  RmsNorm norm_;
  SelfAttention attention_;
  Linear up_;
  SquaredRelu activation_;
  Linear down_;
};

class Variant final : public Model {
 public:
  Variant(const Config& config, const Parameters& parameters)
      : sizes_{.vocabulary = config.size("vocab_size"), .context = config.size("max_position_embeddings")},
        width_{config.size("hidden_size")},
        heads_{config.size("num_attention_heads")},
        embedding_{parameters.scope("embedding"), parameters.scope("head"), {sizes_.vocabulary, width_, /*tied=*/true}},
        rope_{{.head_size = width_ / heads_}},
        norm_{parameters.scope("norm"), {.width = width_}} {
    for (std::int64_t i = 0; i < config.size("num_hidden_layers"); ++i) {
      blocks_.emplace_back(parameters.scope("blocks").scope(i), width_, heads_);
    }
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    const Tensor rotations = rope_.rotations(context.positions());
    Tensor x = embedding_(tokens);
    for (const Block& block : blocks_) x = block(x, context, rotations);
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

 private:
  ModelSizes sizes_;
  std::int64_t width_;
  std::int64_t heads_;
  TokenEmbedding embedding_;
  Rope rope_;
  std::vector<Block> blocks_;
  RmsNorm norm_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4 || argc > 6) {
    std::cerr << "usage: variant MODEL TEXT OUT [DEVICE [STEPS]]\n";
    return 2;
  }
  const DeviceScope scope{argc > 4 ? Device::get(argv[4]) : Device::current()};
  register_model("variant", [](const Config& config, const Parameters& parameters) {
    return std::make_unique<Variant>(config, parameters);
  });

  const int steps = argc > 5 ? std::stoi(argv[5]) : 100;
  const TrainingOptions options{
      .data = argv[2], .out = argv[3], .steps = steps, .batch = 2, .learning_rate = 0.01, .save_every = 50};
  train(TrainableModel::load(argv[1]), options, [](const TrainingStep& step) {
    if (step.held_out_loss) std::cout << "step " << step.step << ": held-out loss " << *step.held_out_loss << '\n';
  });

  const std::string prompt = "on the bench,";
  std::cout << prompt << LanguageModel::load(argv[3]).generate(prompt, {.max_tokens = 19}).text << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
