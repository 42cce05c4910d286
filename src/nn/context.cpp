#include "nn/context.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

using ContextState = detail::Access::State<Context>;

/// Far from the salts of Context::dropout, which count from 0.
constexpr std::uint64_t first_attention_salt = std::uint64_t{1} << 63;

/// [tokens, ...] as [sequences, length, ...].
Tensor in_sequences(const Tensor& x, std::int64_t sequences) {
  std::vector<std::int64_t> sizes{sequences, x.shape()[0] / sequences};
  std::ranges::copy(x.shape().sizes().subspan(1), std::back_inserter(sizes));
  return reshape(x, Shape{sizes});
}

/// The layer that this call declared in the first pass.
std::size_t next_layer(ContextState& state, bool is_recurrent) {
  const nn::StateLayout& layout = *state.stored->layout;
  const std::size_t call = state.next_call++;
  require(call < layout.layer_of_call.size() &&
              layout.groups[layout.layers[layout.layer_of_call[call]].group].is_recurrent == is_recurrent,
          "Context: call {} is not that of the pass before", call + 1);
  return layout.layer_of_call[call];
}

}  // namespace

const Tensor& Context::positions() const noexcept { return state_->positions; }

Tensor Context::token_types() const {
  return state_->token_types ? state_->token_types
                             : Tensor::zeros(positions().shape(), ElementType::i32, positions().device());
}

Tensor Context::is_longer_than(std::int64_t tokens) {
  if (state_->declared) state_->declared->add_length_limit(tokens);
  return clamp(convert(state_->lengths, ElementType::f32) - static_cast<float>(tokens), 0, 1);
}

std::int64_t Context::sequences() const noexcept { return state_->sequences; }

bool Context::training() const noexcept { return static_cast<bool>(state_->seeds); }

Tensor Context::dropout(const Tensor& x, float rate) {
  return training() ? ingot::dropout(x, rate, state_->seeds, state_->next_dropout++) : x;
}

Tensor Context::attend(const Tensor& queries, const Tensor& keys, const Tensor& values,
                       const AttentionOptions& options) {
  require(keys.shape().rank() == 3, "attend: the keys are {}, not [tokens, heads, head size]", keys);
  if (const nn::StoredState* stored = state_->stored) {
    const std::size_t layer = next_layer(*state_, /*is_recurrent=*/false);
    const std::size_t group = stored->layout->layers[layer].group;
    const std::optional<std::int64_t> kept = stored->layout->groups[group].window;
    require(!kept || kept == options.window, "attend: call {} has another window than in the pass before",
            state_->next_call);
    return attention(queries, keys, values, stored->positions, detail::Access::make<KvCache>(stored->layers[layer]),
                     stored->tables[group], options);
  }
  const std::int64_t count = state_->sequences;
  const Tensor mixed = attention(in_sequences(queries, count), in_sequences(keys, count), in_sequences(values, count),
                                 state_->is_packed ? PackedSequences{positions(), state_->lengths} : PackedSequences{},
                                 options, state_->seeds, first_attention_salt + state_->next_call++);
  if (state_->declared) state_->declared->add_cache(keys, values, options);
  return reshape(mixed, queries.shape());
}

Tensor Context::convolve(const Tensor& x, const Tensor& weight) {
  require(x.shape().rank() == 2, "convolve: x is {}, not [tokens, channels]", x);
  const bool has_state = weight.shape()[-1] > 1;
  if (const nn::StoredState* stored = state_->stored; stored && has_state) {
    return causal_convolution(x, weight, stored->layers[next_layer(*state_, /*is_recurrent=*/true)], stored->slots);
  }
  const Tensor result =
      causal_convolution(in_sequences(x, state_->sequences), weight, state_->is_packed ? positions() : Tensor{});
  if (state_->declared && has_state) state_->declared->add_recurrent({1, weight.shape()[1] - 1, x.shape()[1]});
  return reshape(result, x.shape());
}

Tensor Context::recur(const DeltaRuleOperands& operands) {
  const Shape& values = operands.values.shape();
  require(values.rank() == 3, "recur: the values are {}, not [tokens, heads, size]", operands.values);
  if (const nn::StoredState* stored = state_->stored) {
    return gated_delta_rule(operands, stored->layers[next_layer(*state_, /*is_recurrent=*/true)], stored->slots);
  }
  const auto cut = [this](const Tensor& x) { return in_sequences(x, state_->sequences); };
  Tensor decays = operands.decays;
  if (state_->is_packed) {  // The first token of a sequence forgets all before it.
    decays = decays * reshape(clamp(convert(positions(), ElementType::f32), 0, 1), {values[0], 1});
  }
  const Tensor result = gated_delta_rule(
      {cut(operands.queries), cut(operands.keys), cut(operands.values), cut(decays), cut(operands.rates)});
  if (state_->declared) state_->declared->add_recurrent({1, values[1], operands.keys.shape()[2], values[2]});
  return reshape(result, values);
}

Tensor Context::needed_rows(const Tensor& x) {
  require(!std::exchange(state_->has_dropped_rows, true), "needed_rows: it is called twice in one pass");
  return state_->stored && state_->stored->needed_rows ? embedding(x, state_->stored->needed_rows) : x;
}

}  // namespace ingot
