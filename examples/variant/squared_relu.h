#ifndef VARIANT_SQUARED_RELU_H
#define VARIANT_SQUARED_RELU_H

#include <stdint.h>

typedef struct {
  uint32_t count;
} Elements;

#endif
