#pragma once

#include <cstddef>
#include <functional>
#include <ingot/buffer.hpp>
#include <ingot/element_type.hpp>
#include <ingot/shape.hpp>
#include <initializer_list>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>

namespace ingot {

/// An array on one device, dense and row-major. Copying a Tensor shares its elements.
///
/// `reshape` and `trainable` give views, which share the elements too; other ops write a new tensor, unless they have
/// nothing to do, as `convert` to the same type. Elements change in place only through `write`, the tensor's buffer, or
/// the classes of optimizer.hpp. Transfers use the calling thread's current stream. Using a null tensor throws Error
/// (invalid_argument).
class Tensor {
 public:
  /// The null tensor, which stands for an absent operand such as a bias.
  Tensor() = default;

  /// A view of a buffer, which must have exactly the tensor's size and start at a multiple of the element's.
  Tensor(Buffer buffer, const Shape& shape, ElementType type);

  static Tensor empty(const Shape& shape, ElementType type = ElementType::f32, Device device = Device::current());
  static Tensor zeros(const Shape& shape, ElementType type = ElementType::f32, Device device = Device::current());

  /// A copy of host values, whose type is the tensor's. In the body of a Program it makes a constant.
  template <std::ranges::contiguous_range Values>
  static Tensor from(const Values& values, const Shape& shape, Device device = Device::current()) {
    constexpr ElementType type = element_type_of<std::ranges::range_value_t<Values>>();
    return from_bytes(std::as_bytes(std::span{values}), shape, type, device);
  }

  template <class T>
  static Tensor from(std::initializer_list<T> values, const Shape& shape, Device device = Device::current()) {
    return from(std::span{values}, shape, device);
  }

  static Tensor scalar(float value, Device device = Device::current()) { return from({value}, {}, device); }

  explicit operator bool() const noexcept { return state_ != nullptr; }

  const Shape& shape() const;
  ElementType type() const;
  Device device() const;

  /// The name that `trainable` gave it; otherwise empty.
  const std::string& name() const;

  /// True for a matrix from `pack`, whose layout is private: it has no buffer and cannot be read or written.
  bool is_packed() const;

  /// The memory of the elements. This, `write` and `read` throw while the calling thread records a Program.
  Buffer buffer() const;

  /// A copy on another device, which waits for the current streams of both; this tensor itself if it is there already.
  /// A gradient passes back through it. Throws like `buffer`.
  Tensor to(Device destination) const;

  /// `values` must have the tensor's type and count.
  template <std::ranges::contiguous_range Values>
  void write(const Values& values) const {
    write_bytes(std::as_bytes(std::span{values}), element_type_of<std::ranges::range_value_t<Values>>());
  }

  /// Waits for the stream. `values` must have the tensor's type and count.
  template <class T, std::size_t extent>
  void read(std::span<T, extent> values) const {
    read_bytes(std::as_writable_bytes(values), element_type_of<T>());
  }

  template <class T = float>
  std::vector<T> to_vector() const {
    std::vector<T> values(static_cast<std::size_t>(shape().count()));
    read(std::span{values});
    return values;
  }

 private:
  friend struct detail::Access;
  struct State;

  static Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, ElementType type, Device device);
  void write_bytes(std::span<const std::byte> bytes, ElementType type) const;
  void read_bytes(std::span<std::byte> bytes, ElementType type) const;

  std::shared_ptr<const State> state_;
};

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// The shape and type of a tensor that is yet to come.
struct TensorSpec {
  Shape shape{};
  ElementType type = ElementType::f32;
};

struct TrainableTensorOptions {
  /// f32 or bf16. With bf16, the products that take this tensor, and those of their gradients, may round both operands
  /// to bf16. The tensor, the sums and the gradients stay f32.
  ElementType precision = ElementType::f32;
};

/// A view of `tensor` whose gradient a Tape reports under `name`.
Tensor trainable(const Tensor& tensor, std::string name, const TrainableTensorOptions& options = {});

}  // namespace ingot
