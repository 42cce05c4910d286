#pragma once

#include <array>
#include <ingot/tokenizer.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/json.hpp"
#include "text/added_tokens.hpp"
#include "text/decoder.hpp"
#include "text/normalizer.hpp"
#include "text/post_processor.hpp"
#include "text/pre_tokenizer.hpp"
#include "text/token_model.hpp"
#include "text/tokenizer_config.hpp"

namespace ingot {
namespace grammar {
class TokenIndex;
}

namespace text {

/// A place in a text before an added token, or at its end. What follows is encoded as if the text began there.
struct Cut {
  std::size_t offset = 0;
  std::size_t tokens = 0;  ///< Before it.
};

}  // namespace text

struct Tokenizer::State {
  State(const io::Json& settings, const text::TokenizerConfig& config, text::TokenModel token_model,
        text::AddedTokens added);

  /// Tokenizer::encode without the tokens around the text. It appends the text's cuts to `cuts`, if that is given.
  std::vector<TokenId> encode(std::string_view text, const EncodeOptions& options,
                              std::vector<text::Cut>* cuts = nullptr) const;
  std::vector<TokenId> encode_marked(text::MarkedView source, bool find_special, std::vector<text::Cut>* cuts) const;

  text::TokenModel model;
  text::AddedTokens added_tokens;
  text::Normalizer normalizer;
  text::AddedTokenFinder raw_finder;
  text::AddedTokenFinder normalized_finder;
  text::PreTokenizer pre_tokenizer;
  text::Decoder decoder;
  text::PostProcessor post_processor;
  bool splits_special_tokens;
  /// By their roles: `bos_token`, whether the post-processor adds it or not, `eos_token`, `eot_token` and `eom_token`.
  std::map<std::string, std::string> named_tokens;

  struct LazyIndex {
    std::once_flag once;
    std::shared_ptr<const grammar::TokenIndex> index;
  };
  mutable std::array<LazyIndex, 2> token_indexes;  ///< For grammar::TokenIndex::of.
};

}  // namespace ingot
