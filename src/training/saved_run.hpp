#pragma once

#include <filesystem>
#include <ingot/training.hpp>
#include <span>
#include <vector>

#include "io/checkpoint.hpp"
#include "training/tokenized_data.hpp"

// A run's checkpoint is one file, so that it is replaced at once. docs/training.md describes it.
namespace ingot::training {

inline constexpr auto data_setting = "data";
inline constexpr auto context_setting = "context";
inline constexpr auto steps_setting = "number of steps";
inline constexpr auto rate_setting = "learning rate";
inline constexpr auto warmup_setting = "warm-up";
inline constexpr auto decay_setting = "weight decay";
inline constexpr auto clipping_setting = "clipping";

/// What shapes a run, by the names that messages use.
struct Settings {
  io::Metadata fixed;  ///< A run that resumes it must share these.
  io::Metadata adjustable;
};

/// The history has every step from 0 on.
void save_run(const std::filesystem::path& file, const Settings& settings, NamedTensors state,
              std::span<const TrainingStep> history);

/// A checkpoint in a known format, and undamaged as far as that format can show.
class SavedRun {
 public:
  /// Throws Error: unsupported for a later format, or bad_file.
  explicit SavedRun(std::filesystem::path file);

  /// With the checkpoint's values for those that are not given.
  TrainingOptions completed(TrainingOptions options) const;

  /// Throws Error (invalid_argument) unless a run with these is the same run.
  void require_same(const Settings& settings, const TokenizedData& data, const Monitor& monitor) const;

  /// Copies the file's values into `state`, and returns the history. Throws Error (bad_file) before it changes
  /// anything.
  std::vector<TrainingStep> restore(const NamedTensors& state) const;

 private:
  std::string setting(std::string_view name) const;

  /// The number that it starts with, if any.
  template <class Number>
  std::optional<Number> number(std::string_view name) const;

  std::filesystem::path file_;
  io::Metadata metadata_;
};

}  // namespace ingot::training
