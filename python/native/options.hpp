#pragma once

#include <string>

#include "module.hpp"

namespace ingot::python {

/// Keyword arguments, to be read into a struct of options. One that is missing or None leaves its default.
class Options {
 public:
  explicit Options(nb::dict values) : values_{std::move(values)} {}

  template <class T>
  void read(const char* name, T& option) const {
    if (!values_.contains(name) || values_[name].is_none() || nb::try_cast(values_[name], option)) return;
    const std::string message = std::string{name} + " cannot be " + nb::repr(values_[name]).c_str();
    throw nb::type_error(message.c_str());
  }

  template <class T = std::string>
  std::optional<T> get(const char* name) const {
    std::optional<T> value;
    read(name, value);
    return value;
  }

 private:
  nb::dict values_;
};

}  // namespace ingot::python
