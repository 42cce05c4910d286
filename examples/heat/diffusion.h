#ifndef HEAT_DIFFUSION_H
#define HEAT_DIFFUSION_H

#include <stdint.h>

typedef struct {
  uint32_t width;
  uint32_t rows; /* Without the halo. */
  double rate;   /* Diffusivity * time step / spacing^2, which is stable up to 1/4. */
} Diffusion;

#endif
