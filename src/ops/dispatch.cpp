#include "ops/dispatch.hpp"

#include <array>
#include <utility>

#include "base/fail.hpp"
#include "ops/backend.hpp"
#include "ops/plan.hpp"

namespace ingot::ops {
namespace {

thread_local Recording* recording = nullptr;

bool may_be_packed(const Node& node, std::size_t input) {
  if (node.is<Linear>()) return input == Linear::first_product;
  if (node.is<ExpertProduct>()) return input == ExpertProduct::stack_input;
  if (node.is<Embedding>()) return input == 0;
  if (const auto* matmul = std::get_if<Matmul>(&node.op)) return input == 1 && matmul->b_packed;
  return node.is<Attention>() && input + 1 == node.inputs.size();
}

void check_operands(const Node& node) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Tensor& input = node.inputs[i];
    if (!input) continue;
    if (input.device() != node.device()) {
      fail(ErrorCode::invalid_argument, "{}: one operand is on {} and another on {}; copy one with Tensor::to",
           node.name, node.device().id(), input.device().id());
    }
    require(!input.is_packed() || may_be_packed(node, i),
            "{}: {} can only be the weight of linear or the table of embedding", node.name, input);
  }
}

}  // namespace

Tensor dispatch(Node node) {
  check_operands(node);
  check_types(node);
  if (recording) {
    recording->append(node);
  } else {
    Plan{{node}, node.outputs, node.device()}.run();
  }
  show_to_tape(node);
  return node.outputs.front();
}

Tensor dispatch(std::string_view name, const Op& op, std::vector<Tensor> inputs, const Shape& shape, ElementType type) {
  const Tensor result = tensor::placeholder(shape, type, inputs.front().device());
  return dispatch({name, op, std::move(inputs), {result}});
}

std::vector<Tensor> dispatch_several(std::string_view name, const Op& op, std::vector<Tensor> inputs,
                                     std::initializer_list<Shape> shapes) {
  std::vector<Tensor> results;
  results.reserve(shapes.size());
  for (const Shape& shape : shapes) results.push_back(tensor::placeholder(shape, ElementType::f32, inputs[0].device()));
  dispatch({name, op, std::move(inputs), results});
  return results;
}

Tensor fresh_zeros(const Shape& shape, Device device) {
  return dispatch({"zeros", Zeros{}, {}, {tensor::placeholder(shape, ElementType::f32, device)}});
}

Tensor duplicate(const Tensor& x) { return dispatch("duplicate", Convert{}, {x}, x.shape(), x.type()); }

Recording::Recording(Device device) : device_{device} {
  require(recording == nullptr, "Program: this thread is already recording another");
  recording = this;
  tensor::host_access_refused() = true;
}

Recording::~Recording() {
  recording = nullptr;
  tensor::host_access_refused() = false;
}

void Recording::append(Node node) {
  if (node.device() != device_) {
    fail(ErrorCode::invalid_argument, "{}: its operands are on {} but the Program is for {}", node.name,
         node.device().id(), device_.id());
  }
  for (const Tensor& input : node.inputs) {
    if (input) require_known(input);
  }
  for (const Tensor& output : node.outputs) results_.insert(&tensor::storage_of(output));
  nodes_.push_back(std::move(node));
}

void Recording::require_known(const Tensor& tensor) const {
  const tensor::Storage& storage = tensor::storage_of(tensor);
  require(storage.has_memory() || results_.contains(&storage),
          "Program: {} was a step inside another Program and has no value", tensor);
}

}  // namespace ingot::ops
