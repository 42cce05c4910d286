#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace ingot::io {

/// What the name of an unfinished OutputFile ends in. Only a process that is killed leaves one behind.
inline constexpr std::string_view partial_extension = ".ingot-partial";

/// A file that takes the place of any older one only once it is whole and on the disk. Failures throw Error (bad_file)
/// with its path.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::FILE* stream_ = nullptr;
};

void replace_file(const std::filesystem::path& path, std::string_view bytes);

/// To an open file. A failure throws Error (bad_file) with `path`.
void write_all(int descriptor, std::string_view bytes, const std::filesystem::path& path);

/// Throws Error (bad_file) with the reason in errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& path);

}  // namespace ingot::io
