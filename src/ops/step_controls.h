// What all of an optimizer's updates in one step share. Kernels include it too.
#ifndef INGOT_OPS_STEP_CONTROLS_H
#define INGOT_OPS_STEP_CONTROLS_H

#include <stdint.h>

typedef struct {
  float proceeds;  ///< 1 or 0.
  float gradient_scale;
  float learning_rate;
  float step_size;        ///< The rate over the bias of AdamW's mean.
  float root_correction;  ///< One over the root of the bias of its mean square.
} StepControls;

/// What they are computed from.
typedef struct {
  int32_t warmup_steps;
  int32_t total_steps;
  float final_share;
  float max_gradient_norm;
  float mean_takes;
  float square_takes;
} StepSettings;

/// An average that decays below this becomes 0, since some processors are slow with subnormals.
#define INGOT_LEAST_AVERAGE 1e-34F

#endif
