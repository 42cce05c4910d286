#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/checkpoint.hpp"
#include "io/gguf/types.hpp"
#include "io/json.hpp"

namespace ingot::gguf {

inline constexpr std::uint64_t max_header_bytes = io::max_json_bytes;
inline constexpr std::uint64_t max_keys = 65'536;
inline constexpr std::uint64_t max_list_values = 4'000'000;

/// A tensor whose bytes are known to be there. Its shape is in Ingot's order, which is the reverse of the file's.
struct Entry {
  io::StoredTensor tensor;
  const Type* type = nullptr;
};

/// A GGUF file of version 2 or 3, with the other parts of a split one. The constructor checks every size and place
/// before it allocates for it. Failures throw Error with the path: bad_file, or unsupported with the name of a type.
class File {
 public:
  explicit File(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const std::map<std::string, Entry, std::less<>>& tensors() const { return tensors_; }

  bool has(std::string_view key) const { return places_.contains(key); }

  /// Null if there is no such key.
  io::Json value(std::string_view key) const;

  /// A list of texts, which last as long as this does. Empty if there is no such key.
  std::vector<std::string_view> texts(std::string_view key) const;

 private:
  File() = default;

  void read_part(const std::filesystem::path& path, std::uint64_t header_limit);
  void add_other_parts();

  std::filesystem::path path_;
  std::string header_;
  std::map<std::string, std::size_t, std::less<>> places_;  ///< Of each key's type and value in the header.
  std::map<std::string, Entry, std::less<>> tensors_;
};

/// The names of all parts of the split file that has this one, or else only `name`.
std::vector<std::string> names_of_parts(const std::string& name);

}  // namespace ingot::gguf
