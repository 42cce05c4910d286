#include <array>
#include <cstdint>
#include <cstdlib>
#include <map>

#include "io/utf8.hpp"
#include "text/reply/reply_parser.hpp"

namespace {

using namespace ingot;

constexpr std::string_view harmony_sign = "to=functions.probe<|channel|>";
constexpr auto signs = std::to_array<std::string_view>(
    {"<tool_call><function=probe>", R"(<tool_call>{"name":)", R"({"name":"probe","parameters":{"metal":)",
     R"([TOOL_CALLS][{"name":"probe")", "[TOOL_CALLS]probe[", "<|tool_call|>followedbyaJSONlist", "<|/tool|>",
     "<|tool_call>call:probe{", "Listoftools:", harmony_sign});
constexpr auto fuzzed_tools = R"([{"name": "f"}, {"name": "fg", "parameters": {"required": ["a"], "properties":
    {"a": {"type": "string"}, "b>": {"type": ["integer", "string"], "maxLength": 2}, "c": {"type": "array"}}}}])";
const reply::ReasoningFormat thinking{"<think>", "</think>", "\n\n"};
const reply::ReasoningFormat channels{.opening = "<|channel|>analysis<|message|>",
                                      .closing = "<|end|><|start|>assistant",
                                      .answer_header = "<|channel|>final<|message|>",
                                      .preamble_header = "<|channel|>commentary<|message|>"};

void check(bool holds) {
  if (!holds) std::abort();
}

reply::Form form_of(std::size_t format, int bits) {
  const auto has = [bits](int bit) { return (bits >> bit & 1) != 0; };
  GenerateOptions options{.tool_choice = has(0) ? ToolChoice::required : ToolChoice::automatic};
  if (has(1)) options.grammar = Grammar::regex(R"([ a<{\[][\s\S]*)");
  const bool is_harmony = signs.at(format) == harmony_sign;
  const reply::ReasoningFormat* usual = has(2) ? &thinking : nullptr;
  return {{.reasoning = is_harmony ? &channels : usual,
           .is_reasoning = has(2) && has(3) && !is_harmony,
           .invites_reasoning = true,
           .calls = chat::call_format_in(signs.at(format)),
           .tools = fuzzed_tools},
          options};
}

void check_call(const ToolCall& call, const reply::Form& form) {
  const auto tool = std::ranges::find(form.tools, call.name, &reply::Tool::name);
  check(call.is_complete && tool != form.tools.end());
  check(grammar::arguments_object(tool->schema).matches(call.arguments));
}

}  // namespace

// Two bytes for the form, and then a reply. Its parts must not depend on how it is cut, and must be valid if the form's
// grammar allows it.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  if (size < 2) return 0;
  std::string_view text{reinterpret_cast<const char*>(bytes) + 2, size - 2};
  if (find_invalid_utf8(text) != std::string_view::npos) return 0;
  static std::map<std::pair<std::size_t, int>, reply::Form> known;
  const std::pair key{bytes[0] % signs.size(), bytes[1] % 16};
  if (!known.contains(key)) known.emplace(key, form_of(key.first, key.second));
  const reply::Form& form = known.at(key);
  const bool is_allowed = std::ranges::all_of(form.grammars, [&](const Grammar& each) { return each.matches(text); });

  reply::ReplyParser whole{form};
  std::string answer{whole.push(text)};
  answer += whole.finish();
  reply::ReplyParser cut{form};
  std::string joined;
  for (; !text.empty(); text.remove_prefix(first_character(text).size())) joined += cut.push(first_character(text));
  joined += cut.finish();
  check(whole.reasoning() == cut.reasoning() && answer == joined);
  check(std::ranges::equal(whole.calls(), cut.calls(), {}, &ToolCall::arguments, &ToolCall::arguments));
  if (!is_allowed) return 0;

  for (const ToolCall& call : whole.calls()) check_call(call, form);
  check(!whole.calls().empty() || (!form.needs_call && (!form.text || form.text->matches(answer))));
  return 0;
}
