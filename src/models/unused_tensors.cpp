#include "models/unused_tensors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/fail.hpp"

namespace ingot::models {
namespace {

/// Buffers that older libraries saved, and that follow from the configuration.
constexpr auto computed_buffers =
    std::to_array<std::string_view>({"cos_cached", "inv_freq", "original_inv_freq", "position_ids", "sin_cached"});

/// Encoders of images and sound, heads that draft further tokens, and heads that score a text for training.
constexpr auto side_modules = std::to_array<std::string_view>(
    {"audio_tower", "draft_head", "draft_model", "eagle_module", "medusa_head", "mm_projector", "mtp", "mtp_layers",
     "multi_modal_projector", "multiple_choice_head", "v_head", "vision_model", "vision_tower", "visual"});

/// Some models store their draft head as layers after the last.
bool is_draft_layer(std::string_view scope, const Config& config) {
  const std::int64_t first = config.size("num_hidden_layers", 1);
  const std::int64_t count = std::min<std::int64_t>(config.integer("num_nextn_predict_layers", 0), 16);
  for (std::int64_t layer = first; layer < first + count; ++layer) {
    if (scope == fmt::format("model.layers.{}.", layer)) return true;
  }
  return false;
}

/// What to skip for this tensor: its name, or the scope of its module. Empty if it is needed.
std::string_view harmless_part(std::string_view name, const Config& config) {
  std::size_t start = 0;
  for (std::size_t dot = 0; (dot = name.find('.', start)) != std::string_view::npos; start = dot + 1) {
    const std::string_view scope = name.substr(0, dot + 1);
    if (std::ranges::count(side_modules, name.substr(start, dot - start)) > 0 || is_draft_layer(scope, config)) {
      return scope;
    }
  }
  return std::ranges::count(computed_buffers, name.substr(start)) > 0 ? name : std::string_view{};
}

}  // namespace

void require_all_tensors_used(const Parameters& parameters, const Config& config, const std::filesystem::path& folder) {
  for (const std::string& name : parameters.unused()) {
    if (const std::string_view part = harmless_part(name, config); !part.empty()) parameters.skip(part);
  }
  if (const std::vector<std::string> unused = parameters.unused(); !unused.empty()) {
    fail(ErrorCode::bad_file,
         "{}: the weights have \"{:.200}\"{}, for which the model of config.json has no place; they do not belong "
         "together",
         folder.string(), unused.front(), unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : "");
  }
}

}  // namespace ingot::models
