// An error d in the result of a product changes the divergence by about (g . d)² / 2, where g is the gradient of the
// loss there. For errors that are independent from row to row, that is the sum over the tokens of |g|² times the square
// of one row's error at the token's input.
#include "quantizing/sensitivity.hpp"

#include <cmath>
#include <ingot/losses.hpp>
#include <ingot/ops.hpp>
#include <ingot/sampler.hpp>
#include <map>
#include <random>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/gradients.hpp"
#include "tensor/axes.hpp"

namespace ingot::quantizing {
namespace {

/// Of each column, among some rows from the middle.
std::vector<float> column_variances(const Matrix& matrix) {
  const ops::RowSource source = matrix.original(0);
  const std::int64_t count = std::min<std::int64_t>(source.shape[0], 256);
  const Tensor rows = convert(source.read((source.shape[0] - count) / 2, count, Device::cpu()), ElementType::f32);
  const DeviceScope scope{Device::cpu()};
  const Tensor centred = rows - sum(rows, 0) / static_cast<float>(count);
  return (sum(centred * centred, 0) / static_cast<float>(count)).to_vector();
}

struct Tally {
  void add(const ops::Node& node, const Tensor& gradient) {
    const Tensor squares = sum(gradient * gradient, -1);
    if (node.is<ops::Embedding>()) {
      for (const float square : squares.to_vector()) lookups += square;
      return;
    }
    const Tensor& x = node.inputs.front();
    const std::int64_t rows = row_count(x.shape());
    const Tensor flat = reshape(x, {rows, x.shape()[-1]});
    const Tensor own =
        matmul(reshape(sum(reshape(squares, {rows, squares.shape().count() / rows}), 1), {1, rows}), flat * flat);
    inputs = inputs ? inputs + own : own;
  }

  double lookups = 0;  ///< The sum of |g|².
  Tensor inputs;       ///< For each column, the sum of |g|² x².
};

void set_losses(Matrix& matrix, const Tally& tally) {
  const std::vector<float> variances = column_variances(matrix);
  const std::vector<float> inputs = tally.inputs ? tally.inputs.to_vector() : std::vector<float>(variances.size());
  double evened = 0;  // With the best spreads, both lengths that fit_columns weighs are the root of this.
  double variance = 0;
  for (std::size_t i = 0; i < variances.size(); ++i) {
    evened += std::sqrt(static_cast<double>(inputs[i]) * variances[i]);
    variance += variances[i];
  }
  const auto depth = static_cast<double>(variances.size());
  if (!std::isfinite(evened + tally.lookups)) fail(ErrorCode::unsupported, "a gradient is not finite");
  matrix.product_loss = evened * evened / depth;
  matrix.lookup_loss = tally.lookups * variance / depth;
}

/// For the positions from `first` on. The gradient tells the divergence only for labels that the model draws itself:
/// one that surprises it has a gradient so large that it would drown all others.
Tensor drawn_labels(const Tensor& logits, std::int64_t first, std::mt19937& random) {
  std::vector<SampleRow> rows(logits.shape()[0]);
  for (SampleRow& row : rows) row.random = static_cast<std::uint32_t>(random());
  std::vector<TokenId> labels(rows.size());
  std::ranges::transform(sample(logits, rows), labels.begin(), &ScoredToken::token);
  std::fill_n(labels.begin(), first, CrossEntropyOptions{}.ignored_label);
  return Tensor::from(labels, {std::ssize(labels)});
}

double share_read_by(const ops::Node& node) {
  if (!node.is<ops::ExpertProduct>()) return node.is<ops::Linear>() ? 1 : 0;
  const auto in = node.inputs_of<ops::ExpertProduct>();
  return static_cast<double>(in.ids.shape()[1]) / static_cast<double>(in.stack.shape()[0]);
}

}  // namespace

void weigh_matrices(WorkingModel& model, const Text& text, const Monitor& monitor) try {
  // All of a pass's results are held until its gradients are known.
  const std::int64_t length = std::min<std::int64_t>(text.length - 1, 128);
  const std::int64_t passes = std::min<std::int64_t>(text.sequences(), 12);
  std::map<Matrix*, Tally> tallies;
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): a model is to be quantized alike each time
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    monitor.report({"weigh", static_cast<std::uint64_t>(pass), static_cast<std::uint64_t>(passes)});
    const std::span tokens = text.sequence(pass);
    // A model that chats was never taught to predict a prompt, and does so erratically.
    const std::int64_t first = text.openings.empty() ? 0 : text.openings[pass] - 1;
    const auto loss = [&] {
      const Tensor logits = model.loaded().model->head(model.forward(Tensor::from(tokens.first(length), {length}), 1));
      return cross_entropy(logits, drawn_labels(logits, first, random), {.reduction = Reduction::sum});
    };
    ops::observe_gradients(loss, [&](const ops::Node& node, const Tensor& gradient) {
      Matrix* matrix = model.matrix_of(node);
      if (!matrix) return;
      tallies[matrix].add(node, gradient);
      matrix->share_read += share_read_by(node) / static_cast<double>(passes);
    });
  }
  for (const auto& [matrix, tally] : tallies) set_losses(*matrix, tally);
} catch (const Error& error) {
  if (error.code() != ErrorCode::unsupported) throw;
  for (Matrix& matrix : model.matrices()) {
    const auto count = static_cast<double>(matrix.working.shape().count());
    matrix.product_loss = count * std::pow(4, format_of(matrix.code).bits);  // So that its usual bits suit it.
    matrix.lookup_loss = 0;
  }
  monitor.warn(fmt::format("all matrices are taken to matter alike, since {}", error.what()));
}

}  // namespace ingot::quantizing
