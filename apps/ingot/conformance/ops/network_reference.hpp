#pragma once

#include <ingot/losses.hpp>
#include <numeric>

#include "conformance/ops/reference.hpp"

// The coarser ops by their definitions, with the same arguments as the ops themselves.
namespace ingot::conformance::reference {

inline Array linear(const Array& x, const Array& weight, const Array& bias) { return add(linear(x, weight), bias); }

inline Array activate(const Array& gate, const Array& up, Activation activation) {
  return multiply(activate(gate, activation), up);
}

inline Array mean(const Array& x, int axis) {
  Array result = sum(x, axis);
  for (double& value : result.values) value /= static_cast<double>(x.shape[axis]);
  return result;
}

inline Array mean(const Array& x) { return mean(reshape(x, {x.size()}), 0); }

inline Array rms_norm(const Array& x, const Array& weight, float epsilon) {
  const auto normalize = [=](std::span<double> row) {
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    for (double& value : row) value /= std::sqrt(squares / static_cast<double>(row.size()) + epsilon);
  };
  return multiply(by_rows(x, normalize), weight);
}

inline Array layer_norm(const Array& x, const Array& weight, const Array& bias, float epsilon) {
  const Array means = reshape(mean(x, x.shape.rank() - 1), x.shape.with(-1, 1));
  return add(rms_norm(subtract(x, means), weight, epsilon), bias);
}

inline Array embedding(const Array& table, const Tensor& ids) {
  return tabulate({ids.shape().count(), table.shape[1]}, [&, rows = ids.to_vector<std::int32_t>()](const Index& at) {
    return element(table, {rows[at[0]], at[1]});
  });
}

inline Array rope_rotations(const Tensor& positions, const Array& frequencies) {
  const std::vector<std::int32_t> places = positions.to_vector<std::int32_t>();
  return tabulate({std::ssize(places), 2, frequencies.size()}, [&](const Index& at) {
    const double angle = places[at[0]] * frequencies[at[2]];
    return at[1] == 0 ? std::cos(angle) : std::sin(angle);
  });
}

inline Array rope(const Array& x, const Array& rotations) {
  const std::int64_t half = rotations.shape[2];
  const Array first = slice(x, 2, 0, half);
  const Array second = slice(x, 2, half, 2 * half);
  const Array cosines = slice(rotations, 1, 0, 1);
  const Array sines = slice(rotations, 1, 1, 2);
  return concatenate({subtract(multiply(first, cosines), multiply(second, sines)),
                      add(multiply(second, cosines), multiply(first, sines)), slice(x, 2, 2 * half, x.shape[2])},
                     2);
}

/// Whether dropout keeps the weight of a key for a query, which counts through its sequence's [tokens, heads].
inline bool keeps_weight(float rate, std::uint64_t seed, std::uint64_t salt, std::int64_t query, std::int64_t key) {
  std::uint64_t state = seed;
  for (const std::uint64_t output : {salt, static_cast<std::uint64_t>(query)}) {  // SplitMix64, twice.
    state += (output + 1) * 0x9E3779B97F4A7C15U;
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9U;
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBU;
    state ^= state >> 31;
  }
  auto hash = static_cast<std::uint32_t>(state + key * 0x9E3779B9U);  // The finalizer of MurmurHash3 follows.
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  hash ^= hash >> 16;
  return (hash >> 8) >= std::floor(rate * 0x1p24);
}

/// Of [batch, tokens, heads, head size].
inline Array attention(const Array& queries, const Array& keys, const Array& values,
                       const AttentionOptions& options = {}, const Tensor& seeds = {}, std::uint64_t salt = 0) {
  const std::vector<std::uint64_t> of_sequences =
      seeds ? seeds.to_vector<std::uint64_t>() : std::vector<std::uint64_t>{};
  const std::int64_t tokens = queries.shape[1];
  const std::int64_t heads = queries.shape[2];
  const std::int64_t shared = keys.shape[2];
  const std::int64_t size = queries.shape[3];
  Array result{queries.shape};
  for (std::int64_t query = 0; query < result.size() / size; ++query) {
    const std::int64_t token = query / heads;
    const double* own = &queries.values[query * size];
    double* out = &result.values[query * size];
    double total = 0;
    const std::int64_t first = std::max(token / tokens * tokens, token + 1 - options.window.value_or(tokens));
    for (std::int64_t earlier = first; earlier <= token; ++earlier) {
      const std::int64_t key = (earlier * shared + query % heads / (heads / shared)) * size;
      const double weight = std::exp(std::inner_product(own, own + size, &keys.values[key], 0.0) / std::sqrt(size));
      total += weight;
      if (seeds && !keeps_weight(options.dropout, of_sequences[token / tokens], salt, query % (tokens * heads),
                                 earlier % tokens))
        continue;
      for (std::int64_t i = 0; i < size; ++i) out[i] += weight * values[key + i];
    }
    for (std::int64_t i = 0; i < size; ++i) out[i] /= seeds ? total * (1.0 - options.dropout) : total;
  }
  return result;
}

inline Array cross_entropy(const Array& logits, const Tensor& labels, const CrossEntropyOptions& options = {}) {
  const Array probabilities = softmax(logits);
  const std::vector<std::int32_t> classes = labels.to_vector<std::int32_t>();
  Array losses{labels.shape()};
  double counted = 0;
  for (std::int64_t i = 0; i < losses.size(); ++i) {
    if (classes[i] == options.ignored_label) continue;
    losses[i] = -std::log(probabilities[i * logits.shape[-1] + classes[i]]);
    ++counted;
  }
  if (options.reduction == Reduction::none) return losses;
  Array total = sum(losses);
  if (options.reduction == Reduction::mean) total[0] /= counted;
  return total;
}

inline Array mean_squared_error(const Array& prediction, const Array& target) {
  return mean(multiply(subtract(prediction, target), subtract(prediction, target)));
}

}  // namespace ingot::conformance::reference
