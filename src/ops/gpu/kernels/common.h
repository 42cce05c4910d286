// Every kernel is launched with groups of GROUP_THREADS along x: whole subgroups, and a power of two.
#include "parameters.h"

#define SUBGROUPS (GROUP_THREADS / INGOT_SUBGROUP_SIZE)
#define GROUP_NUMBER (p.first_group + (int64_t)group_id(0))
#define THREAD_NUMBER (GROUP_NUMBER * GROUP_THREADS + (int64_t)local_id(0))

INGOT_FUNCTION int64_t blocks_of(int64_t count, int64_t block) { return (count + block - 1) / block; }

/// `count`, brought into [0, most].
INGOT_FUNCTION int32_t at_most(int64_t count, int32_t most) {
  return count < 0 ? 0 : count < most ? (int32_t)count : most;
}

INGOT_FUNCTION float sum_of_subgroups(INGOT_SHARED_PTR(const float) sums) {
  float total = 0.0F;
  for (int32_t i = 0; i < SUBGROUPS; ++i) total += sums[i];
  return total;
}

/// Turns each thread's `value` into the sum of the group's. `sums` is a shared array of SUBGROUPS, for this use alone.
#define SUM_OVER_GROUP(value, sums)                                                              \
  do {                                                                                           \
    value = subgroup_sum(value);                                                                 \
    if (local_id(0) % INGOT_SUBGROUP_SIZE == 0) sums[local_id(0) / INGOT_SUBGROUP_SIZE] = value; \
    group_barrier();                                                                             \
    value = sum_of_subgroups(sums);                                                              \
  } while (0)

/// As in tensor/split_mix.hpp.
INGOT_FUNCTION uint64_t split_mix(uint64_t state, uint64_t index) {
  uint64_t bits = state + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

INGOT_FUNCTION uint32_t round_to_bf16(uint32_t bits) {
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return (is_nan ? bits | 0x7FFF0000U : bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
}

/// Leaves the number of the first check that fails, and the index that failed it, for the host.
INGOT_FUNCTION void report_index(INGOT_DEVICE_PTR(uint32_t) fault, uint32_t check, int32_t index) {
  if (atomic_compare_exchange_uint(fault, 0U, check) == 0U) fault[1] = (uint32_t)index;
}
