#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ingot/kernel.hpp>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// What streams hand to a driver. Everything has been checked, and no copy, fill or grid is empty.
namespace ingot::runtime {

/// Bytes of device or constant memory, or of the host's.
struct Range {
  void* handle;  ///< From Driver::allocate or Buffer::wrap; null if the range is the host's to this driver.
  std::uint64_t offset;
  std::uint64_t size;
  std::byte* host;  ///< Of the first byte, where the host can reach it. Valid until the command is done.
};

/// At least one side has a handle, except for the CPU's driver, to which every range has a host address.
struct Copy {
  Range destination;
  Range source;
};

/// The same holds for the destination.
struct Fill {
  Range destination;
  std::byte value;
};

enum class Argument { in, out, constant };

/// A driver's side of a Kernel. It keeps its code alive.
struct Function {
  virtual ~Function() = default;

  std::string name;
  std::optional<std::size_t> parameter_bytes;  ///< Unknown for some native kernels.
  std::vector<Argument> arguments;
  std::int64_t max_group_size = 1;
  Size3 max_group_sides{1024, 1024, 64};
};

/// A buffer that is empty has a Range of zeros. Offsets are multiples of 4.
struct Launch {
  Launch() {}  // NOLINT(modernize-use-equals-default): the default would clear the arrays, on every launch

  std::shared_ptr<const Function> function;
  Size3 groups;
  Size3 group_size;
  std::size_t parameter_bytes = 0;
  alignas(16) std::array<std::byte, max_kernel_parameter_bytes> parameters;
  std::array<Range, max_kernel_buffers> buffers;  ///< As many as the function has arguments.
};

using Command = std::variant<Copy, Fill, Launch>;

}  // namespace ingot::runtime
