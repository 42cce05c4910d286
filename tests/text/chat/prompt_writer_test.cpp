#include "text/chat/prompt_writer.hpp"

#include <array>
#include <cstdlib>
#include <random>

#include "support/allocations.hpp"
#include "text/chat/render.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

/// A writer must give what a fresh rendering does, however the conversation has changed.
void expect_fresh_prompts(const ChatTemplate& chat_template, int rounds) {
  static const Tokenizer tokenizer = tiny_tokenizer();
  chat::PromptWriter writer{chat_template, tokenizer, 1'000'000};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  const auto words = [&] { return std::array{"a", "b </s>", "<think>c</think>d"}.at(random() % 3); };
  std::vector<Message> messages;
  ChatTemplateOptions options = with_tokens;
  for (int round = 0; round < rounds; ++round) {
    const auto change = messages.size() < 4 ? 0 : random() % 12;
    if (change == 1) messages.resize(messages.size() - 2);
    if (change == 2) messages[random() % messages.size()].content = words();
    if (change == 3) options.variables = Json{{"bos_token", "<s>"}, {"eos_token", words()}}.dump();
    if (change == 0 || change > 3) {
      if (!messages.empty()) messages.push_back({"assistant", words()});
      messages.push_back({"user", words()});
    }
    Ids expected;
    try {
      expected = chat_template.encode(tokenizer, messages, options);
    } catch (const Error& /*refusal*/) {
      EXPECT_THROW(writer.tokens(messages, options), Error);
      continue;
    }
    ASSERT_EQ(writer.tokens(messages, options), expected) << "in round " << round;
  }
}

TEST(PromptWriter, FollowsAllThatAnEarlierPassMayHaveRead) {
  for (const std::string pass :
       {"{{ eos_token }}", "{{ loop.last }}{{ loop.index }}", "{{ loop.length }}", "{{ loop.revindex0 }}",
        "{{ loop.nextitem }}", "{{ messages | length }}", "{{ messages[-1].content }}",
        "{{ messages[loop.index + 1] }}", "{{ messages[2] }}", "{{ count }}", "{{ tell() }}", "{{ tail }}",
        "{{ state.n }}{% set state.n = state.n + 1 %}", "{{ states[0].n }}{% set state.n = count %}",
        "{% if loop.index > 4 %}{% break %}{% endif %}", "{% continue %}{% else %}none",
        "{% for n in messages %}{{ n.role }}{% endfor %}"}) {
    for (const std::string items : {"messages", "messages[::-1]", "messages | map(attribute='content')"}) {
      SCOPED_TRACE(items + pass);
      std::string source =
          "{% set count = messages | length %}{% set tail = messages[-1].content %}{% set state = namespace(n=0) %}"
          "{% set states = [state] %}{% macro tell() %}{{ count }}{% endmacro %}{% for m in ";
      source.append(items).append(" %}{{ m }}").append(pass).append("{% endfor %}{{ state.n }}");
      expect_fresh_prompts(ChatTemplate{source}, 20);
    }
  }
}

TEST(PromptWriter, GivesThePromptsOfWholeTemplates) {
  const char* other_folder = std::getenv("INGOT_CHAT_TEMPLATES");
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator{other_folder ? other_folder : data_path("chat/templates")}) {
    SCOPED_TRACE(file.path());
    expect_fresh_prompts(ChatTemplate{read_file(file)}, 40);
    ++count;
  }
  EXPECT_GT(count, 0);
}

// Rendering or tokenizing a message allocates, so this counts how many of them a turn works on.
TEST(PromptWriter, WorksOnNoMoreMessagesAtALateTurnThanAtAnEarlyOne) {
  const ChatTemplate chat_template{
      "{% for m in messages %}{% if loop.first and messages[0].role != 'system' %}{{ bos_token }}{% endif %}"
      "{{ m.role + ': ' + m.content + eos_token }}{% endfor %}"};
  chat::PromptWriter writer{chat_template, tiny_tokenizer(), 1'000'000};
  std::vector<Message> messages;
  std::vector<std::uint64_t> counts;
  for (int turn = 0; turn < 300; ++turn) {
    messages.insert(messages.end(), {{"assistant", "the café has tin"}, {"user", "and what else?"}});
    counts.push_back(allocations_during([&] { writer.tokens(messages, with_tokens); }));
  }
  EXPECT_LT(counts.back(), 2 * counts[9]);
}

}  // namespace
}  // namespace ingot::test
