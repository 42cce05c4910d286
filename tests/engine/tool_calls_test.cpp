#include <regex>

#include "engine/scripted.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

const std::string order_json = R"({"zip": "02134", "bars": 7})";

/// What each family's own template writes for the same calls.
struct FormatCase {
  std::string format;
  std::string one_call;
  std::string two_calls;
  std::string arguments = order_json;

  friend std::ostream& operator<<(std::ostream& out, const FormatCase& named) { return out << named.format; }
};

const std::string order_xml =
    "<tool_call>\n<function=order>\n<parameter=zip>\n02134\n</parameter>\n<parameter=bars>\n7\n</parameter>\n"
    "</function>\n</tool_call>";
const std::string order_tagged = "<tool_call>\n{\"name\": \"order\", \"arguments\": " + order_json + "}\n</tool_call>";
const std::string order_gemma = R"(<|tool_call>call:order{bars:7,zip:<|"|>02134<|"|>}<tool_call|>)";
const std::string order_entry = R"({"name": "order", "arguments": )" + order_json;
const std::string status_entry = R"({"name": "order.status", "arguments": {})";

const std::vector<FormatCase> format_cases{
    {"qwen_json", order_tagged, order_tagged + "\n<tool_call>\n" + status_entry + "}\n</tool_call>"},
    {"qwen_xml", order_xml, order_xml + "\n<tool_call>\n<function=order.status>\n</function>\n</tool_call>"},
    {"llama3", R"({"name": "order", "parameters": )" + order_json + "}", ""},
    {"mistral_list", "[TOOL_CALLS][" + order_entry + R"(, "id": "abcDEF123"}])",
     "[TOOL_CALLS][" + order_entry + "}, " + status_entry + "}]"},
    {"mistral_args", "[TOOL_CALLS]order[ARGS]" + order_json,
     "[TOOL_CALLS]order[CALL_ID]abcDEF123[ARGS]" + order_json + "[TOOL_CALLS]order.status[ARGS]{}"},
    {"granite3", "<|tool_call|>[" + order_entry + "}]", "<|tool_call|>[" + order_entry + "}, " + status_entry + "}]"},
    {"phi4", "<|tool_call|>[" + order_entry + "}]<|/tool_call|>",
     "<|tool_call|>[" + order_entry + "}, " + status_entry + "}]<|/tool_call|>"},
    {"gemma4", order_gemma, order_gemma + "<|tool_call>call:order.status{}<tool_call|>", R"({"bars":7,"zip":"02134"})"},
    {"lfm2", R"(<|tool_call_start|>[order(zip="02134", bars=7)]<|tool_call_end|>)",
     "<|tool_call_start|>[order(zip='02134', bars=7), order.status()]<|tool_call_end|>"},
};

auto is_call(const std::string& name, const std::string& arguments) {
  return testing::FieldsAre(testing::MatchesRegex("[A-Za-z0-9]{9}"), name, arguments, true);
}

void expect_obeys_schema(const ToolCall& call) {
  SCOPED_TRACE(call.arguments);
  const Json arguments = Json::parse(call.arguments);
  if (call.name == "order.status") {
    EXPECT_EQ(arguments, Json::object());
    return;
  }
  EXPECT_EQ(call.name, "order");
  EXPECT_TRUE(arguments.at("zip").is_string());
  EXPECT_TRUE(arguments.at("bars").is_number_integer());
  EXPECT_THAT(arguments.at("bars").get<int>(), testing::AllOf(testing::Ge(1), testing::Le(99)));
  EXPECT_THAT(arguments.value("metal", "tin"), testing::AnyOf("tin", "iron"));
  EXPECT_TRUE(!arguments.contains("note") || arguments["note"].is_null() || arguments["note"].is_string());
}

class CallFormats : public testing::TestWithParam<FormatCase> {
 protected:
  ScriptedModel scripted{GetParam().format};
};

TEST_P(CallFormats, GiveTheSameCallsHoweverTheTextIsCut) {
  for (const bool by_character : {false, true}) {
    const Generation one = scripted.answer(scripted.writing(GetParam().one_call, {}, by_character));
    EXPECT_THAT(one.tool_calls, ElementsAre(is_call("order", GetParam().arguments)));
    EXPECT_EQ(one.text, "");
    EXPECT_EQ(one.finish_reason, FinishReason::tool_calls);
    if (GetParam().two_calls.empty()) continue;

    const Generation two = scripted.answer(scripted.writing("I will.\n\n" + GetParam().two_calls, {}, by_character));
    ASSERT_THAT(two.tool_calls, ElementsAre(is_call("order", GetParam().arguments), is_call("order.status", "{}")));
    EXPECT_NE(two.tool_calls[0].id, two.tool_calls[1].id);
    EXPECT_EQ(two.text, "I will.");
  }
}

TEST_P(CallFormats, LeaveAnAnswerThatOnlyResemblesACall) {
  for (const std::string text : {R"({"name": "Ann", "parameters": 2})", " a <tool [TOOL_ b \n", "<tool_cal"}) {
    const Generation result = scripted.answer(scripted.writing(text));
    EXPECT_EQ(result.text, text);
    EXPECT_THAT(result.tool_calls, IsEmpty());
    EXPECT_EQ(result.finish_reason, FinishReason::stop);
  }
}

TEST_P(CallFormats, ComeBackToTheModelAsItWroteThem) {
  Chat chat{scripted.model, {.options = {.tools = forge_tools}}};
  const std::string id = chat.send("Order tin.", scripted.writing(GetParam().one_call)).tool_calls.at(0).id;
  chat.messages().push_back({"tool", "It ships.", Json{{"tool_call_id", id}}.dump()});
  const std::string prompt = scripted.model.tokenizer().decode(chat.prompt());
  EXPECT_THAT(prompt, HasSubstr("assistant\n" + std::regex_replace(GetParam().one_call, std::regex{"abcDEF123"}, id) +
                                "<|im_end|>"));
  EXPECT_THAT(prompt, Not(HasSubstr("web_search")));
  EXPECT_EQ(chat.reply(scripted.writing("Done.")).text, "Done.");
}

TEST_P(CallFormats, HoldARandomModelToTheSchemas) {
  int orders = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    GenerateOptions options{.max_tokens = 400, .temperature = 1.5, .seed = seed, .tool_choice = ToolChoice::required};
    options.parallel_tool_calls = false;
    if (seed % 2 == 0) options.required_tool = "order";
    const Generation result =
        scripted.answer(options, {.tools = forge_tools, .variables = R"({"enable_thinking": false})"});
    SCOPED_TRACE(scripted.model.tokenizer().decode(result.tokens));
    EXPECT_EQ(result.finish_reason, FinishReason::tool_calls);
    ASSERT_THAT(result.tool_calls, SizeIs(1));
    expect_obeys_schema(result.tool_calls[0]);
    orders += result.tool_calls[0].name == "order" ? 1 : 0;
  }
  EXPECT_GE(orders, 3);
}

TEST_P(CallFormats, CannotBeStartedIfTheChoiceIsNone) {
  const GenerateOptions options = scripted.writing(GetParam().one_call, {.tool_choice = ToolChoice::none});
  const Generation result = scripted.answer(options);
  EXPECT_THAT(result.tool_calls, IsEmpty());
  EXPECT_THAT(scripted.model.tokenizer().decode(result.tokens), Not(HasSubstr(GetParam().one_call)));
}

TEST_P(CallFormats, MayReplaceATextThatHasAGrammar) {
  const GenerateOptions json{.grammar = Grammar::json()};
  EXPECT_THAT(scripted.answer(scripted.writing(GetParam().one_call, json)).tool_calls, SizeIs(1));
  const std::string quoting = R"({"name": "<tool_call> [TOOL_CALLS]"})";
  EXPECT_EQ(scripted.answer(scripted.writing(quoting, json, /*by_character=*/true)).text, quoting);
}

TEST_P(CallFormats, ObeyTheirSchemaEvenIfTheTextsGrammarAllowsAnything) {
  const std::string wrong = std::regex_replace(GetParam().one_call, std::regex{"7"}, "x");
  const Generation result = scripted.answer(scripted.writing(wrong, {.grammar = Grammar::regex(R"([\s\S]*)")}));
  ASSERT_THAT(result.tool_calls, SizeIs(1));
  EXPECT_THAT(result.tool_calls[0].arguments, Not(HasSubstr("x")));
}

TEST_P(CallFormats, AreNotCutByAStopString) {
  const Generation result = scripted.answer(scripted.writing(GetParam().one_call, {.stop = {"021", "\n"}}));
  EXPECT_THAT(result.tool_calls, ElementsAre(is_call("order", GetParam().arguments)));
}

TEST_P(CallFormats, MarkACallThatWasCutOff) {
  const std::string& call = GetParam().one_call;
  const std::string begun = GetParam().arguments.substr(0, GetParam().arguments.find("134"));
  const auto count = static_cast<std::int64_t>(call.find("134"));
  const Generation result = scripted.answer(scripted.writing(call, {.max_tokens = count}, /*by_character=*/true));
  EXPECT_THAT(result.tool_calls, ElementsAre(testing::FieldsAre(testing::_, "order", begun, false)));
  EXPECT_EQ(result.finish_reason, FinishReason::length);
}

INSTANTIATE_TEST_SUITE_P(, CallFormats, testing::ValuesIn(format_cases),
                         [](const auto& named) { return named.param.format; });

TEST(TaggedArguments, TakeTheirTypesFromTheSchema) {
  ScriptedModel scripted{"qwen_xml"};
  const auto arguments_for = [&](const std::string& zip, const std::string& note) {
    const std::string call = "<function=order>\n<parameter=zip>\n" + zip + "\n</parameter>\n<parameter=bars>\n7\n" +
                             "</parameter>\n<parameter=note>\n" + note + "\n</parameter>\n</function>";
    return Json::parse(scripted.answer(scripted.writing(call)).tool_calls.at(0).arguments);
  };
  EXPECT_EQ(arguments_for("true", "null"), (Json{{"zip", "true"}, {"bars", 7}, {"note", nullptr}}));
  EXPECT_EQ(arguments_for("None", "None"), (Json{{"zip", "None"}, {"bars", 7}, {"note", nullptr}}));
  const std::string odd = " \"é\\\t\x01\n</param\n";
  EXPECT_EQ(arguments_for(odd, "12"), (Json{{"zip", odd}, {"bars", 7}, {"note", "12"}}));
  EXPECT_EQ(arguments_for("", "")["zip"], "");
}

TEST(Tools, HaveNestedArgumentsInTheNotationsOfGemmaAndPython) {
  const Json expected = Json::parse(R"({"a": [1.5, true, null, {"b": "x, \"y\" 'z'} \\ \n"}], "c": {}})");
  const std::vector<std::pair<std::string, std::string>> calls{
      {"gemma4", "<|tool_call>call:any{a:[1.5,true,null,{b:<|\"|>x, \"y\" 'z'} \\ \n<|\"|>}],c:{}}<tool_call|>"},
      {"lfm2",
       R"(<|tool_call_start|>[any(a=[1.5, True, None, {'b': 'x, "y" \'z\'} \\ \n'}], c={})]<|tool_call_end|>)"}};
  constexpr auto tools = R"([{"name": "any", "parameters": {"properties": {"a": {}, "c": {"type": "object"}}}}])";
  for (const auto& [format, call] : calls) {
    ScriptedModel scripted{format};
    for (const bool by_character : {false, true}) {
      const Generation result = scripted.answer(scripted.writing(call, {}, by_character), {.tools = tools});
      ASSERT_THAT(result.tool_calls, SizeIs(1)) << format;
      EXPECT_EQ(Json::parse(result.tool_calls[0].arguments), expected) << format;
    }
  }
}

class Harmony : public testing::Test {
 protected:
  ScriptedModel scripted{"harmony"};
  std::string analysis = "<|channel|>analysis<|message|>Tin, then.<|end|><|start|>assistant";
};

TEST_F(Harmony, SplitsItsChannels) {
  for (const bool by_character : {false, true}) {
    const std::string answer = "<|channel|>final<|message|>Use tin.";
    const Generation result = scripted.answer(scripted.writing(analysis + answer, {}, by_character));
    EXPECT_EQ(result.reasoning, "Tin, then.");
    EXPECT_EQ(result.text, "Use tin.");
    EXPECT_EQ(scripted.answer(scripted.writing(answer, {}, by_character), {}).text, "Use tin.");
  }
}

TEST_F(Harmony, HasTheRecipientOfACallBeforeOrAfterTheChannel) {
  for (const char* header : {"<|channel|>commentary to=functions.order <|constrain|>json",
                             " to=functions.order<|channel|>commentary json"}) {
    const std::string call = std::string{header}.append("<|message|>").append(order_json).append("<|call|>");
    for (const std::string& before : {analysis, std::string{}}) {
      const Generation result = scripted.answer(scripted.writing(before + call));
      EXPECT_THAT(result.tool_calls, ElementsAre(is_call("order", order_json))) << before << header;
      EXPECT_EQ(result.text, "");
      EXPECT_EQ(result.finish_reason, FinishReason::tool_calls);
    }
  }
}

TEST_F(Harmony, GetsACallBackWithItsReasoning) {
  Chat chat{scripted.model, {.options = {.tools = forge_tools}}};
  const std::string written = analysis + " to=functions.order<|channel|>commentary json<|message|>" + order_json;
  const std::string id = chat.send("Order tin.", scripted.writing(written)).tool_calls.at(0).id;
  chat.messages().push_back({"tool", "It ships.", Json{{"tool_call_id", id}}.dump()});
  EXPECT_THAT(scripted.model.tokenizer().decode(chat.prompt()), HasSubstr(written));
  EXPECT_EQ(chat.reply(scripted.writing(analysis + "<|channel|>final<|message|>Done.")).text, "Done.");
  chat.messages().push_back({"user", "Thanks."});
  EXPECT_THAT(scripted.model.tokenizer().decode(chat.prompt()),
              HasSubstr("It ships.<|end|><|start|>assistant<|channel|>final<|message|>Done.<|end|>"));
}

TEST_F(Harmony, PassesOverNullFieldsAndRefusesCallsThatItsTemplateLeavesOut) {
  const auto prompt_with = [&](const Json& fields) {
    return scripted.engine.prompt_of({.messages = {{"user", "a"}, {"assistant", "b", fields.dump()}, {"user", "c"}}});
  };
  EXPECT_EQ(prompt_with({{"tool_calls", nullptr}, {"reasoning_content", nullptr}}), prompt_with(Json::object()));
  const Json call{{"id", "a"}, {"function", {{"name", "order"}, {"arguments", "{}"}}}};
  const auto with_two = [&] { prompt_with({{"tool_calls", {call, call}}}); };
  EXPECT_THAT(with_two, fails(ErrorCode::unsupported, "all but the first"));
}

TEST_F(Harmony, TakesOnlyTheAnswerOfAReplyThatWasNotSplit) {
  const auto prompt_after = [&](const std::string& reply) {
    return scripted.engine.prompt_of({.messages = {{"user", "a"}, {"assistant", reply}, {"user", "c"}}});
  };
  EXPECT_EQ(prompt_after(analysis + "<|channel|>final<|message|>b"), prompt_after("b"));
}

TEST(Tools, KeepTheWordsBesideACallBeforeItsResultWhereATemplateWouldPutThemAfter) {
  const ScriptedModel scripted{"gemma4"};
  const ChatTemplate late{R"({% for m in messages if m.role != 'tool' %}{{ m.reasoning_content }}
      {%- for call in m.tool_calls or [] %}{{ call.function.arguments | tojson + messages[2].content }}{% endfor %}
      {{- m.content }}{% endfor %})"};
  Chat chat{scripted.model, late};
  const Json call{{"id", "a"}, {"function", {{"name", "f"}, {"arguments", "{}"}}}};
  chat.messages() = {{"user", "Go."}, {"assistant", "I will.", Json{{"tool_calls", {call}}}.dump()}, {"tool", "Done."}};
  EXPECT_EQ(scripted.model.tokenizer().decode(chat.prompt()), "Go.I will.{}Done.");
}

TEST_F(Harmony, HoldsTheFinalChannelToAGrammarAndACallToItsSchema) {
  const std::string answer = analysis + "<|channel|>final<|message|>x7";
  EXPECT_THAT(scripted.answer(scripted.writing(answer, {.grammar = Grammar::regex("[0-9]")}), {}).text,
              testing::MatchesRegex("[0-9]"));
  const std::string wrong = R"( to=functions.order<|channel|>commentary json<|message|>{"zip": "1", "bars": x})";
  const Generation result = scripted.answer(scripted.writing(wrong, {.max_tokens = 200}));
  ASSERT_THAT(result.tool_calls, SizeIs(1));
  EXPECT_THAT(result.tool_calls[0].arguments, Not(HasSubstr("x")));
  const GenerateOptions required{.tool_choice = ToolChoice::required};
  EXPECT_EQ(scripted.answer(scripted.writing(answer, required)).text, "");
}

TEST(Tools, MayHaveBracesAndMarkersInTheirStrings) {
  ScriptedModel scripted{"qwen_json"};
  const std::string arguments = R"({"zip": "}} \"</tool_call>\\", "bars": 1})";
  const std::string call = R"(<tool_call>{"name":"order","arguments":)" + arguments + "}</tool_call>";
  EXPECT_THAT(scripted.answer(scripted.writing(call)).tool_calls, ElementsAre(is_call("order", arguments)));
}

TEST(Tools, OfLlamaAreFoundInEachUsualSpacing) {
  ScriptedModel scripted{"llama3"};
  const nlohmann::ordered_json call{{"name", "order.status"}, {"parameters", Json::object()}};
  for (const int indent : {-1, 2, 4}) {
    EXPECT_THAT(scripted.answer(scripted.writing(call.dump(indent))).tool_calls,
                ElementsAre(is_call("order.status", "{}")));
  }
}

TEST(Tools, HaveOneLimitOnTheCostOfAllTheirSchemas) {
  ScriptedModel scripted{"qwen_json"};
  Json tools = Json::array();
  const auto add = [&] {
    const Json costly{{"type", "integer"}, {"multipleOf", 997}};
    tools.push_back({{"name", "t" + std::to_string(tools.size())}, {"parameters", {{"properties", {{"a", costly}}}}}});
  };
  const auto prepare = [&] {
    return scripted.engine.prompt_of({.messages = {{"user", "a"}}, .chat = {.tools = tools.dump()}});
  };
  add();
  EXPECT_THAT(prepare(), Not(IsEmpty()));
  while (tools.size() < 500) add();
  EXPECT_THAT(prepare, fails(ErrorCode::invalid_argument, "with those before it"));
}

TEST(Tools, StayTextIfTheReplyIsNotSplit) {
  ScriptedModel scripted{"qwen_json"};
  const std::string text = "<think>a</think> " + order_tagged;
  const Generation result = scripted.answer(scripted.writing(text, {.split_reply = false}));
  EXPECT_EQ(result.text, text);
  EXPECT_THAT(result.tool_calls, IsEmpty());
}

TEST(Tools, AreRefusedWithTheCause) {
  ScriptedModel scripted{"qwen_json"};
  const auto offering = [&](const std::string& tools, const GenerateOptions& options = {}) {
    return [&scripted, tools, options] { scripted.answer(options, {.tools = tools}); };
  };
  constexpr ErrorCode wrong = ErrorCode::invalid_argument;
  EXPECT_THAT(offering(R"([{"name": "a b"}])"), fails(wrong, "tool 1", "name"));
  EXPECT_THAT(offering(R"([{"name": "a"}, {"name": "a"}])"), fails(wrong, "two tools", "\"a\""));
  EXPECT_THAT(offering(forge_tools, {.required_tool = "melt"}), fails(wrong, "melt"));
  EXPECT_THAT(offering("", {.tool_choice = ToolChoice::required}), fails(wrong, "no tools"));
  EXPECT_THAT(offering(R"([{"type": "custom", "name": "a"}])"), fails(ErrorCode::unsupported, "custom"));
  EXPECT_THAT(offering(R"([{"name": "a", "parameters": {"properties": {"b": {"$dynamicRef": "#c"}}}}])"),
              fails(ErrorCode::unsupported, "the tool \"a\"", "$dynamicRef"));

  Chat unknown{scripted.model, ChatTemplate{"{{ tools }}{{ messages }}"}, {.options = {.tools = forge_tools}}};
  EXPECT_THAT([&] { unknown.send("a", {.tool_choice = ToolChoice::required}); },
              fails(ErrorCode::unsupported, "format"));
  EXPECT_EQ(unknown.send("a", scripted.writing("order(7)", {.end_tokens = scripted.encode("<|im_end|>")})).text,
            "order(7)");
}

}  // namespace
}  // namespace ingot::test
