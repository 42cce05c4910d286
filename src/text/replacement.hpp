#pragma once

#include <string>
#include <string_view>

#include "io/json.hpp"

// How SentencePiece-style tokenizers turn a space into a visible mark, "▁", and back.
namespace ingot::text {

/// A "Replace" step. The pattern is not empty.
struct Replacement {
  std::string pattern;
  std::string content;

  std::string operator()(std::string_view text) const;
};

/// Nor is the content of one that is read.
Replacement read_replacement(const io::Json& step);

/// A "Metaspace" step.
struct Metaspace {
  /// Which pieces of text, between added tokens, get a mark in front if they have none.
  enum class Prepend { always, first, never };

  std::string mark;
  Prepend prepend = Prepend::always;
  bool split = true;  ///< Each mark starts a word.
};

Metaspace read_metaspace(const io::Json& step);

/// The text that a step puts in, which is short so that a file cannot make a text grow without bound.
std::string read_insertion(const io::Json& step, std::string_view key);

}  // namespace ingot::text
