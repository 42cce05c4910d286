#pragma once

#include <cstdint>
#include <type_traits>

// Not part of the API: the types and functions that a kernel compiled for the CPU may use anywhere. They rest on the
// compiler's builtins, since <cmath> would declare much that other devices lack.
namespace ingot::dialect {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

// NOLINTBEGIN(readability-identifier-naming): the dialect's names
struct alignas(16) [[gnu::may_alias]] float4 {
  float x, y, z, w;
};

struct alignas(16) [[gnu::may_alias]] uint4 {
  uint32_t x, y, z, w;
};
// NOLINTEND(readability-identifier-naming)

inline float4 load_float4(const void* pointer) { return *static_cast<const float4*>(pointer); }
inline uint4 load_uint4(const void* pointer) { return *static_cast<const uint4*>(pointer); }

inline float float_from_bits(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline uint32_t bits_from_float(float x) { return __builtin_bit_cast(uint32_t, x); }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
concept Real = std::is_same_v<T, float> || std::is_same_v<T, double>;

// Templates, since overloads would take arguments of mixed types, which other devices refuse.
#define INGOT_MATH(name, parameters, arguments) \
  template <Real T>                             \
  T name parameters {                           \
    if constexpr (std::is_same_v<T, float>) {   \
      return __builtin_##name##f arguments;     \
    } else {                                    \
      return __builtin_##name arguments;        \
    }                                           \
  }
INGOT_MATH(fabs, (T x), (x))
INGOT_MATH(sqrt, (T x), (x))
INGOT_MATH(exp, (T x), (x))
INGOT_MATH(exp2, (T x), (x))
INGOT_MATH(log, (T x), (x))
INGOT_MATH(log2, (T x), (x))
INGOT_MATH(sin, (T x), (x))
INGOT_MATH(cos, (T x), (x))
INGOT_MATH(tanh, (T x), (x))
INGOT_MATH(floor, (T x), (x))
INGOT_MATH(ceil, (T x), (x))
INGOT_MATH(rint, (T x), (x))
INGOT_MATH(trunc, (T x), (x))
INGOT_MATH(fmin, (T x, T y), (x, y))
INGOT_MATH(fmax, (T x, T y), (x, y))
INGOT_MATH(pow, (T x, T y), (x, y))
INGOT_MATH(fma, (T x, T y, T z), (x, y, z))
#undef INGOT_MATH

template <Real T>
T rsqrt(T x) {
  return 1 / sqrt(x);
}

template <Real T>
bool isnan(T x) {
  return __builtin_isnan(x) != 0;
}

template <Real T>
bool isinf(T x) {
  return __builtin_isinf(x) != 0;
}

/// Replaces `*pointer` by `change(*pointer)` in one step, and returns the old value.
template <class T, class Change>
T ingot_update(T* pointer, Change change) {
  T old{};
  __atomic_load(pointer, &old, __ATOMIC_RELAXED);
  T next = change(old);
  while (!__atomic_compare_exchange(pointer, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) next = change(old);
  return old;
}

// NOLINTBEGIN(readability-non-const-parameter): the builtins write through them
inline int32_t atomic_add_int(int32_t* pointer, int32_t value) {
  return __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED);
}
inline uint32_t atomic_add_uint(uint32_t* pointer, uint32_t value) {
  return __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED);
}
inline uint32_t atomic_compare_exchange_uint(uint32_t* pointer, uint32_t expected, uint32_t value) {
  __atomic_compare_exchange_n(pointer, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
// NOLINTEND(readability-non-const-parameter)

inline float atomic_add_float(float* pointer, float value) {
  return ingot_update(pointer, [=](float old) { return old + value; });
}
inline int32_t atomic_min_int(int32_t* pointer, int32_t value) {
  return ingot_update(pointer, [=](int32_t old) { return min(old, value); });
}
inline int32_t atomic_max_int(int32_t* pointer, int32_t value) {
  return ingot_update(pointer, [=](int32_t old) { return max(old, value); });
}
inline uint32_t atomic_min_uint(uint32_t* pointer, uint32_t value) {
  return ingot_update(pointer, [=](uint32_t old) { return min(old, value); });
}
inline uint32_t atomic_max_uint(uint32_t* pointer, uint32_t value) {
  return ingot_update(pointer, [=](uint32_t old) { return max(old, value); });
}

// A group's threads take turns on one core, so these need no atomic instruction.
inline uint32_t shared_atomic_add_uint(uint32_t* pointer, uint32_t value) {
  const uint32_t old = *pointer;
  *pointer = old + value;
  return old;
}
inline int32_t shared_atomic_add_int(int32_t* pointer, int32_t value) {
  return static_cast<int32_t>(
      shared_atomic_add_uint(reinterpret_cast<uint32_t*>(pointer), static_cast<uint32_t>(value)));
}
inline float shared_atomic_add_float(float* pointer, float value) {
  const float old = *pointer;
  *pointer = old + value;
  return old;
}

}  // namespace ingot::dialect
