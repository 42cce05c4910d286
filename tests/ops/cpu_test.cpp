// What the conformance suite cannot see through the public API, or does not ask of every device.
#include <ingot/memory_pool.hpp>

#include "conformance/ops/networks.hpp"
#include "conformance/ops/reference.hpp"
#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "ops/fusion.hpp"
#include "ops/packing.hpp"
#include "runtime/cpu/workers.hpp"
#include "support/allocations.hpp"
#include "support/arrays.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

namespace reference = conformance::reference;
using conformance::Fusions;
using conformance::Inputs;
using conformance::Tensors;
using enum ErrorCode;

class CpuOps : public testing::Test {
 protected:
  DeviceScope scope{Device::cpu()};
  RandomTensors random;
};

TEST_F(CpuOps, ReadAMatrixThatWasPackedInRunsOfRows) {
  const Tensor matrix = random.integers({69, 8200});
  const Tensor ids = indices({0, 63, 64, 68});
  int runs = 0;
  const ops::RowSource source{
      matrix.shape(),
      [&](std::int64_t first, std::int64_t count, Device /*cpu*/) { return slice(matrix, 0, first, first + count); },
      [&](const Tensor& /*rows*/) { ++runs; }};
  const auto rows_in = [&](Weights format) {
    return embedding(ops::pack_rows(source, format, {}, Device::cpu()), ids);
  };
  Expected expected{Array{embedding(matrix, ids)}, 0};
  EXPECT_TRUE(is_close(rows_in(Weights::f32), expected));
  EXPECT_TRUE(is_close(rows_in(Weights::bf16), expected));
  std::ranges::fill(expected.tolerance.values, 0.5);  // Every integer comes back as the nearest.
  EXPECT_TRUE(is_close(rows_in(Weights::q8), expected));
  EXPECT_EQ(runs, 3 * 2);
}

TEST_F(CpuOps, FuseIntoTheFewestSteps) {
  Fusions fusions;
  const Tensor x = random.integers({2, Fusions::width});
  int index = 0;
  for (const auto& cases : {fusions.activations(), fusions.gated_pairs(), fusions.residuals(), fusions.late_residuals(),
                            fusions.siblings(), fusions.shared_products(), fusions.misfits()}) {
    for (const auto& [steps, function] : cases) {
      ops::Recording recording{x.device()};
      const Tensors outputs = function(x);
      EXPECT_EQ(ops::fuse(recording.take_nodes(), outputs).size(), steps) << "case " << index;
      ++index;
    }
  }
}

TEST_F(CpuOps, ReplayInOneParallelRegionWithoutAllocating) {
  const conformance::Decoding decoding;
  Program program = decoding.record_step();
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
  EXPECT_GT(allocations_during([&] { decoding.step(conformance::Decoding::new_cache(), index, index); }), 0)
      << "the counter is blind";
}

TEST_F(CpuOps, ReuseTheMemoryOfStepsThatAreDone) {
  constexpr std::int64_t count = 1024;
  const std::uint64_t before = MemoryPool{Device::cpu()}.statistics().in_use;
  const auto chain = [](Inputs inputs) {
    const Tensor& x = inputs[0];
    const Tensor early = x + x;
    Tensor total = early;
    for (int i = 0; i < 20; ++i) total = reshape(total, {count}) + x;
    return Tensors{total + early};
  };
  Program program{{{{count}}}, chain};
  // The input, the output, `early` and two of the totals.
  EXPECT_EQ(MemoryPool{Device::cpu()}.statistics().in_use - before, 5 * sizeof(float) * count);
  EXPECT_THAT(program.run({floats(std::vector(count, 1.0F))})[0].to_vector(), testing::Each(24));
}

}  // namespace
}  // namespace ingot::test
