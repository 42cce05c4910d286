// A recurrent layer cannot go back to any position, so a chat needs its state where the next prompt will differ.
#include <gmock/gmock.h>

#include <ingot/chat.hpp>
#include <ingot/engine.hpp>

#include "models/dictation.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

/// As Qwen3.5's does, it opens the reasoning for the model, and leaves out that of earlier turns.
constexpr auto dropping_template = R"({% for m in messages %}
{{- '<s>' + m.role + '\n' + m.content.split('</think>')[-1].lstrip('\n') + '</s>\n' }}
{%- endfor %}{% if add_generation_prompt %}{{ '<s>assistant\n<think>\n' }}{% endif %})";
constexpr auto keeping_template = R"({% for m in messages %}{{ '<s>' + m.role + '\n' + m.content + '</s>\n' }}
{%- endfor %}{% if add_generation_prompt %}{{ '<s>assistant\n' }}{% endif %})";

class HybridChat : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  LanguageModel load() const {
    const SeededFolder folder{std::get<0>(GetParam()), {{"max_position_embeddings", 4000}}};
    write_file(folder / "chat_template.jinja", drops ? dropping_template : keeping_template);
    return LanguageModel::load(folder.path(), {.device = Device::cpu()});
  }

  GenerateOptions replying() const {
    std::vector<TokenId> tokens =
        model.tokenizer().encode((drops ? std::string(90, 'x') + "</think>\n\n" : "") + answer);
    tokens.push_back(1);
    GenerateOptions options = dictating(tokens);
    options.logprobs = 2;
    return options;
  }

  /// What follows the ninth question: the ninth answer where it now stands without its reasoning, and the tenth
  /// question.
  void expect_only_the_new_part_read(const Generation& ninth, const Generation& tenth) const {
    const std::int64_t opening = drops ? std::ssize(model.tokenizer().encode("assistant\n<think>\n")) + 1 : 0;
    const std::int64_t replied = drops ? 0 : std::ssize(ninth.tokens) - 1;
    EXPECT_GT(ninth.prompt_tokens, 500);
    EXPECT_GE(tenth.cached_tokens, ninth.prompt_tokens - opening + replied);
  }

  bool drops = std::get<1>(GetParam());
  std::string question = "How hot is the tin, and when will it cool?";
  std::string answer = "It is 232 degrees, and cools by noon.";
  LanguageModel model = load();
};

INSTANTIATE_TEST_SUITE_P(, HybridChat, testing::Combine(testing::Values("qwen3_5_text", "lfm2"), testing::Bool()),
                         [](const auto& test) {
                           return std::get<0>(test.param) + (std::get<1>(test.param) ? "_dropping" : "_keeping");
                         });

TEST_P(HybridChat, ReadsOnlyWhatIsNewInItsTenthTurn) {
  Chat chat{model};
  std::vector<Generation> replies;
  while (replies.size() < 10) replies.push_back(chat.send(question, replying()));
  expect_only_the_new_part_read(replies[8], replies[9]);
}

TEST_P(HybridChat, DoesSoInAnEngineAndGivesTheResultsOfAFreshRead) {
  Engine engine{model};
  Request request{.generation = replying()};
  std::vector<Generation> replies;
  while (replies.size() < 10) {
    if (!replies.empty()) request.messages.push_back({"assistant", replies.back().text});
    request.messages.push_back({"user", question});
    replies.push_back(engine.submit(request).wait());
  }
  EXPECT_EQ(replies[9].text, answer);
  expect_only_the_new_part_read(replies[8], replies[9]);
  EXPECT_TRUE(Engine{model}.submit(request).wait().logprobs == replies[9].logprobs);
}

}  // namespace
}  // namespace ingot::test
