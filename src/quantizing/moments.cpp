#include "quantizing/moments.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "ops/experts.hpp"
#include "ops/matmul.hpp"

namespace ingot::quantizing {
namespace {

/// A few tokens, such as the first of a text, have inputs a thousand times the usual, and would drown the others. The
/// norms that follow make their errors count for no more than any token's.
Tensor with_loud_rows_quieted(const Tensor& x) {
  constexpr float loudest = 8;
  std::vector<float> factors = sum(x * x, 1).to_vector();
  if (!std::ranges::all_of(factors, [](float square) { return std::isfinite(square); })) {
    fail(ErrorCode::bad_file, "the model gives numbers that are not finite; its weights may be damaged");
  }
  std::vector<float> ordered = factors;
  std::ranges::sort(ordered);
  const float limit = loudest * ordered[ordered.size() / 2];
  if (ordered.back() <= limit || limit == 0) return x;
  for (float& factor : factors) factor = factor > limit ? std::sqrt(limit / factor) : 1;
  return x * Tensor::from(factors, x.shape().with(1, 1));
}

Tensor outer_products(const Tensor& x) {
  return ops::multiply_matrices("moments", {.a_transposed = true, .precision = ElementType::bf16}, x, x);
}

}  // namespace

void Moments::Sum::add(const Sum& other) {
  if (other.weight > 0) products = weight > 0 ? products + other.products : other.products;
  weight += other.weight;
  squared_weight += other.squared_weight;
}

Moments::Sum Moments::Sum::counting_for(double count) const {
  if (weight == 0 || count == weight) return *this;
  return {products * static_cast<float>(count / weight), count, count};
}

void Moments::add(const ops::Node& product, const Tensor& shares) {
  const Tensor& given = product.inputs.front();
  const Tensor x = with_loud_rows_quieted(reshape(given, {row_count(given.shape()), given.shape()[-1]}));
  if (product.is<ops::Linear>()) {
    const auto count = static_cast<double>(x.shape()[0]);
    sums_.resize(1);
    sums_[0].add({outer_products(x), count, count});
    return;
  }
  const std::vector<std::int32_t> ids = ops::ids_of(product).to_vector<std::int32_t>();
  const std::vector<float> all_shares = shares ? shares.to_vector() : std::vector<float>(ids.size(), 1);
  const auto sharing = static_cast<std::int32_t>(ops::pairs_per_row(given, ops::ids_of(product)));
  shares_inputs_ = given.shape().rank() == 2;
  sums_.resize(ops::expert_count(product));
  for (std::int32_t expert = 0; expert < std::ssize(sums_); ++expert) {
    std::vector<std::int32_t> rows;
    std::vector<float> factors;
    Sum own;
    for (std::int32_t pair = 0; pair < std::ssize(ids); ++pair) {
      if (ids[pair] != expert) continue;
      rows.push_back(pair / sharing);
      const double share = factors.emplace_back(all_shares[pair]);
      own.weight += std::pow(share, 2);
      own.squared_weight += std::pow(share, 4);
    }
    if (rows.empty()) continue;
    const std::int64_t count = std::ssize(rows);
    own.products = outer_products(embedding(x, Tensor::from(rows, {count})) * Tensor::from(factors, {count, 1}));
    sums_[expert].add(own);
  }
}

void Moments::add(const Moments& other) {
  sums_.resize(std::max(sums_.size(), other.sums_.size()));
  for (std::size_t i = 0; i < other.sums_.size(); ++i) sums_[i].add(other.sums_[i]);
  shares_inputs_ = other.shares_inputs_;
}

// Other text has other inputs, the more so the fewer were seen. A lookup meets every direction of an error alike.
ops::InputMoments Moments::for_rounding(const Matrix& matrix, std::int64_t index) const {
  constexpr double least_damping = 0.02;
  constexpr double damping_of_few = 0.5;
  if (sums_.empty()) return {};
  const auto depth = static_cast<double>(matrix.depth());
  Sum own = sums_[index].counting_for(sums_[index].rows());
  if (shares_inputs_) {  // An expert that was seldom chosen learns from the inputs of all.
    if (of_all_.weight == 0) {
      for (const Sum& each : sums_) of_all_.add(each);
    }
    own.add(of_all_.counting_for(depth));
  }
  if (own.weight == 0) return {};
  const double by_lookups = matrix.product_loss > 0 ? matrix.lookup_loss / matrix.product_loss : 0;
  const double by_rows = damping_of_few * depth / own.weight;
  return {own.products.to(Device::cpu()), static_cast<float>(std::min(least_damping + by_rows + by_lookups, 100.0))};
}

}  // namespace ingot::quantizing
