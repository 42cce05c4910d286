#include <algorithm>
#include <ingot/ops.hpp>
#include <ingot/stream.hpp>
#include <utility>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "tensor/axes.hpp"

namespace ingot {
namespace {

using ops::dispatch;
using ops::Strides;

/// The strides that read a dense tensor of `shape` as one of `rank` axes, repeating along those that it lacks.
Strides strides_of(const Shape& shape, int rank) {
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[axis + rank - shape.rank()] = count_between(shape, axis + 1, shape.rank());
  }
  return strides;
}

Tensor binary(std::string_view name, ops::Binary::Kind kind, const Tensor& a, const Tensor& b) {
  const bool a_is_longer = a.shape().rank() >= b.shape().rank();
  Shape shape = (a_is_longer ? a : b).shape();
  const Shape& shorter = (a_is_longer ? b : a).shape();
  for (int axis = -shorter.rank(); axis < 0; ++axis) {
    if (shape[axis] == 1) shape = shape.with(axis, shorter[axis]);
    require(shorter[axis] == shape[axis] || shorter[axis] == 1, "{}: {} and {} do not broadcast", name, a, b);
  }
  const ops::Binary op{kind, strides_of(a.shape(), shape.rank()), strides_of(b.shape(), shape.rank())};
  return dispatch(name, op, {a, b}, shape);
}

int checked_axis(std::string_view name, const Tensor& x, int axis) {
  require(axis >= -x.shape().rank() && axis < x.shape().rank(), "{}: {} has no axis {}", name, x, axis);
  return axis_index(x.shape(), axis);
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) { return binary("add", ops::Binary::Kind::add, a, b); }

Tensor multiply(const Tensor& a, const Tensor& b) { return binary("multiply", ops::Binary::Kind::multiply, a, b); }

Tensor subtract(const Tensor& a, const Tensor& b) { return binary("subtract", ops::Binary::Kind::subtract, a, b); }

Tensor divide(const Tensor& a, const Tensor& b) { return binary("divide", ops::Binary::Kind::divide, a, b); }

Tensor exp(const Tensor& x) { return dispatch("exp", ops::Function{ops::Function::Kind::exp}, {x}, x.shape()); }

Tensor log(const Tensor& x) { return dispatch("log", ops::Function{ops::Function::Kind::log}, {x}, x.shape()); }

Tensor sqrt(const Tensor& x) { return dispatch("sqrt", ops::Function{ops::Function::Kind::sqrt}, {x}, x.shape()); }

Tensor tanh(const Tensor& x) { return dispatch("tanh", ops::Function{ops::Function::Kind::tanh}, {x}, x.shape()); }

Tensor sigmoid(const Tensor& x) {
  return dispatch("sigmoid", ops::Function{ops::Function::Kind::sigmoid}, {x}, x.shape());
}

Tensor softplus(const Tensor& x) {
  return dispatch("softplus", ops::Function{ops::Function::Kind::softplus}, {x}, x.shape());
}

Tensor clamp(const Tensor& x, float low, float high) {
  require(low <= high, "clamp: the bounds are {} and {}", low, high);
  return dispatch("clamp", ops::Function{ops::Function::Kind::clamp, low, high}, {x}, x.shape());
}

Tensor sum(const Tensor& x) { return dispatch("sum", ops::Sum{1, x.shape().count(), 1}, {x}, {}); }

Tensor sum(const Tensor& x, int axis) {
  const Shape& shape = x.shape();
  axis = checked_axis("sum", x, axis);
  std::vector<std::int64_t> sizes{shape.sizes().begin(), shape.sizes().end()};
  sizes.erase(sizes.begin() + axis);
  const ops::Sum op{count_between(shape, 0, axis), shape[axis], count_between(shape, axis + 1, shape.rank())};
  return dispatch("sum", op, {x}, Shape{sizes});
}

Tensor mean(const Tensor& x) { return sum(x) / Tensor::scalar(static_cast<float>(x.shape().count()), x.device()); }

Tensor mean(const Tensor& x, int axis) {
  const std::int64_t count = x.shape()[checked_axis("mean", x, axis)];
  return sum(x, axis) / Tensor::scalar(static_cast<float>(count), x.device());
}

Tensor softmax(const Tensor& x) {
  checked_axis("softmax", x, -1);
  return dispatch("softmax", ops::Softmax{}, {x}, x.shape());
}

TopK top_k(const Tensor& x, std::int64_t k) {
  constexpr std::int64_t widest = 4096;  // A GPU compares each element with every other.
  const std::int64_t width = x.shape()[checked_axis("top_k", x, -1)];
  require(k >= 0 && k <= width, "top_k: k is {}, for {}", k, x);
  if (width > widest) fail(ErrorCode::unsupported, "top_k: a row has {} elements, but may have {}", width, widest);
  const Shape shape = x.shape().with(-1, k);
  TopK top{tensor::placeholder(shape, ElementType::f32, x.device()),
           tensor::placeholder(shape, ElementType::i32, x.device())};
  dispatch({"top_k", ops::TopK{}, {x}, {top.values, top.indices}});
  return top;
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (x.is_packed() || x.shape().count() != shape.count()) {
    fail(ErrorCode::invalid_argument, "reshape: {} cannot be seen as {}", x, to_string(shape));
  }
  Tensor view = tensor::make({shape, x.type(), tensor::state_of(x).storage});
  ops::show_to_tape({"reshape", ops::Reshape{}, {x}, {view}});
  return view;
}

Tensor Tensor::to(Device destination) const {
  if (destination == device()) return *this;
  const Buffer source = buffer();
  Tensor result = empty(shape(), type(), destination);
  ops::show_to_tape({"to", ops::Reshape{}, {*this}, {result}});
  if (tensor::DryRun::active()) return result;
  // Events would pass a failure back and forth between the two streams; a wait reports it once.
  Stream::current(device()).wait();
  const Stream there = Stream::current(destination);
  there.copy(result.buffer(), source);
  there.wait();
  return result;
}

Tensor transpose(const Tensor& x, int first_axis, int second_axis) {
  const Shape& shape = x.shape();
  const int first = checked_axis("transpose", x, first_axis);
  const int second = checked_axis("transpose", x, second_axis);
  ops::Copy op{.strides = strides_of(shape, shape.rank()), .swapped_axes = std::pair{first, second}};
  std::swap(op.strides[first], op.strides[second]);
  return dispatch("transpose", op, {x}, shape.with(first, 1).with(second, shape[first]).with(first, shape[second]),
                  x.type());
}

Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  axis = checked_axis("slice", x, axis);
  require(0 <= begin && begin <= end && end <= x.shape()[axis], "slice: [{}, {}) is not within axis {} of {}", begin,
          end, axis, x);
  const Strides strides = strides_of(x.shape(), x.shape().rank());
  const std::int64_t offset = begin * count_between(x.shape(), axis + 1, x.shape().rank());
  const ops::Copy op{.strides = strides, .offset = offset, .axis = axis};
  return dispatch("slice", op, {x}, x.shape().with(axis, end - begin), x.type());
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis) {
  require(!parts.empty(), "concatenate: there are no parts");
  const Tensor& first = parts.front();
  axis = checked_axis("concatenate", first, axis);
  std::int64_t length = 0;
  for (const Tensor& part : parts) {
    require(part.type() == first.type() && part.shape().rank() == first.shape().rank() &&
                part.shape().with(axis, 0) == first.shape().with(axis, 0),
            "concatenate: {} and {} differ in more than axis {}", first, part, axis);
    length += part.shape()[axis];
  }
  return dispatch("concatenate", ops::Concatenate{axis}, parts, first.shape().with(axis, length), first.type());
}

Tensor convert(const Tensor& x, ElementType type) {
  return x.type() == type && !x.is_packed() ? x : dispatch("convert", ops::Convert{}, {x}, x.shape(), type);
}

}  // namespace ingot
