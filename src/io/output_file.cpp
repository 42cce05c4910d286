#include "io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace ingot::io {

OutputFile::OutputFile(std::filesystem::path path)
    : path_{std::move(path)},
      partial_{fmt::format("{}.{:x}{}", path_.string(), std::random_device{}(), partial_extension)} {
  if (std::error_code ignored; exists(path_, ignored) && !is_regular_file(path_, ignored)) {
    fail(ErrorCode::bad_file, "{}: cannot be written: it is not a regular file", path_.string());
  }
  stream_ = std::fopen(partial_.c_str(), "wb");
  if (!stream_) fail_to_write(path_);
}

OutputFile::~OutputFile() {
  if (stream_) std::fclose(stream_);
  std::remove(partial_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_) != 1) fail_to_write(path_);
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0 || ::fsync(::fileno(stream_)) != 0 ||
      std::fclose(std::exchange(stream_, nullptr)) != 0 || std::rename(partial_.c_str(), path_.c_str()) != 0) {
    fail_to_write(path_);
  }
  // The new name outlasts a power cut only once the folder is on the disk too. Not every file system can be asked.
  if (const int folder = ::open(absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  OutputFile file{path};
  file.write(bytes);
  file.commit();
}

void write_all(int descriptor, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0) fail_to_write(path);
    bytes.remove_prefix(written);
  }
}

void fail_to_write(const std::filesystem::path& path) {
  const int number = errno;
  fail(ErrorCode::bad_file, "{}: cannot be written: {}", path.string(), std::generic_category().message(number));
}

}  // namespace ingot::io
