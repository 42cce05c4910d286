#pragma once

#include <filesystem>
#include <ingot/hub.hpp>
#include <string_view>

#include "io/hub/cache.hpp"

namespace ingot::hub {

/// Completes the snapshot of the commit that the hub now gives for the revision, and returns its folder.
/// `need` says why the cache is not enough, for the error when downloading is not allowed.
std::filesystem::path download(const Cache& cache, std::string_view name, const PullOptions& options,
                               std::string_view need);

}  // namespace ingot::hub
