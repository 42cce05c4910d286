#include "ops/gpu/steps.hpp"

#include <utility>

#include "tensor/state.hpp"

namespace ingot::gpu {

void Steps::copy(const Tensor& destination, std::uint64_t offset, const Tensor& source) {
  const Buffer from = buffer_of(source);
  const Buffer to = buffer_of(destination).slice(offset, from.size());
  steps_.emplace_back([to, from](const Stream& stream) { stream.copy(to, from); });
}

Steps::Check Steps::add_check(std::function<Error(std::int32_t)> describe) {
  if (!checks_) {
    fault_ = Buffer{device_, sizeof(Fault)};
    checks_ = std::make_shared<Checks>(Checks{Buffer{device_, sizeof(Fault), Memory::host}});
  }
  checks_->descriptions.push_back(std::move(describe));
  return {static_cast<std::uint32_t>(checks_->descriptions.size()), fault_};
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
  if (!checks_) return;
  stream.call([checks = checks_] {
    const Fault fault = checks->on_host.host<Fault>().front();
    if (fault.check != 0) throw checks->descriptions.at(fault.check - 1)(fault.index);
  });
}

Buffer Steps::buffer_of(const Tensor& tensor) const { return tensor ? tensor::storage_of(tensor).buffer() : absent_; }

void Steps::submit(const Stream& stream) const {
  if (checks_) stream.fill(fault_, std::byte{0});
  for (const auto& step : steps_) step(stream);
  if (checks_) stream.copy(checks_->on_host, fault_);
}

}  // namespace ingot::gpu
