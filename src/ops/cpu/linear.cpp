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

/// A piece's rows, at most: both products of a gated pair must fit the scratch memory.
constexpr std::int64_t band_rows = 512;
static_assert(2 * band_rows * cached_columns * sizeof(float) <= scratch_bytes);

/// With fewer rows than this in a band, fetching the weights again for each band would cost more than it balances.
constexpr std::int64_t least_band_rows = 48;

/// More pieces than threads let a fast thread take over from a slow one.
constexpr std::int64_t pieces_per_thread = 4;

struct Factor {
  Panels weights;  ///< Of a quantized matrix, only the address.
  Rows<const float> bias;
  std::optional<quantized::Layout> layout;
  RoundedRows rounded;  ///< x for a quantized matrix.

  const std::byte* panel(std::int64_t index) const {
    return weights.data + (layout ? layout->panel_offset(index) : index * weights.panel_bytes);
  }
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
      : op_{op},
        x_{data_of(node.inputs_of(op).x), node.inputs_of(op).x.shape()[-1]},
        rows_{row_count(node.inputs_of(op).x.shape())} {
    const std::span results = std::span{node.outputs}.first(node.outputs.size() - 2);
    const Tensor& narrowed = node.outputs[results.size()];
    std::byte* spare = bytes_of(node.outputs.back());
    const auto factor = [&](std::size_t product) {
      const ops::ProductInputs in = ops::product_of(node, product);
      Factor made{
          {bytes_of(in.weights), in.weights.type(), x_.stride}, {data_of(in.bias), 0}, tensor::layout_of(in.weights)};
      if (!made.layout) return made;
      const auto twin = std::ranges::find(quantized_, made.layout, &Factor::layout);
      if (twin != quantized_.end() && !made.layout->is_rotated()) {  // x is then rounded by the format alone.
        made.rounded = twin->rounded;
      } else {
        made.rounded = {spare, *made.layout, rows_};
        spare = made.rounded.at(made.layout->groups, 0);
        quantized_.push_back(made);
      }
      return made;
    };
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Rows<float> out{data_of(results[i]), results[i].shape()[-1]};
      outputs_.push_back({factor(i), op.gated ? factor(1) : Factor{}, out});
      panels_ += outputs_.back().panels();
    }
    narrowed_ = {data_of<BFloat16>(narrowed), narrowed.shape()[1]};
    residual_ = {data_of(node.inputs_of(op).residual), outputs_.front().out.stride};
    cut_into_pieces();
  }

  int pieces() const { return static_cast<int>(blocks_ * bands_); }

  bool needs_rounding() const { return narrowed_.stride > 0 || !quantized_.empty(); }

  /// Brings x into the forms that the kernels take.
  Task rounding() const {
    constexpr std::int64_t cost_of_an_element = 4;
    const std::int64_t cost = x_.stride * (1 + cost_of_an_element * std::ssize(quantized_));
    return for_each(rows_, cost, [*this](std::int64_t row) {
      if (narrowed_.stride > 0) kernels_->narrow(x_[row], narrowed_[row], x_.stride);
      for (const Factor& factor : quantized_) {
        const quantized::Code code = factor.layout->code;  // NOLINT(bugprone-unchecked-optional-access)
        kernels_->quantized[code].round_input({x_[row], x_[row + 1]}, format_of(code), factor.weights.data,
                                              factor.rounded.at(0, row), factor.rounded.stride());
      }
    });
  }

  /// Whether memory sets the pace.
  bool streams() const {
    return rows_ < least_band_rows && (outputs_.front().first.layout || kernels_->prefetches_floats);
  }

  /// The first matrix that a piece reads, as far as it does.
  std::span<const std::byte> first_stream(int piece) const {
    Interval panels = panels_of(piece);
    const Output* output = outputs_.data();
    for (; panels.begin >= output->panels(); ++output)
      panels = {panels.begin - output->panels(), panels.end - output->panels()};
    return {output->first.panel(panels.begin), output->first.panel(std::min(panels.end, output->panels()))};
  }

  void operator()(const Piece& piece) const {
    const Interval rows = share(rows_, piece.index / blocks_, bands_);
    Interval panels = panels_of(piece.index % blocks_);
    for (const Output& output : outputs_) {
      const std::int64_t end = std::min(panels.end * panel_rows, output.out.stride);
      for (std::int64_t first = std::max<std::int64_t>(panels.begin, 0) * panel_rows; first < end; first += step_) {
        compute(output, rows, {first, std::min(first + step_, end)}, reinterpret_cast<float*>(piece.scratch));
      }
      panels = {panels.begin - output.panels(), panels.end - output.panels()};
    }
  }

 private:
  /// For many rows they go in pairs, since a tile over one panel is far slower.
  Interval panels_of(std::int64_t block) const {
    const std::int64_t unit = rows_ < least_band_rows ? 1 : max_integer_panels;
    const Interval units = share(divide_up(panels_, unit), block, blocks_);
    return {std::min(units.begin * unit, panels_), std::min(units.end * unit, panels_)};
  }

  void cut_into_pieces() {
    if (rows_ == 0 || panels_ == 0) return;
    const std::int64_t threads = cpu_threads();
    const std::int64_t wanted = threads * pieces_per_thread;
    if (rows_ < least_band_rows) {
      blocks_ = pieces_for(panels_, rows_ * panel_rows * x_.stride / 4);
      bands_ = 1;
      if (rows_ <= max_tile_rows) step_ = band_rows / rows_ * cached_columns;  // No weight is used twice.
      return;
    }
    blocks_ = std::min(panels_, round_up(divide_up(panels_ * panel_rows, cached_columns), 2));
    bands_ = std::max(divide_up(rows_, band_rows), std::min(divide_up(wanted, blocks_), rows_ / least_band_rows));
  }

  void compute(const Output& output, Interval rows, Interval columns, float* scratch) const {
    const Rows<float> out = output.out.from(rows.begin, columns.begin);
    Rows<const float> addend = output.first.bias.from(0, columns.begin);
    if (residual_.data) {
      // A product has one addend, so a bias and a residual are summed first.
      const Rows<const float> residual = residual_.from(rows.begin, columns.begin);
      for (std::int64_t row = 0; addend.data && row < rows.size(); ++row) {
        std::transform(addend.data, addend.data + columns.size(), residual[row], out[row], std::plus{});
      }
      addend = addend.data ? out : residual;
    }
    if (!op_.activation) {
      multiply_by(output.first, rows, columns, addend, out);
      return;
    }
    // Dense rows stay in the cache, where those of `out` may all fall into a few of its sets.
    const Rows<float> first{scratch, columns.size()};
    const Rows<float> up = op_.gated ? first.from(rows.size(), 0) : Rows<float>{};
    multiply_by(output.first, rows, columns, addend, first);
    if (op_.gated) multiply_by(output.up, rows, columns, output.up.bias.from(0, columns.begin), up);
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      if (row + 2 < rows.size())
        prefetch_lines(reinterpret_cast<std::byte*>(out[row + 2]), columns.size() * std::int64_t{sizeof(float)});
      kernels_->activate({*op_.activation}, first[row], up[row], out[row], columns.size());
    }
  }

  void multiply_by(const Factor& factor, Interval rows, Interval columns, Rows<const float> addend,
                   Rows<float> out) const {
    if (factor.layout) {
      const std::byte* panels = factor.panel(columns.begin / panel_rows);
      multiply_quantized(
          {factor.rounded.from(rows.begin), *factor.layout, panels, addend, out, rows.size(), columns.size()});
    } else {
      multiply({x_.from(rows.begin, 0), factor.weights.from(columns.begin, 0), addend, out, rows.size(), columns.size(),
                x_.stride, narrowed_.from(rows.begin, 0)});
    }
  }

  const Kernels* kernels_ = &kernels();
  ops::Linear op_;
  Rows<const float> x_;
  std::int64_t rows_;
  Rows<BFloat16> narrowed_;
  Rows<const float> residual_;
  std::vector<Output> outputs_;
  std::vector<Factor> quantized_;
  std::int64_t panels_ = 0;
  std::int64_t blocks_ = 0;
  std::int64_t bands_ = 0;
  std::int64_t step_ = cached_columns;
};

}  // namespace

void add_linear_workspace(ops::Node& node) {
  const Shape& x = node.inputs_of<ops::Linear>().x.shape();
  const std::int64_t rows = row_count(x);
  bool any_narrows = false;
  std::int64_t rounded_bytes = 0;
  for (std::size_t i = 0; i < ops::product_count(node); ++i) {
    const Tensor& weights = ops::product_of(node, i).weights;
    any_narrows = any_narrows || narrows(weights.type());
    if (const auto& layout = tensor::layout_of(weights)) rounded_bytes += RoundedRows::row_bytes(*layout);
  }
  const Shape narrowed{rows, any_narrows ? staggered_row_bytes(x[-1], ElementType::bf16) / 2 : 0};
  const Shape rounded{rows > 0 ? RoundedRows::stride_for(rows) : 0, rounded_bytes};
  node.outputs.push_back(tensor::placeholder(narrowed, ElementType::bf16, node.device()));
  node.outputs.push_back(tensor::placeholder(rounded, ElementType::u8, node.device()));
}

void lower(const ops::Linear& op, const ops::Node& node, Tasks& tasks) {
  const LinearTask task{op, node};
  if (task.needs_rounding()) tasks.push_back(task.rounding());
  tasks.push_back({task.pieces(), task});
  if (task.streams()) tasks.back().first_stream = [task](int piece) { return task.first_stream(piece); };
}

}  // namespace ingot::cpu
