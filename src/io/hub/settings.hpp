#pragma once

#include <chrono>
#include <filesystem>
#include <string>

// The environment, read as the Python tools read it. A variable that is empty counts as unset.
namespace ingot::hub {

/// Absolute. It need not exist.
std::filesystem::path cache_folder();

bool is_offline();

bool allows_symbolic_links();

struct NetworkSettings {
  std::string endpoint;      ///< Starts with http:// or https://, and has no final slash.
  std::string token;         ///< Empty if there is none.
  bool withholds_token;      ///< The user wants none sent, so `token` is empty.
  std::string certificates;  ///< A file of trusted authorities; empty for the system's.
  std::chrono::seconds metadata_timeout;
  std::chrono::seconds download_timeout;  ///< Both limit a silence, not a whole transfer.
};

/// Throws Error (invalid_argument) for a malformed value.
NetworkSettings network_settings();

}  // namespace ingot::hub
