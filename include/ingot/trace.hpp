#pragma once

#include <filesystem>
#include <ingot/detail/handle.hpp>
#include <memory>
#include <string>

namespace ingot {

/// Times the kernels, copies and waits of every stream, for as long as it lives. That slows them. It keeps the first
/// million. One exists at a time; a second throws Error (invalid_argument).
class Trace {
 public:
  Trace();
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Waits for the work traced so far, and describes it in Chrome's trace format, which Perfetto opens too.
  std::string json() const;

  /// Writes that to a file. Throws Error (bad_file).
  void save(const std::filesystem::path& path) const;

 private:
  friend struct detail::Access;
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace ingot
