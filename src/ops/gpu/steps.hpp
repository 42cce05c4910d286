#pragma once

#include <cstdint>
#include <functional>
#include <ingot/error.hpp>
#include <ingot/graph.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "ops/backend.hpp"
#include "ops/gpu/libraries.hpp"
#include "runtime/faults.hpp"

namespace ingot::gpu {

/// The launches and copies that nodes come to. It holds their buffers.
class Steps final : public ops::Executable {
 public:
  explicit Steps(Device device) : device_{device}, absent_{device, 0} {}

  SizedKernel kernel(File file, std::string_view name, ElementType type = ElementType::f32) const {
    return find_kernel(device_, file, name, type);
  }

  /// The operands are tensors, of which a null one is passed as an empty buffer, or buffers.
  template <class Parameters, class... Operands>
  void launch(const SizedKernel& kernel, std::int64_t groups, const Parameters& parameters,
              const Operands&... operands) {
    steps_.emplace_back([kernel, groups, parameters, ... buffers = buffer_of(operands)](const Stream& stream) {
      kernel.launch(stream, groups, parameters, buffers...);
    });
  }

  /// All of `source`, to the bytes of `destination` from `offset` on.
  void copy(const Tensor& destination, std::uint64_t offset, const Tensor& source);

  void clear(const Tensor& tensor);

  /// Any other work.
  void add(std::function<void(const Stream&)> step) { steps_.push_back(std::move(step)); }

  /// The arguments of a kernel's `report_index`.
  struct Check {
    std::uint32_t number;
    Buffer fault;
  };

  /// An index that is reported under the check makes the stream fail with `describe(index)`.
  Check add_check(std::function<Error(std::int32_t index)> describe);

  void prepare_replays() override;
  void run(const Stream& stream) override;

 private:
  Buffer buffer_of(const Tensor& tensor) const;
  static Buffer buffer_of(const Buffer& buffer) { return buffer; }

  void submit(const Stream& stream) const;

  Device device_;
  Buffer absent_;
  std::vector<std::function<void(const Stream&)>> steps_;
  std::shared_ptr<runtime::FaultWord> fault_word_;  ///< Null if there are no checks.
  std::optional<Graph> graph_;
};

}  // namespace ingot::gpu
