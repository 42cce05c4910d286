#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/hub/cache.hpp"

// Which files of a repository "NAME:TYPE" means: the GGUF file whose name ends in that type, in any case, or which has
// that whole name.
namespace ingot::hub {

/// Its parts, in order. Throws Error (invalid_argument), with the files that there are, unless exactly one fits.
std::vector<std::string> choose_gguf(const std::set<std::string>& files, std::string_view name, std::string_view type);

/// For a variant of a type, as "UD-Q4_K_M" is of Q4_K_M, the name of the file that would be chosen before it.
std::optional<std::string> plain_name_for(const std::string& file, std::string_view type);

/// Its first part, if a snapshot has all of them.
std::optional<std::filesystem::path> find_cached_gguf(const Cache& cache, std::string_view commit,
                                                      std::string_view name, std::string_view type);

}  // namespace ingot::hub
