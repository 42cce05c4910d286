#pragma once

#include <future>
#include <ingot/runtime.hpp>

#include "conformance/runtime/integers.h"
#include "conformance/transfers.hpp"
#include "integers.kernel.hpp"

namespace ingot::conformance {

inline constexpr const char* area = "runtime";

/// Holds up a stream's later work until it is opened, or its scope ends.
class Gate {
 public:
  explicit Gate(const Stream& stream) {
    stream.call([opened = opened_.get_future().share()] {
      // The limit only turns a deadlock into a report.
      expect(opened.wait_for(std::chrono::minutes{1}) == std::future_status::ready,
             "the host does not wait for a stream that is held up");
    });
  }

  /// A promise that is dropped releases those who wait for it.
  void open() { opened_ = {}; }

 private:
  std::promise<void> opened_;
};

struct RuntimeFixture {
  static std::uint32_t count_of(const Buffer& y) {
    return static_cast<std::uint32_t>(y.size() / sizeof(std::uint32_t));
  }

  /// Appends a decimal digit to each integer of `y`.
  void append(const Stream& on, const Buffer& y, std::uint32_t digit) const {
    on.launch(advance, cover(count_of(y)), Affine{count_of(y), 10, digit}, y);
  }

  Library library = Library::load(device(), integers_kernels());
  Kernel advance = library.kernel("advance");
  Kernel accumulate = library.kernel("accumulate");
  Kernel read_constant = library.kernel("read_constant");
  Stream stream{device()};
  Stream other{device()};
};

/// The device under test and the CPU. Asking for more would start other drivers.
inline std::vector<Device> peers() {
  return device() == Device::cpu() ? std::vector{device()} : std::vector{device(), Device::cpu()};
}

inline void skip_on_the_cpu() {
  if (device() == Device::cpu()) skip("it needs a device beside the CPU");
}

}  // namespace ingot::conformance
