#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "fuzz/tokenizer.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

using Strings = std::vector<std::string>;

class Property : public testing::Test {
 protected:
  Strings draw(const Strings& pieces, std::size_t count) {
    Strings drawn(count);
    for (std::string& piece : drawn) piece = pieces[random() % pieces.size()];
    return drawn;
  }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
};

std::string joined(const Strings& pieces) {
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  return text;
}

// The definition: of the rules that apply anywhere in the word, the earliest, at its leftmost place.
Strings merge_by_definition(Strings word, const std::vector<Strings>& merges) {
  for (const Strings& merge : merges) {
    const auto found = std::ranges::search(word, merge);
    if (found.empty()) continue;
    found.front() += found.back();
    word.erase(found.begin() + 1);
    return merge_by_definition(std::move(word), merges);
  }
  return word;
}

TEST_F(Property, CuttingAWordAtItsSeamsChangesNoToken) {
  const Strings letters{"a", "b", "é", "▁", "🔥"};
  for (int round = 0; round < 40; ++round) {
    Strings tokens = letters;
    std::vector<Strings> merges;
    while (merges.size() < 12) {
      const Strings merge = draw(tokens, 2);
      if (std::ranges::count(merges, merge) > 0) continue;
      merges.push_back(merge);
      if (std::ranges::count(tokens, joined(merge)) == 0) tokens.push_back(joined(merge));
    }
    std::ranges::shuffle(merges, random);

    Json steps{{"decoder", {{"type", "Fuse"}}}, {"model", {{"merges", merges}}}};
    for (std::size_t id = 0; id < tokens.size(); ++id) steps["model"]["vocab"][tokens[id]] = id;
    const Tokenizer tokenizer = load_files({{"tokenizer.json", steps}});

    const Strings word = draw(letters, 200);
    Strings result;
    for (const TokenId id : tokenizer.encode(joined(word))) result.push_back(tokens.at(id));
    ASSERT_EQ(result, merge_by_definition(word, merges));
  }
}

TEST_F(Property, DecodingUndoesEncodingInEachFamily) {
  for (const char* family : {"qwen", "mistral", "gemma"}) {
    const Tokenizer tokenizer = family_tokenizer(family);
    for (int round = 0; round < 50; ++round) {
      const std::string text =
          'a' + joined(draw({" ", "\n", "in", "t", "1", "é", "깰", "🔥", "<s>", "<0x41>", "<b>"}, 20));
      ASSERT_EQ(tokenizer.decode(tokenizer.encode(text, {.add_special_tokens = false})), text);
    }
  }
}

TEST_F(Property, AnEditedFolderWorksOrThrowsError) {
  const TemporaryFolder folder;
  constexpr int rounds = 300;
  int working = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string input(round % 4 * 3 + 2, '\0');
    for (char& byte : input) byte = static_cast<char>(random());
    input[1] = static_cast<char>(round);
    input += joined(draw({"a", "b", " ", "▁", "<s>", "é", "e\u0301", "ﬁ", "1"}, 30));
    working += tokenizes_with_edited_seed(folder, input) ? 1 : 0;
  }
  EXPECT_GT(working, rounds / 4);
  EXPECT_LT(working, rounds);
}

}  // namespace
}  // namespace ingot::test
