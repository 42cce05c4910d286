#include "text/chat/render.hpp"

namespace ingot::test {
namespace {

class ChatLoading : public testing::Test {
 protected:
  void write(const char* name, std::string_view contents) const { write_file(folder / name, contents); }
  void configure(std::string_view json) const { write("tokenizer_config.json", json); }

  std::string rendered(const ChatTemplateOptions& options = {}) const {
    const std::optional<ChatTemplate> chat = ChatTemplate::load(folder.path());
    return chat ? chat->render(greeting, options) : "no template";
  }

  TemporaryFolder folder;
};

TEST_F(ChatLoading, AModelMayHaveNoTemplate) {
  EXPECT_EQ(rendered(), "no template");
  configure(R"({"chat_template": null})");
  EXPECT_EQ(rendered(), "no template");
  EXPECT_THAT([&] { ChatTemplate::load(folder / "absent"); }, fails(ErrorCode::bad_file, "absent", "no such folder"));
}

TEST_F(ChatLoading, ATemplateFileComesAheadOfAnInlineTemplate) {
  configure(R"({"chat_template": "inline"})");
  EXPECT_EQ(rendered(), "inline");
  write("chat_template.jinja", "file");
  EXPECT_EQ(rendered(), "file");
  configure("{}");
  EXPECT_EQ(rendered(), "file");
}

TEST_F(ChatLoading, AProcessorsTemplateServesWhereTheTokenizerHasNone) {
  write("processor_config.json", R"({"chat_template": "oldest"})");
  EXPECT_EQ(rendered(), "oldest");
  write("chat_template.json", R"({"chat_template": "{{ eos_token }}"})");
  configure(R"({"chat_template": "", "eos_token": "E"})");
  EXPECT_EQ(rendered(), "E");
}

TEST_F(ChatLoading, ToolsSelectTheTemplateNamedForThem) {
  configure(R"({"chat_template": [{"template": "tools", "name": "tool_use"}, {"name": "rag", "template": "{% odd %}"},
                                  {"name": "default", "template": "plain"}]})");
  EXPECT_EQ(rendered(), "plain");
  EXPECT_EQ(rendered({.tools = "[]"}), "tools");

  write("additional_chat_templates/tool_use.jinja", "tools from a file");
  EXPECT_EQ(rendered({.tools = "[]"}), "tools from a file");
  EXPECT_THAT([&] { rendered(); }, fails(ErrorCode::invalid_argument, "\"default\""));
  write("chat_template.jinja", "plain from a file");
  EXPECT_EQ(rendered(), "plain from a file");
}

TEST_F(ChatLoading, SpecialTokensAreVariables) {
  write("chat_template.jinja", "{{ [bos_token, eos_token, pad_token, image_token, add_bos_token] | join('|') }}");
  configure(R"({"bos_token": {"__type": "AddedToken", "content": "B"}, "eos_token": "E", "pad_token": null,
                "add_bos_token": true, "extra_special_tokens": {"image_token": "I"}})");
  EXPECT_EQ(rendered(), "B|E||I|");
  EXPECT_EQ(rendered({.variables = R"({"bos_token": "mine"})"}), "mine|E||I|");

  write("special_tokens_map.json", R"({"eos_token": {"content": "older"}})");
  EXPECT_EQ(rendered(), "B|older||I|");
  configure(R"({"added_tokens_decoder": {}, "eos_token": "E", "tokenizer_class": "LlamaTokenizerFast"})");
  EXPECT_EQ(rendered(), "<s>|E|||");
}

TEST_F(ChatLoading, FilesSavedOnWindowsActAsCleanOnes) {
  configure("\xEF\xBB\xBF{\r\n\"bos_token\": \"B\"\r\n}\r\n");
  write("chat_template.jinja", "\xEF\xBB\xBF{% if true %}\r\n{{ bos_token }}\r\n{% endif %}\r\né\r\n");
  EXPECT_EQ(rendered(), "B\né");
}

TEST_F(ChatLoading, AFaultNamesItsFile) {
  const auto loading = [&] { ChatTemplate::load(folder.path()); };
  configure(R"({"chat_template": [7]})");
  EXPECT_THAT(loading, fails(ErrorCode::bad_file, "tokenizer_config.json", "named templates"));
  configure(R"({"chat_template": "\n{{ a | wordwrap }}"})");
  EXPECT_THAT(loading, fails(ErrorCode::unsupported, "tokenizer_config.json", "line 2", "wordwrap"));
  write("chat_template.jinja", "caf\xE9");
  EXPECT_THAT(loading, fails(ErrorCode::bad_file, "chat_template.jinja", "line 1: not UTF-8"));
}

TEST(Conversations, KeepOtherMembersInTheirOrder) {
  const Conversation conversation = Conversation::parse(
      "\xEF\xBB\xBF{\"tools\": [{\"z\": 1.0, \"a\": 2}],\r\n"
      R"("messages": [{"content": "é", "role": "user"}, {"role": "assistant", "z": [], "a": 1}],
         "model": "ignored", "chat_template_kwargs": {"enable_thinking": false}})");
  EXPECT_EQ(conversation.messages,
            (std::vector<Message>{{"user", "é"}, {"assistant", "", R"({"content": null, "z": [], "a": 1})"}}));
  EXPECT_EQ(conversation.options.tools, R"([{"z": 1.0, "a": 2}])");
  EXPECT_EQ(conversation.options.variables, R"({"enable_thinking": false})");
}

TEST(Conversations, FollowOrRefuseEachMemberOfARequest) {
  const auto parse = [](const std::string& members) {
    return Conversation::parse(R"({"messages": [], )" + members + '}');
  };
  const GenerateOptions options = parse(R"("temperature": 1, "top_p": 0.5, "top_k": -1, "seed": 7, "stop": ["a", "b"],
      "max_completion_tokens": 9, "stream": true, "tool_choice": "auto", "presence_penalty": 0, "logit_bias": {},
      "response_format": {"type": "text"}, "audio": null)")
                                      .generation;
  EXPECT_EQ(std::tie(options.temperature, options.top_p, options.top_k, options.seed, options.max_tokens),
            std::tuple(1.0, 0.5, 0, 7U, 9));
  EXPECT_THAT(options.stop, testing::ElementsAre("a", "b"));
  for (const std::string member :
       {R"("tool_choice": "any")", R"("response_format": {"type": "xml"})", R"("reasoning_effort": "some")",
        R"("n": 2)", R"("documents": [1])", R"("system": "a")"}) {
    EXPECT_THAT([&] { parse(member); }, fails(ErrorCode::unsupported, member.substr(0, member.find(':'))));
  }
  EXPECT_THAT([&] { parse(R"("stop": [1])"); }, fails(ErrorCode::bad_file, "\"stop\""));
}

TEST(Conversations, TakeTheFormOfTheirReplies) {
  const auto parse = [](const std::string& members) {
    return Conversation::parse(R"({"messages": [], )" + members + '}');
  };
  for (const char* member : {R"("response_format": {"type": "json_schema", "json_schema": {"schema": {"const": 7}}})",
                             R"("response_format": {"type": "json_object", "schema": {"const": 7}})",
                             R"("json_schema": {"const": 7}, "grammar": "", "response_format": {"type": "text"})",
                             R"("regex": "[67]")", R"("choice": ["6", "7"])", R"("grammar": "root ::= \"7\"")"}) {
    const Grammar grammar = parse(member).generation.grammar.value_or(Grammar::json());
    EXPECT_TRUE(grammar.matches("7") && !grammar.matches("8")) << member;
  }
  EXPECT_THAT([&] { parse(R"("regex": "a", "choice": ["a"])"); }, fails(ErrorCode::bad_file, "regex", "choice"));
  EXPECT_THAT([&] { parse(R"("regex": "(")"); }, fails(ErrorCode::invalid_argument, "\"regex\""));

  const GenerateOptions named =
      parse(R"("tool_choice": {"type": "function", "function": {"name": "a"}}, "parallel_tool_calls": false)")
          .generation;
  EXPECT_EQ(std::tie(named.required_tool, named.parallel_tool_calls), std::tuple("a", false));
  EXPECT_EQ(parse(R"("tool_choice": "none")").generation.tool_choice, ToolChoice::none);
  EXPECT_EQ(parse(R"("chat_template_kwargs": {"enable_thinking": true}, "reasoning_effort": "none")").options.variables,
            R"({"enable_thinking": true, "reasoning_effort": "none"})");
}

TEST(Conversations, AFaultNamesItsCause) {
  const auto parsing = [](std::string_view json) { return [json] { Conversation::parse(json, "talk.json"); }; };
  EXPECT_THAT(parsing("[{"), fails(ErrorCode::bad_file, "talk.json", "not valid JSON"));
  EXPECT_THAT(parsing("\xFF\xFE["), fails(ErrorCode::bad_file, "talk.json", "not UTF-8"));
  EXPECT_THAT(parsing("{}"), fails(ErrorCode::bad_file, "a list of messages"));
  EXPECT_THAT(parsing(R"([{"role": "user"}, "Hi"])"), fails(ErrorCode::bad_file, "message 2", "role"));
  EXPECT_THAT(parsing(R"({"messages": [], "tools": {}})"), fails(ErrorCode::bad_file, "\"tools\" is not a list"));
  EXPECT_THAT(parsing(R"({"messages": [], "documents": [{}]})"), fails(ErrorCode::unsupported, "documents"));
  EXPECT_THAT(parsing("[18446744073709551616]"), fails(ErrorCode::unsupported, "64 bits"));
}

}  // namespace
}  // namespace ingot::test
