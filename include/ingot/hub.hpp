#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/monitor.hpp>
#include <string>
#include <string_view>
#include <vector>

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

/// What a user means by a model: a folder or file of that name if there is one, and else what `pull` gives.
/// Throws as that does, or Error (bad_file) for a missing path, which is never sent to the hub.
std::filesystem::path find_model(const std::string& model, const PullOptions& options = {});

struct CachedRevision {
  std::string commit{};
  std::vector<std::string> names{};       ///< The branches and tags that last named it.
  std::vector<std::string> gguf_files{};  ///< Of a split one, the first part.
  std::uint64_t bytes = 0;                ///< With those that it shares with other revisions.
};

struct CachedModel {
  std::string name{};
  std::filesystem::path folder{};
  std::uint64_t bytes = 0;  ///< Each file counts once, and so do unfinished downloads.
  std::vector<CachedRevision> revisions{};
};

/// All in the cache, whichever tool downloaded them, by name.
std::vector<CachedModel> cached_models();

struct RemoveOptions {
  std::string revision = "main";  ///< A branch, tag or commit.
  bool all_revisions = false;
};

/// Deletes a revision of "owner/name" from the cache, or one GGUF file of it for "owner/name:Q4_K_M". Whatever another
/// revision uses stays, and the model's folder goes with the last. Returns the bytes that this frees.
///
/// Throws Error: invalid_argument if it is not cached; or bad_file if it is being downloaded, or cannot be deleted.
std::uint64_t remove_cached(std::string_view model, const RemoveOptions& options = {});

}  // namespace ingot
