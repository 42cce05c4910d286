#pragma once

#include <array>
#include <string>
#include <vector>

// Ways to write the signature of a kernel `k`, whose parameters are `p` and whose buffers are `x`, `y` and `z`.
namespace ingot::test {

/// OpenCL C 1.2 must do for these.
inline constexpr std::array spellings_with_plain_macros{
    "INGOT_KERNEL(k, P, p, INGOT_IN(int32_t, x), INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z))",

    R"(// INGOT_KERNEL(a, comment, ...
    #if defined(INGOT_KERNEL) && defined INGOT_GROUP_KERNEL
    INGOT_GROUP_KERNEL (k, P, p, INGOT_IN(int32_t, x) /* [1, 1) */,  // it's "read", \
                                                                        not written,
                        INGOT_IN(int32_t, y), \
                        INGOT_OUT(int32_t, z))
    #endif)",

    R"(#define DECLARE(name, T) \
      INGOT_KERNEL(name, P, p, INGOT_IN(T##_t, x), INGOT_IN(T##_t, y), INGOT_OUT(T##_t, z))
    DECLARE(k, int32))",

    R"(#define BUFFERS INPUTS(int32_t), INGOT_OUT(int32_t, z)
    #ifdef INGOT_KERNEL
    #define INPUTS(T) INGOT_IN(T, x), INGOT_IN(T, y)
    #else
    #define INPUTS(T) INGOT_IN(T, y), INGOT_IN(T, x)
    #endif
    INGOT_KERNEL(k, P, p, BUFFERS))",
};

/// Only a preprocessor can find the buffers of these.
inline constexpr std::array spellings_with_variadic_macros{
    R"(#define DECLARE(name, ...) INGOT_KERNEL(name, P, p, __VA_ARGS__)
    DECLARE(k, INGOT_IN(int32_t, x), INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z)))",

    R"(#define KERNEL INGOT_GROUP_KERNEL
    KERNEL(k, P, p, INGOT_IN(int32_t, x), INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z)))",

    R"(#define DECLARE(kind) INGOT_##kind(k, P, p, INGOT_IN(int32_t, x), INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z))
    DECLARE(KERNEL))",

    R"(#define START p, INGOT_IN(int32_t, x)
    INGOT_KERNEL(k, P, START, INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z)))",

    R"(INGOT_KERNEL(k, P, p, INGOT_IN(int32_t, x),
    #ifdef INGOT_KERNEL
                    INGOT_IN(int32_t, y),
    #endif
                    INGOT_OUT(int32_t, z)))",

    R"(#define IGNORE(...)
    IGNORE(1, 2)
    INGOT_KERNEL(k, P, p, INGOT_IN(int32_t, x), INGOT_IN(int32_t, y), INGOT_OUT(int32_t, z)))",
};

inline std::vector<const char*> all_spellings() {
  std::vector<const char*> all{spellings_with_plain_macros.begin(), spellings_with_plain_macros.end()};
  all.insert(all.end(), spellings_with_variadic_macros.begin(), spellings_with_variadic_macros.end());
  return all;
}

/// The whole text. The kernel computes z = a x + y + b.
inline std::string kernel_spelled(const std::string& signature) {
  return "typedef struct { int32_t a, b; } P;\n" + signature + "\n  z[0] = p.a * x[0] + y[0] + p.b;\nINGOT_END";
}

}  // namespace ingot::test
