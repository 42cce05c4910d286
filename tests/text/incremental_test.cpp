#include <gtest/gtest.h>

#include <random>

#include "text/incremental_encoder.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

TEST(IncrementalEncoder, GivesTheTokensOfTheWholeTextAfterAnyEdit) {
  const std::vector<std::string> parts{"<s>", "</s>", "<|im_start|>", "<bos>", "[INST]", "<", "s>",
                                       "the", " ",    "\n",           "é"};
  const Json strips{{"/added_tokens/0/lstrip", true}, {"/added_tokens/1/rstrip", true}};
  const Json stands_alone{{"/added_tokens/0/single_word", true}, {"/added_tokens/1/normalized", true}};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  for (const Tokenizer& tokenizer : {edited_tokenizer(strips), edited_tokenizer(stands_alone), family_tokenizer("qwen"),
                                     family_tokenizer("mistral"), family_tokenizer("gemma")}) {
    text::IncrementalEncoder encoder{tokenizer};
    std::vector<std::pair<std::string, bool>> pieces;  // Each is plain or not.
    for (int round = 0; round < 200; ++round) {
      pieces.resize(round % 40 == 0 ? 0 : pieces.size() - std::min<std::size_t>(pieces.size(), random() % 4));
      for (auto count = random() % 9; count > 0; --count) {
        pieces.emplace_back(parts[random() % parts.size()], random() % 5 == 0);
      }
      if (!pieces.empty() && round % 7 == 0) pieces[random() % pieces.size()].second = round % 2 == 0;
      std::string text;
      std::vector<TextRange> plain;
      for (const auto& [piece, is_plain] : pieces) {
        if (is_plain) plain.push_back({text.size(), text.size() + piece.size()});
        text += piece;
      }
      ASSERT_EQ(encoder.encode(text, plain, std::nullopt),
                tokenizer.encode(text, {.add_special_tokens = false, .plain = plain}))
          << text;
    }
  }
}

}  // namespace
}  // namespace ingot::test
