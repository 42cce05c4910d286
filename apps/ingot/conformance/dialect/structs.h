#ifndef INGOT_CONFORMANCE_STRUCTS_H
#define INGOT_CONFORMANCE_STRUCTS_H

#include <stdint.h>

typedef struct {
  uint32_t count;
} Count;

typedef struct {
  int8_t i8;
  int64_t i64;
  uint8_t u8;
  int16_t i16;
} Signs;

/* Padding follows most members. */
typedef struct {
  uint16_t u16;
  Signs signs;
  float reals[4];
  uint64_t u64;
  int32_t i32;
} Mixed;

typedef struct {
  uint32_t words[64];
} Largest;

#endif
