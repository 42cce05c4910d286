#include "models/training/saved_run.hpp"

#include <charconv>
#include <cmath>
#include <ingot/stream.hpp>
#include <limits>

#include "runtime/fail.hpp"

namespace ingot::training {
namespace {

constexpr auto version_key = "ingot_checkpoint";
constexpr std::string_view format_version = "1";
constexpr auto history_name = "history";
constexpr std::int64_t history_columns = 3;

void check_settings(const std::filesystem::path& file, const Settings& settings, const Monitor& monitor) {
  io::Metadata saved = io::read_metadata(file);
  if (!saved.contains(version_key)) fail(ErrorCode::bad_file, "{}: not a checkpoint of Ingot's", file.string());
  if (saved[version_key] != format_version) {
    fail(ErrorCode::unsupported, "{}: its format has version {:.20}, but this Ingot reads {}; use a later one",
         file.string(), saved[version_key], format_version);
  }
  for (const auto& [name, value] : settings.fixed) {
    require(saved[name] == value,
            "{}: its {} is {:.100}, but this run's is {}; resume with the same, or use a new folder", file.string(),
            name, saved[name], value);
  }
  for (const auto& [name, value] : settings.adjustable) {
    if (saved[name] != value)
      monitor.warn(fmt::format("the run's {} was {:.100}, and is now {}", name, saved[name], value));
  }
}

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
  io::write_safetensors(file, state, metadata);
}

std::vector<TrainingStep> restore_run(const std::filesystem::path& file, const Settings& settings,
                                      const NamedTensors& state, const Monitor& monitor) {
  check_settings(file, settings, monitor);
  const io::Checkpoint saved = io::open_checkpoint(file);
  const auto require_stored = [&](const std::string& name, ElementType type, const auto& fits) {
    const auto found = saved.find(name);
    if (found != saved.end() && found->second.type == type && fits(found->second.shape)) return;
    fail(ErrorCode::bad_file, "{}: \"{}\" is missing, or does not fit this model", file.string(), name);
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

std::optional<std::int64_t> planned_steps(const std::filesystem::path& file) {
  if (!io::is_listed(file)) return std::nullopt;
  const std::string text = io::read_metadata(file)[steps_setting];
  std::int32_t steps = 0;
  std::from_chars(text.data(), text.data() + text.size(), steps);
  return steps > 0 ? std::optional<std::int64_t>{steps} : std::nullopt;
}

}  // namespace ingot::training
