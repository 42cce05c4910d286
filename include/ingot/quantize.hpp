#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/element_type.hpp>
#include <ingot/monitor.hpp>
#include <map>
#include <optional>
#include <string>

namespace ingot {

struct QuantizeOptions {
  Weights weights = Weights::q4;  ///< q4, q5, q6 or q8.
  /// If not, the saved model is the one that loading with `weights` gives, and the next three must be left alone.
  bool calibrates = true;
  std::optional<std::filesystem::path>
      calibration_text{};  ///< Read as the data of training is. By default the model writes its own.
  std::optional<std::int64_t> calibration_tokens{};  ///< 32,768 by default.
  /// The most bytes of the weights' file. By default calibration keeps to the size of `weights`.
  std::optional<std::uint64_t> bytes{};
  std::uint64_t seed = 0;          ///< Of the text that the model writes.
  std::optional<Device> device{};  ///< Where the model runs; Device::current() by default. The CPU does the rounding.
  Monitor monitor{};               ///< Stages "load", "sample", "weigh", "round" and "check".
};

struct QuantizeResult {
  std::uint64_t bytes = 0;  ///< Of the weights' file.
  double bits_per_weight = 0;
  std::map<std::string, std::int64_t> weights_by_format{};  ///< How many are in each of "q3" to "q8".
  /// The mean KL divergence from the original in nats, on text that calibration did not see. An encoder has none.
  std::optional<double> kl{};
  std::int64_t held_out_tokens = 0;
};

/// Saves a model's folder or GGUF file, whose weights are floats, as a quantized folder that loads like any other.
/// `out` must be missing or an empty folder, and appears whole or not at all. It holds the quantized model and about
/// one layer of the original at a time. Throws Error: invalid_argument, bad_file, unsupported, out_of_memory or
/// cancelled.
QuantizeResult quantize(const std::filesystem::path& model, const std::filesystem::path& out,
                        const QuantizeOptions& options = {});

}  // namespace ingot
