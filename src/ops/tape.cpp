#include <algorithm>
#include <array>
#include <ingot/ops.hpp>
#include <ingot/tape.hpp>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/gradients.hpp"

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

}  // namespace

struct Tape::State {
  std::vector<ops::Node> nodes;
  std::unordered_set<Identity> results;
  ops::GradientObserver observer;  ///< If it is set, lookups in frozen tables are followed too.

  bool follows(const Tensor& value) const {
    return value && tensor::is_float(value.type()) && (!value.name().empty() || results.contains(identity(value)));
  }
};

bool ops::is_taped() { return !tapes.empty() && tapes.back() != nullptr; }

void ops::show_to_tape(const Node& node) {
  if (!is_taped()) return;
  auto& tape = *detail::Access::state(*tapes.back());
  const bool starts = tape.observer && node.is<Embedding>();
  if (!starts && std::ranges::none_of(node.inputs, [&](const Tensor& input) { return tape.follows(input); })) return;
  tape.nodes.push_back(node);
  for (std::size_t i = 0; i < differentiable_outputs(node); ++i) tape.results.insert(identity(node.outputs[i]));
}

void ops::observe_gradients(const std::function<Tensor()>& loss, const GradientObserver& observer) {
  const Tape tape;
  detail::Access::state(tape)->observer = observer;
  tape.gradients(loss());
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

  std::map<std::string, std::pair<Tensor, ops::Gathered>> named;
  std::unordered_map<Identity, ops::Gathered> pending;
  const auto target_of = [&](const Tensor& value) -> ops::Gathered* {
    if (!state_->follows(value)) return nullptr;
    if (value.name().empty()) return &pending[identity(value)];
    auto& [first, gathered] = named.try_emplace(value.name(), value, ops::Gathered{}).first->second;
    require(&tensor::storage_of(first) == &tensor::storage_of(value) && first.shape() == value.shape(),
            "gradients: \"{}\" names both {} and another tensor, {}; give each network its own scope, or use the "
            "one that does not train under a Tape::Pause",
            value.name(), first, value);
    return &gathered;
  };
  target_of(loss)->add(Tensor::from(std::array{1.0F}, loss.shape(), loss.device()), /*is_new=*/false);

  for (const ops::Node& node : std::views::reverse(state_->nodes)) {
    std::vector<Tensor> of_outputs(ops::differentiable_outputs(node));
    for (std::size_t i = 0; i < of_outputs.size(); ++i) {
      if (const auto entry = pending.extract(identity(node.outputs[i]))) of_outputs[i] = entry.mapped().value();
    }
    if (std::ranges::none_of(of_outputs, &Tensor::operator bool)) continue;
    if (state_->observer && of_outputs.front()) state_->observer(node, of_outputs.front());
    std::vector<ops::Gathered*> targets(node.inputs.size());
    std::ranges::transform(node.inputs, targets.begin(), target_of);
    if (std::ranges::count(targets, nullptr) == std::ssize(targets)) continue;
    ops::pass_gradients(node, of_outputs, targets);
  }

  // A sum hands one tensor to both of its operands, but the caller may change each gradient in place.
  Gradients gradients;
  for (auto& [name, entry] : named) {
    if (entry.second.value()) gradients.emplace(name, entry.second.own(entry.first));
  }
  return gradients;
}

}  // namespace ingot
