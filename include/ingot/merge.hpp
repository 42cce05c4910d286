#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/element_type.hpp>
#include <ingot/monitor.hpp>
#include <optional>

namespace ingot {

struct MergeOptions {
  /// f32 or bf16. By default each tensor keeps its type, and one that is quantized becomes bf16.
  std::optional<Weights> weights{};
  bool any_base = false;                               ///< As in LoadOptions.
  std::uint64_t shard_bytes = std::uint64_t{1} << 30;  ///< One file's weights, which are in memory together.
  Monitor monitor{};                                   ///< Stage "merge", in bytes.
};

/// Adds a LoRA adapter to the weights of its model, and saves a folder that Ingot and `transformers` load, with the
/// adapter's tokenizer and template if it has any. `out` must be new or empty, and is written whole or not at all.
///
/// Throws Error: as LanguageModel::load does; bad_file for the folder; or cancelled.
void merge(const std::filesystem::path& model, const std::filesystem::path& adapter, const std::filesystem::path& out,
           const MergeOptions& options = {});

}  // namespace ingot
