#pragma once

#include <filesystem>
#include <ingot/training.hpp>
#include <span>

namespace ingot::training {

/// Writes loss.csv and loss.svg. The history has every step from 0 on.
void write_loss_curve(const std::filesystem::path& folder, std::span<const TrainingStep> history);

}  // namespace ingot::training
