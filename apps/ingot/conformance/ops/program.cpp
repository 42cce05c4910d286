#include <ingot/program.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/networks.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

/// For an input of f32.
Program record(const Shape& shape, const Function& function) {
  return Program{{{shape}}, [&](Inputs inputs) { return function(inputs[0]); }};
}

Tensors doubled(const Tensor& x) { return {x + x}; }

struct FusionKernel : Fusions {
  void expect_as_eager(const std::vector<Case>& all) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Note note{fmt::format("case {}", i)};
      for_each_thread_count([&] {
        for (const std::int64_t rows : cases({0, 1, 5, 97}, {1, 13})) expect_replay_as_eager(rows, all[i].function);
      });
      if (is_quick()) return;
    }
  }

  void expect_replay_as_eager(std::int64_t rows, const Function& function) {
    Program program = record({rows, width}, function);
    if (!is_quick()) program.run({random.integers({rows, width})});
    const Tensor x = random.integers({rows, width});
    const Tensors eager = function(x);
    const Inputs replayed = program.run({x});
    expect_equal(replayed.size(), eager.size());
    for (std::size_t i = 0; i < std::min(replayed.size(), eager.size()); ++i) {
      const Note note{fmt::format("output {}", i)};
      expect_exactly(replayed[i], Array{eager[i]});
    }
  }
};

INGOT_CHECK(FusionKernel, FoldsAnActivationIntoItsProduct) { expect_as_eager(activations()); }
INGOT_CHECK(FusionKernel, FoldsAGatedPairIntoOneProduct) { expect_as_eager(gated_pairs()); }
INGOT_CHECK(FusionKernel, FoldsAResidualOnEitherSide) { expect_as_eager(residuals()); }
INGOT_CHECK(FusionKernel, JoinsProductsOfOneInput) { expect_as_eager(siblings()); }
INGOT_FULL_CHECK(FusionKernel, WaitsForAResidualThatIsComputedAfterTheProduct) { expect_as_eager(late_residuals()); }
INGOT_FULL_CHECK(FusionKernel, LeavesAProductThatSomethingElseReads) { expect_as_eager(shared_products()); }
INGOT_FULL_CHECK(FusionKernel, LeavesWhatOneProductCannotDo) { expect_as_eager(misfits()); }

INGOT_FULL_CHECK(FusionKernel, FoldsAGatedPairPastEveryBlockSize) {
  for (const auto& [rows, columns] : {std::pair{515, 131}, {47, 300}, {1, 65536 + 19}}) {
    const CpuThreads one_piece{1};
    const auto gate = layer(columns);
    const auto up = layer(columns);
    expect_replay_as_eager(rows,
                           [&](const Tensor& x) { return Tensors{activate(gate(x), up(x), Activation::swiglu)}; });
  }
}

INGOT_FULL_CHECK(Decoding, ReplaysAsEagerOpsRun) {
  Program program = record_step();
  const KvCache cache = new_cache();
  for (std::int32_t position = 0; position < 8; ++position) {
    const Tensor id = indices({position * 100});
    expect_equal(program.run({id, indices({position})})[0].to_vector(),
                 step(cache, id, indices({position}))[0].to_vector());
  }
}

INGOT_FULL_CHECK(Decoding, GoesOnAfterAFailedRun) {
  Program program = record_step();
  const Tensor zero = indices({0});
  expect_error([&] { program.run({zero, indices({8})})[0].to_vector(); }, context_full, {"position 8"});
  expect_equal(program.run({zero, zero})[0].to_vector(), step(new_cache(), zero, zero)[0].to_vector());
}

struct Programs {};

INGOT_CHECK(Programs, RefusesInputsThatItWasNotRecordedFor) {
  Program program = record({2}, doubled);
  expect_error([&] { program.run({floats({1, 2, 3})}); }, invalid_argument, {"input 0", "f32 [2]", "f32 [3]"});
  expect_error([&] { program.run({reshape(floats({1, 2}), {1, 2})}); }, invalid_argument, {"[1, 2]"});
  expect_error([&] { program.run({indices({1, 2})}); }, invalid_argument, {"i32 [2]"});
  expect_error([&] { program.run({Tensor{}}); }, invalid_argument, {"null tensor"});
  expect_error([&] { program.run({}); }, invalid_argument, {"1 inputs, not 0"});
}

INGOT_CHECK(Programs, RefusesWhatAReplayCouldNotRepeat) {
  const Tensor outside = floats({1});
  const KvCache cache{{1, 1, 1}};
  Program other = record({1}, doubled);
  const std::vector<std::function<void()>> actions{
      [&] { outside.to_vector(); },  [&] { outside.write(std::array{2.0F}); },
      [&] { outside.buffer(); },     [&] { cache.grown(2); },
      [&] { other.run({outside}); }, [&] { record({1}, doubled); }};
  for (const auto& action : actions) {
    const auto body = [&](const Tensor& x) {
      action();
      return doubled(x);
    };
    expect_error([&] { record({1}, body); }, invalid_argument, {"Program", "record"});
    expect_equal((outside + outside).to_vector(), {2});
  }
}

INGOT_CHECK(Programs, RecordsOnlyItsOwnThread) {
  Program program = record({1}, [](const Tensor& x) {
    on_threads(1, [](int /*thread*/) { expect_equal(doubled(floats({4}))[0].to_vector(), {8}); });
    return doubled(x);
  });
  expect_equal(program.run({floats({1})})[0].to_vector(), {2});
}

INGOT_CHECK(Programs, KeepsOtherTensorsAliveAndReadsThemAfresh) {
  const Tensor factor = floats({2});
  Program program = record({1}, [&](const Tensor& x) { return Tensors{x * factor + floats({100})}; });
  expect_equal(program.run({floats({3})})[0].to_vector(), {106});
  factor.write(std::array{5.0F});
  expect_equal(program.run({floats({3})})[0].to_vector(), {115});
}

INGOT_CHECK(Programs, TakesItsOwnOutputsAsInputs) {
  Program fibonacci{{{{1}}, {{1}}}, [](Inputs in) { return Tensors{in[0] + in[1], in[0]}; }};
  Inputs pair = fibonacci.run({floats({1}), floats({0})});
  for (int i = 0; i < 5; ++i) pair = fibonacci.run(pair);
  expect_equal(pair[0].to_vector(), {13});
  expect_equal(pair[1].to_vector(), {8});
}

INGOT_CHECK(Programs, GivesNoValueToAStepThatEscapes) {
  Tensor step;
  Program program = record({1}, [&](const Tensor& x) { return doubled(step = x + x); });
  program.run({floats({1})});
  expect_error([&] { step.to_vector(); }, invalid_argument, {"no value"});
  expect_error([&] { doubled(step); }, invalid_argument, {"no value"});
  expect_error([&] { record({1}, [&](const Tensor& x) { return Tensors{x + step}; }); }, invalid_argument,
               {"no value"});
}

}  // namespace
}  // namespace ingot::conformance
