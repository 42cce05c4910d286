// Portable kernels on the CPU device beside the same loops under OpenMP, with the same flags, memory and threads.
#include "cpu_kernel.h"

#include <benchmark/benchmark.h>

#include <cmath>
#include <ingot/runtime.hpp>
#include <vector>

#include "cpu_kernel.kernel.hpp"

namespace {

using namespace ingot;

void saxpy(LoopParameters p, const float* x, float* y) {
#pragma omp parallel for firstprivate(p, x, y) num_threads(cpu_threads())
  for (std::uint32_t i = 0; i < p.width; ++i) y[i] += p.a * x[i];
}

void sigmoid(LoopParameters p, const float* x, float* y) {
#pragma omp parallel for firstprivate(p, x, y) num_threads(cpu_threads())
  for (std::uint32_t i = 0; i < p.width; ++i) y[i] = 1.0F / (1.0F + std::exp(-p.a * x[i]));
}

void difference(LoopParameters p, const float* x, float* y) {
#pragma omp parallel for firstprivate(p, x, y) num_threads(cpu_threads())
  for (std::uint32_t row = 0; row < p.height - 1; ++row) {
    for (std::uint32_t column = 0; column < p.width; ++column) {
      const std::uint64_t i = std::uint64_t{row} * p.width + column;
      y[i] = p.a * (x[i + p.width] - x[i]);
    }
  }
}

/// The benchmark's arguments are the width and the height.
struct Problem {
  explicit Problem(const benchmark::State& state)
      : parameters{static_cast<std::uint32_t>(state.range(0)), static_cast<std::uint32_t>(state.range(1)), 0.5F},
        x{ones(state.range(0) * state.range(1))},
        y{ones(state.range(0) * state.range(1))} {}

  static Buffer ones(std::int64_t count) {
    const std::vector values(count, 1.0F);
    Buffer buffer{Device::cpu(), values.size() * sizeof(float)};
    Stream::current(Device::cpu()).copy(buffer, std::span{values});
    return buffer;
  }

  LoopParameters parameters;
  Buffer x;
  Buffer y;
};

float* address_of(const Buffer& buffer) {
  return reinterpret_cast<float*>(static_cast<std::byte*>(buffer.native().handle) + buffer.native().offset);
}

void openmp(benchmark::State& state, void (*loop)(LoopParameters, const float*, float*)) {
  const Problem problem{state};
  for ([[maybe_unused]] auto iteration : state) loop(problem.parameters, address_of(problem.x), address_of(problem.y));
}

void portable(benchmark::State& state, const char* name, std::optional<Size3> group_size = {}) {
  const Problem problem{state};
  const Kernel kernel = Library::load(Device::cpu(), cpu_kernel_kernels()).kernel(name);
  const Stream stream = Stream::current(Device::cpu());
  for ([[maybe_unused]] auto iteration : state) {
    stream.launch(kernel, cover({state.range(0), state.range(1)}, group_size), problem.parameters, problem.x,
                  problem.y);
    stream.wait();
  }
}

// One size that stays in the cores' own caches and one that does not, neither a whole number of groups.
void lines(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({100'000, 1})->Args({30'000'000, 1})->UseRealTime();
}
void planes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({500, 200})->Args({6000, 5000})->UseRealTime();
}

BENCHMARK_CAPTURE(portable, saxpy, "saxpy")->Apply(lines);
BENCHMARK_CAPTURE(openmp, saxpy, saxpy)->Apply(lines);
BENCHMARK_CAPTURE(portable, sigmoid, "sigmoid")->Apply(lines);
BENCHMARK_CAPTURE(openmp, sigmoid, sigmoid)->Apply(lines);
BENCHMARK_CAPTURE(portable, difference, "difference")->Apply(planes);
BENCHMARK_CAPTURE(openmp, difference, difference)->Apply(planes);
BENCHMARK_CAPTURE(portable, group_sums, "group_sums", 256)->Args({65'536, 1})->UseRealTime();

}  // namespace
