#include "ops/cpu/kernels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ingot/ops.hpp>

#include "base/fail.hpp"
#include "base/warn.hpp"
#include "ops/cpu/paths.hpp"

namespace ingot {
namespace cpu {
namespace {

template <Kernels (*load)(), void (*set_integers)(QuantizedKernels&)>
Kernels with_integers() {
  Kernels kernels = load();
  set_integers(kernels.quantized);
  return kernels;
}

/// From the slowest to the fastest. Each needs what the one before it needs.
std::vector<KernelPath> built_paths() {
  std::vector<KernelPath> paths{{"portable", {}, portable::load_kernels}};
  [[maybe_unused]] const auto add = [&paths](std::string_view name, std::vector<std::string> needs, Kernels (*load)()) {
    std::ranges::copy(paths.back().needs, std::back_inserter(needs));
    paths.push_back({name, std::move(needs), load});
  };
#if defined(__x86_64__)
  add("avx2", {"avx2", "fma", "f16c", "bmi2"}, avx2::load_kernels);
  add("avx512", {"avx512f", "avx512bw", "avx512dq", "avx512vl"}, avx512::load_kernels);
  add("avx512_vnni", {"avx512vnni"}, with_integers<avx512::load_kernels, avx512_vnni::set_integer_kernels>);
  add("avx512_bf16", {"avx512bf16"}, with_integers<avx512_bf16::load_kernels, avx512_vnni::set_integer_kernels>);
  add("amx", {"amx_bf16", "amx_int8"}, amx::load_kernels);
#elif defined(__aarch64__)
  add("neon", {"neon"}, neon::load_kernels);
  add("neon_dotprod", {"dotprod"}, with_integers<neon::load_kernels, neon_dotprod::set_integer_kernels>);
#endif
  return paths;
}

const KernelPath& chosen_path() {
  static const KernelPath path = [] {
    const char* forced = std::getenv("INGOT_CPU_PATH");
    return choose_path(Device::cpu().capabilities().instruction_sets, forced ? forced : "");
  }();
  return path;
}

}  // namespace

KernelPath choose_path(std::span<const std::string> instruction_sets, std::string_view forced) {
  const auto is_present = [&](const std::string& set) { return std::ranges::count(instruction_sets, set) > 0; };
  std::vector<KernelPath> paths = built_paths();
  std::erase_if(paths, [&](const KernelPath& path) { return !std::ranges::all_of(path.needs, is_present); });
  if (forced.empty()) return paths.back();

  std::vector<std::string_view> names;
  for (const KernelPath& path : paths) {
    if (path.name == forced) return path;
    names.push_back(path.name);
  }
  fail(ErrorCode::unsupported, "INGOT_CPU_PATH is \"{}\", but this processor runs only {}", forced,
       fmt::join(names, ", "));
}

// The handler of warnings may call an op, so it is told only once the kernels are there.
const Kernels& kernels() {
  static Kernels loaded = chosen_path().load();  // Not const, so that a test can add kernels over a stand-in.
  static std::atomic<bool> has_to_warn{!loaded.refusal.empty()};
  if (has_to_warn.load(std::memory_order_relaxed) && has_to_warn.exchange(false))
    warn("cpu:0: AMX is not used, since " + loaded.refusal);
  return loaded;
}

}  // namespace cpu

std::string_view cpu_path() { return cpu::kernels().refusal.empty() ? cpu::chosen_path().name : "avx512_bf16"; }

}  // namespace ingot
