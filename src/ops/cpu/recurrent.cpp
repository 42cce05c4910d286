// Convolutions and the delta rule over stored states. A piece takes a sequence's tokens in order, for one head or one
// run of channels, so a token's result does not depend on where a step began.
#include <algorithm>

#include "ops/backend.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"

namespace ingot::cpu {
namespace {

class Slots {
 public:
  Slots(const Tensor& sources, const Tensor& targets, const Tensor& states)
      : sources_{data_of<std::int32_t>(sources)},
        targets_{data_of<std::int32_t>(targets)},
        tokens_{sources.shape()[0]},
        states_{data_of(states)},
        slots_{states.shape()[0]},
        state_size_{states.shape().with(0, 1).count()} {}

  /// If a sequence starts at `first`, calls `step(token, before, after)` for each of its tokens. `before` is null for
  /// zeros, and `after` for padding.
  template <class Step>
  void follow(std::int64_t first, const Step& step) const {
    if (continues(first)) return;
    for (std::int64_t token = first; token == first || (token < tokens_ && continues(token)); ++token) {
      step(token, state(sources_[token]), state(targets_[token]));
    }
  }

 private:
  bool continues(std::int64_t token) const {
    return token > 0 && sources_[token] >= 0 && sources_[token] == targets_[token - 1];
  }

  float* state(std::int64_t slot) const {
    if (slot >= slots_) throw ops::slot_outside_states(slot, slots_);
    return slot < 0 ? nullptr : states_ + slot * state_size_;
  }

  const std::int32_t* sources_;
  const std::int32_t* targets_;
  std::int64_t tokens_;
  float* states_;
  std::int64_t slots_;
  std::int64_t state_size_;
};

}  // namespace

// Items go by part and then by token, so that the parts of one long sequence fall into different pieces.
void lower(const ops::Convolution& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const Slots slots{in.sources, in.targets, in.states};
  const std::int64_t tokens = in.x.shape()[0];
  const std::int64_t channels = in.x.shape()[1];
  const std::int64_t width = in.weight.shape()[1];
  const float* x = data_of(in.x);
  const float* weight = data_of(in.weight);
  float* out = data_of(node.outputs[0]);
  constexpr std::int64_t run = 512;
  const std::int64_t items = divide_up(channels, run) * tokens;
  tasks.push_back({pieces_for(items, run * width), [=, &path = kernels()](const Piece& piece) {
                     auto* taps = reinterpret_cast<float*>(piece.scratch);
                     const Interval own = piece.share_of(items);
                     for (std::int64_t item = own.begin; item < own.end; ++item) {
                       const std::int64_t first = item / tokens * run;
                       const std::int64_t count = std::min(+run, channels - first);
                       if (item == own.begin || item % tokens == 0)
                         path.transpose_words(weight + first * width, width, taps, count, count, width);
                       slots.follow(item % tokens, [&](std::int64_t token, const float* before, float* after) {
                         float* result = out + token * channels + first;
                         if (!after) {
                           std::fill_n(result, count, 0.0F);
                           return;
                         }
                         path.recurrent.convolve({x + token * channels + first, taps, before ? before + first : nullptr,
                                                  after + first, result, count, channels, width});
                       });
                     }
                   }});
}

void lower(const ops::DeltaRule& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const Slots slots{in.sources, in.targets, in.states};
  const std::int64_t tokens = in.keys.shape()[0];
  const std::int64_t heads = in.values.shape()[1];
  const std::int64_t sharing = heads / in.keys.shape()[1];
  const std::int64_t key_size = in.keys.shape()[2];
  const std::int64_t value_size = in.values.shape()[2];
  const float* queries = data_of(in.queries);
  const float* keys = data_of(in.keys);
  const float* values = data_of(in.values);
  const float* decays = data_of(in.decays);
  const float* rates = data_of(in.rates);
  float* out = data_of(node.outputs[0]);
  const auto delta_step = kernels().recurrent.delta_step;
  tasks.push_back(for_each(heads * tokens, key_size * value_size, [=](std::int64_t item) {
    const std::int64_t head = item / tokens;
    const std::int64_t matrix = head * key_size * value_size;
    slots.follow(item % tokens, [&](std::int64_t token, const float* before, float* after) {
      const std::int64_t i = token * heads + head;
      if (!after) {
        std::fill_n(out + i * value_size, value_size, 0.0F);
        return;
      }
      delta_step({queries + i / sharing * key_size, keys + i / sharing * key_size, values + i * value_size, decays[i],
                  rates[i], before ? before + matrix : nullptr, after + matrix, out + i * value_size, key_size,
                  value_size});
    });
  }));
}

}  // namespace ingot::cpu
