#include <gmock/gmock.h>

#include <limits>

#include "text/byte_level.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

class Decode : public testing::Test {
 protected:
  TokenId token_of(std::string_view bytes) const {
    std::string spelling;
    text::append_byte_level_spelling(spelling, bytes);
    return tokenizer.find(spelling).value_or(-1);
  }

  std::string decode_byte_by_byte(std::string_view bytes) const {
    Ids ids;
    for (const char& byte : bytes) ids.push_back(token_of({&byte, 1}));
    return tokenizer.decode(ids);
  }

  Tokenizer tokenizer = tiny_tokenizer();
};

TEST_F(Decode, HoldsBackAnEmojiSpreadOverTwoTokens) {
  TokenDecoder decoder{edited_tokenizer({{"/model/vocab/aðŁĶ", 500}, {"/model/vocab/¥b", 501}})};
  EXPECT_EQ(decoder.push(500), "a");
  EXPECT_EQ(decoder.push(501), "🔥b");
  EXPECT_EQ(decoder.finish(), "");
}

TEST_F(Decode, EndsAnUnfinishedCharacterWithOneReplacementAndStartsAfresh) {
  TokenDecoder decoder{tokenizer};
  EXPECT_EQ(decoder.push(token_of("\xE2")), "");
  EXPECT_EQ(decoder.push(token_of("\x82")), "");
  EXPECT_EQ(decoder.finish(), "\uFFFD");
  EXPECT_EQ(decoder.push(token_of("a")), "a");
}

// The examples of the Unicode Standard, section 3.9, "U+FFFD Substitution of Maximal Subparts".
TEST_F(Decode, ReplacesInvalidBytesAsUnicodeRecommends) {
  EXPECT_EQ(decode_byte_by_byte("\xC0\xAF\xE0\x80\xBF\xF0\x81\x82Z"), "��������Z");
  EXPECT_EQ(decode_byte_by_byte("\xED\xA0\x80\xED\xBF\xBF\xED\xAFZ"), "��������Z");
  EXPECT_EQ(decode_byte_by_byte("\xF4\x91\x92\x93\xFFY\x80\xBFZ"), "�����Y��Z");
  EXPECT_EQ(decode_byte_by_byte("\xE1\x80\xE2\xF0\x91\x92\xF1\xBFZ"), "����Z");
}

TEST_F(Decode, FitsTheWorstTokenInTheBufferThatItStartedWith) {
  TokenDecoder decoder{edited_tokenizer({{"/model/vocab/ÿÿÿÿÿÿÿÿÿÿÿÿ", 500}})};
  const char* buffer = decoder.push(token_of("a")).data();
  decoder.push(token_of("\xE2"));
  const std::string_view text = decoder.push(500);
  EXPECT_EQ(text, "�������������");
  EXPECT_EQ(static_cast<const void*>(text.data()), buffer);
}

TEST_F(Decode, SkipsSpecialTokensOnlyWhenAskedEvenInsideACharacter) {
  const Ids ids{token_of("\xC3"), 0, token_of("\xA9"), 1};
  EXPECT_EQ(tokenizer.decode(ids), "�<s>�</s>");
  EXPECT_EQ(tokenizer.decode(ids, {.skip_special_tokens = true}), "é");
}

TEST_F(Decode, GivesNothingForAnIdThatNoTokenHas) {
  const Tokenizer with_gap = edited_tokenizer({{"/model/vocab/Ġlast", 600}});
  EXPECT_EQ(with_gap.size(), 601);
  EXPECT_EQ(with_gap.bytes(600), " last");
  for (const TokenId id : {-1, 599, 601, std::numeric_limits<TokenId>::max()}) {
    EXPECT_EQ(with_gap.bytes(id), "");
    EXPECT_FALSE(with_gap.is_special(id));
  }
}

}  // namespace
}  // namespace ingot::test
