// Matrices that come quantized from files. Only a file makes one through the public API, and the builds that stop at
// the ops read no files, so these checks make them as the readers do.
#include <bit>
#include <ingot/experts.hpp>
#include <ingot/program.hpp>
#include <numeric>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"
#include "ops/quantized_matrix.hpp"

namespace ingot::conformance {
namespace {

using quantized::Code;

class StoredFormatKernel : public OpFixture {  // NOLINT(bugprone-random-generator-seed): predictable on purpose
 protected:
  struct Matrix {
    Tensor packed;
    Array weights;  ///< As the CPU reads them one by one.
  };

  template <class Body>
  static void for_each_stored_format(const Body& body) {
    for (auto i = static_cast<std::size_t>(Code::q4_0); i < quantized::formats.size(); ++i) {
      const Note note{std::string{quantized::formats[i].name}};
      body(static_cast<Code>(i));
    }
  }

  /// Random codes, or only those with every bit set.
  Matrix stored(Code code, const Shape& shape, bool is_full = false, const std::vector<std::int32_t>& order = {}) {
    const quantized::Layout layout{code, shape[-1], 64};
    const std::int64_t height = shape[-2];
    std::vector<quantized::EncodedRows> rows;
    while (std::ssize(rows) < shape.count() / shape[-1]) rows.push_back(random_row(layout, is_full));
    const auto read = [&](std::int64_t first, std::int64_t count) {
      quantized::EncodedRows own{layout, count};
      for (std::int64_t i = 0; i < count; ++i) own.place(i, rows[first + i]);
      return own;
    };
    const ops::EncodedSource source{.shape = shape, .layout = layout, .read = read, .column_order = order};
    std::vector<Tensor> matrices(rows.size() / height);
    for (std::int64_t i = 0; i < std::ssize(matrices); ++i) matrices[i] = ops::widen_rows(source, i * height, height);
    return {ops::repack(source, device()), Array{concatenate(matrices, 0)}};
  }

  /// Eight bits hold these exactly, since each 32 of them have a power of two as their scale.
  Tensor exact_inputs(std::int64_t rows, std::int64_t depth, bool is_full = false) {
    std::vector<float> values(rows * depth);
    for (std::int64_t i = 0; i < rows * depth; ++i) {
      const int level = is_full || i % depth % 32 == 0 ? 127 : static_cast<int>(engine_() % 255) - 127;
      values[i] = std::ldexp(static_cast<float>(level), static_cast<int>(i % depth / 32 % 3) - 8) *
                  (i / depth % 2 == 0 ? 1.0F : -1.0F);
    }
    return Tensor::from(values, {rows, depth});
  }

  /// A weight may be the small difference of its two terms, so each counts as large as the largest of its row.
  static Expected product(const Tensor& x, const Array& weights) {
    const std::int64_t depth = weights.shape[1];
    Array largest = reference::magnitudes(weights);
    for (auto row = largest.values.begin(); row != largest.values.end(); row += depth)
      std::fill_n(row, depth, *std::max_element(row, row + depth));
    Expected expected{reference::linear(reference::magnitudes(Array{x}), largest), 32 * f32_unit};
    expected.value = reference::linear(Array{x}, weights);
    return expected;
  }

 private:
  std::uint32_t random_span(const quantized::Format& format) {
    const auto scale = [this] { return Float16{(static_cast<double>(engine_() % 200) - 99.5) / 4096}; };
    const auto word = std::bit_cast<std::uint32_t>(static_cast<float>(scale()));
    if (format.span_entry == quantized::SpanEntry::e8m0) return 120 + static_cast<std::uint32_t>(engine_() % 8);
    if (format.span_entry == quantized::SpanEntry::f32) return word;
    if (format.span_entry == quantized::SpanEntry::f32_and_zero)
      return word | static_cast<std::uint32_t>(engine_() % (1U << format.bits));
    return scale().bits() | std::uint32_t{scale().bits()} << 16;
  }

  quantized::EncodedRows random_row(const quantized::Layout& layout, bool is_full) {
    const bool is_float = layout.format().family == quantized::Family::floats;
    quantized::EncodedRows row{layout, 1};
    // Without the highest bit of its exponent a float is finite.
    for (std::byte& byte : row.codes)
      byte = static_cast<std::byte>((is_full ? 0xFF : engine_()) & (is_float ? 0xBF : 0xFF));
    for (std::byte& byte : row.block_entries) byte = static_cast<std::byte>(engine_());
    for (std::int64_t span = 0; span < layout.spans(); ++span) row.set_span(0, span, random_span(layout.format()));
    return row;
  }

  std::mt19937 engine_;
};

INGOT_CHECK(StoredFormatKernel, LooksUpAndMultipliesByExactlyTheStoredValues) {
  const bool is_cpu = device() == Device::cpu();
  const Shape shape = is_cpu ? Shape{35, 736} : Shape{2, is_quick() ? 96 : 288};
  std::vector<std::int32_t> ids(shape[0]);
  std::iota(ids.begin(), ids.end(), 0);
  for_each_stored_format([&](Code code) {
    const Matrix matrix = stored(code, shape);
    expect_exactly(embedding(matrix.packed, indices(ids)), matrix.weights);
    if (!is_cpu && code != Code::q4_k && code != Code::e4m3) return;  // A GPU's products read them as its lookups do.
    for (const std::int64_t rows : is_cpu ? cases({1, 2, 5, 13}, {1, 7}) : cases({1, 9, 65}, {1})) {
      const Note note{fmt::format("{} rows", rows)};
      const Tensor x = exact_inputs(rows, shape[1]);
      expect_close(linear(x, matrix.packed), product(x, matrix.weights));
    }
  });
}

// These would show an overflow of a sum of 16 bits.
INGOT_FULL_CHECK(StoredFormatKernel, MultipliesTheLargestCodesByTheLargestInputs) {
  if (device() != Device::cpu()) skip("only the CPU sums in integers");
  for_each_stored_format([&](Code code) {
    const Matrix matrix = stored(code, {16, 64}, /*is_full=*/true);
    for (const std::int64_t rows : {1, 2}) {
      const Tensor x = exact_inputs(rows, 64, /*is_full=*/true);
      expect_close(linear(x, matrix.packed), product(x, matrix.weights));
    }
  });
}

INGOT_FULL_CHECK(StoredFormatKernel, GivesARowTheSameBitsInAnyBatchAndKeepsANanWithinIt) {
  if (device() != Device::cpu())
    skip("a GPU has one kernel for all quantized formats, which other checks hold to this");
  constexpr std::int64_t depth = 704;
  std::vector<float> values = random.reals({70, depth}).to_vector();
  values[69 * depth + 40] = nan;
  const Tensor x = Tensor::from(values, {70, depth});
  for_each_stored_format([&](Code code) {
    const Tensor weights = stored(code, {33, depth}).packed;
    const Tensor all = linear(x, weights);
    for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 7}) {
      expect_exactly(linear(slice(x, 0, rows, 2 * rows), weights), Array{slice(all, 0, rows, 2 * rows)});
    }
    const Array last{slice(all, 0, 68, 70)};
    for (std::int64_t i = 0; i < last.size(); ++i) expect_equal(std::isnan(last[i]), i >= 33);
  });
}

INGOT_FULL_CHECK(StoredFormatKernel, ServesJoinedProductsOfMixedFormatsAndColumnsInAnotherOrder) {
  constexpr std::int64_t depth = 64;
  std::vector<std::int32_t> order(depth);
  for (std::int32_t i = 0; i < depth; ++i) order[i] = i / 32 * 32 + i * 5 % 32;
  const std::array matrices{stored(Code::q4_k, {17, depth}), stored(Code::q4_k, {3, depth}),
                            stored(Code::q6_k, {5, depth}), stored(Code::f16, {5, depth}),
                            stored(Code::int4, {5, depth}, /*is_full=*/false, order)};
  const Tensor x = exact_inputs(3, depth);
  Program program{{}, [&](std::span<const Tensor>) {
                    std::vector<Tensor> results(matrices.size());
                    std::ranges::transform(matrices, results.begin(),
                                           [&](const Matrix& own) { return linear(x, own.packed); });
                    return results;
                  }};
  const std::span<const Tensor> results = program.run({});
  for (std::size_t i = 0; i < matrices.size(); ++i) expect_close(results[i], product(x, matrices[i].weights));
}

INGOT_FULL_CHECK(StoredFormatKernel, ServesAStackOfExperts) {
  for (const Code code : {Code::mxfp4, Code::q5_k, Code::e4m3}) {
    const Matrix stack = stored(code, {2, 3, 96});
    const Tensor x = exact_inputs(2, 96);
    expect_close(reshape(expert_linear(x, reshape(indices({0, 1, 0, 1}), {2, 2}), stack.packed), {2, 6}),
                 product(x, stack.weights));
  }
}

}  // namespace
}  // namespace ingot::conformance
