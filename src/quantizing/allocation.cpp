#include "quantizing/allocation.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <queue>

namespace ingot::quantizing {
namespace {

using quantized::rotated_codes;

/// The mean square of each code's error, for bell-shaped weights whose own is 1.
constexpr std::array<double, rotated_codes.size()> distortions{0.030, 0.0075, 0.0019, 0.00048, 0.00014, 0.000058};

/// Feedback takes about half of a product's error away, and nothing of a lookup's.
double loss_at(const Matrix& matrix, std::size_t step) {
  return (matrix.product_loss / 2 + matrix.lookup_loss) * distortions[step];
}

struct Spending {
  void add(const Matrix& matrix, std::int64_t more) {
    bytes += more;
    read += matrix.share_read * static_cast<double>(more);
  }

  std::int64_t bytes = 0;
  double read = 0;  ///< For each token.
};

struct Choice {
  std::vector<std::size_t> steps;  ///< In rotated_codes.
  double loss = 0;
};

/// From the fewest bits, takes the step that gains the most for its price, for as long as any fits. The price is its
/// bytes, plus `price_of_reading` times those that a token reads.
Choice choose_greedily(std::span<const Matrix> matrices, const Spending& limit, double price_of_reading) {
  Choice choice{std::vector<std::size_t>(matrices.size())};
  Spending spent;
  std::priority_queue<std::pair<double, std::size_t>> offers;
  const auto next_bytes = [&](std::size_t i) {
    return matrices[i].bytes_in(rotated_codes[choice.steps[i] + 1]) -
           matrices[i].bytes_in(rotated_codes[choice.steps[i]]);
  };
  const auto offer = [&](std::size_t i) {
    if (choice.steps[i] + 1 == rotated_codes.size()) return;
    const double gain = loss_at(matrices[i], choice.steps[i]) - loss_at(matrices[i], choice.steps[i] + 1);
    offers.emplace(gain / static_cast<double>(next_bytes(i)) / (1 + price_of_reading * matrices[i].share_read), i);
  };
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    spent.add(matrices[i], matrices[i].bytes_in(rotated_codes.front()));
    offer(i);
  }
  while (!offers.empty()) {
    const std::size_t i = offers.top().second;
    offers.pop();
    Spending more = spent;
    more.add(matrices[i], next_bytes(i));
    if (more.bytes > limit.bytes || more.read > limit.read) continue;
    spent = more;
    ++choice.steps[i];
    offer(i);
  }
  for (std::size_t i = 0; i < matrices.size(); ++i) choice.loss += loss_at(matrices[i], choice.steps[i]);
  return choice;
}

}  // namespace

std::int64_t least_bytes(std::span<const Matrix> matrices) {
  std::int64_t bytes = 0;
  for (const Matrix& matrix : matrices) bytes += matrix.bytes_in(rotated_codes.front());
  return bytes;
}

void allocate_bits(std::span<Matrix> matrices, std::optional<std::int64_t> bytes) {
  constexpr double most_slowdown = 1.02;
  Spending limit;
  Choice best;
  for (const Matrix& matrix : matrices) {
    limit.add(matrix, matrix.bytes_in(matrix.code));
    best.steps.push_back(static_cast<std::size_t>(matrix.code));
    best.loss += loss_at(matrix, best.steps.back());
  }
  limit.read *= most_slowdown;
  if (bytes) {
    best = choose_greedily(matrices, {*bytes, std::numeric_limits<double>::infinity()}, 0);
  } else {
    for (const double price : {0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0}) {
      if (Choice other = choose_greedily(matrices, limit, price); other.loss < best.loss) best = std::move(other);
    }
  }
  for (std::size_t i = 0; i < matrices.size(); ++i) matrices[i].code = rotated_codes[best.steps[i]];
}

}  // namespace ingot::quantizing
