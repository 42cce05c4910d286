#include "ops/custom_op.hpp"

#include <ingot/custom_op.hpp>
#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"

namespace ingot {
namespace {

/// A trace may keep an op's name for longer than the op lives.
std::string_view lasting_name(const std::string& name) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string>;
  const std::scoped_lock lock{mutex};
  return *names->insert(name).first;
}

std::vector<Buffer> buffers_of(std::span<const Tensor> tensors, Device device) {
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    buffers.push_back(tensor ? tensor::storage_of(tensor).buffer() : Buffer{device, 0});
  return buffers;
}

}  // namespace

std::function<void(const Stream&)> ops::bind_custom(const Custom& custom, const Node& node) {
  return [op = custom.op, inputs = buffers_of(node.inputs, node.device()),
          outputs = buffers_of(node.outputs, node.device())](const Stream& stream) {
    const std::span results{outputs};
    op->launch({stream, inputs, results.first(op->outputs.size()),
                results.subspan(op->outputs.size(), op->saved.size()), results.back()});
  };
}

std::vector<Tensor> run_op(CustomOp op, std::vector<Tensor> inputs) {
  require(!op.name.empty(), "run_op: the op has no name");
  require(op.launch && !op.outputs.empty(), "{}: an op needs a launch function and at least one output", op.name);
  require(!inputs.empty() && inputs.front(), "{}: an op needs a first input, which gives its device", op.name);
  const Device device = inputs.front().device();
  std::vector<Tensor> results;
  for (const auto* specs : {&op.outputs, &op.saved}) {
    for (const TensorSpec& spec : *specs) results.push_back(tensor::placeholder(spec.shape, spec.type, device));
  }
  results.push_back(tensor::placeholder({static_cast<std::int64_t>(op.scratch_bytes)}, ElementType::u8, device));

  const auto shared = std::make_shared<const CustomOp>(std::move(op));
  ops::dispatch({lasting_name(shared->name), ops::Custom{shared}, std::move(inputs), results});
  results.resize(shared->outputs.size());
  return results;
}

}  // namespace ingot
