#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::gguf {

/// "blk.LAYER.STEM.SUFFIX", of which only the stem is always there. It refers to the text that it was parsed from.
struct TensorName {
  static TensorName parse(std::string_view name);

  std::string in_file() const;
  TensorName with_stem(std::string_view other, std::string_view other_suffix) const {
    return {layer, other, other_suffix};
  }

  std::int64_t layer = -1;
  std::string_view stem;
  std::string_view suffix;  ///< "weight", "bias" or empty.
};

/// With "#" for an expert's number if the tensor is a stack of those. If there is none, it is the name in the file.
std::string hugging_face_name(std::string_view architecture, const TensorName& name);

}  // namespace ingot::gguf
