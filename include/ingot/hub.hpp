#pragma once

#include <filesystem>
#include <ingot/monitor.hpp>
#include <string>
#include <string_view>

namespace ingot {

struct PullOptions {
  std::string revision = "main";  ///< A branch, tag or commit.
  bool weights = true;            ///< If false, only the configuration and the tokenizer.
  bool update = false;            ///< Asks the hub for a newer commit even when the cache has all that is needed.
  Monitor monitor;                ///< Stage "download", in bytes over all files.
};

/// The folder of a Hugging Face model ("owner/name") in the cache that the Python tools use; what is missing there is
/// downloaded first. Throws Error: network, bad_file, invalid_argument, unsupported or cancelled.
std::filesystem::path pull(std::string_view name, const PullOptions& options = {});

}  // namespace ingot
