#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ingot/tensor.hpp>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace ingot::io {

inline constexpr std::size_t max_shards = 4096;
inline constexpr std::size_t max_tensors = 250'000;  ///< In all shards together.

/// How safetensors spells a type; empty if it has no name that other tools agree on.
std::string_view safetensors_name(ElementType type);

/// A tensor in a file, whose bytes are known to be there.
struct StoredTensor {
  std::string name;
  std::string type_name;
  std::optional<ElementType> type;  ///< A type that Ingot lacks is an error only once the tensor is read.
  Shape shape;
  std::shared_ptr<const InputFile> file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// If it is set, it gives the bytes, which do not lie in the file as they are.
  std::function<void(std::uint64_t offset, std::span<std::byte> bytes)> rearranged{};

  /// From an offset in the tensor.
  void read_bytes(std::uint64_t start, std::span<std::byte> destination) const;

  /// Runs of the last axis, into equal parts of `destination`. Where a part is longer than a run, it ends in zeros.
  void read_padded_rows(std::int64_t first, std::int64_t count, std::span<std::byte> destination) const;

  /// Sees the bytes on their way to the device, in whole elements, with their offset in the tensor. It may throw.
  using Check = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

  Tensor read(Device device, const Check& check = {}) const;

  /// Whether the types, the shapes and the first `limit` bytes are the same.
  bool equals(const StoredTensor& other, std::uint64_t limit) const;

  /// Part of the first axis.
  Tensor read_rows(std::int64_t first, std::int64_t count, Device device, const Check& check = {}) const;
};

using Checkpoint = std::map<std::string, StoredTensor, std::less<>>;

/// Whether a folder has weights, whole or not.
bool has_checkpoint(const std::filesystem::path& folder);

/// `hub::shard_names`, which also throws Error (bad_file) if there are too many.
std::set<std::string> read_index(const std::filesystem::path& index);

/// Reads and checks the headers of one file, or of a folder's model.safetensors or shards. Throws Error (bad_file).
Checkpoint open_checkpoint(const std::filesystem::path& path);

/// The texts in the header of a safetensors file.
using Metadata = std::map<std::string, std::string, std::less<>>;

Metadata read_metadata(const std::filesystem::path& file);

/// `save_tensors`, with metadata.
void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors, const Metadata& metadata);

}  // namespace ingot::io
