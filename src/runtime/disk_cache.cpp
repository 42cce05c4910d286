#include "runtime/disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/environment.hpp"

// An entry is a header, the key and the value. Since it holds its whole key, two keys with one hash only evict each
// other.
namespace ingot::runtime::disk_cache {
namespace {

namespace fs = std::filesystem;

/// FNV-1a.
std::uint64_t hash(std::string_view bytes) {
  std::uint64_t state = 0xcbf29ce484222325;
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

/// Empty if the user has no home.
fs::path cache_folder() {
  if (fs::path chosen = environment("INGOT_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path caches = environment("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "ingot";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache" / "ingot";
  return {};
}

fs::path entry_path(std::string_view key) {
  const fs::path folder = cache_folder();
  return folder.empty() ? folder : folder / "kernels" / fmt::format("{:016x}", hash(key));
}

/// Its length is fixed.
std::string header(std::string_view key, std::string_view value) {
  return fmt::format("ingot cache 1 {:016x} {:016x} {:016x}\n", key.size(), value.size(), hash(value));
}

}  // namespace

std::optional<std::string> read(std::string_view key) {
  const fs::path path = entry_path(key);
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream{path, std::ios::binary}.rdbuf();

  const std::string_view entry = contents.view();
  const std::size_t key_start = header({}, {}).size();
  if (entry.size() < key_start + key.size() || entry.substr(key_start, key.size()) != key) return std::nullopt;
  const std::string_view value = entry.substr(key_start + key.size());
  if (!entry.starts_with(header(key, value))) return std::nullopt;
  return std::string{value};
}

void write(std::string_view key, std::string_view bytes) {
  const fs::path path = entry_path(key);
  if (path.empty()) return;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = ::mkstemp(draft.data());
  if (descriptor < 0) return;
  ::close(descriptor);

  // There is no fsync: the checksum finds what a power cut leaves.
  std::ofstream file{draft, std::ios::binary};
  file << header(key, bytes) << key << bytes;
  file.close();
  if (file) fs::rename(draft, path, error);
  if (!file || error) fs::remove(draft, error);
}

}  // namespace ingot::runtime::disk_cache
