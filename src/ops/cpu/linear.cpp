// A Linear node as one task. The panels of all its outputs are counted as one run, and each piece takes a block of them
// and a band of the rows.
#include <algorithm>
#include <functional>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/cpu/product.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

/// A piece's rows, at most: its second product of a gated pair must fit the scratch memory.
constexpr std::int64_t band_rows = 512;
static_assert(band_rows * cached_columns * sizeof(float) <= scratch_bytes);

/// With fewer rows than this in a band, fetching the weights again for each band would cost more than it balances.
constexpr std::int64_t least_band_rows = 48;

/// More pieces than threads let a fast thread take over from a slow one.
constexpr std::int64_t pieces_per_thread = 4;

struct Factor {
  Panels weights;
  Rows<const float> bias;
};

struct Output {
  Factor first;
  Factor up;  ///< Of a gated pair.
  Rows<float> out;

  std::int64_t panels() const { return divide_up(out.stride, panel_rows); }
};

class LinearTask {
 public:
  LinearTask(const ops::Linear& op, const ops::Node& node)
      : op_{op}, x_{data_of(node.inputs[0]), node.inputs[0].shape()[-1]}, rows_{row_count(node.inputs[0].shape())} {
    const auto factor = [&](std::size_t product) {
      const Tensor* operands = &node.inputs[ops::Linear::first_product + 2 * product];
      return Factor{{bytes_of(operands[0]), operands[0].type(), x_.stride}, {data_of(operands[1]), 0}};
    };
    for (std::size_t i = 0; i + 1 < node.outputs.size(); ++i) {
      const Rows<float> out{data_of(node.outputs[i]), node.outputs[i].shape()[-1]};
      outputs_.push_back({factor(i), op.gated ? factor(1) : Factor{}, out});
      panels_ += outputs_.back().panels();
    }
    narrowed_ = {data_of<BFloat16>(node.outputs.back()), node.outputs.back().shape()[1]};
    residual_ = {data_of(node.inputs[1]), outputs_.front().out.stride};
    cut_into_pieces();
  }

  int pieces() const { return static_cast<int>(blocks_ * bands_); }

  bool needs_narrowing() const { return narrowed_.stride > 0; }

  Task narrowing() const {
    return for_each(rows_, x_.stride, [narrow = kernels_->narrow, x = x_, out = narrowed_](std::int64_t row) {
      narrow(x[row], out[row], x.stride);
    });
  }

  void operator()(const Piece& piece) const {
    const Interval rows = share(rows_, piece.index / blocks_, bands_);
    Interval panels = share(panels_, piece.index % blocks_, blocks_);
    for (const Output& output : outputs_) {
      const std::int64_t end = std::min(panels.end * panel_rows, output.out.stride);
      for (std::int64_t first = std::max<std::int64_t>(panels.begin, 0) * panel_rows; first < end; first += step_) {
        compute(output, rows, {first, std::min(first + step_, end)}, reinterpret_cast<float*>(piece.scratch));
      }
      panels = {panels.begin - output.panels(), panels.end - output.panels()};
    }
  }

 private:
  void cut_into_pieces() {
    if (rows_ == 0 || panels_ == 0) return;
    const std::int64_t threads = cpu_threads();
    const std::int64_t wanted = threads * pieces_per_thread;
    if (rows_ < least_band_rows) {
      blocks_ = pieces_for(panels_, rows_ * panel_rows * x_.stride / 4);
      bands_ = 1;
      if (rows_ == 1) step_ = band_rows * cached_columns;  // No weight is used twice.
      return;
    }
    blocks_ = std::min(panels_, round_up(divide_up(panels_ * panel_rows, cached_columns), 2));
    bands_ = std::max(divide_up(rows_, band_rows), std::min(divide_up(wanted, blocks_), rows_ / least_band_rows));
  }

  void compute(const Output& output, Interval rows, Interval columns, float* scratch) const {
    const auto product_of = [&](const Factor& factor, Rows<float> out) {
      return Product{x_.from(rows.begin, 0),
                     factor.weights.from(columns.begin, 0),
                     factor.bias.from(0, columns.begin),
                     out,
                     rows.size(),
                     columns.size(),
                     x_.stride,
                     narrowed_.from(rows.begin, 0)};
    };
    const Rows<float> out = output.out.from(rows.begin, columns.begin);
    Product product = product_of(output.first, out);
    if (residual_.data) add_residual(product, residual_.from(rows.begin, columns.begin));
    multiply(product);
    if (!op_.curve) return;

    const Rows<float> up{op_.gated ? scratch : nullptr, op_.gated ? columns.size() : 0};
    if (op_.gated) multiply(product_of(output.up, up));
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      kernels_->activate({*op_.curve}, out[row], up[row], out[row], columns.size());
    }
  }

  /// A product has one addend, so a bias and a residual are summed first.
  static void add_residual(Product& product, Rows<const float> residual) {
    const float* bias = product.addend.data;
    for (std::int64_t row = 0; bias && row < product.rows; ++row) {
      std::transform(bias, bias + product.columns, residual[row], product.out[row], std::plus{});
    }
    product.addend = bias ? product.out : residual;
  }

  const Kernels* kernels_ = &kernels();
  ops::Linear op_;
  Rows<const float> x_;
  std::int64_t rows_;
  Rows<BFloat16> narrowed_;
  Rows<const float> residual_;
  std::vector<Output> outputs_;
  std::int64_t panels_ = 0;
  std::int64_t blocks_ = 0;
  std::int64_t bands_ = 0;
  std::int64_t step_ = cached_columns;
};

}  // namespace

Tensor linear_workspace(const ops::Node& node) {
  const Shape& x = node.inputs[0].shape();
  const std::int64_t rows = row_count(x);
  bool is_needed = false;
  for (std::size_t i = ops::Linear::first_product; i < node.inputs.size(); i += 2) {
    is_needed = is_needed || narrows(node.inputs[i].type(), rows);
  }
  // An odd number of cache lines to a row, so that a tile's rows fall into different sets of the cache.
  constexpr std::int64_t line = line_bytes / sizeof(BFloat16);
  return tensor::placeholder({rows, is_needed ? (divide_up(x[-1], line) | 1) * line : 0}, ElementType::bf16,
                             node.device());
}

void lower(const ops::Linear& op, const ops::Node& node, Tasks& tasks) {
  const LinearTask task{op, node};
  if (task.needs_narrowing()) tasks.push_back(task.narrowing());
  tasks.push_back({task.pieces(), task});
}

}  // namespace ingot::cpu
