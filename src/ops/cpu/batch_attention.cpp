// Attention over whole sequences, and its gradient. The scores exist only in squares of a block of queries by a block
// of keys, in a worker's scratch memory; the gradient computes them again. Each row of a result has one writer. Blocks
// are counted from the start of their sequence, so its result does not depend on those that it is packed with.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "ops/cpu/lowering.hpp"
#include "ops/cpu/plain_product.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::cpu {
namespace {

constexpr std::int64_t block_tokens = 96;

/// Some tokens of one head of one sequence.
struct HeadBlock {
  std::int64_t row;   ///< Of the batch.
  Interval sequence;  ///< Its tokens in that row.
  std::int64_t head;
  std::int64_t first;
  std::int64_t size;

  /// The block of the same sequence that starts at this token.
  HeadBlock at(std::int64_t other_head, std::int64_t token) const {
    return {row, sequence, other_head, token, std::min(+block_tokens, sequence.end - token)};
  }
};

/// A tensor [batch, tokens, heads, size].
struct Heads {
  Heads(const Tensor& tensor, const ops::BatchAttention& op)
      : data{data_of(tensor)}, tokens{op.tokens}, heads{tensor.shape()[-2]}, size{tensor.shape()[-1]} {}

  Rows<float> operator[](const HeadBlock& block) const {
    return {data + ((block.row * tokens + block.first) * heads + block.head) * size, heads * size};
  }

  float* data;
  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t size;
};

/// What the forward pass and the gradient share.
class Blocks {
 public:
  /// `in` are the inputs of either op.
  Blocks(const ops::BatchAttention& op, const auto& in)
      : op_{op},
        queries_{in.queries, op},
        keys_{in.keys, op},
        values_{in.values, op},
        seeds_{in.seeds ? data_of<std::uint64_t>(in.seeds) : nullptr},
        positions_{data_of<std::int32_t>(in.positions)},
        lengths_{data_of<std::int32_t>(in.lengths)} {}

  std::int64_t count(std::int64_t heads) const { return op_.batch * heads * per_head(); }

 protected:
  std::int64_t per_head() const { return divide_up(op_.tokens, block_tokens); }
  std::int64_t group() const { return op_.heads / op_.shared_heads; }

  /// Calls `body(block)` for the blocks of one head that start within an item's run of tokens.
  template <class Body>
  void for_each_block_of(std::int64_t item, std::int64_t heads, const Body& body) const {
    const std::int64_t row = item / per_head() / heads;
    const std::int64_t first = item % per_head() * block_tokens;
    for (std::int64_t token = first; token < std::min(first + block_tokens, op_.tokens); ++token) {
      const HeadBlock block{row, sequence_of(row, token)};
      if ((token - block.sequence.begin) % block_tokens == 0) body(block.at(item / per_head() % heads, token));
    }
  }

  Interval sequence_of(std::int64_t row, std::int64_t token) const {
    if (!positions_) return {0, op_.tokens};
    const std::int64_t begin = token - std::clamp<std::int64_t>(positions_[row * op_.tokens + token], 0, token);
    return {begin, std::clamp(begin + lengths_[row * op_.tokens + token], token + 1, op_.tokens)};
  }

  /// How many tokens after its own a query sees.
  std::int64_t lookahead() const { return op_.causal ? 0 : op_.window - 1; }

  /// Calls `body(block)` for each block of this head that has tokens at most so far before or after those of `own`.
  template <class Body>
  void for_each_near(const HeadBlock& own, std::int64_t head, std::int64_t before, std::int64_t after,
                     const Body& body) const {
    const std::int64_t skipped = std::max<std::int64_t>(0, own.first - own.sequence.begin - before) / block_tokens;
    const std::int64_t end = std::min(own.sequence.end, own.first + own.size + after);
    for (std::int64_t first = own.sequence.begin + skipped * block_tokens; first < end; first += block_tokens) {
      body(own.at(head, first));
    }
  }

  template <class Body>
  void for_each_seen(const HeadBlock& queries, const Body& body) const {
    for_each_near(queries, queries.head / group(), op_.window - 1, lookahead(), body);
  }

  /// The scratch memory holds what `multiply_plain` needs, then squares.
  static Rows<float> square(std::byte* scratch, int number) {
    return {reinterpret_cast<float*>(scratch + plain_block_bytes) + number * block_tokens * block_tokens, block_tokens};
  }

  /// The dot product of each of `rows` with each of `columns`.
  void compare(const Heads& of_rows, const HeadBlock& rows, const Heads& of_columns, const HeadBlock& columns,
               Rows<float> out, std::byte* scratch) const {
    multiply_plain({.x = of_rows[rows],
                    .b = of_columns[columns],
                    .b_transposed = true,
                    .out = out,
                    .rows = rows.size,
                    .columns = columns.size,
                    .depth = op_.head_size},
                   scratch);
  }

  /// Each row is a whole number of vectors, with minus infinity for keys that its query does not see, or missing.
  void score(const HeadBlock& queries, const HeadBlock& keys, Rows<float> out, std::byte* scratch) const {
    compare(queries_, queries, keys_, keys, out, scratch);
    for (std::int64_t i = 0; i < queries.size; ++i) {
      const std::int64_t visible =
          std::clamp<std::int64_t>(queries.first + i + lookahead() - keys.first + 1, 0, keys.size);
      std::transform(out[i], out[i] + visible, out[i], [scale = op_.scale](float score) { return score * scale; });
      const std::int64_t hidden = std::min(visible, queries.first + i - keys.first + 1 - op_.window);
      std::fill_n(out[i], hidden, -std::numeric_limits<float>::infinity());
      std::fill(out[i] + visible, out[i] + round_up(keys.size, panel_rows), -std::numeric_limits<float>::infinity());
    }
  }

  using Factors = std::array<float, block_tokens>;

  /// What dropout multiplies the weights of one of the queries by. There must be seeds.
  Factors dropout_factors(const HeadBlock& queries, std::int64_t row, const HeadBlock& keys) const {
    const std::uint64_t of_sequence = split_mix(seeds_[queries.row], op_.dropout.salt);
    const std::uint64_t of_query = split_mix(of_sequence, (queries.first + row) * op_.heads + queries.head);
    Factors factors;
    kernels().training.dropout_factors(
        op_.dropout, static_cast<std::uint32_t>(of_query + keys.first * ops::AttentionDropout::key_step),
        std::span{factors}.first(round_up(keys.size, panel_rows)));
    return factors;
  }

  static void multiply_by(const Factors& factors, float* row, const HeadBlock& keys) {
    std::transform(row, row + keys.size, factors.begin(), row, std::multiplies{});
  }

  /// Adds `weights` times the rows `from` of `source` to the rows `to` of `target`.
  void mix(Rows<const float> weights, const Heads& source, const HeadBlock& from, const Heads& target,
           const HeadBlock& to, std::byte* scratch) const {
    multiply_plain({.x = weights,
                    .b = source[from],
                    .addend = target[to],
                    .out = target[to],
                    .rows = to.size,
                    .columns = op_.head_size,
                    .depth = from.size},
                   scratch);
  }

  void clear(const Heads& target, const HeadBlock& block) const {
    for (std::int64_t i = 0; i < block.size; ++i) std::fill_n(target[block][i], op_.head_size, 0.0F);
  }

  ops::BatchAttention op_;
  Heads queries_;
  Heads keys_;
  Heads values_;
  const std::uint64_t* seeds_;     ///< Null without dropout.
  const std::int32_t* positions_;  ///< This and the next are null if each row of the batch is one sequence.
  const std::int32_t* lengths_;
};

class ForwardBlocks : public Blocks {
 public:
  ForwardBlocks(const ops::BatchAttention& op, const ops::Node& node)
      : Blocks{op, node.inputs_of(op)}, out_{node.outputs[0], op}, log_sums_{node.outputs[1], op} {}

  void operator()(std::int64_t item, std::byte* scratch) const {
    for_each_block_of(item, op_.heads, [&](const HeadBlock& queries) { attend(queries, scratch); });
  }

 private:
  void attend(const HeadBlock& queries, std::byte* scratch) const {
    const Rows<float> out = out_[queries];
    const Rows<float> scores = square(scratch, 0);
    std::array<RunningSoftmax, block_tokens> running;
    running.fill({std::numeric_limits<float>::lowest(), 0});
    clear(out_, queries);
    for_each_seen(queries, [&](const HeadBlock& keys) {
      score(queries, keys, scores, scratch);
      for (std::int64_t i = 0; i < queries.size; ++i) {
        kernels().softmax_step(running[i], {scores[i], scores[i] + round_up(keys.size, panel_rows)},
                               {out[i], out[i] + op_.head_size});
        if (seeds_) multiply_by(dropout_factors(queries, i, keys), scores[i], keys);
      }
      mix(scores, values_, keys, out_, queries, scratch);
    });
    for (std::int64_t i = 0; i < queries.size; ++i) {
      std::transform(out[i], out[i] + op_.head_size, out[i],
                     [scale = 1 / running[i].sum](float x) { return x * scale; });
      *log_sums_[queries][i] = running[i].reference + std::log(running[i].sum);
    }
  }

  Heads out_;
  Heads log_sums_;
};

/// The items are the blocks of keys, then those of queries.
class GradientBlocks : public Blocks {
 public:
  GradientBlocks(const ops::BatchAttention& op, const ops::Node& node)
      : Blocks{op, node.inputs_of<ops::BatchAttentionGradient>()},
        log_sums_{node.inputs_of<ops::BatchAttentionGradient>().log_sums, op},
        gradient_{node.inputs_of<ops::BatchAttentionGradient>().gradient, op},
        overlaps_{node.inputs_of<ops::BatchAttentionGradient>().overlaps, op},
        of_queries_{node.outputs[0], op},
        of_keys_{node.outputs[1], op},
        of_values_{node.outputs[2], op} {}

  void operator()(std::int64_t item, std::byte* scratch) const {
    if (const std::int64_t key_blocks = count(op_.shared_heads); item < key_blocks) {
      for_each_block_of(item, op_.shared_heads, [&](const HeadBlock& keys) { pass_to_keys(keys, scratch); });
    } else {
      for_each_block_of(item - key_blocks, op_.heads,
                        [&](const HeadBlock& queries) { pass_to_queries(queries, scratch); });
    }
  }

 private:
  struct Squares {
    Rows<float> weights;      ///< After dropout.
    Rows<float> of_products;  ///< The gradient of each dot product of a query and a key.
  };

  Squares squares_of(const HeadBlock& queries, const HeadBlock& keys, std::byte* scratch) const {
    const Squares both{square(scratch, 0), square(scratch, 1)};
    score(queries, keys, both.weights, scratch);
    compare(gradient_, queries, values_, keys, both.of_products, scratch);
    for (std::int64_t i = 0; i < queries.size; ++i) {
      float* weights = both.weights[i];
      kernels().training.exponentiate({weights, weights + round_up(keys.size, panel_rows)}, *log_sums_[queries][i], 1,
                                      weights);
      const auto through_softmax = [&] {
        std::transform(weights, weights + keys.size, both.of_products[i], both.of_products[i],
                       [overlap = *overlaps_[queries][i], scale = op_.scale](float weight, float of_weight) {
                         return weight * (of_weight - overlap) * scale;
                       });
      };
      if (seeds_) {
        const Factors factors = dropout_factors(queries, i, keys);
        multiply_by(factors, both.of_products[i], keys);
        through_softmax();
        multiply_by(factors, weights, keys);
      } else {
        through_softmax();
      }
    }
    return both;
  }

  void pass_to_queries(const HeadBlock& queries, std::byte* scratch) const {
    clear(of_queries_, queries);
    for_each_seen(queries, [&](const HeadBlock& keys) {
      mix(squares_of(queries, keys, scratch).of_products, keys_, keys, of_queries_, queries, scratch);
    });
  }

  void pass_to_keys(const HeadBlock& keys, std::byte* scratch) const {
    clear(of_keys_, keys);
    clear(of_values_, keys);
    for (std::int64_t head = keys.head * group(); head < (keys.head + 1) * group(); ++head) {
      for_each_near(keys, head, lookahead(), op_.window - 1, [&](const HeadBlock& queries) {
        const auto transposed = [&](Rows<const float> rows) {
          const Rows<float> out = square(scratch, 2);
          kernels().transpose_words(rows.data, rows.stride, out.data, out.stride, queries.size, keys.size);
          return out;
        };
        const Squares both = squares_of(queries, keys, scratch);
        mix(transposed(both.weights), gradient_, queries, of_values_, keys, scratch);
        mix(transposed(both.of_products), queries_, queries, of_keys_, keys, scratch);
      });
    }
  }

  Heads log_sums_;
  Heads gradient_;
  Heads overlaps_;
  Heads of_queries_;
  Heads of_keys_;
  Heads of_values_;
};

}  // namespace

void lower(const ops::BatchAttention& op, const ops::Node& node, Tasks& tasks) {
  const ForwardBlocks blocks{op, node};
  tasks.push_back(for_each_block(blocks.count(op.heads), blocks));
}

void lower(const ops::BatchAttentionGradient& op, const ops::Node& node, Tasks& tasks) {
  const GradientBlocks blocks{op.attention, node};
  tasks.push_back(for_each_block(blocks.count(op.attention.shared_heads + op.attention.heads), blocks));
}

}  // namespace ingot::cpu
