#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <ingot/error.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "io/checkpoint.hpp"
#include "support/files.hpp"

// What the fuzzer and the quick test of safetensors share.
namespace ingot::test {

inline std::string safetensors_file(std::string_view header, std::string_view data) {
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{header.size()});
  return std::string{length.begin(), length.end()}.append(header).append(data);
}

/// Reads all that a checkpoint holds. False if it is refused with an Error; a broken promise throws std::logic_error.
inline bool reads_whole(const std::filesystem::path& path) {
  try {
    for (const auto& [name, stored] : io::open_checkpoint(path)) {
      if (stored.offset > stored.file->size() || stored.bytes > stored.file->size() - stored.offset)
        throw std::logic_error{name + " is not within its file"};
      if (stored.read(Device::cpu()).buffer().size() != stored.bytes)
        throw std::logic_error{name + " has another size than in its file"};
      if (stored.shape.rank() > 0 && stored.shape[0] > 0) stored.read_rows(stored.shape[0] - 1, 1, Device::cpu());
      io::read_metadata(stored.file->path());
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace ingot::test
