#pragma once

#include <filesystem>
#include <ingot/training.hpp>
#include <span>
#include <vector>

#include "io/checkpoint.hpp"

// A run's checkpoint is one file, so that it is replaced at once. docs/training.md describes it.
namespace ingot::training {

inline constexpr auto checkpoint_file = "checkpoint.safetensors";

inline constexpr auto steps_setting = "number of steps";

/// What shapes a run, by the names that messages use.
struct Settings {
  io::Metadata fixed;  ///< A run that resumes it must share these.
  io::Metadata adjustable;
};

/// The history has every step from 0 on.
void save_run(const std::filesystem::path& file, const Settings& settings, NamedTensors state,
              std::span<const TrainingStep> history);

/// Copies the file's values into `state`, and returns the history. Throws Error, before it changes anything:
/// invalid_argument for other settings, unsupported for a later format, or bad_file.
std::vector<TrainingStep> restore_run(const std::filesystem::path& file, const Settings& settings,
                                      const NamedTensors& state, const Monitor& monitor);

/// How long the run that saved this file was to be, if there is one.
std::optional<std::int64_t> planned_steps(const std::filesystem::path& file);

}  // namespace ingot::training
