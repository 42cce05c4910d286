#include <algorithm>
#include <ingot/stream.hpp>
#include <ingot/tensor.hpp>
#include <utility>

#include "base/fail.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

thread_local bool is_recording = false;

void require_matching(const char* call, const Tensor& tensor, std::size_t bytes, ElementType type) {
  require(type == tensor.type() && bytes == storage_size(type, tensor.shape().count()),
          "{}: {} values of type {} do not match the tensor, which is {}", call, bytes / storage_size(type, 1),
          to_string(type), tensor);
}

}  // namespace

namespace tensor {

const State& state_of(const Tensor& tensor) {
  require(static_cast<bool>(tensor), "a null tensor was given where a value is needed");
  return *detail::Access::state(tensor);
}

Tensor make(State state) {
  Tensor tensor;
  detail::Access::state(tensor) = std::make_shared<const State>(std::move(state));
  return tensor;
}

Tensor placeholder(const Shape& shape, ElementType type, Device device) {
  return make({shape, type, std::make_shared<Storage>(device, storage_size(type, shape.count()))});
}

Tensor packed_placeholder(const Shape& shape, ElementType type, Device device, std::uint64_t bytes) {
  return make({shape, type, std::make_shared<Storage>(device, bytes), true});
}

void allocate_zeros(const Tensor& tensor) {
  storage_of(tensor).allocate();
  if (!DryRun::active()) Stream::current(tensor.device()).fill(storage_of(tensor).buffer(), std::byte{0});
}

bool& host_access_refused() { return is_recording; }

}  // namespace tensor

Tensor::Tensor(Buffer buffer, const Shape& shape, ElementType type) {
  const std::uint64_t bytes = storage_size(type, shape.count());
  require(buffer.size() == bytes, "Tensor: {} {} takes {} bytes but the buffer has {}", to_string(type),
          to_string(shape), bytes, buffer.size());
  require(detail::Access::offset(buffer) % storage_size(type, 1) == 0,
          "Tensor: the buffer starts in the middle of an element of type {}", to_string(type));
  state_ = std::make_shared<const State>(State{shape, type, std::make_shared<tensor::Storage>(std::move(buffer))});
}

Tensor Tensor::empty(const Shape& shape, ElementType type, Device device) {
  Tensor result = tensor::placeholder(shape, type, device);
  tensor::storage_of(result).allocate();
  return result;
}

Tensor Tensor::zeros(const Shape& shape, ElementType type, Device device) {
  Tensor result = tensor::placeholder(shape, type, device);
  tensor::allocate_zeros(result);
  return result;
}

Tensor Tensor::from_bytes(std::span<const std::byte> bytes, const Shape& shape, ElementType type, Device device) {
  Tensor result = tensor::placeholder(shape, type, device);
  require_matching("Tensor::from", result, bytes.size(), type);
  tensor::storage_of(result).allocate();
  if (!tensor::DryRun::active()) Stream::current(device).copy(tensor::storage_of(result).buffer(), bytes);
  return result;
}

const Shape& Tensor::shape() const { return tensor::state_of(*this).shape; }
ElementType Tensor::type() const { return tensor::state_of(*this).type; }
Device Tensor::device() const { return tensor::storage_of(*this).device(); }
const std::string& Tensor::name() const { return tensor::state_of(*this).name; }
bool Tensor::is_packed() const { return tensor::state_of(*this).packed; }

Buffer Tensor::buffer() const {
  require(!tensor::host_access_refused(), "a tensor cannot be read or written while a Program is being recorded");
  require(!is_packed(), "a packed matrix cannot be read or written; it serves linear and embedding only");
  return tensor::storage_of(*this).buffer();
}

void Tensor::write_bytes(std::span<const std::byte> bytes, ElementType type) const {
  require_matching("write", *this, bytes.size(), type);
  const Buffer destination = buffer();
  if (!tensor::DryRun::active()) Stream::current(device()).copy(destination, bytes);
}

void Tensor::read_bytes(std::span<std::byte> bytes, ElementType type) const {
  require_matching("read", *this, bytes.size(), type);
  const Buffer source = buffer();
  if (tensor::DryRun::active()) {
    std::ranges::fill(bytes, std::byte{0});
  } else {
    Stream::current(device()).copy(bytes, source);
  }
}

Tensor trainable(const Tensor& tensor, std::string name, const TrainableTensorOptions& options) {
  require(!name.empty(), "trainable: the name is empty");
  require(!tensor.is_packed(), "trainable: \"{}\" is packed, and packed matrices are frozen", name);
  require(options.precision == ElementType::f32 || options.precision == ElementType::bf16,
          "trainable: the precision is {}, but must be f32 or bf16", to_string(options.precision));
  tensor::State state = tensor::state_of(tensor);
  state.precision = options.precision;
  state.name = std::move(name);
  return tensor::make(std::move(state));
}

}  // namespace ingot
