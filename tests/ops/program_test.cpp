#include <ingot/memory_pool.hpp>
#include <ingot/program.hpp>

#include "ops/dispatch.hpp"
#include "ops/fixture.hpp"
#include "ops/fusion.hpp"
#include "runtime/cpu/workers.hpp"
#include "support/allocations.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using Inputs = std::span<const Tensor>;
using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensor&)>;

/// For an input of f32.
Program record(const Shape& shape, const Function& function) {
  return Program{{{shape}}, [&](Inputs inputs) { return function(inputs[0]); }};
}

Tensors doubled(const Tensor& x) { return {x + x}; }

/// Weights and inputs are small integers, so products are exact in any order of summation.
class FusionKernel : public OpTest {
 protected:
  static constexpr std::int64_t width = 7;

  auto layer(std::int64_t columns, Weights format = Weights::bf16) {
    return [weight = pack(random.integers({columns, width}), format),
            bias = random.integers({columns})](const Tensor& x) { return linear(x, weight, bias); };
  }

  static std::size_t nodes_after_fusion(const Function& function, const Tensor& x) {
    ops::Recording recording{x.device()};
    const Tensors outputs = function(x);
    return ops::fuse(recording.take_nodes(), outputs).size();
  }

  void expect_as_eager(std::size_t nodes, const Function& function) {
    EXPECT_EQ(nodes_after_fusion(function, random.integers({2, width})), nodes);
    for_each_thread_count([&] {
      for (const std::int64_t rows : {0, 1, 5, 97}) expect_replay_as_eager(rows, function);
    });
  }

  void expect_replay_as_eager(std::int64_t rows, const Function& function) {
    Program program = record({rows, width}, function);
    program.run({random.integers({rows, width})});
    const Tensor x = random.integers({rows, width});
    const Tensors eager = function(x);
    const Inputs replayed = program.run({x});
    ASSERT_EQ(replayed.size(), eager.size());
    for (std::size_t i = 0; i < eager.size(); ++i) {
      EXPECT_TRUE(is_exactly(replayed[i], Array{eager[i]})) << "output " << i;
    }
  }
};

TEST_F(FusionKernel, FoldsAnActivationIntoItsProduct) {
  const auto up = layer(35);
  for (const Activation activation : plain_activations) {
    expect_as_eager(1, [&](const Tensor& x) { return Tensors{activate(up(x), activation)}; });
  }
}

TEST_F(FusionKernel, FoldsAGatedPairIntoOneProduct) {
  const auto gate = layer(35, Weights::f32);
  const auto up = layer(35);
  for (const Activation activation : gated_activations) {
    expect_as_eager(1, [&](const Tensor& x) { return Tensors{activate(gate(x), up(x), activation)}; });
  }
}

TEST_F(FusionKernel, FoldsAGatedPairPastEveryBlockSize) {
  for (const auto& [rows, columns] : {std::pair{515, 131}, {47, 300}, {1, 65536 + 19}}) {
    const CpuThreads one_piece{1};
    const auto gate = layer(columns);
    const auto up = layer(columns);
    expect_replay_as_eager(rows,
                           [&](const Tensor& x) { return Tensors{activate(gate(x), up(x), Activation::swiglu)}; });
  }
}

TEST_F(FusionKernel, FoldsAResidualOnEitherSide) {
  const auto biased = layer(width);
  const Tensor plain = random.integers({width, width});
  expect_as_eager(1, [&](const Tensor& x) { return Tensors{x + biased(x)}; });
  expect_as_eager(1, [&](const Tensor& x) { return Tensors{linear(x, plain) + x}; });
}

TEST_F(FusionKernel, WaitsForAResidualThatIsComputedAfterTheProduct) {
  const auto down = layer(width);
  expect_as_eager(2, [&](const Tensor& x) {
    const Tensor product = down(x);
    return Tensors{product + x * x};
  });
}

TEST_F(FusionKernel, JoinsProductsOfOneInput) {
  const auto queries = layer(147);
  const auto keys = layer(1, Weights::f32);
  const Tensor values = random.integers({33, width});
  expect_as_eager(1, [&](const Tensor& x) { return Tensors{queries(x), keys(x), linear(x, values)}; });
}

TEST_F(FusionKernel, LeavesAProductThatSomethingElseReads) {
  const auto up = layer(width);
  expect_as_eager(2, [&](const Tensor& x) {
    const Tensor product = up(x);
    return Tensors{product, activate(product, Activation::silu)};
  });
  expect_as_eager(2, [&](const Tensor& x) { return doubled(up(x)); });
}

TEST_F(FusionKernel, LeavesWhatOneProductCannotDo) {
  const auto up = layer(width);
  const Tensor row = random.integers({width});
  const Tensor plain = random.integers({width, width});
  expect_as_eager(2, [&](const Tensor& x) { return Tensors{up(x) + row}; });
  expect_as_eager(2, [&](const Tensor& x) { return Tensors{up(x) * x}; });
  expect_as_eager(2, [&](const Tensor& x) { return Tensors{up(x) + x + x}; });
  expect_as_eager(2, [&](const Tensor& x) { return Tensors{activate(up(x), Activation::silu) + x}; });
  expect_as_eager(4, [&](const Tensor& x) { return Tensors{activate(up(x), up(x + x), Activation::swiglu)}; });
  expect_as_eager(3, [&](const Tensor& x) { return Tensors{up(x), linear(x, transpose(plain))}; });
  expect_as_eager(
      2, [&](const Tensor& x) { return Tensors{activate(reshape(up(x), {x.shape().count()}), Activation::silu)}; });
}

/// One decoder layer between an embedding and its tied head.
class Decoding : public OpTest {
 protected:
  Tensors step(const KvCache& cache, const Tensor& id, const Tensor& position) const {
    const Tensor x = embedding(table_, id);
    const Tensor normed = rms_norm(x, gain_, 1e-5F);
    const Tensor rotations = rope_rotations(position, frequencies_);
    const auto heads = [&](const Tensor& weight) { return reshape(linear(normed, weight), {1, 2, width / 2}); };
    const Tensor mixed =
        attention(rope(heads(first_), rotations), rope(heads(second_), rotations), heads(first_), position, cache);
    const Tensor hidden = x + reshape(mixed, {1, width});
    return {linear(activate(linear(hidden, first_), linear(hidden, second_), Activation::swiglu), table_)};
  }

  static KvCache new_cache() { return KvCache{{8, 2, width / 2, ElementType::bf16}}; }

  Program record_step() const {
    const TensorSpec index{{1}, ElementType::i32};
    return Program{{index, index}, [&](Inputs inputs) { return step(new_cache(), inputs[0], inputs[1]); }};
  }

 private:
  static constexpr std::int64_t width = 128;

  CpuThreads threads_{3};
  Tensor table_ = pack(random.reals({1001, width}), Weights::bf16);
  Tensor gain_ = random.reals({width});
  Tensor frequencies_ = random.reals({width / 4});
  Tensor first_ = pack(random.reals({width, width}, 0.1F), Weights::bf16);
  Tensor second_ = random.reals({width, width}, 0.1F);
};

TEST_F(Decoding, ReplaysAsEagerOpsRun) {
  Program program = record_step();
  const KvCache cache = new_cache();
  for (std::int32_t position = 0; position < 8; ++position) {
    const Tensor id = indices({position * 100});
    EXPECT_EQ(program.run({id, indices({position})})[0].to_vector(),
              step(cache, id, indices({position}))[0].to_vector());
  }
}

TEST_F(Decoding, ReplaysInOneParallelRegionWithoutAllocating) {
  Program program = record_step();
  const Tensor index = indices({0});
  std::vector<float> logits(1001);
  const std::uint64_t regions = cpu::Workers::shared().regions_run();
  const auto generate = [&] {
    for (std::int32_t position = 0; position < 8; ++position) {
      index.write(std::array{position});
      program.run({index, index})[0].read(std::span{logits});
    }
  };
  EXPECT_EQ(allocations_during(generate), 0);
  EXPECT_EQ(cpu::Workers::shared().regions_run() - regions, 8);
  EXPECT_GT(allocations_during([&] { step(new_cache(), index, index); }), 0) << "the counter is blind";
}

TEST_F(Decoding, GoesOnAfterAFailedRun) {
  Program program = record_step();
  const Tensor zero = indices({0});
  EXPECT_THAT([&] { program.run({zero, indices({8})})[0].to_vector(); }, fails(context_full, "position 8"));
  EXPECT_EQ(program.run({zero, zero})[0].to_vector(), step(new_cache(), zero, zero)[0].to_vector());
}

TEST(Program, RefusesInputsThatItWasNotRecordedFor) {
  Program program = record({2}, doubled);
  EXPECT_THAT([&] { program.run({floats({1, 2, 3})}); }, fails(invalid_argument, "input 0", "f32 [2]", "f32 [3]"));
  EXPECT_THAT([&] { program.run({reshape(floats({1, 2}), {1, 2})}); }, fails(invalid_argument, "[1, 2]"));
  EXPECT_THAT([&] { program.run({indices({1, 2})}); }, fails(invalid_argument, "i32 [2]"));
  EXPECT_THAT([&] { program.run({Tensor{}}); }, fails(invalid_argument, "null tensor"));
  EXPECT_THAT([&] { program.run({}); }, fails(invalid_argument, "1 inputs, not 0"));
}

TEST(Program, RefusesWhatAReplayCouldNotRepeat) {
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
    EXPECT_THAT([&] { record({1}, body); }, fails(invalid_argument, "Program", "record"));
    EXPECT_THAT((outside + outside).to_vector(), ElementsAre(2));
  }
}

TEST(Program, RecordsOnlyItsOwnThread) {
  Program program = record({1}, [](const Tensor& x) {
    run_together(1, [](int /*thread*/) { EXPECT_THAT(doubled(floats({4}))[0].to_vector(), ElementsAre(8)); });
    return doubled(x);
  });
  EXPECT_THAT(program.run({floats({1})})[0].to_vector(), ElementsAre(2));
}

TEST(Program, KeepsOtherTensorsAliveAndReadsThemAfresh) {
  const Tensor factor = floats({2});
  Program program = record({1}, [&](const Tensor& x) { return Tensors{x * factor + floats({100})}; });
  EXPECT_THAT(program.run({floats({3})})[0].to_vector(), ElementsAre(106));
  factor.write(std::array{5.0F});
  EXPECT_THAT(program.run({floats({3})})[0].to_vector(), ElementsAre(115));
}

TEST(Program, TakesItsOwnOutputsAsInputs) {
  Program fibonacci{{{{1}}, {{1}}}, [](Inputs in) { return Tensors{in[0] + in[1], in[0]}; }};
  Inputs pair = fibonacci.run({floats({1}), floats({0})});
  for (int i = 0; i < 5; ++i) pair = fibonacci.run(pair);
  EXPECT_THAT(pair[0].to_vector(), ElementsAre(13));
  EXPECT_THAT(pair[1].to_vector(), ElementsAre(8));
}

TEST(Program, GivesNoValueToAStepThatEscapes) {
  Tensor step;
  Program program = record({1}, [&](const Tensor& x) { return doubled(step = x + x); });
  program.run({floats({1})});
  EXPECT_THAT([&] { step.to_vector(); }, fails(invalid_argument, "no value"));
  EXPECT_THAT([&] { doubled(step); }, fails(invalid_argument, "no value"));
  EXPECT_THAT([&] { record({1}, [&](const Tensor& x) { return Tensors{x + step}; }); },
              fails(invalid_argument, "no value"));
}

TEST(Program, ReusesTheMemoryOfStepsThatAreDone) {
  constexpr std::int64_t count = 1024;
  const std::uint64_t before = MemoryPool{Device::cpu()}.statistics().in_use;
  Program program = record({count}, [](const Tensor& x) {
    const Tensor early = x + x;
    Tensor total = early;
    for (int i = 0; i < 20; ++i) total = reshape(total, {count}) + x;
    return Tensors{total + early};
  });
  // The input, the output, `early` and two of the totals.
  EXPECT_EQ(MemoryPool{Device::cpu()}.statistics().in_use - before, 5 * sizeof(float) * count);
  EXPECT_THAT(program.run({floats(std::vector(count, 1.0F))})[0].to_vector(), testing::Each(24));
}

}  // namespace
}  // namespace ingot::test
