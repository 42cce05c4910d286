#include <stdint.h>

typedef struct {
  uint32_t count;
  float factor;
} FrozenScaling;
