#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace ingot::cli {

/// A file that an option names, if it was given. The path "-" stands for standard input.
struct NamedFile {
  std::string_view option;
  std::optional<std::string> path;
};

/// Bytes by which a file is known to be an earlier result of the same kind.
struct Signature {
  std::size_t offset;
  std::string_view bytes;
};

/// Throws Error (bad_file) unless the output can be written and nothing is lost by that: it is none of the `others`,
/// by any path, and it is new, empty, a device or an earlier result.
void require_harmless(const NamedFile& output, Signature signature, std::initializer_list<NamedFile> others);

/// Whether writing there would replace any bytes.
bool holds_data(const std::string& path);

}  // namespace ingot::cli
