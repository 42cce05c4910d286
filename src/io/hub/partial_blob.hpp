#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/monitor.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "io/hub/cache_file.hpp"
#include "io/hub/digest.hpp"

namespace ingot::hub {

/// The start of a file that is being downloaded, with its running digest. It stays on the disk if it is not finished.
/// The caller holds the blob's lock.
class PartialBlob {
 public:
  /// Takes over what an earlier download left at `path`. Reading that back can be cancelled. `monitor` outlives
  /// this object.
  PartialBlob(const std::filesystem::path& path, const std::string& digest, std::optional<std::uint64_t> full_size,
              const Monitor& monitor);

  std::uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  void clear();

  /// Moves the file to `destination` if it matches its digest. Otherwise clears it and returns false.
  bool finish(const std::filesystem::path& destination);

 private:
  /// Adds the file to the digest, and returns how many bytes that were.
  std::uint64_t read_back();

  const Monitor& monitor_;
  std::optional<std::uint64_t> full_size_;
  CacheFile file_;
  Digest digest_;
  std::uint64_t size_ = 0;
};

}  // namespace ingot::hub
