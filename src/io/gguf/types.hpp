#pragma once

#include <cstdint>
#include <ingot/element_type.hpp>
#include <optional>
#include <span>
#include <string_view>

#include "tensor/formats/encoded_rows.hpp"

namespace ingot::gguf {

/// Where one of a file's blocks goes in a row of EncodedRows.
struct BlockTarget {
  std::uint8_t* codes;  ///< A byte for each.
  std::byte* span_entry;
  std::byte* block_entries;
};

/// One of ggml's types of tensor. A row is whole blocks.
struct Type {
  std::uint32_t id;
  std::string_view name;
  std::int64_t weights;  ///< This and the next are of a block.
  std::int64_t bytes;
  std::optional<ElementType> element{};  ///< If it is not quantized.
  quantized::Code code{};
  void (*read_block)(const std::uint8_t* block, const BlockTarget& target) = nullptr;
};

/// Throws Error (unsupported) with `owner` and the type's name.
const Type& supported_type(std::uint32_t id, std::string_view owner);

/// Rows of a quantized type, with not a bit of their values changed.
quantized::EncodedRows read_blocks(const Type& type, std::span<const std::byte> rows, std::int64_t depth);

}  // namespace ingot::gguf
