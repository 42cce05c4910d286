#pragma once

#include <string>
#include <vector>

namespace ingot::cli {

/// Rewrites llama-server's options as those of `serve`, and drops the ones that change no reply. Any other word stays.
std::vector<std::string> from_llama_options(const std::vector<std::string>& words);

}  // namespace ingot::cli
