// The operands of the op Sample, in words of 32 bits. Kernels include it too.
#ifndef INGOT_OPS_SAMPLE_SETTINGS_H
#define INGOT_OPS_SAMPLE_SETTINGS_H

#include <stdint.h>

/// In `lists`, a change is its token, then the bits of its repetition penalty and of its bias.
#define INGOT_CHANGE_WORDS 3

/// Of one row. A place in `lists` counts words, and -1 stands for none.
typedef struct {
  float coldness;  ///< 1 / temperature, or 0 to take the likeliest token.
  int32_t top_k;   ///< 0 keeps all.
  float top_p;
  float min_p;
  uint32_t random;
  int32_t given;     ///< A token to score in place of a choice, or -1.
  int32_t logprobs;  ///< How many of the likeliest tokens to report, or -1 to score none.
  int32_t mask;
  int32_t first_change;
  int32_t changes;
  float top_h;  ///< 0 if it is not set. This and the rest are for the CPU alone.
  float typical_p;
  float epsilon_cutoff;
  float eta_cutoff;
} SampleSettings;

/// A row's choice, with the greatest logit after the changes; or else the first token whose logit is NaN or plus
/// infinity, with that logit. In a row of log-probabilities, a token and its own.
typedef struct {
  int32_t token;
  float value;
} TokenValue;

/// Those of a row: the choice, and then the likeliest tokens.
#define INGOT_LOGPROB_ENTRIES 21

#endif
