#pragma once

#include <ingot/monitor.hpp>

#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// Fills in each matrix's losses and its share that is read, from the gradients on a little of the text. If the model
/// has an op without a gradient, the losses stay 0.
void weigh_matrices(WorkingModel& model, const Text& text, const Monitor& monitor);

}  // namespace ingot::quantizing
