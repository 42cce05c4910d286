#include "ops/gpu/steps.hpp"

#include <utility>

#include "tensor/state.hpp"

namespace ingot::gpu {

void Steps::copy(const Tensor& destination, std::uint64_t offset, const Tensor& source) {
  const Buffer from = buffer_of(source);
  const Buffer to = buffer_of(destination).slice(offset, from.size());
  steps_.emplace_back([to, from](const Stream& stream) { stream.copy(to, from); });
}

void Steps::clear(const Tensor& tensor) {
  steps_.emplace_back([buffer = buffer_of(tensor)](const Stream& stream) { stream.fill(buffer, std::byte{0}); });
}

Steps::Check Steps::add_check(std::function<Error(std::int32_t)> describe) {
  if (!fault_word_) {
    fault_word_ = std::make_shared<runtime::FaultWord>(runtime::FaultWord{{device_, sizeof(runtime::Fault)}});
  }
  fault_word_->checks.push_back(std::move(describe));
  return {static_cast<std::uint32_t>(fault_word_->checks.size()), fault_word_->buffer};
}

void Steps::prepare_replays() {
  graph_.emplace(device_, [this] { submit(Stream::current(device_)); });
  steps_.clear();
}

void Steps::run(const Stream& stream) {
  if (graph_) {
    stream.run(*graph_);
  } else {
    submit(stream);
  }
}

Buffer Steps::buffer_of(const Tensor& tensor) const { return tensor ? tensor::storage_of(tensor).buffer() : absent_; }

void Steps::submit(const Stream& stream) const {
  const auto submit_steps = [&] {
    for (const auto& step : steps_) step(stream);
  };
  fault_word_ ? runtime::submit_checked(stream, fault_word_, submit_steps) : submit_steps();
}

}  // namespace ingot::gpu
