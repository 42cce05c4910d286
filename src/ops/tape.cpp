#include <algorithm>
#include <array>
#include <ingot/ops.hpp>
#include <ingot/tape.hpp>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "ops/dispatch.hpp"
#include "ops/gradients.hpp"
#include "runtime/fail.hpp"

namespace ingot {
namespace {

/// Tells views apart, which share their storage but not their gradient.
using Identity = const tensor::State*;

Identity identity(const Tensor& value) { return &tensor::state_of(value); }

/// This thread's tapes, oldest first; a null stands for a Pause.
thread_local std::vector<const Tape*> tapes;

void remove_newest(const Tape* entry) {
  const auto found = std::ranges::find(std::views::reverse(tapes), entry);
  if (found != tapes.rend()) tapes.erase(std::next(found).base());
}

void accumulate(Tensor& total, const Tensor& part) { total = total ? total + part : part; }

}  // namespace

struct Tape::State {
  std::vector<ops::Node> nodes;
  std::unordered_set<Identity> results;

  bool follows(const Tensor& value) const {
    return value && (!value.name().empty() || results.contains(identity(value)));
  }
};

void ops::show_to_tape(const Node& node) {
  if (tapes.empty() || !tapes.back()) return;
  auto& tape = *detail::Access::state(*tapes.back());
  if (std::ranges::none_of(node.inputs, [&](const Tensor& input) { return tape.follows(input); })) return;
  tape.nodes.push_back(node);
  tape.results.insert(identity(node.outputs.front()));
}

Tape::Tape() : state_{std::make_unique<State>()} { tapes.push_back(this); }

Tape::~Tape() { remove_newest(this); }

Tape::Pause::Pause() { tapes.push_back(nullptr); }

Tape::Pause::~Pause() { remove_newest(nullptr); }

Gradients Tape::gradients(const Tensor& loss) const {
  require(loss.shape().count() == 1 && loss.type() == ElementType::f32, "gradients: the loss is {}, not one f32", loss);
  require(state_->follows(loss),
          "gradients: the loss was not computed from a trainable tensor while this Tape recorded");
  const Pause pause;

  Gradients named;
  std::unordered_map<Identity, Tensor> pending;
  const auto deliver = [&](const Tensor& value, const Tensor& gradient) {
    accumulate(value.name().empty() ? pending[identity(value)] : named[value.name()], gradient);
  };
  const Tensor one = Tensor::from(std::array{1.0F}, loss.shape(), loss.device());
  deliver(loss, one);

  for (const ops::Node& node : std::views::reverse(state_->nodes)) {
    const auto entry = pending.extract(identity(node.outputs.front()));
    if (entry.empty()) continue;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (state_->follows(node.inputs[i])) deliver(node.inputs[i], ops::input_gradient(node, i, entry.mapped()));
    }
  }

  // A sum hands one tensor to both of its operands, but the caller may change each gradient in place.
  std::unordered_set<const tensor::Storage*> taken{&tensor::storage_of(one)};
  for (auto& [name, gradient] : named) {
    if (!taken.insert(&tensor::storage_of(gradient)).second) gradient = ops::duplicate(gradient);
  }
  return named;
}

}  // namespace ingot
