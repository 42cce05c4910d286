#include <ingot/ops.hpp>
#include <ingot/stream.hpp>

#include "calls.hpp"
#include "module.hpp"
#include "names.hpp"

namespace ingot::python {
namespace {

using Sizes = std::vector<std::int64_t>;

/// In place, so that whatever shares the memory sees it.
nb::object assign(nb::handle self, const std::function<Tensor(const Tensor&)>& compute) {
  const auto& tensor = nb::cast<const Tensor&>(self);
  {
    const Unlocked without_gil;
    const Tensor result = compute(tensor);
    if (result.shape() != tensor.shape()) {
      throw Error{ErrorCode::invalid_argument, "a result of " + to_string(result.shape()) +
                                                   " does not fit a tensor of " + to_string(tensor.shape())};
    }
    Stream::current(tensor.device()).copy(tensor.buffer(), result.buffer());
  }
  return nb::borrow(self);
}

template <class Operation>
void bind_operator(nb::class_<Tensor>& tensor, const std::string& name, Operation operation) {
  const auto with_tensor = [operation](const Tensor& a, const Tensor& b) { return operation(a, b); };
  const auto with_number = [operation](const Tensor& a, float b) { return operation(a, b); };
  const auto of_number = [operation](const Tensor& b, float a) { return operation(a, b); };
  const auto in_place = [operation](nb::handle self, const std::variant<Tensor, float>& other) {
    return assign(self,
                  [&](const Tensor& a) { return std::visit([&](const auto& b) { return operation(a, b); }, other); });
  };
  tensor.def(("__i" + name + "__").c_str(), in_place, nb::is_operator());
  tensor.def(("__" + name + "__").c_str(), with_tensor, nb::is_operator(), unlocked)
      .def(("__" + name + "__").c_str(), with_number, nb::is_operator(), unlocked)
      .def(("__r" + name + "__").c_str(), of_number, nb::is_operator(), unlocked);
}

void bind_ops(nb::class_<Tensor>& tensor) {
  using Axis = std::optional<int>;
  bind_operator(tensor, "add", std::plus{});
  bind_operator(tensor, "sub", std::minus{});
  bind_operator(tensor, "mul", std::multiplies{});
  bind_operator(tensor, "truediv", std::divides{});
  tensor.def(
            "__neg__", [](const Tensor& x) { return -x; }, unlocked)
      .def(
          "__matmul__", [](const Tensor& a, const Tensor& b) { return matmul(a, b); }, nb::is_operator(), unlocked)
      .def("exp", exp, unlocked)
      .def("log", log, unlocked)
      .def("sqrt", sqrt, unlocked)
      .def("tanh", tanh, unlocked)
      .def("sigmoid", sigmoid, unlocked)
      .def("softmax", softmax, unlocked)
      .def(
          "sum", [](const Tensor& x, Axis axis) { return axis ? sum(x, *axis) : sum(x); }, "axis"_a = nb::none(),
          unlocked)
      .def(
          "mean", [](const Tensor& x, Axis axis) { return axis ? mean(x, *axis) : mean(x); }, "axis"_a = nb::none(),
          unlocked)
      .def(
          "reshape", [](const Tensor& x, const Sizes& shape) { return reshape(x, Shape{shape}); }, "shape"_a, unlocked)
      .def("transpose", transpose, "first_axis"_a = -2, "second_axis"_a = -1, unlocked)
      .def(
          "astype", [](const Tensor& x, std::string_view type) { return convert(x, element_type_named(type)); },
          "dtype"_a, unlocked);
}

template <class T>
nb::object nested_lists(std::span<const T> values, std::span<const std::int64_t> sizes) {
  if (sizes.empty()) return nb::cast(values.front());
  nb::list rows;
  for (std::int64_t row = 0; row < sizes.front(); ++row) {
    const std::size_t count = values.size() / sizes.front();
    rows.append(nested_lists(values.subspan(row * count, count), sizes.subspan(1)));
  }
  return rows;
}

template <class T>
nb::object lists_of(const Tensor& tensor) {
  std::vector<T> values;
  {
    const Unlocked without_gil;
    values = convert(tensor, element_type_of<T>()).template to_vector<T>();
  }
  return nested_lists<T>(values, tensor.shape().sizes());
}

nb::object to_lists(const Tensor& tensor) {
  if (tensor.type() == ElementType::u64) return lists_of<std::uint64_t>(tensor);
  return tensor.type() >= ElementType::i8 ? lists_of<std::int64_t>(tensor) : lists_of<float>(tensor);
}

nb::object only_element(const Tensor& tensor) {
  if (tensor.shape().count() != 1) throw nb::value_error("only a tensor of one element is a number");
  return to_lists(reshape(tensor, {}));
}

nb::tuple shape_of(const Tensor& tensor) {
  const std::span sizes = tensor.shape().sizes();
  return nb::tuple{nb::cast(Sizes{sizes.begin(), sizes.end()})};
}

std::string describe(const Tensor& tensor) {
  return "<Tensor " + std::string{to_string(tensor.type())} + " " + to_string(tensor.shape()) + " on " +
         tensor.device().id() + ">";
}

Tensor zeros(const Sizes& shape, std::string_view type, Device device) {
  return Tensor::zeros(Shape{shape}, element_type_named(type), device);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor> tensor{module, "Tensor"};
  tensor.def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", [](const Tensor& self) { return to_string(self.type()); })
      .def_prop_ro("device", &Tensor::device)
      .def("to", &Tensor::to, "device"_a, unlocked)
      .def(
          "to", [](const Tensor& self, std::string_view id) { return self.to(Device::get(id)); }, "device"_a, unlocked)
      .def("tolist", to_lists)
      .def("__bool__", [](const Tensor& self) { return nb::bool_{only_element(self)}; })
      .def("__float__", [](const Tensor& self) { return nb::float_{only_element(self)}; })
      .def("__repr__", describe);
  bind_ops(tensor);
  module.def("zeros", zeros, unlocked);
}

}  // namespace ingot::python
