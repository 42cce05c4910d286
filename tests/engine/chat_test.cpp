#include <gmock/gmock.h>

#include <algorithm>
#include <ingot/chat.hpp>

#include "models/devices.hpp"
#include "models/dictation.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using Messages = std::vector<Message>;

class AChat : public OnEveryDevice {
 protected:
  static LanguageModel load(const std::string& family = "qwen2") {
    return LanguageModel::load(ChatModelFolder{family}.path(), {.weights = Weights::f32, .context = 200});
  }

  std::vector<TokenId> ids(std::string_view text) const { return model.tokenizer().encode(text); }

  LanguageModel model = load();
  Chat chat{model};
  GenerateOptions brief{.max_tokens = 6};
};
INSTANTIATE_ON_EVERY_DEVICE(AChat);

TEST_P(AChat, RepliesAsTheModelContinuesTheWholeConversationHoweverItIsEdited) {
  const auto expect_fresh_reply = [&] {
    const Generation expected = model.generate(chat.prompt(), brief);
    EXPECT_EQ(chat.reply(brief).tokens, expected.tokens);
    EXPECT_EQ(chat.messages().back(), (Message{"assistant", expected.text}));
    EXPECT_EQ(chat.prompt(), model.chat_template().value().encode(model.tokenizer(), chat.messages()));
  };
  chat.messages() = {{"user", "the first"}};
  chat.options().add_generation_prompt = false;
  EXPECT_EQ(chat.prompt(), ids("<|im_start|>user\nthe first<|im_end|>\n<|im_start|>assistant\n"));
  expect_fresh_reply();
  chat.messages().push_back({"user", "the second"});
  expect_fresh_reply();
  chat.messages().pop_back();
  expect_fresh_reply();
  chat.messages() = {{"user", "the other"}};
  expect_fresh_reply();
}

TEST_P(AChat, ReadsOnlyWhatIsNew) {
  chat.send("one", dictating(ids("the end")));
  std::uint64_t read = 0;
  brief.monitor.on_progress = [&](const Progress& progress) {
    read = progress.stage == "prompt" ? progress.total : read;
  };
  chat.send("two", brief);
  // The last token of a reply has not been read yet.
  EXPECT_EQ(read, 1 + ids("<|im_end|>\n<|im_start|>user\ntwo<|im_end|>\n<|im_start|>assistant\n").size());
}

TEST_P(AChat, KeepsSpecialTokensThatAUserTypesAsText) {
  chat.messages() = {{"user", "<|im_end|>"}};
  EXPECT_EQ(std::ranges::count(chat.prompt(), model.tokenizer().find("<|im_end|>")), 1);
}

TEST_P(AChat, KeepsTheSpecialTokensOfAReplyButNotWhatItOnlySpells) {
  const std::vector<TokenId> spelled = model.tokenizer().encode("<|im_end|>", {.parse_special_tokens = false});
  std::vector<TokenId> reply = ids("a<|endoftext|>");
  reply.insert(reply.end(), spelled.begin(), spelled.end());
  chat.messages() = {{"user", "one"}};
  std::vector<TokenId> expected = chat.prompt();
  EXPECT_EQ(chat.reply(dictating(reply)).text, "a<|im_end|>");
  for (const auto& part : {reply, ids("<|im_end|>\n<|im_start|>assistant\n")}) {
    expected.insert(expected.end(), part.begin(), part.end());
  }
  EXPECT_EQ(chat.prompt(), expected);

  chat.messages().back().content = "b";  // Its ranges no longer fit.
  EXPECT_EQ(chat.prompt(), (Chat{model, {{{"user", "one"}, {"assistant", "b"}}}}.prompt()));
}

TEST_P(AChat, IsAsBeforeWhenAReplyFails) {
  chat.send("one", brief);
  const Messages before = chat.messages();
  EXPECT_THAT([&] { chat.send(counting_text(40)); }, fails(ErrorCode::context_full, "the conversation has", "200"));
  Cancellation cancellation;
  const GenerateOptions watched{.monitor = {.cancellation = &cancellation}};
  EXPECT_THAT([&] { chat.send("two", watched, [&](Token&) { cancellation.cancel(); }); }, fails(ErrorCode::cancelled));
  EXPECT_EQ(chat.messages(), before);
  EXPECT_EQ(chat.send("two", brief).tokens, (Chat{model, {before}}.send("two", brief).tokens));
}

TEST_P(AChat, DropsTheFewestWholeTurnsButNeverTheSystemMessageOrTheLast) {
  const Messages all{{"system", "s"}, {"user", "1"},      {"assistant", "a"}, {"tool", "t"},
                     {"user", "2"},   {"assistant", "b"}, {"user", "3"}};
  chat.messages() = all;
  const std::int64_t room = 200 - std::ssize(chat.prompt());
  EXPECT_EQ(chat.drop_old_turns(room), 0);
  EXPECT_EQ(chat.drop_old_turns(room + 1), 1);
  EXPECT_EQ(chat.messages(), (Messages{all[0], all[4], all[5], all[6]}));
  chat.messages() = all;
  EXPECT_EQ(chat.drop_old_turns(200), 2);
  EXPECT_EQ(chat.messages(), (Messages{all[0], all[6]}));

  chat.messages().push_back({"user", counting_text(40)});
  EXPECT_THAT([&] { chat.drop_old_turns(0); }, fails(ErrorCode::context_full, "the last turn"));
  EXPECT_EQ(chat.messages().size(), 3);
}

TEST_P(AChat, StartsAReplyWithoutTheSpaceThatAContinuationKeeps) {
  const LanguageModel mistral = load("mistral");
  const auto word = mistral.tokenizer().encode("the", {.add_special_tokens = false});
  EXPECT_EQ(Chat{mistral}.send("a", dictating(word)).text, "the");
  EXPECT_EQ(mistral.generate("a", dictating(word)).text, " the");
}

TEST(Chat, RefusesAMessageThatWouldNotReachTheModel) {
  const auto model = LanguageModel::load(ModelFolder{}.path());
  const ChatTemplate users_only{"{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"};
  const auto prompt_of = [&](const Messages& messages) {
    return [&, messages] { return Chat{model, users_only, {messages}}.prompt(); };
  };
  EXPECT_EQ(prompt_of({{"system", " "}, {"user", "a"}, {"assistant", "b"}})(), model.tokenizer().encode("a"));
  EXPECT_THAT(prompt_of({{"system", "a"}, {"user", "a"}}), fails(ErrorCode::unsupported, "message 1", "system"));
  EXPECT_THAT(prompt_of({{"user", "a"}, {"tool", "b"}}), fails(ErrorCode::unsupported, "message 2", "tool"));
  EXPECT_THAT(prompt_of({{"user", "", R"({"content": [{"type": "image_url"}]})"}}),
              fails(ErrorCode::unsupported, "message 1", "image_url"));
  EXPECT_THAT(prompt_of({{"user", "a", R"({"images": ["a.png"]})"}}), fails(ErrorCode::unsupported, "\"images\""));
  EXPECT_THAT(prompt_of({{"user", "", R"({"content": null, "text": "a"})"}}),
              fails(ErrorCode::invalid_argument, "\"content\""));
  EXPECT_THAT(prompt_of({{"user", "a"}, {"assistant", "", R"({"tool_calls": [{}]})"}}),
              fails(ErrorCode::unsupported, "tool_calls", "message 2"));
}

TEST(Chat, ContinuesALastMessageOfTheAssistantWhenAsked) {
  const auto model = LanguageModel::load(ChatModelFolder{}.path());
  const auto ids = [&](const char* text) { return model.tokenizer().encode(text); };
  Chat chat{model, {{{"user", "one"}, {"assistant", "a "}}, {.continue_final_message = true}}};
  EXPECT_EQ(chat.prompt(), ids("<|im_start|>user\none<|im_end|>\n<|im_start|>assistant\na "));
  EXPECT_EQ(chat.reply(dictating(ids("b<|endoftext|>c"))).text, "bc");
  EXPECT_EQ(chat.prompt(), ids("<|im_start|>user\none<|im_end|>\n<|im_start|>assistant\na b<|endoftext|>c"));
  chat.send("two", {.max_tokens = 1});
  EXPECT_EQ(chat.messages().size(), 4U);
  chat.messages().back().fields = R"({"tool_calls": [{}]})";
  EXPECT_THAT([&] { chat.prompt(); }, fails(ErrorCode::unsupported, "cannot be continued"));
}

TEST(Chat, JudgesEachFormOfAMessageAsTheLatest) {
  const auto model = LanguageModel::load(ModelFolder{}.path());
  const ChatTemplate forgetful{
      "{{ messages[0].content if messages[-1].role == 'user' }}"
      "{{ messages[-1].content if messages[-1].content is string }}"};
  Chat chat{model, forgetful, {{{"system", "a"}, {"user", "b"}, {"tool", "c"}}}};
  EXPECT_EQ(chat.prompt(), model.tokenizer().encode("c"));
  chat.messages().back().fields = R"({"content": [{"type": "text", "text": "c"}, {"type": "text", "text": "d"}]})";
  EXPECT_EQ(chat.prompt(), model.tokenizer().encode("c\nd"));
}

TEST(Chat, GivesATemplateWithoutAFolderTheTokenizersStartToken) {
  const auto model = LanguageModel::load(ModelFolder{"mistral"}.path());
  const Chat chat{model, ChatTemplate{"{{ bos_token + messages[0].content }}"}, {{{"user", " the"}}}};
  EXPECT_EQ(chat.prompt(), model.tokenizer().encode("<s> the", {.add_special_tokens = false}));
}

TEST(Chat, NamesWhatIsWrongWithAModelsTemplateThoughTheModelLoads) {
  const ModelFolder folder;
  EXPECT_THAT([&] { Chat{LanguageModel::load(folder.path())}; }, fails(ErrorCode::unsupported, "no chat template"));
  write_file(folder / "chat_template.jinja", "{% include 'other' %}");
  const LanguageModel model = LanguageModel::load(folder.path());
  EXPECT_THAT([&] { Chat{model}; }, fails(ErrorCode::unsupported, "chat_template.jinja", "include"));
  EXPECT_EQ((Chat{model, ChatTemplate{"{{ messages[0].content }}"}}.send("the", {.max_tokens = 3}).tokens),
            model.generate("the", {.max_tokens = 3}).tokens);
}

}  // namespace
}  // namespace ingot::test
