#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace ingot::hub {

/// If `error` is set, throws Error (bad_file) with the path, the cause and how to move the cache.
void check_written(const std::filesystem::path& path, std::error_code error);

/// Creates the folders above `path`.
void create_parents(const std::filesystem::path& path);

/// A file in the cache, open for appending. It and its folders are created if need be.
class CacheFile {
 public:
  explicit CacheFile(std::filesystem::path path);
  ~CacheFile();
  CacheFile(const CacheFile&) = delete;
  CacheFile& operator=(const CacheFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;

  void append(std::string_view bytes);
  void clear();

  /// Flushes to the disk and renames, so that even after a power cut `destination` is whole or as it was.
  void move_to(const std::filesystem::path& destination);

  /// Takes the lock that Python's `filelock` takes, until this object or the process ends. False if another has it.
  bool try_lock();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace ingot::hub
