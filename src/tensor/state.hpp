#pragma once

#include <fmt/format.h>

#include <ingot/tensor.hpp>
#include <memory>
#include <optional>
#include <string>

#include "base/access.hpp"
#include "tensor/quantized.hpp"
#include "tensor/storage.hpp"

namespace ingot {

struct Tensor::State {
  Shape shape;
  ElementType type;
  std::shared_ptr<tensor::Storage> storage;
  bool packed = false;                  ///< The layout is the device's own.
  std::optional<quantized::Code> code;  ///< Of a quantized matrix.
  std::string name;
  ElementType precision = ElementType::f32;  ///< See TrainableTensorOptions.
};

namespace tensor {

using State = detail::Access::State<Tensor>;

/// Throws for the null tensor.
const State& state_of(const Tensor& tensor);
inline Storage& storage_of(const Tensor& tensor) { return *state_of(tensor).storage; }
inline std::optional<quantized::Code> code_of(const Tensor& tensor) { return state_of(tensor).code; }

Tensor make(State state);

/// A tensor with no memory yet.
Tensor placeholder(const Shape& shape, ElementType type, Device device);

/// The same, in a layout of `bytes` bytes that only the device's kernels know.
Tensor packed_placeholder(const Shape& shape, ElementType type, Device device, std::uint64_t bytes);

/// Gives a placeholder memory that holds zeros.
void allocate_zeros(const Tensor& tensor);

constexpr bool is_float(ElementType type) { return type < ElementType::i8; }

/// The weights of this format that are not quantized have this type, and so has the KV cache.
constexpr ElementType element_type_for(Weights weights) {
  return weights == Weights::f32 ? ElementType::f32 : ElementType::bf16;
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
    const auto code = ingot::tensor::code_of(tensor);
    return fmt::format_to(context.out(), "{}{} {}", tensor.is_packed() ? "packed " : "",
                          code ? name_of(*code) : to_string(tensor.type()), to_string(tensor.shape()));
  }
};
