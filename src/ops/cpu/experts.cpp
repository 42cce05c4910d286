// Products over a stack of experts, in three tasks. The first sorts the pairs of a token and an expert by expert, and
// the second gathers their rows in that order, in the form that the tiles take. Each expert's pairs are then the rows
// of an ordinary product. Results are mixed in the order of their experts, so a token's sum does not depend on the
// others.
#include "ops/experts.hpp"

#include <algorithm>

#include "ops/cpu/lowering.hpp"
#include "ops/cpu/plain_product.hpp"
#include "ops/cpu/sorted_pairs.hpp"

namespace ingot::cpu {
namespace {

/// Of a piece's results in its scratch memory, which has two such blocks after what a plain product needs.
constexpr std::int64_t expert_band_rows = 256;
constexpr std::int64_t expert_block_floats = expert_band_rows * cached_columns;
static_assert(plain_block_bytes + 2 * expert_block_floats * sizeof(float) <= scratch_bytes);

/// The rows of an operand, by pair.
struct PairRows {
  PairRows(const Tensor& x, const Tensor& ids) : rows{data_of(x), x.shape()[-1]}, sharing{ops::pairs_per_row(x, ids)} {}

  std::span<const float> operator[](std::int64_t pair) const {
    return {rows[pair / sharing], rows[pair / sharing + 1]};
  }

  Rows<const float> rows;
  std::int64_t sharing;
};

bool takes_narrowed(const Tensor& stack) { return stack.is_packed() && narrows(stack.type()); }

/// The matrices of a stack, and the gathered rows that each multiplies.
class ExpertFactors {
 public:
  ExpertFactors(const ops::ExpertProduct& op, const ops::Node& node, const SortedPairs& pairs)
      : ExpertFactors{op, node.inputs_of(op), pairs, node.outputs[2]} {}

  Task gathering() const {
    constexpr std::int64_t cost_of_rounding = 4;
    return for_each(pairs_.count(), depth_ * (layout_ ? cost_of_rounding : 1), [*this](std::int64_t place) {
      const std::int64_t pair = pairs_.pair_at(place);
      const std::int64_t expert = pairs_.expert_of(pair);
      if (expert == pairs_.experts() || depth_ == 0) return;
      if (layout_) {
        const RoundedRows groups = rounded(*layout_, expert, place);
        kernels_->quantized[layout_->code].round_input(x_[pair], layout_->format(), matrix(expert), groups.at(0, 0),
                                                       groups.stride());
      } else if (is_narrowed_) {
        kernels_->narrow(x_[pair].data(), gathered<BFloat16>(place).data, depth_);
      } else {
        std::ranges::copy(x_[pair], gathered<float>(place).data);
      }
    });
  }

  /// `columns` start a panel.
  void multiply_by(std::int64_t expert, Interval places, Interval columns, Rows<float> out, std::byte* scratch) const {
    const Rows<const float> bias{bias_.from(expert, columns.begin).data, 0};
    if (layout_) {
      multiply_quantized({rounded(*layout_, expert, places.begin), *layout_, panel(expert, columns.begin), bias, out,
                          places.size(), columns.size()});
    } else if (is_packed_) {
      multiply({is_narrowed_ ? Rows<float>{} : gathered<float>(places.begin),
                {panel(expert, columns.begin), type_, depth_},
                bias,
                out,
                places.size(),
                columns.size(),
                depth_,
                is_narrowed_ ? gathered<BFloat16>(places.begin) : Rows<BFloat16>{}});
    } else {
      const Rows<const float> weights{reinterpret_cast<const float*>(matrix(expert)), plain_stride_};
      multiply_plain({gathered<float>(places.begin),
                      is_transposed_ ? weights.from(0, columns.begin) : weights.from(columns.begin, 0), !is_transposed_,
                      bias, out, places.size(), columns.size(), depth_},
                     scratch);
    }
  }

  /// Asks for the start of the weights, which no product before has.
  void prefetch(std::int64_t expert, std::int64_t column) const {
    if (is_packed_) prefetch_lines(panel(expert, column), stream_ahead);
  }

 private:
  ExpertFactors(const ops::ExpertProduct& op, const ops::ExpertProduct::Inputs& in, const SortedPairs& pairs,
                const Tensor& workspace)
      : pairs_{pairs},
        x_{in.x, in.ids},
        depth_{in.x.shape()[-1]},
        stack_{bytes_of(in.stack), ops::matrix_bytes(in.stack)},
        type_{in.stack.type()},
        layout_{tensor::layout_of(in.stack)},
        is_packed_{in.stack.is_packed()},
        is_narrowed_{takes_narrowed(in.stack)},
        is_transposed_{op.transposed},
        plain_stride_{in.stack.shape()[2]},
        bias_{data_of(in.bias), in.bias ? in.bias.shape()[1] : 0},
        gathered_{bytes_of(workspace), workspace.shape()[1]} {}

  std::byte* matrix(std::int64_t expert) const { return stack_[expert]; }

  std::byte* panel(std::int64_t expert, std::int64_t column) const {
    if (layout_) return matrix(expert) + layout_->panel_offset(column / panel_rows);
    return Panels{matrix(expert), type_, depth_}.from(column, 0).data;
  }

  template <class T>
  Rows<T> gathered(std::int64_t place) const {
    return {reinterpret_cast<T*>(gathered_[place]), gathered_.stride / std::int64_t{sizeof(T)}};
  }

  /// An expert's rows are [groups, its pairs], with one spare where that makes their number odd.
  RoundedRows rounded(const quantized::Layout& layout, std::int64_t expert, std::int64_t place) const {
    const Interval own = pairs_.places_of(expert);
    return RoundedRows{gathered_[own.begin + expert], layout, own.size()}.from(place - own.begin);
  }

  const Kernels* kernels_ = &kernels();
  SortedPairs pairs_;
  PairRows x_;
  std::int64_t depth_;
  Rows<std::byte> stack_;
  ElementType type_;
  std::optional<quantized::Layout> layout_;
  bool is_packed_;
  bool is_narrowed_;
  bool is_transposed_;
  std::int64_t plain_stride_;
  Rows<const float> bias_;
  Rows<std::byte> gathered_;
};

class ExpertProducts {
 public:
  ExpertProducts(const ops::ExpertProduct& op, const ops::Node& node, const SortedPairs& pairs)
      : op_{op},
        pairs_{pairs},
        factors_{op, node, pairs},
        shares_{data_of(node.inputs_of(op).shares)},
        tokens_{node.inputs_of(op).ids.shape()[0]},
        chosen_{node.inputs_of(op).ids.shape()[1]},
        out_{data_of(node.outputs[0]), node.outputs[0].shape()[-1]},
        panels_{divide_up(out_.stride, panel_rows)} {}

  Task gathering() const { return factors_.gathering(); }

  /// A piece takes some columns of one expert.
  Task separate() const {
    const std::int64_t most_used =
        std::clamp<std::int64_t>(pairs_.count(), 1, std::max<std::int64_t>(pairs_.experts(), 1));
    const std::int64_t blocks = std::min(panels_, divide_up(4 * std::int64_t{cpu_threads()}, most_used));
    return for_each_block(most_used * blocks, [*this, blocks](std::int64_t item, std::byte* scratch) {
      const Interval columns = columns_of(item % blocks, blocks);
      if (item < blocks) {
        const Interval unknown = pairs_.places_of(pairs_.experts());
        for (std::int64_t place = unknown.begin; place < unknown.end; ++place) clear(pairs_.pair_at(place), columns);
      }
      if (item / blocks >= std::ssize(pairs_.used())) return;
      multiply_pairs(pairs_.used()[item / blocks], columns, scratch,
                     [this](std::int64_t pair, Interval part, const float* first, const float* second) {
                       if (op_.activation) {
                         kernels_->activate({*op_.activation}, first, second, out_[pair] + part.begin, part.size());
                       } else {
                         std::copy_n(first, part.size(), out_[pair] + part.begin);
                       }
                     });
    });
  }

  /// A piece takes some columns of every expert. For few tokens they are long streams, and for many they stay cached.
  Task mixed() const {
    const std::int64_t blocks = std::min(panels_, std::int64_t{cpu_threads()} * (tokens_ <= max_tile_rows ? 1 : 4));
    return for_each_block(blocks, [*this, blocks](std::int64_t block, std::byte* scratch) {
      const Interval columns = columns_of(block, blocks);
      for (std::int64_t token = 0; token < tokens_; ++token) clear(token, columns);
      for (const std::int32_t expert : pairs_.used()) {
        multiply_pairs(expert, columns, scratch,
                       [this](std::int64_t pair, Interval part, const float* result, const float* /*second*/) {
                         kernels_->add_scaled(result, shares_[pair], out_[pair / chosen_] + part.begin, part.size());
                       });
      }
    });
  }

 private:
  Interval columns_of(std::int64_t block, std::int64_t blocks) const {
    const Interval panels = share(panels_, block, blocks);
    return {panels.begin * panel_rows, std::min(panels.end * panel_rows, out_.stride)};
  }

  void clear(std::int64_t row, Interval columns) const { std::fill_n(out_[row] + columns.begin, columns.size(), 0.0F); }

  /// Calls `take(pair, columns, first, second)` with parts of the results. Only a gated product has a second.
  template <class Take>
  void multiply_pairs(std::int64_t expert, Interval columns, std::byte* scratch, const Take& take) const {
    factors_.prefetch(expert, columns.begin);
    const Interval own = pairs_.places_of(expert);
    const std::int64_t step =
        own.size() <= max_tile_rows ? expert_band_rows / own.size() * cached_columns : cached_columns;
    const std::int64_t bands = divide_up(own.size(), expert_band_rows);
    for (std::int64_t column = columns.begin; column < columns.end; column += step) {
      const Interval part{column, std::min(column + step, columns.end)};
      const Rows<float> first{reinterpret_cast<float*>(scratch + plain_block_bytes), part.size()};
      const Rows<float> second = first.from(0, expert_block_floats);
      for (std::int64_t band = 0; band < bands; ++band) {
        const Interval rows = share(own.size(), band, bands);
        const Interval places{own.begin + rows.begin, own.begin + rows.end};
        factors_.multiply_by(expert, places, part, first, scratch);
        if (op_.activation) {
          factors_.multiply_by(expert, places, {out_.stride + part.begin, out_.stride + part.end}, second, scratch);
        }
        for (std::int64_t row = 0; row < rows.size(); ++row) {
          take(pairs_.pair_at(places.begin + row), part, first[row], second[row]);
        }
      }
    }
  }

  const Kernels* kernels_ = &kernels();
  ops::ExpertProduct op_;
  SortedPairs pairs_;
  ExpertFactors factors_;
  const float* shares_;
  std::int64_t tokens_;
  std::int64_t chosen_;
  Rows<float> out_;
  std::int64_t panels_;
};

Shape gathered_shape(const ops::Node& node) {
  if (node.is<ops::ExpertOuterProduct>()) {
    const auto in = node.inputs_of<ops::ExpertOuterProduct>();
    return {in.ids.shape().count(), staggered_row_bytes(in.b.shape()[-1], ElementType::f32)};
  }
  const auto in = node.inputs_of<ops::ExpertProduct>();
  const std::int64_t pairs = in.ids.shape().count();
  const std::int64_t depth = in.x.shape()[-1];
  if (const auto& layout = tensor::layout_of(in.stack))
    return {pairs + in.stack.shape()[0], RoundedRows::row_bytes(*layout)};
  return {pairs, staggered_row_bytes(depth, takes_narrowed(in.stack) ? ElementType::bf16 : ElementType::f32)};
}

}  // namespace

void add_expert_workspace(ops::Node& node) {
  const std::int64_t words = SortedPairs::words_for(ops::ids_of(node).shape().count(), ops::expert_count(node));
  node.outputs.push_back(tensor::placeholder({words}, ElementType::i32, node.device()));
  node.outputs.push_back(tensor::placeholder(gathered_shape(node), ElementType::u8, node.device()));
}

void lower(const ops::ExpertProduct& op, const ops::Node& node, Tasks& tasks) {
  if (node.outputs[0].shape().count() == 0) return;
  const SortedPairs pairs{ops::ids_of(node), ops::expert_count(node), op.first_expert, node.outputs[1]};
  const ExpertProducts products{op, node, pairs};
  tasks.push_back(pairs.sorting());
  tasks.push_back(products.gathering());
  tasks.push_back(node.inputs_of(op).shares ? products.mixed() : products.separate());
}

// A piece takes a band of the rows of one expert's result, and transposes that part of a, a run of pairs at a time.
void lower(const ops::ExpertOuterProduct& op, const ops::Node& node, Tasks& tasks) {
  constexpr std::int64_t run = cached_columns;
  const Shape& shape = node.outputs[0].shape();
  if (shape.count() == 0) return;
  const auto in = node.inputs_of(op);
  const SortedPairs pairs{in.ids, shape[0], 0, node.outputs[1]};
  const PairRows a{in.a, in.ids};
  const PairRows b{in.b, in.ids};
  const Rows<float> sorted_b{data_of(node.outputs[2]), node.outputs[2].shape()[1] / std::int64_t{sizeof(float)}};
  const Rows<float> results{data_of(node.outputs[0]), shape[2]};
  tasks.push_back(pairs.sorting());
  tasks.push_back(for_each(pairs.count(), shape[2],
                           [=](std::int64_t place) { std::ranges::copy(b[pairs.pair_at(place)], sorted_b[place]); }));

  const std::int64_t height = shape[1];
  const std::int64_t bands = divide_up(height, expert_band_rows);
  tasks.push_back(for_each_block(shape[0] * bands, [=](std::int64_t item, std::byte* scratch) {
    const Interval rows = share(height, item % bands, bands);
    const Interval own = pairs.places_of(item / bands);
    const Rows<float> out = results.from(item / bands * height + rows.begin, 0);
    const Rows<float> part{reinterpret_cast<float*>(scratch + plain_block_bytes), expert_band_rows};
    const Rows<float> transposed{part[run], run};
    std::fill(out[0], out[rows.size()], 0.0F);
    for (std::int64_t first = own.begin; first < own.end; first += run) {
      const std::int64_t count = std::min(+run, own.end - first);
      for (std::int64_t i = 0; i < count; ++i) {
        std::ranges::copy(a[pairs.pair_at(first + i)].subspan(rows.begin, rows.size()), part[i]);
      }
      kernels().transpose_words(part.data, part.stride, transposed.data, transposed.stride, count, rows.size());
      multiply_plain({transposed, sorted_b.from(first, 0), false, out, out, rows.size(), out.stride, count}, scratch);
    }
  }));
}

}  // namespace ingot::cpu
