#pragma once

#include <ingot/detail/handle.hpp>
#include <utility>

namespace ingot::detail {

/// The library's one way into the private parts of public handles.
struct Access {
  template <class Handle>
  using State = Handle::State;

  template <class Handle>
  static auto& state(Handle& handle) {
    return handle.state_;
  }

  template <class Handle>
  static auto offset(const Handle& handle) {
    return handle.offset_;
  }

  template <class Handle>
  static const auto& prefix(const Handle& handle) {
    return handle.prefix_;
  }

  template <class Handle>
  static const auto& module(const Handle& handle) {
    return handle.module_;
  }

  template <class Handle, class... Args>
  static Handle make(Args&&... args) {
    return Handle{std::forward<Args>(args)...};
  }
};

}  // namespace ingot::detail
