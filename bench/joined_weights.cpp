// Whether queries, keys and values are faster as one joined matrix than as three that a Program multiplies in one task.
#include <benchmark/benchmark.h>

#include <ingot/layers.hpp>
#include <ingot/program.hpp>
#include <ingot/stream.hpp>
#include <vector>

namespace {

using namespace ingot;

// The attention layers of the SmolLM2-135M shape.
constexpr std::int64_t layers = 30;
constexpr std::int64_t width = 576;
constexpr std::int64_t key_width = 192;

void products(benchmark::State& state, const std::vector<std::int64_t>& outputs) {
  const Parameters parameters{Device::cpu(), {.frozen = Weights::bf16}};
  const Tensor x = parameters.tensor("x", {state.range(0), width}, {.deviation = 1});
  std::vector<std::vector<Linear>> model(layers);
  std::int64_t name = 0;
  for (std::vector<Linear>& layer : model) {
    for (const std::int64_t out : outputs)
      layer.emplace_back(parameters.scope(name++), LinearOptions{width, out, false});
  }
  const auto body = [&](std::span<const Tensor> inputs) {
    std::vector<Tensor> results;
    for (const std::vector<Linear>& layer : model) {
      const Tensor input = inputs[0] + inputs[0];  // Its own, or the layers would be joined too.
      results.clear();
      for (const Linear& product : layer) results.push_back(product(input));
    }
    return results;
  };
  Program program{{{x.shape()}}, body, Device::cpu()};
  for ([[maybe_unused]] auto iteration : state) {
    program.run({x});
    Stream::current(Device::cpu()).wait();
  }
}

BENCHMARK_CAPTURE(products, three, {width, key_width, key_width})->Arg(1)->Arg(512)->UseRealTime();
BENCHMARK_CAPTURE(products, joined, {width + 2 * key_width})->Arg(1)->Arg(512)->UseRealTime();

}  // namespace
