#include <algorithm>
#include <cmath>
#include <ingot/bytes.hpp>
#include <ingot/quantize.hpp>
#include <ingot/sequence.hpp>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "io/quantized/rotated.hpp"
#include "io/staged_folder.hpp"
#include "models/model_folder.hpp"
#include "quantizing/allocation.hpp"
#include "quantizing/calibration_text.hpp"
#include "quantizing/layerwise.hpp"
#include "quantizing/sensitivity.hpp"
#include "training/settings_files.hpp"

namespace ingot {
namespace quantizing {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t usual_tokens = 32768;
constexpr std::int64_t most_tokens = std::int64_t{1} << 24;
constexpr std::int64_t longest_sequence = 256;

void check_options(const QuantizeOptions& options) {
  require(tensor::quantized_bits(options.weights).has_value(),
          "quantize: the format is {}, but must be q4, q5, q6 or q8", to_string(options.weights));
  require(options.calibrates || !(options.calibration_text || options.calibration_tokens || options.bytes),
          "quantize: a text, a number of tokens and a size are all for calibration, which is turned off");
  const std::int64_t tokens = options.calibration_tokens.value_or(usual_tokens);
  require(tokens >= 1 && tokens <= most_tokens, "quantize: calibration takes 1 to {} tokens, not {}", most_tokens,
          tokens);
}

/// KL(reference || other), in nats.
double divergence(std::span<const float> reference, std::span<const float> other) {
  const float top = std::ranges::max(reference);
  const float other_top = std::ranges::max(other);
  double total = 0;
  double other_total = 0;
  double weighted = 0;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    const double weight = std::exp(reference[i] - top);
    total += weight;
    other_total += std::exp(other[i] - other_top);
    weighted += weight * ((reference[i] - top) - (other[i] - other_top));
  }
  return weighted / total - std::log(total / other_total);
}

class Quantizer {
 public:
  Quantizer(const models::ModelFolder& folder, const fs::path& out, const QuantizeOptions& options)
      : folder_{folder},
        options_{options},
        out_{out},
        model_{folder.path(), loading(options.weights)},
        tensors_{nn::read_unquantized(model_.parameters())} {}

  QuantizeResult run() && {
    if (model_.loaded().layout.is_causal) {
      quantize_decoder();
    } else {
      require(!options_.calibrates, "{}: an encoder writes no text to calibrate on; quantize it with no calibration",
              folder_.path().string());
      model_.release_matrices();
      for (const Matrix& matrix : model_.matrices()) round(matrix, {});
      save();
    }
    out_.commit();
    return result_;
  }

 private:
  LoadOptions loading(std::optional<Weights> format) const { return {.weights = format, .monitor = options_.monitor}; }

  void quantize_decoder() {
    const std::optional<std::int64_t> room = room_for_matrices();
    auto [calibration, held_out] = gather_text();
    if (options_.calibrates) {
      weigh_matrices(model_, calibration, options_.monitor);
      allocate_bits(model_.matrices(), room);
    }
    LayerwisePass pass{model_, folder_.float_format(), calibration, held_out};
    model_.release_matrices();
    pass.run([this](const Matrix& matrix, const Moments& moments) { round(matrix, moments); },
             [this] { options_.monitor.report(progress_); });
    save();
    check(pass, held_out);
  }

  std::optional<std::int64_t> room_for_matrices() {
    constexpr std::uint64_t entry_bytes = 128;  // More than any entry of the header takes beside its name.
    if (!options_.bytes) return std::nullopt;
    std::uint64_t others = entry_bytes;
    for (const Matrix& matrix : model_.matrices()) others += 4 * (entry_bytes + matrix.name.size());
    for (const auto& [name, tensor] : tensors_) others += entry_bytes + name.size() + tensor.buffer().size();
    const std::uint64_t least = others + least_bytes(model_.matrices());
    require(*options_.bytes >= least,
            "quantize: the size is {} bytes, but with 3 bits a weight the model needs room for {}", *options_.bytes,
            least);
    return static_cast<std::int64_t>(std::min(*options_.bytes - others, std::uint64_t{1} << 62));
  }

  /// That to calibrate on, and that which is held out.
  std::pair<Text, Text> gather_text() const {
    const LanguageModel& model = model_.language_model();
    const std::int64_t length = std::min(longest_sequence, model.info().context);
    require(length >= 2, "{}: a context of one token is too short to calibrate on", folder_.path().string());
    const std::int64_t tokens = options_.calibrates ? options_.calibration_tokens.value_or(usual_tokens) : 0;
    const std::int64_t wanted = round_up(divide_up(tokens, length), batch_sequences);
    const std::int64_t held = wanted >= 8 * batch_sequences ? 2 * batch_sequences : batch_sequences;
    Text text = options_.calibration_text ? read_text(model, *options_.calibration_text, wanted + held,
                                                      held + batch_sequences, length, options_.seed, options_.monitor)
                                          : sample_text(model, wanted + held, length, options_.seed, options_.monitor);
    const auto cut = text.tokens.begin() + (text.sequences() - held) / batch_sequences * batch_sequences * length;
    return {{{text.tokens.begin(), cut}, length, text.openings}, {{cut, cut + held * length}, length}};
  }

  void round(const Matrix& matrix, const Moments& moments) {
    const Shape& shape = matrix.working.shape();
    const auto round_one = [&](std::int64_t index) {
      progress_.done += shape[-2] * shape[-1];
      options_.monitor.report(progress_);
      return ops::quantize_rows(matrix.original(index), matrix.code, Device::cpu(),
                                moments.for_rounding(matrix, index));
    };
    tensors_.merge(
        io::saved_form_of(matrix.name, shape.rank() == 2 ? round_one(0) : ops::pack_stack(shape, round_one)));
    result_.weights_by_format[std::string{format_of(matrix.code).name}] += shape.count();
  }

  void save() {
    training::SettingsFiles files = training::read_text_settings(folder_.source());
    io::Json config = folder_.source().object(hub::config_file);
    config["quantization_config"] = {
        {"quant_method", io::own_method}, {"version", io::own_version}, {"weights", to_string(options_.weights)}};
    config.erase("transformers_weights");
    files[hub::config_file] = config.dump(2) + '\n';
    training::write_settings(out_.path(), files);
    io::write_safetensors(out_.path() / hub::weights_file, std::exchange(tensors_, {}), {});
    result_.bytes = file_size(out_.path() / hub::weights_file);
    result_.bits_per_weight =
        8 * static_cast<double>(result_.bytes) / static_cast<double>(model_.loaded().info.parameters);
  }

  /// Runs the files as any user will.
  void check(LayerwisePass& pass, const Text& text) {
    const LanguageModel saved = LanguageModel::load(out_.path(), loading(std::nullopt));
    double total = 0;
    for (std::int64_t i = 0; i < text.sequences(); ++i) {
      options_.monitor.report({"check", static_cast<std::uint64_t>(result_.held_out_tokens), text.tokens.size()});
      const std::vector<float> expected = pass.held_out_logits(i).to_vector();
      const auto compare = [&](const Prediction& next) {
        const std::int64_t position = result_.held_out_tokens++ % text.length;
        total +=
            divergence(std::span{expected}.subspan(position * next.logits.size(), next.logits.size()), next.logits);
      };
      Sequence{saved}.append(text.sequence(i), {.on_prediction = compare});
    }
    if (!std::isfinite(total))
      fail(ErrorCode::bad_file, "{}: the model's logits are not numbers; its weights may be damaged",
           folder_.path().string());
    result_.kl = total / static_cast<double>(result_.held_out_tokens);
  }

  std::uint64_t count_weights() {
    std::uint64_t count = 0;
    for (const Matrix& matrix : model_.matrices()) count += matrix.working.shape().count();
    return count;
  }

  const models::ModelFolder& folder_;
  const QuantizeOptions& options_;
  io::StagedFolder out_;
  WorkingModel model_;
  NamedTensors tensors_;  ///< To be saved.
  Progress progress_{"round", 0, count_weights()};
  QuantizeResult result_;
};

}  // namespace
}  // namespace quantizing

QuantizeResult quantize(const std::filesystem::path& model, const std::filesystem::path& out,
                        const QuantizeOptions& options) {
  quantizing::check_options(options);
  const DeviceScope scope{options.device ? *options.device : Device::current()};
  const models::ModelFolder folder{model};
  const std::string formats = folder.quantization(/*stored=*/true);
  require(formats.empty(),
          "{}: the weights are quantized already, as {}, and are not rounded again; start from the original",
          model.string(), formats);
  return quantizing::Quantizer{folder, out, options}.run();
}

}  // namespace ingot
