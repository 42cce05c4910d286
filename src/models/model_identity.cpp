#include "models/model_identity.hpp"

#include <algorithm>
#include <fstream>

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "io/hub/model_files.hpp"
#include "io/model_source.hpp"
#include "nn/adapters.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::models {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view other_base_remedy =
    "name its true base, or insist on this one (--base, --any-base for a server's --adapter, or the option any_base)";

std::uint64_t mix_in(const io::StoredWeights& weights, std::uint64_t digest) {
  for (const auto& [name, weight] : weights) {
    const io::StoredTensor& stored = weight.tensor;
    const std::uint64_t sample = std::min<std::uint64_t>(stored.bytes, 1024);
    for (const std::uint64_t start : {std::uint64_t{0}, stored.bytes - sample}) {
      std::string bytes(sample, '\0');
      stored.read_bytes(start, std::as_writable_bytes(std::span{bytes}));
      digest = digest_of(bytes, digest);
    }
  }
  return digest;
}

std::uint64_t mix_in_weights(const fs::path& folder, std::uint64_t digest) {
  const io::ModelSource source{folder};
  return mix_in(source.is_gguf() ? source.weights() : io::plain_weights(io::open_checkpoint(folder)), digest);
}

bool only_config_changed_since(const fs::path& base, const fs::path& file) {
  std::error_code ignored;
  const auto is_newer = [&, then = last_write_time(file, ignored)](const fs::path& other) {
    return last_write_time(other, ignored) > then;
  };
  return is_newer(base / hub::config_file) && std::ranges::none_of(io::open_checkpoint(base), [&](const auto& entry) {
           return is_newer(entry.second.file->path());
         });
}

/// An adapter of release 0.1 has no digest but its checkpoint's. That also covers the config, whose edits only the
/// files' times can tell from new weights.
bool checkpoint_names_other_base(const fs::path& checkpoint, const fs::path& base) {
  io::Metadata saved;
  try {
    saved = io::read_metadata(checkpoint);
  } catch (const Error&) {
    return false;  // An adapter needs no checkpoint.
  }
  return saved.contains(model_setting) && saved[model_setting] != describe_model(base, /*has_weights=*/true) &&
         !only_config_changed_since(base, checkpoint);
}

/// The cache's refs/NAME holds a commit.
bool is_other_revision(const fs::path& base, const std::string& revision) {
  const fs::path snapshot = snapshot_of(base);
  if (revision == "main" || snapshot.empty()) return false;
  std::string commit = revision;
  std::ifstream{snapshot.parent_path().parent_path() / "refs" / revision} >> commit;
  return !snapshot.filename().string().starts_with(commit);
}

}  // namespace

fs::path snapshot_of(const fs::path& model) {
  std::error_code ignored;
  const bool is_folder = is_directory(model, ignored);  // A file there is a link that leads out of it.
  fs::path folder = canonical(is_folder ? model : absolute(model, ignored).parent_path(), ignored);
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.parent_path().filename() == "snapshots") return folder;
    if (is_folder) break;
  }
  return {};
}

std::string digest_of_weights(const fs::path& folder) { return fmt::format("{:016x}", mix_in_weights(folder, 0)); }

std::string digest_of_adapter(const fs::path& folder) {
  return fmt::format("{:016x}", mix_in(io::plain_weights(io::open_checkpoint(folder / nn::adapter_weights_file)),
                                       digest_of(fmt::to_string(nn::AdapterConfig{folder}.scale()))));
}

std::string describe_model(const fs::path& folder, bool has_weights) {
  const std::uint64_t config = digest_of(io::ModelSource{folder}.object(hub::config_file).dump());
  return fmt::format("one with the digest {:016x}", has_weights ? mix_in_weights(folder, config) : config);
}

void require_base_of_adapter(const fs::path& adapter, const fs::path& base) {
  const nn::AdapterConfig config{adapter};
  io::Metadata recorded = io::read_metadata(adapter / nn::adapter_weights_file);
  // Many commits have the same weights, which a digest tells.
  if (!recorded.contains(base_digest_key) && is_other_revision(base, config.revision())) {
    fail(ErrorCode::bad_file, R"({}: the "revision" of its base is "{:.100}", but {} is another; {})", adapter.string(),
         config.revision(), base.string(), other_base_remedy);
  }
  const bool differs = recorded.contains(base_digest_key)
                           ? recorded[base_digest_key] != digest_of_weights(base)
                           : checkpoint_names_other_base(adapter / checkpoint_file, base);
  if (!differs) return;
  fail(ErrorCode::bad_file,
       "{}: the adapter was trained on another model than the one in {}, which may have been trained again since; {}",
       adapter.string(), base.string(), other_base_remedy);
}

}  // namespace ingot::models
