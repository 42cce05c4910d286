#include "ops/gpu/samples.hpp"

#include <bit>
#include <ingot/small_float.hpp>
#include <ingot/stream.hpp>
#include <numeric>

#include "tensor/state.hpp"

namespace ingot::gpu {

std::uint32_t Samples::next_bits() { return state_ = state_ * 1664525 + 1013904223; }

float Samples::next_real() { return static_cast<float>(next_bits() >> 8) * 0x1p-23F - 1; }

Tensor Samples::reals(const Shape& shape, ElementType type) {
  std::vector<float> values(static_cast<std::size_t>(shape.count()));
  for (float& value : values) value = next_real();
  if (type == ElementType::f32) return Tensor::from(values, shape);
  return Tensor::from(std::vector<BFloat16>(values.begin(), values.end()), shape);
}

Tensor Samples::packed_matrix(const Shape& shape) {
  tensor::State state = tensor::state_of(reals(shape, ElementType::bf16));
  state.packed = true;
  return tensor::make(std::move(state));
}

Tensor Samples::quantized_matrix(const Shape& shape, quantized::Code code) {
  constexpr float greatest_scale = 0x1p-7F;
  constexpr std::int64_t pair_bytes = sizeof(BFloat16);
  const quantized::Layout layout{code, shape[-1]};
  const std::int64_t matrix_pairs = layout.bytes_for(shape[-2]) / pair_bytes;
  std::vector<BFloat16> pairs(shape.count() / shape[-2] / shape[-1] * matrix_pairs);
  for (std::int64_t i = 0; i < std::ssize(pairs); ++i) {
    const std::int64_t offset = i % matrix_pairs * pair_bytes - layout.column_bytes();
    if (offset < 0) {
      pairs[i] = BFloat16{i % matrix_pairs < 2 * shape[-1] ? next_real() : 0};
    } else if (offset % layout.panel_bytes() < layout.lines_offset(0)) {
      pairs[i] = BFloat16{next_real() * greatest_scale};
    } else {
      pairs[i] = std::bit_cast<BFloat16>(static_cast<std::uint16_t>(next_bits() >> 16));
    }
  }
  const Tensor bytes = Tensor::from(pairs, {std::ssize(pairs)});
  return tensor::make({.shape = shape,
                       .type = ElementType::i8,
                       .storage = tensor::state_of(bytes).storage,
                       .packed = true,
                       .layout = layout});
}

std::vector<Tensor> Samples::products(std::int64_t rows, std::int64_t depth, std::int64_t columns, ElementType type) {
  const Tensor x = reals({rows, depth});
  const Tensor normed = rms_norm(x, reals({depth}), 0.25F);
  const Tensor first = reals({columns, depth}, type);
  const Tensor second = reals({columns, depth}, type);
  const Tensor narrow = reals({columns - 1, depth}, type);
  const Tensor bias = reals({columns});
  const Tensor residual = reals({rows, columns});
  return {linear(normed, first),
          linear(normed, narrow),
          linear(normed, second, bias),
          activate(linear(x, first), linear(x, second, bias), Activation::swiglu),
          activate(linear(x, first, bias), Activation::gelu_tanh),
          linear(x, first) + residual,
          linear(x, second, bias) + residual};
}

KvCache Samples::full_cache(const KvCacheOptions& options) {
  KvCache cache{options};
  const Tensor contents = reals({options.capacity, 2, options.heads, options.head_size}, options.type);
  Stream::current(contents.device())
      .copy(tensor::storage_of(detail::Access::state(cache)).buffer(), tensor::storage_of(contents).buffer());
  return cache;
}

Tensor Samples::paged_attention(std::int64_t head_size, ElementType type, std::int64_t tokens) {
  const KvCache cache = full_cache({3 * KvCache::page_tokens, 1, head_size, type});
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> starts;
  for (const auto& [start, first] : {std::pair<std::int32_t, std::int32_t>{0, KvCache::page_tokens + 1}, {2, 3}}) {
    for (std::int32_t i = 0; i < tokens; ++i) positions.push_back(first + i);
    starts.resize(positions.size(), start);
  }
  positions.push_back(-1);
  starts.push_back(0);
  const std::int64_t rows = std::ssize(positions);
  const PageTables tables{Tensor::from({2, 0, 1}, {3}), Tensor::from(starts, {rows}), tokens == 1};
  const Tensor queries = rope(reals({rows, 2, head_size}), reals({rows, 2, head_size / 2}));
  const Tensor keys = rope(reals({rows, 1, head_size}), reals({rows, 2, head_size / 2}));
  return attention(queries, keys, reals(keys.shape()), Tensor::from(positions, {rows}), cache, tables, {0.3F});
}

std::vector<Tensor> Samples::attentions(const KvCacheOptions& options, std::int64_t sharing,
                                        std::span<const std::int64_t> counts) {
  const KvCache cache = full_cache(options);
  std::vector<Tensor> results;
  auto length = static_cast<std::int32_t>(options.capacity - std::reduce(counts.begin(), counts.end()));
  for (const std::int64_t tokens : counts) {
    std::vector<std::int32_t> positions(static_cast<std::size_t>(tokens));
    std::iota(positions.begin(), positions.end(), length);
    length = positions.back() + 1;
    Tensor queries = reals({tokens, options.heads * sharing, options.head_size});
    Tensor keys = reals({tokens, options.heads, options.head_size});
    const Tensor values = reals(keys.shape());
    if (results.size() % 2 == 0) {
      queries = rope(queries, reals({tokens, 2, options.head_size / 2}));
      keys = rope(keys, reals({tokens, 2, options.head_size / 2}));
    }
    const auto window = results.size() == 1 ? std::optional{options.capacity / 3} : std::nullopt;
    results.push_back(attention(queries, keys, values, Tensor::from(positions, {tokens}), cache, {0.3F, window}));
  }
  return results;
}

}  // namespace ingot::gpu
