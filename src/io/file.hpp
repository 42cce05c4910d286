#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace ingot::io {

/// Whether its folder has an entry of this name. A link whose target is gone counts, so that opening it names the
/// fault.
bool is_listed(const std::filesystem::path& path);

/// A regular file, open for reading at any offset from any thread. Failures throw Error (bad_file) with its path.
class InputFile {
 public:
  /// Also refuses a Git LFS pointer, which a clone without LFS leaves in place of any large file.
  explicit InputFile(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  /// Fills all of `destination`.
  void read(std::uint64_t offset, std::span<std::byte> destination) const;
  std::string read_text(std::uint64_t offset, std::size_t length) const;

 private:
  InputFile(std::filesystem::path path, int descriptor);

  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace ingot::io
