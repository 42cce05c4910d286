#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ingot/device.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// docs/kernels.md describes the language that kernels are written in.
namespace ingot {

inline constexpr std::size_t max_kernel_buffers = 16;
inline constexpr std::size_t max_kernel_parameter_bytes = 256;

/// Sizes along x, y and z. It converts from an integer.
struct Size3 {
  constexpr Size3() noexcept = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Size3(X along_x, Y along_y = 1, Z along_z = 1) noexcept
      : x{static_cast<std::int64_t>(along_x)},
        y{static_cast<std::int64_t>(along_y)},
        z{static_cast<std::int64_t>(along_z)} {}

  friend constexpr bool operator==(const Size3&, const Size3&) noexcept = default;

  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

/// The threads of a launch. An axis has fewer than 2^31 threads, and y and z have at most 65,535 groups. If there are
/// none, nothing runs.
class Grid {
 public:
  constexpr Grid(Size3 groups, Size3 group_size) noexcept : Grid{groups, group_size, false} {}

 private:
  friend struct detail::Access;
  friend constexpr Grid cover(Size3 items, std::optional<Size3> group_size) noexcept;

  struct State {
    Size3 count;
    std::optional<Size3> group_size;
    bool counts_items;
  };

  constexpr Grid(Size3 count, std::optional<Size3> group_size, bool counts_items) noexcept
      : state_{count, group_size, counts_items} {}

  State state_;
};

/// At least one thread for each item, in whole groups: the kernel must ignore the threads past the end. By default the
/// group's size is one that suits the kernel.
constexpr Grid cover(Size3 items, std::optional<Size3> group_size = {}) noexcept { return {items, group_size, true}; }

/// One function of a Library, for one device. It keeps its code alive. Any threads may launch it at once.
class Kernel {
 public:
  const std::string& name() const noexcept;
  Device device() const noexcept;

  /// The most threads in one of its groups.
  std::int64_t max_group_size() const noexcept;

 private:
  friend struct detail::Access;
  struct State;

  explicit Kernel(std::shared_ptr<const State> state) noexcept : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

/// A kernel file that `ingot_add_kernels` has built into the program.
struct KernelFile;

struct LibraryOptions {
  std::map<std::string, std::string> defines{};  ///< For the CPU, `load` has only the sets that were built.
  bool fast_math = false;                        ///< Allows less exact arithmetic, with no NaN or infinity.
};

/// Later releases may add more.
enum class KernelLanguage {
  portable,
  native,  ///< The backend's own: CUDA C++, the Metal Shading Language or OpenCL C.
};

/// Text to compile at run time.
struct KernelSource {
  std::string text{};
  std::string name = "source";  ///< Stands before the line numbers in errors.
  KernelLanguage language = KernelLanguage::portable;
};

/// Kernels compiled for one device. Immutable. What a compiler produces is cached on disk.
class Library {
 public:
  /// Throws Error (invalid_argument) with the compiler's messages, or (unsupported) if CUDA's compiler is absent.
  static Library load(Device device, const KernelFile& file, const LibraryOptions& options = {});

  /// The same. The CPU takes only portable text, and needs a C++20 compiler on the machine: $CXX, or else c++.
  static Library compile(Device device, const KernelSource& source, const LibraryOptions& options = {});

  /// Throws Error (invalid_argument), with the names that it has, if it has no such kernel.
  Kernel kernel(std::string_view name) const;

  /// In alphabetical order.
  std::vector<std::string> kernel_names() const;

 private:
  struct State;

  explicit Library(std::shared_ptr<const State> state) noexcept : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace ingot
