#pragma once

#include <string_view>

// Whatever becomes part of a path in the cache passes one of these checks first, whether a user or a server gave it.
namespace ingot::hub {

/// An ASCII letter or digit, or the underscore.
bool is_word_character(char c);

/// "owner/name", or "name" alone, as the hub allows them.
bool is_model_name(std::string_view text);

/// A path that stays below the folder that it is joined to: a revision or a file in a repository.
bool is_contained_path(std::string_view text);

/// `model` may end in a colon and a type of GGUF file. Throws Error (invalid_argument).
void require_name_and_revision(std::string_view model, std::string_view revision);

/// Whether `url` has the scheme, host and port of `endpoint`, spelled the same.
bool has_origin_of(std::string_view url, std::string_view endpoint);

/// In lowercase hexadecimal. Commits and small files are named by SHA-1, LFS files by SHA-256.
bool is_sha1(std::string_view text);
bool is_sha256(std::string_view text);

/// Without the white space around it.
std::string_view trim(std::string_view text);

}  // namespace ingot::hub
