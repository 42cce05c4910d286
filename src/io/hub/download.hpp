#pragma once

#include <filesystem>
#include <ingot/hub.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "io/hub/cache.hpp"

namespace ingot::hub {

/// Why the cache is not enough.
struct Need {
  std::string reason;                   ///< For the error when downloading is not allowed.
  std::optional<std::string> commit{};  ///< Of a snapshot that is worth completing, though there may be a newer one.
  std::string gguf_type{};              ///< If it is not empty, only the GGUF file of this type is needed.
};

/// Completes the snapshot of that commit, or else of the one that the hub now gives for the revision, and returns its
/// folder, or the path of the GGUF file.
std::filesystem::path download(const Cache& cache, std::string_view name, const PullOptions& options, const Need& need);

}  // namespace ingot::hub
