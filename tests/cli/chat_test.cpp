// The commands that apply a chat template, beside the library's Chat.
#include <gmock/gmock.h>

#include <chrono>
#include <csignal>
#include <ingot/chat.hpp>
#include <ingot/trainable_model.hpp>
#include <sstream>
#include <thread>

#include "cli/pseudo_terminal.hpp"

namespace ingot::test {
namespace {

class Talking : public testing::Test {
 protected:
  using Arguments = std::vector<std::string>;
  using Ids = std::vector<TokenId>;

  Arguments command(const std::string& name, const Arguments& more, const std::string& max_tokens = "5") const {
    Arguments words{name, folder_.path(), "--device", "cpu", "--max-tokens", max_tokens};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  std::string saved(const std::string& name, const std::string& text) const {
    write_file(folder_ / name, text);
    return folder_ / name;
  }

  Outcome chat_on(const std::string& input, const Arguments& more) const {
    return Process{{"sh", "-c", R"(exec "$@" <"$0")", saved("input", input)}, command("chat", more)}.wait();
  }

  static std::vector<Ids> replies_in(const std::string& lines) {
    std::vector<Ids> replies;
    std::istringstream stream{lines};
    for (std::string line; std::getline(stream, line);) replies.push_back(Json::parse(line).at("tokens"));
    return replies;
  }

  Ids send(const std::string& text) { return chat_.send(text, {.max_tokens = 5}).tokens; }

  ChatModelFolder folder_;
  LanguageModel model_ = LanguageModel::load(folder_.path(), {.device = Device::cpu()});
  Chat chat_{model_};
};

TEST_F(Talking, RunAppliesTheTemplateUnlessRaw) {
  const Ids reply = send("the <|im_end|>");
  EXPECT_EQ(ingot_json(command("run", {"the <|im_end|>"})).at("tokens"), reply);
  EXPECT_EQ(ingot_json(command("run", {"--file", saved("é é.txt", "\xEF\xBB\xBFthe <|im_end|>")})).at("tokens"), reply);
  const std::string whole = "<|im_start|>user\nthe<|im_end|>\n<|im_start|>assistant\n";
  EXPECT_EQ(ingot_json(command("run", {whole, "--raw"})), ingot_json(command("run", {"the"})));
}

TEST_F(Talking, RunTakesASystemMessageEarlierMessagesAndVariables) {
  chat_.messages() = {{"system", "new"}, {"user", "a"}, {"assistant", "b"}};
  chat_.options().variables = R"({"opening": "so"})";
  const std::string file = saved("messages.json", R"([{"role": "system", "content": "old"},
      {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])");
  const Arguments more{"c", "--system", "new", "--messages", file, "--variables", chat_.options().variables};
  EXPECT_EQ(ingot_json(command("run", more)).at("tokens"), send("c"));
  EXPECT_EQ(run_ingot(command("run", {"c", "--raw", "--system", "new"})).status, 2);
}

TEST_F(Talking, TokenizeGivesTheTokensOfMessagesSavedOnWindows) {
  const std::string file = saved("m.json", "\xEF\xBB\xBF[{\"content\": \"a<|im_end|>\",\r\n\"role\": \"user\"}]\r\n");
  EXPECT_EQ(ingot_json({"tokenize", folder_.path(), "--messages", file}).at("ids"),
            model_.tokenizer().encode("<|im_start|>user\na<|im_end|><|im_end|>\n<|im_start|>assistant\n"));
}

TEST_F(Talking, ChatNeedsATemplate) {
  const Outcome outcome = run_ingot({"chat", ModelFolder{}.path()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("no chat template; `ingot run`"));
}

TEST_F(Talking, ChatFollowsLinesAndCommandsFromAPipe) {
  const Outcome outcome =
      chat_on("\xEF\xBB\xBFone\r\n\r\n\"\"\"two\n\nlines\n\"\"\"\n/retry\n/clear\none\n/exit\nmore\n", {"--json"});
  const Ids first = send("one");
  const Ids second = send("two\n\nlines");
  EXPECT_THAT(replies_in(outcome.out), testing::ElementsAre(first, second, second, first));
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(Talking, ChatTellsCommandsAndQuotesFromText) {
  const Outcome outcome = chat_on(R"("""a""" b)"
                                  "\n  \n\"\"\"\n/exit\n\"\"\" \n/quit \nmore\n",
                                  {"--json"});
  EXPECT_EQ(replies_in(outcome.out), (std::vector{send(R"("""a""" b)"), send("/exit")}));
  EXPECT_EQ(chat_on("", {"--variables", "{bad"}).status, 2);
}

TEST_F(Talking, ChatAnswersTheLastOfItsEarlierMessages) {
  const std::string file = saved("m.json", R"([{"role": "user", "content": "a"}])");
  EXPECT_THAT(replies_in(chat_on("", {"--json", "--messages", file}).out), testing::ElementsAre(send("a")));
}

TEST_F(Talking, AnAdapterBringsItsOwnTemplate) {
  const TemporaryFolder adapter;
  TrainableModel::load(folder_.path(), {.lora = LoraOptions{2}}).save(adapter.path());
  write_file(adapter / "chat_template.jinja", "the {{ messages[0].content }}");
  const std::string file = saved("m.json", R"([{"role": "user", "content": "a"}])");
  const Ids expected = model_.tokenizer().encode("the a");
  EXPECT_EQ(ingot_json({"tokenize", adapter.path(), "--messages", file}).at("ids"), expected);
  EXPECT_EQ((Chat{LanguageModel::load(folder_.path(), {.adapter = adapter.path()}),
                  Conversation{.messages = {Message{"user", "a"}}}}
                 .prompt()),
            expected);
}

TEST_F(Talking, ChatSaysWhenItDropsOldTurns) {
  const Outcome outcome = chat_on("one\ntwo\nthree\nfour\nfive\n", {"--json", "--context", "80"});
  EXPECT_EQ(replies_in(outcome.out).size(), 5);
  EXPECT_THAT(outcome.err, testing::HasSubstr("the context of 80 tokens is full, so the oldest"));
}

TEST_F(Talking, ChatEditsLinesKeepsHistoryAndOutlivesCtrlCAndALongMessageInATerminal) {
  PseudoTerminal terminal;
  Process process{terminal.launcher(), command("chat", {"--json", "--context", "150"})};
  const auto enter = [&](const std::string& keys) {
    terminal.type(keys + '\r');
    terminal.await_prompt();
  };
  terminal.await_prompt();
  terminal.type("given up\x03");
  terminal.await_prompt();
  enter("afé\tx\177\001c");  // Backspace, and Ctrl-A.
  enter("\020");             // Ctrl-P.
  terminal.type(std::string(200, '#') + '\r');
  terminal.await("the conversation is as it was");
  terminal.await_prompt();
  enter("last");
  terminal.type("\x04");
  const Outcome outcome = process.wait();
  EXPECT_EQ(replies_in(outcome.out), (std::vector{send("café\t"), send("café\t"), send("last")}));
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(Talking, CtrlCStopsAReplyAndTheChatGoesOn) {
  folder_.patch("config.json", {{"max_position_embeddings", 1'000'000}});
  write_file(folder_ / "generation_config.json", R"({"min_new_tokens": 900000})");
  PseudoTerminal terminal;
  Process process{terminal.launcher(), command("chat", {}, "900000")};
  terminal.await_prompt();
  terminal.type("one\r");
  for (int i = 0; i < 12'000 && process.out_so_far().empty(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  process.send(SIGINT);
  terminal.await("> ");
  terminal.type("/exit\r");
  const Outcome outcome = process.wait();
  EXPECT_GT(outcome.out.size(), 1);
  EXPECT_EQ(outcome.status, 0);
}

}  // namespace
}  // namespace ingot::test
