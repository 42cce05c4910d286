#pragma once

#include <ingot/error.hpp>

#include "io/model_source.hpp"

namespace ingot::test {

/// Reads all that a file stands for. False if it is refused; any exception but an Error is a fault.
inline bool reads_as_gguf(const std::filesystem::path& path) try {
  const io::ModelSource source{path};
  bool is_whole = true;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "generation_config.json"}) {
    try {
      source.object(name);
    } catch (const Error&) {
      is_whole = false;
    }
  }
  for (const auto& [name, weight] : source.weights()) {
    std::vector<std::byte> bytes(weight.tensor.bytes);
    weight.tensor.read_bytes(0, bytes);
    if (weight.encoded) weight.encoded->read(0, 1);
  }
  return is_whole;
} catch (const Error&) {
  return false;
}

}  // namespace ingot::test
