#include "training/saved_run.hpp"

#include <cmath>
#include <ingot/stream.hpp>
#include <limits>
#include <locale>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "io/sealed_tensors.hpp"

namespace ingot::training {
namespace {

constexpr auto version_key = "ingot_checkpoint";
constexpr std::string_view format_version = "2";
constexpr std::string_view first_version = "1";  // It has no seal, and its text was read without blank lines.
constexpr auto history_name = "history";
constexpr std::int64_t history_columns = 3;

}  // namespace

void save_run(const std::filesystem::path& file, const Settings& settings, NamedTensors state,
              std::span<const TrainingStep> history) {
  std::vector<float> rows;
  for (const TrainingStep& step : history) {
    const float held_out = step.held_out_loss.value_or(std::numeric_limits<float>::quiet_NaN());
    rows.insert(rows.end(), {step.loss, step.learning_rate, held_out});
  }
  state[history_name] = Tensor::from(rows, {std::ssize(history), history_columns}, Device::cpu());
  io::Metadata metadata = settings.fixed;
  metadata.insert(settings.adjustable.begin(), settings.adjustable.end());
  metadata.emplace(version_key, format_version);
  io::write_sealed_tensors(file, state, metadata);
}

SavedRun::SavedRun(std::filesystem::path file) : file_{std::move(file)}, metadata_{io::read_metadata(file_)} {
  const std::string version = setting(version_key);
  if (version.empty()) fail(ErrorCode::bad_file, "{}: not a checkpoint of Ingot's", file_.string());
  if (version != format_version && version != first_version) {
    fail(ErrorCode::unsupported, "{}: its format has version {:.20}, but this Ingot reads up to {}; use a later one",
         file_.string(), version, format_version);
  }
  const bool is_sealed = version != first_version || io::open_checkpoint(file_).contains(io::seal_name);
  if (is_sealed && !io::has_unbroken_seal(file_)) {
    fail(ErrorCode::bad_file, "{}: it is damaged, for its bytes do not match its digest; restore it from a copy",
         file_.string());
  }
}

std::string SavedRun::setting(std::string_view name) const {
  const auto found = metadata_.find(name);
  return found == metadata_.end() ? "" : found->second;
}

template <class Number>
std::optional<Number> SavedRun::number(std::string_view name) const {
  std::istringstream text{setting(name)};
  text.imbue(std::locale::classic());
  Number value{};
  return text >> value ? std::optional{value} : std::nullopt;
}

TrainingOptions SavedRun::completed(TrainingOptions options) const {
  const auto fill = [this]<class Number>(std::optional<Number>& option, std::string_view name) {
    if (!option) option = number<Number>(name);
  };
  fill(options.context, context_setting);
  fill(options.steps, steps_setting);
  fill(options.learning_rate, rate_setting);
  fill(options.warmup_steps, warmup_setting);
  fill(options.weight_decay, decay_setting);
  fill(options.max_gradient_norm, clipping_setting);
  return options;
}

void SavedRun::require_same(const Settings& settings, const TokenizedData& data, const Monitor& monitor) const {
  for (const auto& [name, value] : settings.fixed) {
    if (setting(name) == value) continue;
    if (name == data_setting && setting(version_key) == first_version &&
        data.could_have_counted(number<std::int64_t>(data_setting).value_or(0))) {
      monitor.warn(fmt::format("{}: an earlier Ingot made other tokens of the data, so only its length was compared",
                               file_.string()));
      continue;
    }
    fail(ErrorCode::invalid_argument,
         "{}: its {} is {:.200}, but this run's is {}; resume with the same, or use a new folder", file_.string(), name,
         setting(name), value);
  }
}

std::vector<TrainingStep> SavedRun::restore(const NamedTensors& state) const {
  const io::Checkpoint saved = io::open_checkpoint(file_);
  const auto require_stored = [&](const std::string& name, ElementType type, const auto& fits) {
    const auto found = saved.find(name);
    if (found != saved.end() && found->second.type == type && fits(found->second.shape)) return;
    fail(ErrorCode::bad_file, "{}: \"{}\" is missing, or does not fit this model", file_.string(), name);
  };
  require_stored(history_name, ElementType::f32,
                 [](const Shape& shape) { return shape.rank() == 2 && shape[0] > 1 && shape[1] == history_columns; });
  for (const auto& entry : state) {
    require_stored(entry.first, entry.second.type(), [&](const Shape& shape) { return shape == entry.second.shape(); });
  }

  for (const auto& [name, tensor] : state) {
    const Stream stream = Stream::current(tensor.device());
    stream.copy(tensor.buffer(), saved.at(name).read(tensor.device()).buffer());
    stream.wait();  // So that only one copy is in memory at a time.
  }
  const std::vector<float> rows = saved.at(history_name).read(Device::cpu()).to_vector();
  std::vector<TrainingStep> history;
  for (std::size_t i = 0; i < rows.size(); i += history_columns) {
    history.push_back({.step = std::ssize(history), .loss = rows[i], .learning_rate = rows[i + 1]});
    if (!std::isnan(rows[i + 2])) history.back().held_out_loss = rows[i + 2];
  }
  return history;
}

}  // namespace ingot::training
