#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "text/chat/syntax.hpp"

namespace ingot::chat {

/// Of a model's named templates, the two that `transformers` picks by itself.
struct Templates {
  std::optional<Syntax> standard;
  std::optional<Syntax> tool_use;
  std::map<std::string, std::string> special_tokens;  ///< By the name of their variable, such as "bos_token".
};

/// Nothing if the folder has no template.
std::optional<Templates> read_templates(const std::filesystem::path& folder);

}  // namespace ingot::chat
