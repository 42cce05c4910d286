// A smooth activation is x * gate(x), so its slope is gate(x) + x * gate'(x). Multiply-adds are explicit, so that an
// activation gives the same bits in every kernel that it is compiled into.
typedef struct {
  float value;
  float slope;
} Gate;

/// The normal distribution, by formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7 of it.
INGOT_FUNCTION Gate normal_gate(float x) {
  const float inverse_root_two = 0.70710678F;
  const float inverse_root_two_pi = 0.39894228F;
  const float bell = exp(x * x * -0.5F);
  const float t = 1.0F / fma(fabs(x), 0.3275911F * inverse_root_two, 1.0F);
  float series = fma(1.061405429F, t, -1.453152027F);
  series = fma(series, t, 1.421413741F);
  series = fma(series, t, -0.284496736F);
  series = fma(series, t, 0.254829592F) * t * 0.5F;
  Gate gate;
  gate.value = x < 0 ? series * bell : fma(-series, bell, 1.0F);
  gate.slope = bell * inverse_root_two_pi;
  return gate;
}

/// sigmoid(linear * x + cubic * x^3). Since (1 + tanh(u)) / 2 is sigmoid(2u), the tanh form of GELU is one of these.
INGOT_FUNCTION Gate logistic_gate(float x, float linear, float cubic) {
  const float square = fmin(x * x, 1e6F);  // The gate is flat long before this overflows.
  const float tail = exp(-fabs(x * fma(square, cubic, linear)));
  Gate gate;
  gate.value = (x < 0 ? tail : 1.0F) / (1.0F + tail);
  gate.slope = fma(-gate.value, gate.value, gate.value) * fma(square, 3.0F * cubic, linear);
  return gate;
}

INGOT_FUNCTION Gate gate_of(int32_t activation, float x) {
  const float root_eight_over_pi = 1.59576912F;
  if (activation == ACTIVATION_GELU) return normal_gate(x);
  const bool is_silu = activation == ACTIVATION_SILU;
  return logistic_gate(x, is_silu ? 1.0F : root_eight_over_pi, is_silu ? 0.0F : root_eight_over_pi * 0.044715F);
}

INGOT_FUNCTION float activation_value(int32_t activation, float x) {
  if (activation == ACTIVATION_RELU) return x < 0 ? 0.0F : x;
  return x * gate_of(activation, x).value;
}

INGOT_FUNCTION float activation_slope(int32_t activation, float x) {
  if (activation == ACTIVATION_RELU) return x > 0 ? 1.0F : 0.0F;
  const Gate gate = gate_of(activation, x);
  return fma(x, gate.slope, gate.value);
}
