#include <ingot/bytes.hpp>
#include <ingot/config.hpp>
#include <ingot/model_location.hpp>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"

namespace ingot {
namespace {

bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

ModelLocation::ModelLocation(std::string name, LocateOptions options)
    : name_{std::move(name)}, options_{std::move(options)}, model_{name_} {
  const std::filesystem::path own = folder(/*weights=*/false);
  if (!is_there(own / hub::adapter_config_file)) return;
  adapter_ = own;
  if (options_.base) {
    model_ = *options_.base;
    options_.revision = "main";
    return;
  }
  const Config config = Config::load(own / hub::adapter_config_file);
  model_ = config.text("base_model_name_or_path", "");
  options_.revision = config.text("revision", "main");
  if (model_.empty()) fail(ErrorCode::bad_file, "{}: the adapter does not name its model, so give it a base", name_);
}

std::optional<std::string> ModelLocation::hub_name() const {
  return is_there(model_) ? std::nullopt : std::optional{model_};
}

std::filesystem::path ModelLocation::folder(bool weights, bool embeds) const try {
  return find_model(model_,
                    {.revision = options_.revision, .weights = weights, .monitor = options_.monitor, .embeds = embeds});
} catch (const Error& error) {
  if (!adapter_ || options_.base) throw;
  fail(error.code(), "{} adapts the model {}: {}", name_, model_, error.what());
}

bool ModelLocation::lacks_weights() const {
  const std::filesystem::path files = folder(/*weights=*/false);
  return hub_name() && is_directory(files) && !hub::has_weights(files);
}

std::filesystem::path ModelLocation::folder_for(const LoadOptions& options, bool embeds) const {
  if (!options.random_weights && lacks_weights()) {
    LoadOptions of_base = options;
    of_base.adapter.reset();  // Its tensors are checked against the names in the weights.
    of_base.adapters.clear();
    LanguageModel::require_memory(folder(/*weights=*/false), of_base);
  }
  return folder(!options.random_weights, embeds);
}

std::filesystem::path ModelLocation::folder_for(const TrainableModelOptions& options) const {
  const LoadOptions frozen{.device = options.device, .weights = options.weights};
  if (options.lora || options.adapter) return folder_for(frozen);
  if (lacks_weights()) {
    // A weight that trains takes four floats: itself, its gradient, and the two averages of AdamW.
    const std::uint64_t needed =
        4 * sizeof(float) * LanguageModel::inspect(folder(/*weights=*/false), frozen).parameters;
    const Device device = options.device.value_or(Device::current());
    if (needed > device.free_memory()) {
      fail(ErrorCode::out_of_memory, "{}: training every weight needs {}, but {} are free; LoRA needs far less",
           device.id(), format_bytes(needed), format_bytes(device.free_memory()));
    }
  }
  return folder();
}

}  // namespace ingot
