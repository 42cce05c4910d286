#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

// The ids of the three parts as one text, of which the middle one is plain.
Ids encode_around(const Tokenizer& tokenizer, const std::string& before, const std::string& plain,
                  const std::string& after) {
  return tokenizer.encode(before + plain + after, {.plain = {{before.size(), before.size() + plain.size()}}});
}

Ids between_start_and_end(const Tokenizer& tokenizer, std::string_view text) {
  Ids ids = tokenizer.encode(text, {.parse_special_tokens = false});
  ids.insert(ids.begin(), 0);
  ids.push_back(1);
  return ids;
}

TEST(PlainRanges, KeepASpecialTokenAsTextThatOverlapsThemByAByte) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const Ids expected = between_start_and_end(tokenizer, "a</s>b");
  EXPECT_EQ(encode_around(tokenizer, "<s>", "a</s>b", "</s>"), expected);
  EXPECT_EQ(encode_around(tokenizer, "<s>", "a<", "/s>b</s>"), expected);
  EXPECT_EQ(encode_around(tokenizer, "<s>a</s", ">b", "</s>"), expected);
}

TEST(PlainRanges, DoNotSplitTheText) {
  const Tokenizer tokenizer = tiny_tokenizer();
  EXPECT_EQ(tokenizer.encode("<s>ingot cools", {.plain = {{1, 1}, {4, 5}, {5, 10}}}),
            tokenizer.encode("<s>ingot cools"));
}

TEST(PlainRanges, LeaveOtherAddedTokensAlone) {
  EXPECT_EQ(encode_around(edited_tokenizer({{"/added_tokens/1/special", false}}), "<s>", "</s>", ""), (Ids{0, 1}));
}

TEST(PlainRanges, CannotHideATokenBesideThemInALongerOne) {
  const Tokenizer tokenizer =
      edited_tokenizer({{"/added_tokens/2", {{"id", 430}, {"content", "<s>a"}, {"special", true}}}});
  EXPECT_EQ(encode_around(tokenizer, "<s>", "a", "</s>"), between_start_and_end(tokenizer, "a"));
}

TEST(PlainRanges, FollowTheTextThroughTheNormalizer) {
  const Tokenizer tokenizer = edited_tokenizer({{"/normalizer", {{"type", "NFKC"}}},
                                                {"/added_tokens/0/normalized", true},
                                                {"/added_tokens/1/normalized", true}});
  for (const char* typed : {"鉄＜/s＞鉄", "ﷺ</s>", "e\u0301e\u0301e\u0301<s>\u1100\u1161"}) {
    EXPECT_EQ(encode_around(tokenizer, "＜s＞", typed, "＜/s＞"), between_start_and_end(tokenizer, typed)) << typed;
  }
}

TEST(PlainRanges, MustBeInOrderAndInsideTheText) {
  const auto with = [](const std::vector<TextRange>& ranges) {
    return [=] { tiny_tokenizer().encode("ingot", {.plain = ranges}); };
  };
  EXPECT_THAT(with({{0, 6}}), fails(ErrorCode::invalid_argument, "[0, 6)", "5 bytes"));
  EXPECT_THAT(with({{3, 2}}), fails(ErrorCode::invalid_argument, "[3, 2)"));
  EXPECT_THAT(with({{0, 3}, {2, 4}}), fails(ErrorCode::invalid_argument, "[2, 4)", "previous"));
}

}  // namespace
}  // namespace ingot::test
