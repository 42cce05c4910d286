#pragma once

#include <fmt/format.h>

#include <ingot/tensor.hpp>
#include <memory>
#include <optional>
#include <string>

#include "base/access.hpp"
#include "tensor/formats/layout.hpp"
#include "tensor/storage.hpp"

namespace ingot {

struct Tensor::State {
  Shape shape;
  ElementType type;
  std::shared_ptr<tensor::Storage> storage;
  bool packed = false;                      ///< The layout is the device's own.
  std::optional<quantized::Layout> layout;  ///< Of a quantized matrix.
  Tensor column_order;  ///< If the columns of such a matrix lie in another order: i32, the input that each one takes.
  std::string name;
  ElementType precision = ElementType::f32;  ///< See TrainableTensorOptions.
};

namespace tensor {

using State = detail::Access::State<Tensor>;

/// Throws for the null tensor.
const State& state_of(const Tensor& tensor);
inline Storage& storage_of(const Tensor& tensor) { return *state_of(tensor).storage; }
inline const std::optional<quantized::Layout>& layout_of(const Tensor& tensor) { return state_of(tensor).layout; }

Tensor make(State state);

/// A tensor with no memory yet.
Tensor placeholder(const Shape& shape, ElementType type, Device device);

/// The same, in a layout of `bytes` bytes that only the device's kernels know.
Tensor packed_placeholder(const Shape& shape, ElementType type, Device device, std::uint64_t bytes);

/// Gives a placeholder memory that holds zeros.
void allocate_zeros(const Tensor& tensor);

constexpr bool is_float(ElementType type) { return type < ElementType::i8; }

/// The weights of this format that are not quantized have this type.
constexpr ElementType element_type_for(Weights weights) {
  return weights == Weights::f32 ? ElementType::f32 : ElementType::bf16;
}

/// Those of each weight, if the format quantizes floats.
constexpr std::optional<int> quantized_bits(Weights weights) {
  switch (weights) {
    case Weights::q4: return 4;
    case Weights::q5: return 5;
    case Weights::q6: return 6;
    case Weights::q8: return 8;
    default: return std::nullopt;
  }
}

/// Set while this thread records a Program, which could not replay a transfer to or from the host.
bool& host_access_refused();

}  // namespace tensor
}  // namespace ingot

/// Formats as "f32 [2, 3]", for error messages.
template <>
struct fmt::formatter<ingot::Tensor> : fmt::formatter<fmt::string_view> {
  static auto format(const ingot::Tensor& tensor, fmt::format_context& context) {
    if (!tensor) return fmt::format_to(context.out(), "a null tensor");
    const auto& layout = ingot::tensor::layout_of(tensor);
    return fmt::format_to(context.out(), "{}{} {}", tensor.is_packed() ? "packed " : "",
                          layout ? layout->format().name : to_string(tensor.type()), to_string(tensor.shape()));
  }
};
