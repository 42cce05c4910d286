#include "io/hub/cache_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/fail.hpp"

namespace ingot::hub {

void check_written(const std::filesystem::path& path, std::error_code error) {
  if (!error) return;
  fail(ErrorCode::bad_file, "{}: cannot write to the cache: {}; {}set HF_HUB_CACHE to another folder", path.string(),
       error.message(), error == std::errc::no_space_on_device ? "free some space or " : "");
}

void create_parents(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  check_written(path.parent_path(), error);
}

CacheFile::CacheFile(std::filesystem::path path) : path_{std::move(path)} {
  create_parents(path_);
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
  check(descriptor_ >= 0);
}

CacheFile::~CacheFile() { ::close(descriptor_); }

std::uint64_t CacheFile::size() const {
  struct stat status{};
  check(::fstat(descriptor_, &status) == 0);
  return static_cast<std::uint64_t>(status.st_size);
}

void CacheFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    check(count >= 0);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void CacheFile::clear() { check(::ftruncate(descriptor_, 0) == 0); }

void CacheFile::move_to(const std::filesystem::path& destination) {
  check(::fsync(descriptor_) == 0);
  create_parents(destination);
  std::error_code error;
  std::filesystem::rename(path_, destination, error);
  check_written(destination, error);
  path_ = destination;
}

bool CacheFile::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    check(errno == EWOULDBLOCK || errno == EINTR);
    return false;
  }
  // The last holder may have removed the file, and a lock on a removed file excludes nobody.
  struct stat status{};
  check(::fstat(descriptor_, &status) == 0);
  return status.st_nlink > 0;
}

void CacheFile::check(bool succeeded) const {
  if (!succeeded) check_written(path_, {errno, std::generic_category()});
}

}  // namespace ingot::hub
