#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <ingot/stream.hpp>
#include <ingot/tensor.hpp>

#include "calls.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct SharedType {
  ElementType type;
  Code code;

  nb::dlpack::dtype dtype() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(element_bits(type)), 1};
  }
};

constexpr auto shared_types = std::to_array<SharedType>({{ElementType::f32, Code::Float},
                                                         {ElementType::f16, Code::Float},
                                                         {ElementType::bf16, Code::Bfloat},
                                                         {ElementType::f8_e4m3, Code::Float8_E4M3FN},
                                                         {ElementType::f8_e5m2, Code::Float8_E5M2},
                                                         {ElementType::i8, Code::Int},
                                                         {ElementType::u8, Code::UInt},
                                                         {ElementType::i16, Code::Int},
                                                         {ElementType::u16, Code::UInt},
                                                         {ElementType::i32, Code::Int},
                                                         {ElementType::u32, Code::UInt},
                                                         {ElementType::i64, Code::Int},
                                                         {ElementType::u64, Code::UInt}});

ElementType type_of(nb::dlpack::dtype dtype) {
  const auto* found = std::ranges::find(shared_types, dtype, &SharedType::dtype);
  if (found != shared_types.end()) return found->type;
  throw nb::type_error("a tensor has no elements of this type, such as float64 or bool; convert the array first");
}

template <class Array>
Shape shape_of_array(const Array& array) {
  return Shape{std::span{array.shape_ptr(), array.ndim()}};
}

int dlpack_type(Device device) {
  if (device.type() == DeviceType::cpu) return nb::device::cpu::value;
  if (device.type() == DeviceType::cuda) return nb::device::cuda::value;
  throw nb::buffer_error("only the memory of the CPU and of CUDA can be shared; use .to('cpu')");
}

Device device_of(int type, int ordinal) {
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Device::cpu();
  if (type == nb::device::cuda::value) return Device::get(DeviceType::cuda, ordinal);
  throw nb::buffer_error("only the memory of the CPU and of CUDA can be shared");
}

/// The producer orders its own work before the stream that it is told of.
nb::object capsule_of(nb::handle producer) {
  const nb::tuple place{producer.attr("__dlpack_device__")()};
  const Device device = device_of(nb::cast<int>(place[0]), nb::cast<int>(place[1]));
  if (device == Device::cpu()) return producer.attr("__dlpack__")();
  std::uintptr_t stream = 0;
  {
    const Unlocked without_gil;
    Stream::current(device).native(
        {}, [&](const NativeCall& call) { stream = reinterpret_cast<std::uintptr_t>(call.stream); });
  }
  return producer.attr("__dlpack__")("stream"_a = stream);
}

Tensor from_dlpack(nb::handle producer) {
  const auto array = std::make_shared<nb::ndarray<nb::c_contig>>();
  if (!nb::try_cast(capsule_of(producer), *array, /*convert=*/false)) {
    throw nb::buffer_error("only an array that is contiguous in row-major order can be shared");
  }
  const ElementType type = type_of(array->dtype());
  const Unlocked without_gil;
  const Device device = device_of(array->device_type(), array->device_id());
  if (array->size() == 0) return Tensor::empty(shape_of_array(*array), type, device);
  if (reinterpret_cast<std::uintptr_t>(array->data()) % array->itemsize() != 0)
    throw nb::buffer_error("the array's elements are not aligned");
  return {Buffer::wrap(device, array->data(), array->nbytes(), array), shape_of_array(*array), type};
}

Tensor duplicate(const Tensor& tensor) {
  const Unlocked without_gil;
  Tensor copy = Tensor::empty(tensor.shape(), tensor.type(), tensor.device());
  Stream::current(tensor.device()).copy(copy.buffer(), tensor.buffer());
  return copy;
}

/// It waits for the tensor, so that any stream of the consumer's may read it.
nb::object to_dlpack(const Tensor& tensor, const nb::kwargs& options) {
  if (options.contains("copy") && options["copy"].is(nb::bool_{true})) {
    nb::del(options["copy"]);
    return nb::cast(duplicate(tensor)).attr("__dlpack__")(**options);
  }
  const auto* shared = std::ranges::find(shared_types, tensor.type(), &SharedType::type);
  if (shared == shared_types.end()) throw nb::buffer_error("elements that share bytes cannot be shared");
  const int device_type = dlpack_type(tensor.device());
  {
    const Unlocked without_gil;
    Stream::current(tensor.device()).wait();
  }
  const NativeBuffer memory = tensor.buffer().native();
  const std::vector<std::size_t> shape(tensor.shape().sizes().begin(), tensor.shape().sizes().end());
  const nb::ndarray<nb::array_api> array{static_cast<std::byte*>(memory.handle) + memory.offset,
                                         shape.size(),
                                         shape.data(),
                                         nb::find(tensor),
                                         nullptr,
                                         shared->dtype(),
                                         device_type,
                                         tensor.device().ordinal()};
  if (options.contains("stream")) nb::del(options["stream"]);
  return nb::cast(array, nb::rv_policy::reference).attr("__dlpack__")(**options);
}

Tensor copy_of(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& array, bool for_integers, Device device) {
  if (array.dtype() == nb::dtype<double>() && !for_integers) {  // Through f32, integers would lose digits.
    const std::span values{static_cast<const double*>(array.data()), array.size()};
    const Unlocked without_gil;
    return Tensor::from(std::vector<float>(values.begin(), values.end()), shape_of_array(array), device);
  }
  const ElementType type = type_of(array.dtype());
  const Unlocked without_gil;
  Tensor tensor = Tensor::empty(shape_of_array(array), type, device);
  Stream::current(device).copy(tensor.buffer(), std::span{static_cast<const std::byte*>(array.data()), array.nbytes()});
  return tensor;
}

nb::object to_numpy(const Tensor& tensor, nb::handle dtype, nb::handle copy) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object array = numpy.attr("from_dlpack")(nb::find(tensor).attr("to")("cpu"));
  return numpy.attr(copy.is(nb::bool_{true}) ? "array" : "asarray")(array, dtype);
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  nb::borrow<nb::class_<Tensor>>(module.attr("Tensor"))
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", to_dlpack)
      .def("__dlpack_device__",
           [](const Tensor& self) { return nb::make_tuple(dlpack_type(self.device()), self.device().ordinal()); });
  module.def("from_dlpack", from_dlpack, "array"_a);
  module.def("copy_of", copy_of);
}

}  // namespace ingot::python
