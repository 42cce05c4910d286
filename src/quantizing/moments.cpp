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
  if (other.rows > 0) products = rows > 0 ? products + other.products : other.products;
  rows += other.rows;
}

void Moments::add(const ops::Node& product) {
  const Tensor& given = product.inputs.front();
  const Tensor x = with_loud_rows_quieted(reshape(given, {row_count(given.shape()), given.shape()[-1]}));
  if (product.is<ops::Linear>()) {
    sums_.resize(1);
    sums_[0].add({outer_products(x), x.shape()[0]});
    return;
  }
  const std::vector<std::int32_t> ids = ops::ids_of(product).to_vector<std::int32_t>();
  const auto sharing = static_cast<std::int32_t>(ops::pairs_per_row(given, ops::ids_of(product)));
  shares_inputs_ = given.shape().rank() == 2;
  sums_.resize(ops::expert_count(product));
  std::vector<std::vector<std::int32_t>> rows(sums_.size());
  for (std::int32_t pair = 0; pair < std::ssize(ids); ++pair) {
    if (ids[pair] >= 0 && ids[pair] < std::ssize(rows)) rows[ids[pair]].push_back(pair / sharing);
  }
  for (std::size_t expert = 0; expert < rows.size(); ++expert) {
    const std::int64_t count = std::ssize(rows[expert]);
    if (count > 0) sums_[expert].add({outer_products(embedding(x, Tensor::from(rows[expert], {count}))), count});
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
  Sum own = sums_[index];
  if (shares_inputs_) {  // An expert that was seldom chosen learns from the inputs of all.
    if (of_all_.rows == 0) {
      for (const Sum& each : sums_) of_all_.add(each);
    }
    own.add(
        {of_all_.products * (static_cast<float>(matrix.depth()) / static_cast<float>(of_all_.rows)), matrix.depth()});
  }
  if (own.rows == 0) return {};
  const double by_lookups = matrix.product_loss > 0 ? matrix.lookup_loss / matrix.product_loss : 0;
  const double by_rows = damping_of_few * static_cast<double>(matrix.depth()) / static_cast<double>(own.rows);
  return {own.products.to(Device::cpu()), static_cast<float>(std::min(least_damping + by_rows + by_lookups, 100.0))};
}

}  // namespace ingot::quantizing
