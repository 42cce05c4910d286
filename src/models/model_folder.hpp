#pragma once

#include <filesystem>
#include <ingot/error.hpp>
#include <ingot/language_model.hpp>
#include <ingot/model.hpp>
#include <memory>
#include <stdexcept>
#include <type_traits>

#include "io/model_source.hpp"

namespace ingot::models {

/// A model's folder, or a GGUF file in its place, whose config.json names a known family and asks for nothing that no
/// family has.
class ModelFolder {
 public:
  /// An adapter beside the weights may have been merged into them or not, so the caller must have chosen one.
  explicit ModelFolder(const std::filesystem::path& path, bool has_chosen_adapter = false);

  const std::filesystem::path& path() const { return source_.path(); }
  const io::ModelSource& source() const { return source_; }
  const Config& config() const { return config_; }

  /// The format that the stored weights, or else the config, suggest.
  Weights usual_format(bool stored) const;

  /// bf16 for weights that are stored so, and else f32.
  Weights float_format() const;

  /// The formats of the weights that come quantized, from the most bytes down; empty if none does.
  std::string quantization(bool stored) const;

  /// Weights that come quantized are not rounded again. Throws Error (invalid_argument) if that leaves a format which
  /// quantizes with nothing to do, and it is not the one that they were saved in.
  void require_effect_of(Weights format) const;

  struct Built {
    Parameters parameters;
    std::unique_ptr<const Model> model;
  };

  /// From the stored weights, or new ones. The named adapters are stacked in their order.
  Built build(bool stored, Device device, ParameterOptions options, const NamedAdapters& adapters = {}) const;

  /// Layers and ops refuse their arguments without knowing that these came from a file.
  template <class Step>
  std::invoke_result_t<Step> blaming_config(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      blame_config(error);
    } catch (const std::overflow_error& error) {
      blame_config(error);
    }
  }

 private:
  const io::StoredWeights& weights() const;

  [[noreturn]] void blame_config(const std::exception& error) const;

  io::ModelSource source_;
  Config config_;
  ModelFactory family_;
  mutable std::shared_ptr<const io::StoredWeights> weights_;
};

}  // namespace ingot::models
