// Attention with sinks, without a causal mask and over packed sequences, against its definition.
#include <numeric>

#include "conformance/ops/gradient_fixture.hpp"

namespace ingot::conformance::reference {
namespace {

struct Form {
  std::vector<std::int32_t> lengths;
  bool causal = true;
  std::optional<std::int64_t> window{};

  std::int64_t tokens() const { return std::reduce(lengths.begin(), lengths.end()); }
};

/// The operands are the queries, keys and values [tokens, heads, size], and perhaps the sinks.
Tensor attend(const std::vector<Tensor>& x, const Form& form) {
  const AttentionOptions options{.window = form.window, .sinks = x.size() > 3 ? x[3] : Tensor{}, .causal = form.causal};
  if (form.lengths.size() == 1) return ingot::attention(x[0], x[1], x[2], options);
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> lengths;
  for (const std::int32_t length : form.lengths) {
    for (std::int32_t position = 0; position < length; ++position) positions.push_back(position);
    lengths.resize(positions.size(), length);
  }
  return ingot::attention(x[0], x[1], x[2], {indices(positions), indices(lengths)}, options);
}

Array attend(const std::vector<Array>& x, const Form& form) {
  const std::int64_t heads = x[0].shape[1];
  const std::int64_t size = x[0].shape[2];
  const std::int64_t shared = x[1].shape[1];
  const std::int64_t reach = form.window.value_or(form.tokens());
  Array result{x[0].shape};
  std::int64_t start = 0;
  for (const std::int32_t length : form.lengths) {
    for (std::int64_t query = start * heads; query < (start + length) * heads; ++query) {
      const std::int64_t token = query / heads;
      const std::span own = std::span{x[0].values}.subspan(query * size, size);
      const std::span out = std::span{result.values}.subspan(query * size, size);
      double total = x.size() > 3 ? std::exp(x[3][query % heads]) : 0;
      const std::int64_t end = std::min(start + length, token + (form.causal ? 1 : reach));
      for (std::int64_t other = std::max(start, token + 1 - reach); other < end; ++other) {
        const std::int64_t key = (other * shared + query % heads / (heads / shared)) * size;
        const double weight =
            std::exp(std::inner_product(own.begin(), own.end(), &x[1].values[key], 0.0) / std::sqrt(size));
        total += weight;
        for (std::int64_t i = 0; i < size; ++i) out[i] += weight * x[2][key + i];
      }
      for (double& value : out) value /= total;
    }
    start += length;
  }
  return result;
}

/// The values are at most 1 in size, and a result is a mean of them.
Expected within(const Array& exact, double bound) {
  Expected expected{exact, 0};
  std::ranges::fill(expected.tolerance.values, bound);
  return expected;
}

using AttentionFormKernel = GradientKernel;

INGOT_CHECK(AttentionFormKernel, HasTheGradientsOfItsDefinition) {
  for (const Form& form :
       cases<Form>({{{5}}, {{5}, false}, {{1, 4, 2}}, {{3, 0, 4}, false}, {{2, 6}, false, 2}}, {{{1, 2}, false}})) {
    const Shape keys{form.tokens(), 1, 3};
    expect_gradients({keys.with(1, 2), keys, keys, {2}}, [&](const auto& x) { return attend(x, form); });
  }
}

INGOT_FULL_CHECK(AttentionFormKernel, TakesSequencesThatCrossItsTiles) {
  for (const Form& form : {Form{{70, 1, 33, 140}, false}, {{70, 1, 33, 140}, true, 40}, {{150}, false, 50}}) {
    for (const std::int64_t size : {5, 32}) {
      const Shape keys{form.tokens(), 2, size};
      const std::vector x{random.reals(keys), random.reals(keys), random.reals(keys)};
      const Expected expected = within(attend(std::vector<Array>{x.begin(), x.end()}, form), 64 * f32_unit);
      for_each_thread_count([&] { expect_close(attend(x, form), expected); });
    }
  }
}

// Heads of 5 take the portable kernels of a GPU, and those of 64 its tuned ones.
INGOT_CHECK(AttentionFormKernel, CountsSinksOnceWithACacheAndWithPages) {
  using Sizes = std::pair<std::int64_t, std::int32_t>;
  for (const Sizes& sizes : cases<Sizes>({{5, 300}, {64, 20}}, {{5, 3}})) {
    const auto [size, length] = sizes;
    const Shape keys{length, 1, size};
    const std::vector x{random.reals(keys.with(1, 2)), random.reals(keys), random.reals(keys), floats({-1, 4})};
    const Array exact = attend(std::vector<Array>{x.begin(), x.end()}, {{length}});
    std::vector<std::int32_t> positions(length);
    std::iota(positions.begin(), positions.end(), 0);
    for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
      const KvCache cache{{5 * KvCache::page_tokens, 1, size, type}};
      const double bound = type == ElementType::f32 ? 64 * f32_unit : 2 * bf16_unit;
      for (const auto& [first, end] : {std::pair{0, length - 1}, {length - 1, length}}) {
        const auto part = [&, rows = std::pair{first, end}](const Tensor& all) {
          return ingot::slice(all, 0, rows.first, rows.second);
        };
        const Expected expected = within(slice(exact, 0, first, end), bound);
        const Tensor places = part(indices(positions));
        const PageTables pages{indices({0, 1, 2, 3, 4}), Tensor::zeros(places.shape(), ElementType::i32)};
        for_each_thread_count([&] {
          expect_close(ingot::attention(part(x[0]), part(x[1]), part(x[2]), places, cache, {.sinks = x[3]}), expected);
          expect_close(ingot::attention(part(x[0]), part(x[1]), part(x[2]), places, cache, pages, {.sinks = x[3]}),
                       expected);
        });
      }
    }
  }
}

using AttentionForm = OpFixture;

INGOT_CHECK(AttentionForm, NamesOperandsThatDoNotFit) {
  using enum ErrorCode;
  const Tensor x = random.reals({2, 1, 4});
  expect_error([&] { ingot::attention(x, x, x, {.sinks = floats({1, 2})}); }, invalid_argument, {"sinks"});
  expect_error([&] { ingot::attention(x, x, x, PackedSequences{indices({0}), indices({1})}, {}); }, invalid_argument,
               {"positions"});
  expect_error([&] { ingot::attention(x, x, x, indices({0, 1}), KvCache{{2, 1, 4}}, {.causal = false}); },
               invalid_argument, {"causal"});
}

}  // namespace
}  // namespace ingot::conformance::reference
