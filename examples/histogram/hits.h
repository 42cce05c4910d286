#ifndef HISTOGRAM_HITS_H
#define HISTOGRAM_HITS_H

#include <stdint.h>

enum { channel_count = 1024, bin_count = 64, bin_width = 64 };

typedef struct {
  uint16_t channel;
  uint16_t charge; /* In counts of the digitizer. */
} Hit;

/* The energy of a hit, in keV, is (charge - pedestal) * gain. */
typedef struct {
  float pedestal;
  float gain;
} Calibration;

typedef struct {
  uint32_t hit_count;
} Batch;

#endif
