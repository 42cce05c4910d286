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
  /// Stage "download", in bytes over all files. `done` starts at what the cache holds and never falls. If the cache
  /// holds everything, nothing is reported.
  Monitor monitor{};
  /// Makes sure of the files of sentence-transformers even for a cached decoder. An encoder's are always made sure of.
  bool embeds = false;
};

/// The folder of a Hugging Face model ("owner/name") in the cache that the Python tools use, with its configuration,
/// tokenizer and safetensors weights, all from one commit. A cached model needs no network. Otherwise what is missing
/// is downloaded and checked against its digest; if that is interrupted, the next call resumes it.
///
/// "owner/name:Q4_K_M" gives the path of the repository's GGUF file of that type, or of that name. Only that file is
/// downloaded, with all of its parts and whatever `weights` says.
///
/// The name of a LoRA adapter gives a folder with adapter_config.json and the adapter's weights, whatever `weights`
/// says, and with any tokenizer and templates of its own. Its base is not downloaded.
///
/// Any number of threads and processes may pull at once. Each call reads HF_HOME, HF_TOKEN, HF_HUB_OFFLINE and the
/// other variables in docs/downloads.md. Throws Error:
/// - invalid_argument: a malformed name, revision or variable;
/// - network: the hub is unreachable, has no such model or denies access, or offline mode forbids asking it;
/// - bad_file: a file is damaged, or the cache cannot be written;
/// - unsupported: the repository has no configuration or no safetensors, or Ingot was built without downloads;
/// - cancelled.
std::filesystem::path pull(std::string_view model, const PullOptions& options = {});

}  // namespace ingot
