// Each op's result and gradient, against its definition and the differences of that.
#include <ingot/tape.hpp>
#include <tuple>

#include "conformance/ops/gradient_fixture.hpp"

namespace ingot::conformance::reference {
namespace {

INGOT_CHECK(GradientKernel, UndoesBroadcasting) {
  for (const std::vector<Shape>& shapes :
       {std::vector<Shape>{{2, 3}, {2, 3}}, {{2, 1, 3}, {4, 1}}, {{}, {5}}, {{0, 3}, {3}}}) {
    expect_gradients(shapes, [](const auto& x) { return add(x[0], x[1]); });
    expect_gradients(shapes, [](const auto& x) { return multiply(x[0], x[1]); });
  }
}

INGOT_FULL_CHECK(GradientKernel, SpreadsOverWhatWasSummed) {
  expect_gradients({{2, 3}}, [](const auto& x) { return sum(x[0]); });
  for (const int axis : {0, 1, 2}) expect_gradients({{2, 3, 4}}, [=](const auto& x) { return sum(x[0], axis); });
}

INGOT_CHECK(GradientKernel, FollowsReshapeAndTranspose) {
  expect_gradients({{6, 4}}, [](const auto& x) { return transpose(reshape(x[0], Shape{2, 3, 4}), 0, 2); });
}

INGOT_FULL_CHECK(GradientKernel, ReachesEachOperandOfLinear) {
  for (const Shape& input : {Shape{5}, {2, 3, 5}, {0, 5}}) {
    expect_gradients({input, {17, 5}, {17}}, [](const auto& x) { return linear(x[0], x[1], x[2]); });
  }
}

INGOT_CHECK(GradientKernel, FollowsEachFunction) {
  const auto expect_follows = [&](Tensor (*op)(const Tensor&), double (*exact)(double)) {
    expect_gradients({{19}}, [=]<class Kind>(const std::vector<Kind>& x) {
      if constexpr (std::is_same_v<Kind, Tensor>) {
        return op(1.5F - -x[0] / 2);
      } else {
        Array result = x[0];
        for (double& value : result.values) value = exact(1.5 + value / 2);
        return result;
      }
    });
  };
  expect_follows(ingot::exp, [](double x) { return std::exp(x); });
  expect_follows(ingot::log, [](double x) { return std::log(x); });
  expect_follows(ingot::sqrt, [](double x) { return std::sqrt(x); });
  expect_follows(ingot::tanh, [](double x) { return std::tanh(x); });
  expect_follows(ingot::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
  expect_follows(ingot::softplus, [](double x) { return std::log1p(std::exp(x)); });
  expect_follows([](const Tensor& x) { return clamp(x, 1.25F, 1.75F); },
                 [](double x) { return std::clamp(x, 1.25, 1.75); });
}

INGOT_CHECK(GradientKernel, LeavesOutThePaddingRowOfAnEmbedding) {
  const Tensor table = trainable(random.reals({3, 2}), "table");
  const Tape tape;
  const Tensor rows = ingot::embedding(table, indices({1, 2, 1, 2, 0}), 1);
  expect_exactly(slice(rows, 0, 0, 1), slice(Array{table}, 0, 1, 2));
  expect_equal(tape.gradients(sum(rows)).at("table").to_vector(), {1, 1, 0, 0, 2, 2});
}

INGOT_CHECK(GradientKernel, PassesThroughWhatRopeLeavesUnrotated) {
  const Tensor rotations = rope_rotations(indices({0, 3, 9}), random.reals({2}));
  expect_gradients({{3, 2, 7}}, [&](const auto& x) { return rope(x[0], like(x[0], rotations)); });
}

INGOT_CHECK(GradientKernel, FollowsEachActivation) {
  const auto widened = [](const auto& x) { return add(add(x, x), add(x, x)); };
  for (const Activation kind : plain_activations) {
    expect_gradients({{37}}, [&](const auto& x) { return activate(widened(x[0]), kind); });
  }
  for (const Activation kind : gated_activations) {
    expect_gradients({{37}, {37}}, [&](const auto& x) { return activate(widened(x[0]), x[1], kind); });
  }
}

INGOT_CHECK(GradientKernel, IsOneOrZeroFarAlongAnActivation) {
  const Tensor x = trainable(floats({1e30F, 70000, -70000, -1e30F}), "x");
  for (const Activation kind : plain_activations) {
    const Tape tape;
    expect_equal(tape.gradients(sum(activate(x, kind))).at("x").to_vector(), {1, 1, 0, 0});
  }
}

INGOT_FULL_CHECK(GradientKernel, AddsUpEveryUseInAResidualMlp) {
  expect_gradients({{3, 5}, {7, 5}, {7, 5}, {5, 7}, {5}}, [](const auto& x) {
    return add(x[0], linear(activate(linear(x[0], x[1]), linear(x[0], x[2]), Activation::swiglu), x[3], x[4]));
  });
}

INGOT_CHECK(GradientKernel, FollowsDifferencesAndQuotients) {
  for (const std::vector<Shape>& shapes : {std::vector<Shape>{{2, 3}, {2, 3}}, {{2, 1, 3}, {4, 1}}}) {
    expect_gradients(shapes, [](const auto& x) { return subtract(x[0], x[1]); });
    expect_gradients(shapes, [](const auto& x) { return divide(x[0], add(x[1], like(x[0], floats({2})))); });
  }
}

INGOT_FULL_CHECK(GradientKernel, FollowsMeans) {
  expect_gradients({{2, 3}}, [](const auto& x) { return mean(x[0], 1); });
  expect_gradients({{2, 3}, {2, 3}}, [](const auto& x) { return mean_squared_error(x[0], x[1]); });
}

INGOT_CHECK(GradientKernel, FollowsSlicesThatOverlap) {
  for (const int axis : cases<int>({0, 1, 2}, {1})) {
    expect_gradients({{3, 3, 3}}, [=](const auto& x) {
      return concatenate(std::vector{slice(x[0], axis, 1, 3), x[0], slice(x[0], axis, 2, 2), slice(x[0], axis, 0, 2)},
                         axis);
    });
  }
}

INGOT_FULL_CHECK(GradientKernel, ChangesNoGradientThatTwoOperandsShare) {
  expect_gradients({{4}, {4}}, [](const auto& x) {
    const auto early = slice(x[0], 0, 0, 2);
    const auto doubled = add(x[1], x[1]);
    return concatenate(std::vector{early, add(doubled, x[0])}, 0);
  });
}

INGOT_CHECK(GradientKernel, FollowsProductsInEveryLayout) {
  for (const int layout : cases<int>({0, 1, 2, 3}, {0})) {
    const MatmulOptions options{layout % 2 == 1, layout / 2 == 1};
    const auto product = [=](const auto& x) { return matmul(x[0], x[1], options); };
    expect_gradients({{2, 3, 3}, {2, 3, 3}}, product);
    expect_gradients(
        {options.transpose_a ? Shape{3, 2} : Shape{2, 2, 3}, options.transpose_b ? Shape{4, 3} : Shape{3, 4}}, product);
  }
}

INGOT_CHECK(GradientKernel, PassesThroughFrozenWeights) {
  for (const std::int64_t size : cases({0, 27, 144, 790}, {0})) {
    const Tensor weights = random.integers({17 + size, 5 + size % 200});
    for (const Weights format : {Weights::f32, Weights::bf16}) {
      const Tensor x = trainable(random.integers({3 + size % 10, weights.shape()[1]}), "x");
      const Tensor factors = random.integers({x.shape()[0], weights.shape()[0]});
      const Tape tape;
      const Tensor loss = sum(linear(x, pack(weights, format)) * factors);
      expect_exactly(tape.gradients(loss).at("x"), matmul(Array{factors}, Array{weights}));
    }
  }
}

INGOT_CHECK(GradientKernel, FollowsNormsAndSoftmax) {
  for (const std::int64_t width : cases({3, 16, 131}, {5})) {
    expect_gradients({{2, width}, {width}}, [](const auto& x) { return rms_norm(x[0], x[1], 0.1F); });
    expect_gradients({{2, 1, width}, {width}, {width}},
                     [](const auto& x) { return layer_norm(x[0], x[1], x[2], 0.1F); });
    expect_gradients({{2, width}}, [](const auto& x) { return softmax(x[0]); });
  }
}

INGOT_CHECK(GradientKernel, AddsUpBothEndsOfATiedTable) {
  const Tensor ids = indices({2, 0, 2, 4, 2});
  expect_gradients({{5, 3}}, [&](const auto& x) { return embedding(x[0], ids); });
  expect_gradients({{5, 3}}, [&](const auto& x) { return linear(embedding(x[0], ids), x[0]); });
}

INGOT_FULL_CHECK(GradientKernel, FollowsRope) {
  const Tensor positions = indices({0, 1, 3});
  expect_gradients({{3, 2, 6}, {3}}, [&](const auto& x) { return rope(x[0], rope_rotations(positions, x[1])); });
}

INGOT_CHECK(GradientKernel, FollowsAttentionAcrossBlocks) {
  // Queries, and the heads that they share. The long ones cross the blocks of the GPU, and of the CPU.
  using Case = std::pair<Shape, std::int64_t>;
  for (const auto& [shape, shared] : cases<Case>(
           {{{2, 5, 4, 3}, 2}, {{1, 1, 1, 1}, 1}, {{1, 3, 1, 35}, 1}, {{1, 99, 2, 1}, 1}}, {{{1, 3, 2, 2}, 1}})) {
    const Note note{to_string(shape)};
    const Shape keys = shape.with(2, shared);
    expect_gradients({shape, keys, keys}, [](const auto& x) { return attention(x[0], x[1], x[2]); });
  }
}

INGOT_CHECK(GradientKernel, FollowsAttentionInAWindow) {
  using Case = std::pair<std::int64_t, std::int64_t>;
  for (const auto& [tokens, window] : cases<Case>({{5, 1}, {100, 2}, {195, 34}}, {{3, 2}})) {
    const Note note{fmt::format("{} tokens and a window of {}", tokens, window)};
    const Shape shape{1, tokens, 1, 1};
    const AttentionOptions options{.window = window};
    expect_gradients({shape, shape, shape}, [&](const auto& x) { return attention(x[0], x[1], x[2], options); });
  }
}

INGOT_CHECK(GradientKernel, FollowsAttentionWithDropout) {
  // Queries, the heads that they share, and a window.
  using Case = std::tuple<Shape, std::int64_t, std::int64_t>;
  for (const auto& [shape, shared, window] :
       cases<Case>({{{2, 5, 4, 3}, 2, 5}, {{1, 99, 2, 1}, 1, 99}, {{1, 195, 1, 1}, 1, 34}}, {{{2, 3, 2, 1}, 1, 3}})) {
    const Note note{to_string(shape)};
    const Shape keys = shape.with(2, shared);
    const Tensor seeds = slice(Tensor::from(std::array<std::uint64_t, 2>{11, ~0ULL}, {2}), 0, 0, shape[0]);
    const AttentionOptions options{.window = window, .dropout = 0.3F};
    expect_gradients({shape, keys, keys},
                     [&](const auto& x) { return attention(x[0], x[1], x[2], options, seeds, 7); });
  }
}

INGOT_CHECK(GradientKernel, LeavesOutIgnoredLabels) {
  const Tensor labels = reshape(indices({2, 7, 0, 4}), {2, 2});
  for (const Reduction reduction :
       cases<Reduction>({Reduction::mean, Reduction::sum, Reduction::none}, {Reduction::mean})) {
    for (const std::int64_t classes : cases({5, 131}, {5})) {
      expect_gradients({{2, 2, classes}}, [&](const auto& x) { return cross_entropy(x[0], labels, {7, reduction}); });
    }
  }
}

INGOT_CHECK(GradientKernel, DropsWhatTheForwardPassDropped) {
  const Tensor seed = Tensor::from(std::array<std::uint64_t, 1>{5}, {});
  const Tensor x = trainable(floats(std::vector<float>(40, 1)), "x");
  const Tape tape;
  const Tensor kept = dropout(x, 0.5F, seed);
  expect_exactly(tape.gradients(sum(kept)).at("x"), Array{kept});
}

}  // namespace
}  // namespace ingot::conformance::reference
