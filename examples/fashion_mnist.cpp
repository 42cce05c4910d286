// Trains an MLP on Fashion-MNIST (Zalando Research, MIT licence), saves it, loads it and classifies the test images.
// usage: fashion_mnist [--data FOLDER] [--out FILE] [--device ID] [--activation gelu|swiglu] [--epochs N]
#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <ingot/ingot.hpp>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <random>

namespace {

using namespace ingot;

constexpr std::int64_t pixels = std::int64_t{28} * 28;
constexpr std::int64_t classes = 10;
constexpr std::int64_t batch = 128;

/// The bytes after the header of an IDX file, which may be compressed.
std::vector<std::uint8_t> read_idx(std::filesystem::path path, std::uint8_t axes, std::int64_t item_bytes) {
  if (!exists(path)) path += ".gz";
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file{gzopen(path.c_str(), "rb"), gzclose};
  if (!file) throw std::runtime_error{path.string() + " is missing; install dataset-fashion-mnist, or give --data"};
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 65536> block{};
  int count = 0;
  while ((count = gzread(file.get(), block.data(), block.size())) > 0) {
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  }
  const std::int64_t header = 4 + 4 * axes;
  const auto items = [&] { return std::int64_t{bytes[4]} << 24 | bytes[5] << 16 | bytes[6] << 8 | bytes[7]; };
  if (count < 0 || std::ssize(bytes) <= header || bytes[3] != axes ||
      std::ssize(bytes) != header + items() * item_bytes) {
    throw std::runtime_error{path.string() + " is cut off, or is no file of Fashion-MNIST"};
  }
  return {bytes.begin() + header, bytes.end()};
}

struct Images {
  Images(const std::filesystem::path& folder, const std::string& part)
      : labels{read_idx(folder / (part + "-labels-idx1-ubyte"), 1, 1)} {
    const std::vector<std::uint8_t> bytes = read_idx(folder / (part + "-images-idx3-ubyte"), 3, pixels);
    rows = convert(Tensor::from(bytes, {std::ssize(labels), pixels}), ElementType::f32) * (1 / 255.0F);
  }

  std::vector<std::uint8_t> labels;
  Tensor rows;
};

/// 784-256-128-10.
class Classifier {
 public:
  Classifier(const Parameters& parameters, Activation activation)
      : body_{parameters.scope("body"), {.in = pixels, .hidden = 256, .out = 128, .activation = activation}},
        head_{parameters.scope("head"), {.in = 128, .out = classes}},
        between_{is_gated(activation) ? Activation::silu : activation} {}

  Tensor operator()(const Tensor& images) const { return head_(activate(body_(images), between_)); }

 private:
  Mlp body_;
  Linear head_;
  Activation between_;
};

NamedTensors learn(const Images& images, Activation activation, std::int64_t epochs) {
  const std::int64_t steps = std::ssize(images.labels) / batch;
  const Parameters parameters;
  const Classifier classifier{parameters, activation};
  const AdamW optimizer{parameters, {.learning_rate = 2e-3, .schedule = {.total_steps = epochs * steps}}};

  const TensorSpec numbers{{batch}, ElementType::i32};
  Program step{{numbers, numbers}, [&](std::span<const Tensor> inputs) {
                 const Tape tape;
                 const Tensor loss = cross_entropy(classifier(embedding(images.rows, inputs[0])), inputs[1]);
                 optimizer.step(tape.gradients(loss));
                 return std::vector{loss};
               }};

  std::vector<std::int32_t> order(images.labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run gives the same result
  for (std::int64_t epoch = 1; epoch <= epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    std::ranges::shuffle(order, random);
    double total = 0;
    for (std::int64_t i = 0; i < steps; ++i) {
      const std::span chosen = std::span{order}.subspan(i * batch, batch);
      std::array<std::int32_t, batch> labels{};
      std::ranges::transform(chosen, labels.begin(), [&](std::int32_t image) { return images.labels[image]; });
      total += step.run({Tensor::from(chosen, {batch}), Tensor::from(labels, {batch})})[0].to_vector()[0];
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << "epoch " << epoch << ": loss " << total / static_cast<double>(steps) << ", " << time.count() << " s\n";
  }
  return parameters.tensors();
}

double accuracy(const Classifier& classifier, const Images& images) {
  const std::vector<float> logits = classifier(images.rows).to_vector();
  double right = 0;
  for (std::size_t i = 0; i < images.labels.size(); ++i) {
    const std::span scores = std::span{logits}.subspan(i * classes, classes);
    if (std::ranges::max_element(scores) - scores.begin() == images.labels[i]) ++right;
  }
  return right / static_cast<double>(images.labels.size());
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> options{{"--data", "/usr/share/datasets/fashion-mnist"},
                                             {"--out", "fashion_mnist.safetensors"},
                                             {"--device", Device::current().id()},
                                             {"--activation", "gelu"},
                                             {"--epochs", "10"}};
  const std::map<std::string, Activation> activations{{"gelu", Activation::gelu}, {"swiglu", Activation::swiglu}};
  const std::size_t known = options.size();
  for (int i = 2; i < argc; i += 2) options[argv[i - 1]] = argv[i];
  const std::int64_t epochs = std::strtoll(options["--epochs"].c_str(), nullptr, 10);
  if (argc % 2 == 0 || options.size() != known || !activations.contains(options["--activation"]) || epochs < 1) {
    std::cerr
        << "usage: fashion_mnist [--data FOLDER] [--out FILE] [--device ID] [--activation gelu|swiglu] [--epochs N]\n";
    return 2;
  }
  const Activation activation = activations.at(options["--activation"]);
  const DeviceScope scope{Device::get(options["--device"])};
  const Images test{options["--data"], "t10k"};
  std::cout << std::fixed << std::setprecision(3);

  save_tensors(options["--out"], learn({options["--data"], "train"}, activation, epochs));

  const Classifier loaded{Parameters::open(options["--out"], Device::current(), {.frozen = Weights::f32}), activation};
  std::cout << "test accuracy: " << std::setprecision(2) << 100 * accuracy(loaded, test) << "%\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
