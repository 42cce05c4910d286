#include "nn/adapter_stacks.hpp"

#include <algorithm>
#include <ingot/experts.hpp>
#include <utility>

#include "base/fail.hpp"
#include "ops/packing.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {
namespace {

thread_local const RowAdapters* current_row_adapters = nullptr;

Tensor packed_with_zeros(const Tensor& factor, const Shape& shape, int axis, Device device) {
  const std::int64_t lacking = shape[axis] - (factor ? factor.shape()[axis] : 0);
  if (lacking == 0) return pack(factor, Weights::f32);
  const Tensor zeros = Tensor::zeros(shape.with(axis, lacking), ElementType::f32, device);
  return pack(factor ? concatenate({factor, zeros}, axis) : zeros, Weights::f32);
}

}  // namespace

Adapter stack_adapters(std::vector<Adapters>& all, const std::string& in_model, const std::string& as_stored,
                       const LinearOptions& linear, Device device) {
  std::vector<Adapter> own(all.size());
  std::int64_t rank = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    own[i] = all[i].make(in_model, as_stored, linear);
    if (!own[i].in) continue;
    own[i].out = own[i].out * own[i].scale;
    rank = std::max(rank, own[i].in.shape()[0]);
  }
  if (rank == 0) return {};
  const auto stack = [&](Tensor Adapter::* factor, const Shape& shape, int axis) {
    return ops::pack_stack({std::ssize(own), shape[0], shape[1]},
                           [&](std::int64_t i) { return packed_with_zeros(own[i].*factor, shape, axis, device); });
  };
  return {stack(&Adapter::in, {rank, linear.in}, 0), stack(&Adapter::out, {linear.out, rank}, 1), 1};
}

RowAdapters::RowAdapters(Tensor ids) : ids_{std::move(ids)}, outer_{std::exchange(current_row_adapters, this)} {}

RowAdapters::~RowAdapters() { current_row_adapters = outer_; }

Tensor RowAdapters::apply(const Adapter& stacks, const Tensor& x, const Tensor& y) {
  if (!current_row_adapters) return y;
  const Tensor& ids = current_row_adapters->ids_;
  const Shape rows{ids.shape()[0], x.shape()[-1]};
  if (x.shape().count() != rows.count()) {
    fail(ErrorCode::unsupported,
         "an adapted layer takes {}, which is not a row for each token; load that adapter by itself, or merge it", x);
  }
  return y + reshape(expert_linear(expert_linear(reshape(x, rows), ids, stacks.in), ids, stacks.out), y.shape());
}

}  // namespace ingot::nn
