#pragma once

#include <ingot/tokenizer.hpp>

#include "io/json.hpp"
#include "text/added_tokens.hpp"
#include "text/bpe.hpp"
#include "text/decoder.hpp"
#include "text/normalizer.hpp"
#include "text/post_processor.hpp"
#include "text/pre_tokenizer.hpp"
#include "text/tokenizer_config.hpp"

namespace ingot {

struct Tokenizer::State {
  State(const io::Json& settings, const text::TokenizerConfig& config, text::Bpe bpe, text::AddedTokens added);

  text::Bpe model;
  text::AddedTokens added_tokens;
  text::Normalizer normalizer;
  text::AddedTokenFinder raw_finder;
  text::AddedTokenFinder normalized_finder;
  text::PreTokenizer pre_tokenizer;
  text::Decoder decoder;
  text::PostProcessor post_processor;
  bool splits_special_tokens;
};

}  // namespace ingot
