#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ingot::test {

/// A path under tests/data.
std::filesystem::path data_path(const std::filesystem::path& relative);

inline std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot read " + path.string()};
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

/// Creates the folders above `path` too.
inline void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream{path, std::ios::binary} << contents)) throw std::runtime_error{"cannot write " + path.string()};
}

/// An empty folder that is removed with the object. Its name has a space and an accent, as users' folders do.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "ingot tést XXXXXX";
    if (!::mkdtemp(pattern.data())) throw std::runtime_error{"cannot create " + pattern};
    path_ = pattern;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace ingot::test
