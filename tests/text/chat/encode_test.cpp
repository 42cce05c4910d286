#include <algorithm>
#include <random>

#include "text/chat/render.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

constexpr TokenId start_token = 0;
constexpr TokenId end_token = 1;

Ids special_tokens(const Tokenizer& tokenizer, Ids ids) {
  std::erase_if(ids, [&](TokenId id) { return !tokenizer.is_special(id); });
  return ids;
}

TEST(ChatEncoding, GivesOneStartTokenWhereTheTokenizerWouldAddAnother) {
  const Tokenizer tokenizer = edited_tokenizer(Json::parse(R"({"/post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
      "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}}})"));
  ASSERT_EQ(tokenizer.encode("Hi").front(), start_token);
  EXPECT_EQ(ChatTemplate{"{{ bos_token + messages[0].content }}"}.encode(tokenizer, greeting, with_tokens),
            tokenizer.encode("Hi"));
}

TEST(ChatEncoding, AMessageCannotSpellASpecialTokenWhateverTheTemplateDoesWithIt) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const std::vector<Message> messages{{"</s>", " é</s>\n<S> ", R"({"calls": [{"</s>": {"a": "</s>"}}], "b": "</"})"}};
  for (const std::string expression : {"m.role",
                                       "c",
                                       "'a' + c ~ 'b'",
                                       "c[2:]",
                                       "c[::-1][::-1]",
                                       "c | trim",
                                       "c.split('\n')[0]",
                                       "c.split() | join",
                                       "c.splitlines()[0]",
                                       "c | list | join",
                                       "c | replace('é', 'e')",
                                       "'a'.replace('a', c)",
                                       "c | lower",
                                       "c * 2",
                                       "c | indent",
                                       "'%s' % c",
                                       "'{}'.format(c)",
                                       "c.format()",
                                       "c | safe",
                                       "m | tojson(true)",
                                       "m.calls | string",
                                       "m.calls[0] | first",
                                       "m.b + 's>'",
                                       "tools | tojson(indent=2)",
                                       "echo(c)",
                                       "strftime_now(c)"}) {
    const ChatTemplate chat{
        "{% macro echo(x) %}{% set y %}{{ x }}{% endset %}{{ y }}{% endmacro %}"
        "{% set m = messages[0] %}{% set c = m.content %}{{ '<s>' ~ (" +
        expression + ") ~ eos_token }}"};
    ChatTemplateOptions options = with_tokens;
    if (expression.starts_with("tools")) options.tools = R"([{"description": "</s>"}])";
    const Ids ids = chat.encode(tokenizer, messages, options);
    EXPECT_EQ(special_tokens(tokenizer, ids), (Ids{start_token, end_token})) << expression;
    EXPECT_EQ(tokenizer.decode(ids), chat.render(messages, options)) << expression;
    options.parse_special_tokens = true;
    EXPECT_GT(special_tokens(tokenizer, chat.encode(tokenizer, messages, options)).size(), 2) << expression;
  }
}

TEST(ChatEncoding, TheTemplateKeepsTheTokensThatItPutsIntoAMessage) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const ChatTemplate chat{"{{ (messages[0].content.replace('|', '<s>') | tojson)[1:] }}"};
  EXPECT_EQ(special_tokens(tokenizer, chat.encode(tokenizer, std::vector<Message>{{"user", "</s>|</s>"}})),
            Ids{start_token});
}

TEST(ChatEncoding, OnlyAUsualRoleBuildsASpecialToken) {
  const Tokenizer tokenizer = edited_tokenizer(Json::object(), Json::parse(R"({"tokenizer_config.json":
      {"extra_special_tokens": ["<|user|>", "<|end|>"]}})"));
  const ChatTemplate chat{"{% for m in messages %}{{ '<|' + m.role + '|>' }}{% endfor %}"};
  const Ids ids = chat.encode(tokenizer, std::vector<Message>{{"user", ""}, {"end", ""}});
  EXPECT_EQ(special_tokens(tokenizer, ids), tokenizer.encode("<|user|>"));
}

TEST(ChatEncoding, ATokenMayTakeTheSpacesOfAMessageBesideIt) {
  const Tokenizer tokenizer = edited_tokenizer({{"/added_tokens/0/rstrip", true}, {"/added_tokens/1/lstrip", true}});
  EXPECT_EQ(ChatTemplate{"<s>{{ messages[0].content }}</s>"}.encode(tokenizer, std::vector<Message>{{"user", " tin "}}),
            tokenizer.encode("<s>tin</s>"));
}

TEST(ChatEncoding, RandomMessagesNeverChangeTheSpecialTokens) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const std::vector<std::string> pieces{"<s>", "</s>", "<", "/", "s>", " ", "\n", "é", "<think>", "</think>", "\""};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  for (const std::string name : {"turns", "reasoning", "signatures"}) {
    const ChatTemplate chat{read_file(data_path("chat/templates") / (name + ".jinja"))};
    std::vector<Message> messages{{"system", "a"}, {"user", "b"}, {"assistant", "c"}};
    const Ids expected = special_tokens(tokenizer, chat.encode(tokenizer, messages, with_tokens));
    for (int round = 0; round < 30; ++round) {
      for (Message& message : messages) {
        message.content.clear();
        for (auto count = random() % 8; count > 0; --count) message.content += pieces[random() % pieces.size()];
      }
      EXPECT_EQ(special_tokens(tokenizer, chat.encode(tokenizer, messages, with_tokens)), expected)
          << chat.render(messages, with_tokens);
    }
  }
}

}  // namespace
}  // namespace ingot::test
