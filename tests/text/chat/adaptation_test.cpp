#include "text/chat/render.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;

/// As OpenAI's clients send it.
constexpr auto round_trip = R"({"tools": [{"type": "function", "function": {"name": "melt"}}], "messages": [
  {"role": "system", "content": "Be brief."},
  {"role": "developer", "content": [{"type": "text", "text": "Be kind."}]},
  {"role": "user", "content": [{"type": "text", "text": "Melt"}, {"type": "text", "text": "tin."}]},
  {"role": "assistant", "content": null, "tool_calls": [
    {"id": "call_of_another_service", "type": "function", "function": {"name": "melt", "arguments": "{\"z\": \"<s>\"}"}}]},
  {"role": "tool", "tool_call_id": "call_of_another_service", "content": [{"type": "text", "text": "232"}]},
  {"role": "assistant", "content": "Done.", "tool_calls": []},
  {"role": "developer", "content": "Be quick."}]})";

std::string adapted_text(const std::string& source, const std::string& json = round_trip) {
  const ChatTemplate chat_template{source};
  const Conversation conversation = chat_template.adapt(tiny_tokenizer(), Conversation::parse(json));
  return chat_template.render(conversation.messages, conversation.options);
}

std::string format_source(const std::string& name) {
  return read_file(data_path("chat/call_formats") / (name + ".jinja"));
}

TEST(Adaptation, GivesATemplateObjectsAndText) {
  EXPECT_THAT(
      adapted_text(format_source("qwen_xml")),
      testing::EndsWith("<|im_start|>system\nBe brief.\n\nBe kind.<|im_end|>\n"
                        "<|im_start|>user\nMelt\ntin.<|im_end|>\n"
                        "<|im_start|>assistant\n<tool_call>\n<function=melt>\n<parameter=z>\n<s>\n</parameter>\n"
                        "</function>\n</tool_call><|im_end|>\n<|im_start|>tool\n232<|im_end|>\n"
                        "<|im_start|>assistant\nDone.<|im_end|>\n"
                        "<|im_start|>user\nBe quick.<|im_end|>\n<|im_start|>assistant\n"));
  EXPECT_THAT(adapted_text(format_source("llama3")), HasSubstr("<|im_start|>system\nBe quick."));
}

TEST(Adaptation, KeepsTheTurnsOfATemplateThatWantsThemToAlternate) {
  const std::string alternating = R"({% for m in messages %}{% set last = loop.previtem.role if not loop.first %}
    {%- if (m.role == 'system' and last) or (m.role == 'user' and last in ['user', 'tool']) %}{{ raise_exception('No') }}
    {%- endif %}[{{ m.role }} {{ m.content }}]{% endfor %})";
  EXPECT_EQ(adapted_text(alternating, R"([{"role": "user", "content": "a"}, {"role": "system", "content": "b"},
      {"role": "user", "content": "c"}, {"role": "assistant", "content": "d"}, {"role": "tool", "content": "e"},
      {"role": "user", "content": "f"}])"),
            "[user a\n\nb\n\nc][assistant d][tool e\n\nf]");
}

TEST(Adaptation, FillsInWhatATemplateCannotDoWithout) {
  EXPECT_EQ(adapted_text("{% for t in tools %}{{ t.function.name + t.function.description }}"
                         "{{ t.function.parameters.properties }}{% endfor %}"),
            "melt{}");
  const auto calling = [](const std::string& arguments) {
    const Json call{{"function", {{"name", "melt"}, {"arguments", arguments}}}};
    return adapted_text(format_source("qwen_xml"),
                        Json::array({{{"role", "assistant"}, {"tool_calls", {call}}}}).dump());
  };
  EXPECT_THAT(calling(R"({"z": "cut of)"), HasSubstr("<function=melt>\n</function>"));
  EXPECT_THAT([&] { calling(std::string(1'000'001, ',')); }, fails(ErrorCode::invalid_argument, "1000000"));
}

TEST(Adaptation, LeavesDocumentsText) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const std::vector<Message> messages{{"user", "a"}};
  const auto ids = ChatTemplate{"{{ start + documents[0].text }}"}.encode(
      tokenizer, messages, {.variables = R"({"start": "<s>", "documents": [{"text": "<s>"}]})"});
  EXPECT_EQ(std::ranges::count(ids, tokenizer.find("<s>")), 1);
}

TEST(Adaptation, ReplacesTheIdsThatATemplateRefuses) {
  EXPECT_THAT(adapted_text(format_source("mistral_list")),
              HasSubstr("\"id\": \"call00000\"}]<|im_end|>\n<|im_start|>tool\ncall00000 232"));
}

TEST(Adaptation, LeavesATemplateTheFormsThatItWants) {
  EXPECT_EQ(adapted_text("{{ '1' if tools }}{% for m in messages %}|{{ '+' if m.role == 'developer' }}"
                         "{% if m.content is undefined %}{{ m.tool_calls[0].id + m.tool_calls[0].function.arguments }}"
                         "{% elif m.content is string %}{{ m.content }}"
                         "{% else %}{{ m.content | map(attribute='text') | join('&') }}{% endif %}{% endfor %}"),
            R"(1|Be brief.|+Be kind.|Melt&tin.|call_of_another_service{"z": "<s>"}|232|Done.|+Be quick.)");
}

TEST(Adaptation, SpellsCallsThatATemplateLeavesOutAndKeepsTheirArgumentsText) {
  EXPECT_THAT(adapted_text(format_source("granite3")),
              HasSubstr(R"(<|tool_call|>[{"name": "melt", "arguments": {"z": "<s>"}}]<|im_end|>)"));
  const ChatTemplate chat_template{format_source("granite3")};
  const Tokenizer tokenizer = tiny_tokenizer();
  const Conversation adapted = chat_template.adapt(tokenizer, Conversation::parse(round_trip));
  EXPECT_THAT(chat_template.encode(tokenizer, adapted.messages, adapted.options),
              testing::Not(testing::Contains(tokenizer.find("<s>").value_or(-1))));
  EXPECT_TRUE(tokenizer.is_special(tokenizer.find("<s>").value_or(-1)));
}

}  // namespace
}  // namespace ingot::test
