#pragma once

#include <filesystem>
#include <ingot/training.hpp>
#include <span>
#include <vector>

#include "io/checkpoint.hpp"

// A run's checkpoint is one file, so that it is replaced at once. docs/training.md describes it.
namespace ingot::training {

inline constexpr auto checkpoint_file = "checkpoint.safetensors";

/// `settings` are what a run that resumes it must share. The history has every step from 0 on.
void save_run(const std::filesystem::path& file, const io::Metadata& settings, NamedTensors state,
              std::span<const TrainingStep> history);

/// Copies the file's values into `state`, and returns the history. Throws Error, before it changes anything:
/// invalid_argument for other settings, unsupported for a later format, or bad_file.
std::vector<TrainingStep> restore_run(const std::filesystem::path& file, const io::Metadata& settings,
                                      const NamedTensors& state);

}  // namespace ingot::training
