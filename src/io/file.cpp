#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace ingot::io {
namespace {

[[noreturn]] void fail_with_errno(const std::filesystem::path& path) {
  const int number = errno;
  fail(ErrorCode::bad_file, "{}: {}", path.string(), std::generic_category().message(number));
}

int open_for_reading(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // A pipe must not block the open.
  if (descriptor < 0) fail_with_errno(path);
  return descriptor;
}

}  // namespace

bool is_listed(const std::filesystem::path& path) {
  std::error_code ignored;
  return exists(std::filesystem::symlink_status(path, ignored));
}

InputFile::InputFile(std::filesystem::path path, int descriptor) : path_{std::move(path)}, descriptor_{descriptor} {}

InputFile::InputFile(const std::filesystem::path& path) : InputFile{path, open_for_reading(path)} {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno(path_);
  if (!S_ISREG(status.st_mode)) fail(ErrorCode::bad_file, "{}: not a regular file", path_.string());
  size_ = static_cast<std::uint64_t>(status.st_size);

  constexpr std::string_view lfs_pointer = "version https://git-lfs";
  if (size_ >= lfs_pointer.size() && read_text(0, lfs_pointer.size()) == lfs_pointer) {
    fail(ErrorCode::bad_file, "{}: this is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder",
         path_.string());
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> destination) const {
  constexpr std::size_t largest_read = std::size_t{1} << 30;  // macOS refuses one of 2 GiB.
  while (!destination.empty()) {
    const std::size_t wanted = std::min(destination.size(), largest_read);
    const auto count = ::pread(descriptor_, destination.data(), wanted, static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno(path_);
    if (count == 0) fail(ErrorCode::bad_file, "{}: the file is cut off", path_.string());
    destination = destination.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::string InputFile::read_text(std::uint64_t offset, std::size_t length) const {
  std::string text(length, '\0');
  read(offset, std::as_writable_bytes(std::span{text}));
  return text;
}

}  // namespace ingot::io
