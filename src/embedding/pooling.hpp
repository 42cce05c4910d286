#pragma once

#include <cstddef>
#include <ingot/config.hpp>
#include <span>
#include <vector>

namespace ingot::sentences {

/// How the hidden states of a text's tokens become one vector.
struct Pooling {
  enum class Mode { first, maximum, mean, root_mean, weighted_mean, last };

  /// From the config.json of such a module of sentence-transformers.
  static Pooling read(const Config& config);

  /// Of `rows` [tokens, width], of which the first are those of a prompt. The modes' results follow each other.
  std::vector<float> operator()(std::span<const float> rows, std::size_t width, std::size_t prompt_tokens) const;

  std::vector<Mode> modes;
  bool includes_prompt = true;
};

/// To length 1, unless it is next to 0.
void normalize(std::span<float> vector);

}  // namespace ingot::sentences
