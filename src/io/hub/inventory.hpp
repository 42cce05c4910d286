#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/hub.hpp>
#include <map>
#include <utility>
#include <vector>

#include "io/hub/cache.hpp"

// What the cache holds.
namespace ingot::hub {

/// All but folders, at any depth. Links are listed and not followed.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

/// Sizes by device and inode, so that a file counts once however many links lead to it.
using Contents = std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>;

Contents contents_of(const std::vector<std::filesystem::path>& files);
std::uint64_t total_bytes(const Contents& contents);

std::vector<CachedRevision> revisions_in(const Cache& cache);

}  // namespace ingot::hub
