#include "runtime/cpu/host.hpp"

#include <array>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ingot::cpu {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> sets;
  [[maybe_unused]] const auto add = [&sets](const char* name, auto present) {
    if (present) sets.emplace_back(name);
  };
#if defined(__x86_64__)
  // The builtin takes only literals. It also checks that the system saves the registers that an extension uses.
  __builtin_cpu_init();
  add("sse4.2", __builtin_cpu_supports("sse4.2"));
  add("avx", __builtin_cpu_supports("avx"));
  add("avx2", __builtin_cpu_supports("avx2"));
  add("fma", __builtin_cpu_supports("fma"));
  add("f16c", __builtin_cpu_supports("f16c"));
  add("bmi2", __builtin_cpu_supports("bmi2"));
  add("avx512f", __builtin_cpu_supports("avx512f"));
  add("avx512bw", __builtin_cpu_supports("avx512bw"));
  add("avx512dq", __builtin_cpu_supports("avx512dq"));
  add("avx512vl", __builtin_cpu_supports("avx512vl"));
  add("avx512vnni", __builtin_cpu_supports("avx512vnni"));
  add("avx512bf16", __builtin_cpu_supports("avx512bf16"));
  std::array<unsigned, 4> words{};  // Not every compiler's builtin knows AMX.
  __get_cpuid_count(7, 0, words.data(), &words[1], &words[2], &words[3]);
  add("amx_bf16", (words[3] >> 22 & 1U) != 0);
  add("amx_int8", (words[3] >> 25 & 1U) != 0);
#elif defined(__aarch64__)
  add("neon", true);
  add("dotprod", has_arm_dot_product());
#endif
  return sets;
}

}  // namespace ingot::cpu
