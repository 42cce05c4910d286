#ifndef INGOT_CONFORMANCE_INTEGERS_H
#define INGOT_CONFORMANCE_INTEGERS_H

#include <stdint.h>

typedef struct {
  uint32_t count;
  uint32_t factor;
  uint32_t offset;
} Affine;

#endif
