#include "engine/scripted.hpp"

namespace ingot::test {
namespace {

using Parts = std::pair<std::string, std::string>;

Parts parts_of(const Generation& result) { return {result.reasoning, result.text}; }

TEST(Reasoning, IsSplitFromTheTextHoweverItIsCut) {
  ScriptedModel scripted{"qwen_json"};
  const std::vector<std::pair<std::string, Parts>> cases{
      {"<think>\nTin is </soft>.\n\nSo.\n</think>\n\nUse tin.\n", {"Tin is </soft>.\n\nSo.", "Use tin.\n"}},
      {"\n<think></think>a</think>", {"", "a</think>"}},
      {"<think>never closed </thi", {"never closed </thi", ""}},
      {" Write <think> first.", {"", " Write <think> first."}},
      {"<thi", {"", "<thi"}}};
  for (const auto& [text, parts] : cases) {
    for (const bool by_character : {false, true})
      EXPECT_EQ(parts_of(scripted.answer(scripted.writing(text, {}, by_character), {})), parts);
  }
  EXPECT_EQ(scripted.answer(scripted.writing("<think>a</think>b"), {}).reasoning_tokens, 3);
}

TEST(Reasoning, GoesOnFromWhereThePromptLeftIt) {
  ScriptedModel opened{"qwen_xml"};
  EXPECT_EQ(parts_of(opened.answer(opened.writing("a\n</think>\n\nb"), {.variables = R"({"enable_thinking": true})"})),
            Parts("a", "b"));
  ScriptedModel closed{"qwen_json"};
  EXPECT_EQ(parts_of(closed.answer(closed.writing("<think>a"), {.variables = R"({"enable_thinking": false})"})),
            Parts("", "<think>a"));
  const auto continuing = [&](const std::string& begun, const std::string& rest) {
    return parts_of(closed.answer(closed.writing(rest), {}, {{"user", "<think>"}, {"assistant", begun}}));
  };
  EXPECT_EQ(continuing("<think>So", "on</think> b"), Parts("on", "b"));
  EXPECT_EQ(continuing("<think>So</think> a", " b</think>"), Parts("", " b</think>"));
}

TEST(Reasoning, MayMentionACallAndPrecedeOne) {
  ScriptedModel scripted{"mistral_args"};
  const Generation result =
      scripted.answer(scripted.writing("[THINK]Not [TOOL_CALLS] x[/THINK][TOOL_CALLS]order.status[ARGS]{}"));
  EXPECT_EQ(parts_of(result), Parts("Not [TOOL_CALLS] x", ""));
  EXPECT_THAT(result.tool_calls, testing::SizeIs(1));
}

TEST(Reasoning, IsInAChannelForGemma) {
  ScriptedModel scripted{"gemma4"};
  for (const bool by_character : {false, true}) {
    const GenerateOptions options =
        scripted.writing("<|channel>thought\nTin is soft.\n<channel|>Use it.", {}, by_character);
    EXPECT_EQ(parts_of(scripted.answer(options, {})), Parts("Tin is soft.", "Use it."));
  }
}

TEST(Reasoning, IsFreeOfTheTextsGrammar) {
  ScriptedModel scripted{"qwen_json"};
  const GenerateOptions spaced{.grammar = Grammar::regex(" [0-9]+")};
  EXPECT_EQ(parts_of(scripted.answer(scripted.writing("<think>Why?</think>\n\n 42", spaced), {})),
            Parts("Why?", " 42"));
  EXPECT_EQ(parts_of(scripted.answer(scripted.writing(" 42", spaced), {})), Parts("", " 42"));
}

TEST(Reasoning, IsNotOfferedByAGrammarUnlessTheTemplateInvitesIt) {
  const GenerateOptions digit{.grammar = Grammar::regex("[0-9]")};
  ScriptedModel unaware{"llama3"};
  EXPECT_EQ(unaware.answer(unaware.writing("<think>a</think>\n\n1", digit), {}).reasoning, "");
  EXPECT_EQ(unaware.answer(unaware.writing("<think>a</think>\n\n1"), {}).reasoning, "a");
  ScriptedModel aware{"mistral_args"};
  EXPECT_EQ(aware.answer(aware.writing("[THINK]a[/THINK]1", digit), {}).reasoning, "a");
  const ChatTemplateOptions off{.variables = R"({"enable_thinking": false})"};
  EXPECT_EQ(aware.answer(aware.writing("[THINK]a[/THINK]1", digit), off).reasoning, "");
}

TEST(Reasoning, IsLeftToAGrammarThatHasItsMarkers) {
  ScriptedModel scripted{"qwen_json"};
  const GenerateOptions own{.grammar = Grammar::regex("<think>[a-z]*</think>(yes|no)")};
  EXPECT_EQ(parts_of(scripted.answer(scripted.writing("<think>hm</think>yes", own), {})),
            Parts("", "<think>hm</think>yes"));
}

TEST(Reasoning, IsNotCutByAStopStringAndStaysInTheHistory) {
  ScriptedModel scripted{"mistral_args"};
  Chat chat{scripted.model};
  const Generation result =
      chat.send("a", scripted.writing("[THINK]b.\n\nc[/THINK]\n\nd e.f", {.stop = {"\n\n", "e."}}));
  EXPECT_EQ(parts_of(result), Parts("b.\n\nc", "d "));
  EXPECT_EQ(result.stop_string, "e.");
  EXPECT_EQ(chat.messages().back(), (Message{"assistant", "[THINK]b.\n\nc[/THINK]\n\nd ", "", {{0, 7}, {12, 20}}}));
}

TEST(Reasoning, MayEndTheTurnUnlessMoreIsRequired) {
  ScriptedModel scripted{"qwen_json"};
  EXPECT_EQ(scripted.answer(scripted.writing("<think>a")).finish_reason, FinishReason::stop);
  EXPECT_EQ(scripted.answer(scripted.writing("<think>a", {.tool_choice = ToolChoice::required})).finish_reason,
            FinishReason::length);
}

TEST(AGrammar, HoldsEveryWayOfGenerating) {
  ScriptedModel scripted{"qwen_json"};
  const GenerateOptions options{.temperature = 2, .seed = 1, .grammar = Grammar::regex("[a-c]{3}-[0-9]")};
  const auto matches = testing::MatchesRegex("[a-c]{3}-[0-9]");
  const ChatTemplateOptions no_thinking{.variables = R"({"enable_thinking": false})"};
  EXPECT_THAT(scripted.model.generate("tin", options).text, matches);
  EXPECT_THAT(scripted.answer(options, no_thinking).text, matches);
  EXPECT_THAT((Chat{scripted.model, {.options = no_thinking, .generation = options}}.send("tin").text), matches);
}

TEST(AGrammar, EndsATextThatHasNoEndToken) {
  const ScriptedModel scripted{"qwen_json"};
  const Generation result =
      scripted.model.generate("a", {.end_tokens = std::vector<TokenId>{}, .grammar = Grammar::choice({"tin"})});
  EXPECT_EQ(result.text, "tin");
  EXPECT_EQ(result.finish_reason, FinishReason::stop);
}

TEST(AGrammar, CountsTheMessageThatIsContinued) {
  ScriptedModel scripted{"qwen_json"};
  const auto continuing = [&](const std::string& begun) {
    return scripted.answer({.grammar = Grammar::choice({"tin", "iron"})}, {}, {{"user", "a"}, {"assistant", begun}})
        .text;
  };
  EXPECT_EQ(continuing("ir"), "on");
  EXPECT_THAT([&] { continuing("lead"); }, fails(ErrorCode::invalid_argument, "grammar"));
}

TEST(AGrammar, IsNotCutByTheModelsOwnStopStrings) {
  const ModelFolder folder{"qwen2"};
  folder.patch("generation_config.json", {{"stop_strings", {"i"}}});
  EXPECT_EQ(LanguageModel::load(folder.path()).generate("a", {.grammar = Grammar::choice({"tin"})}).text, "tin");
}

}  // namespace
}  // namespace ingot::test
