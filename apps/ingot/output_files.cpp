#include "output_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <ingot/error.hpp>
#include <system_error>

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& left, const fs::path& right) {
  std::error_code ignored;
  const fs::path place = weakly_canonical(absolute(left), ignored);  // Neither may exist yet.
  return equivalent(left, right, ignored) || (!place.empty() && place == weakly_canonical(absolute(right), ignored));
}

bool has_signature(const fs::path& path, Signature signature) {
  std::string start(signature.offset + signature.bytes.size(), '\0');
  return std::ifstream{path, std::ios::binary}.read(start.data(), std::ssize(start)) &&
         start.ends_with(signature.bytes);
}

}  // namespace

void require_harmless(const NamedFile& output, Signature signature, std::initializer_list<NamedFile> others) {
  if (!output.path) return;
  const fs::path path = *output.path;
  const auto refuse = [&](std::string_view reason) {
    throw Error{ErrorCode::bad_file, fmt::format("{} {}: {}", output.option, path.string(), reason)};
  };
  if (path.empty() || path == "-") refuse("this is no name for a file");
  std::error_code ignored;
  if (is_character_file(path, ignored) || is_fifo(path, ignored)) return;
  for (const NamedFile& other : others) {
    if (other.path && !other.path->empty() && is_same_file(path, *other.path == "-" ? "/dev/stdin" : *other.path)) {
      refuse(fmt::format("this is also the file of {}, which would be lost; choose another", other.option));
    }
  }
  if (is_same_file(path, "/dev/stdout")) refuse("this is also the file of standard output; choose another");
  const fs::path folder = absolute(path).parent_path();
  if (is_directory(path, ignored)) refuse("cannot be written: it is a folder");
  if (!is_directory(folder, ignored)) refuse("cannot be written: its folder does not exist");
  if (holds_data(path) && !has_signature(path, signature)) {
    refuse(fmt::format("the file exists, and {} did not write it; delete it or choose another", output.option));
  }
  if (::access(folder.c_str(), W_OK) != 0) refuse("cannot be written: " + std::generic_category().message(errno));
}

bool holds_data(const std::string& path) {
  std::error_code error;
  return fs::file_size(path, error) > 0 && !error;
}

}  // namespace ingot::cli
