#pragma once

#include <chrono>
#include <filesystem>
#include <ingot/monitor.hpp>
#include <memory>
#include <string_view>

#include "io/hub/cache_file.hpp"

// Waits that end with Error (cancelled) when the monitor's cancellation is set. They report no progress.
namespace ingot::hub {

void check_cancellation(const Monitor& monitor);

void wait_for(std::chrono::milliseconds duration, const Monitor& monitor);

/// The lock is held until the result is destroyed. If it must wait, warns that `file` is being downloaded elsewhere.
std::unique_ptr<CacheFile> wait_for_lock(const std::filesystem::path& path, std::string_view file,
                                         const Monitor& monitor);

}  // namespace ingot::hub
