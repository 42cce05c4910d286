#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "runtime/reservation.hpp"

namespace ingot::cpu {

/// The memory of the CPU's buffers. It asks the system for huge pages, which are faster to get and to read through.
/// Buffers that would not fill many, such as a small model's matrices, share them. Any thread may use it.
class HostMemory {
 public:
  /// Aligned for any vector. Null if the system has none.
  std::byte* allocate(std::uint64_t bytes);
  void free(std::byte* memory) noexcept;

 private:
  struct Slab {
    runtime::Reservation space;
    std::map<std::uint64_t, std::uint64_t> sizes{};  ///< Of its buffers, by their offsets.
  };

  std::byte* cut(std::uint64_t bytes);

  std::mutex mutex_;
  std::map<std::byte*, Slab> slabs_;
};

}  // namespace ingot::cpu
