#pragma once

#include <filesystem>
#include <ingot/training.hpp>
#include <span>

namespace ingot::training {

inline constexpr auto loss_table_file = "loss.csv";
inline constexpr auto loss_picture_file = "loss.svg";

/// Writes both. The history has every step from 0 on.
void write_loss_curve(const std::filesystem::path& folder, std::span<const TrainingStep> history);

}  // namespace ingot::training
