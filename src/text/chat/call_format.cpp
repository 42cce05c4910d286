#include "text/chat/call_format.hpp"

#include <string>

namespace ingot::chat {
namespace {

const std::vector<CallFormat>& call_formats() {
  static const std::vector<CallFormat> formats{
      // Qwen3-Coder and Qwen3.5, which sometimes forget the outer tag.
      {.sign = "<tool_call><function=probe>",
       .openings = {"<tool_call>", "<function="},
       .markers = {"<tool_call>", "</tool_call>"},
       .first = "(<tool_call>~)?<function=",
       .next = "~(<tool_call>~)?<function=",
       .before_arguments = ">\n",
       .after_arguments = "</function>(~</tool_call>)?",
       .before_name = "<function=",
       .tags = {"<parameter=", ">\n", "\n</parameter>", "</function>"}},
      // Qwen2.5, Qwen3, Hermes, SmolLM3 and Granite 4.
      {.sign = R"(<tool_call>{"name":)",
       .openings = {"<tool_call>"},
       .markers = {"<tool_call>", "</tool_call>"},
       .first = R"(<tool_call>~\{~"name":~")",
       .next = R"(~<tool_call>~\{~"name":~")",
       .before_arguments = R"(",~"arguments":~)",
       .after_arguments = R"(~\}~</tool_call>)",
       .before_name = R"("name":")",
       .spelling = {"<tool_call>\n", "\n</tool_call>\n<tool_call>\n", "\n</tool_call>"}},
      // Llama 3.1 to 3.3, in which only its start tells a call from an answer in JSON.
      {.sign = R"({"name":"probe","parameters":{"metal":)",
       .openings = {"<|python_tag|>", R"({"name": "NAME",)", R"({"name":"NAME",)", "{\n  \"name\": \"NAME\",",
                    "{\n    \"name\": \"NAME\",", R"({"type": "function", "name": "NAME",)"},
       .only_opens_reply = true,
       .markers = {"<|python_tag|>"},
       .first = R"re((<\|python_tag\|>~)?\{("name":|("type": "function", |\n  |\n    )?"name": )")re",
       .before_arguments = R"(",~"parameters":~)",
       .after_arguments = R"(~\})",
       .before_name = R"("name":")"},
      // Mistral 7B v0.3 and Nemo.
      {.sign = R"([TOOL_CALLS][{"name":"probe")",
       .openings = {"[TOOL_CALLS]"},
       .markers = {"[TOOL_CALLS]"},
       .first = R"(\[TOOL_CALLS\]~\[~\{~"name":~")",
       .next = R"(,~\{~"name":~")",
       .before_arguments = R"(",~"arguments":~)",
       .after_arguments = R"((,~"id":~"\w{9}")?~\})",
       .last = R"(~\])",
       .before_name = R"("name":")"},
      // Mistral Small 3.2, Devstral and Ministral 3.
      {.sign = "[TOOL_CALLS]probe[",
       .openings = {"[TOOL_CALLS]"},
       .markers = {"[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"},
       .first = R"(\[TOOL_CALLS\])",
       .next = R"(\[TOOL_CALLS\])",
       .before_arguments = R"((\[CALL_ID\]\w{9})?\[ARGS\])",
       .before_name = "[TOOL_CALLS]"},
      // Granite 3, whose models also spell the marker without its bars.
      {.sign = "<|tool_call|>followedbyaJSONlist",
       .openings = {"<|tool_call|>", "<tool_call>"},
       .markers = {"<|tool_call|>"},
       .first = R"(<(\|tool_call\||tool_call)>~\[~\{~"name":~")",
       .next = R"(,~\{~"name":~")",
       .before_arguments = R"(",~"arguments":~)",
       .after_arguments = R"(~\})",
       .last = R"(~\])",
       .before_name = R"("name":")",
       .spelling = {"<|tool_call|>[", ", ", "]"}},
      // Phi-4-mini, whose template shows only where the tools go.
      {.sign = "<|/tool|>",
       .openings = {"<|tool_call|>"},
       .markers = {"<|tool_call|>", "<|/tool_call|>"},
       .first = R"(<\|tool_call\|>~\[~\{~"name":~")",
       .next = R"(,~\{~"name":~")",
       .before_arguments = R"(",~"arguments":~)",
       .after_arguments = R"(~\})",
       .last = R"(~\](<\|/tool_call\|>)?)",
       .before_name = R"("name":")",
       .spelling = {"<|tool_call|>[", ", ", "]<|/tool_call|>"}},
      // Gemma 4.
      {.sign = "<|tool_call>call:probe{",
       .openings = {"<|tool_call>"},
       .markers = {"<|tool_call>", "<tool_call|>", grammar::gemma_quote},
       .first = R"(<\|tool_call>call:)",
       .next = R"(<\|tool_call>call:)",
       .after_arguments = R"(<tool_call\|>)",
       .before_name = "call:",
       .notation = grammar::Notation::gemma},
      // Harmony, of gpt-oss, in which a call is a message to the tool. That ends the turn.
      {.sign = "to=functions.probe<|channel|>",
       .openings = {"<|end|>"},
       .first = R"((<\|channel\|>(commentary|analysis))? to=functions\.)",
       .before_arguments = R"((<\|channel\|>(commentary|analysis))?( ?<\|constrain\|> ?json| json)?<\|message\|>)",
       .before_name = "to=functions."},
      // LFM2, some of whose templates leave the calls out.
      {.sign = "Listoftools:",
       .openings = {"<|tool_call_start|>"},
       .markers = {"<|tool_call_start|>", "<|tool_call_end|>"},
       .first = R"(<\|tool_call_start\|>~\[)",
       .next = ", ?",
       .last = R"(\]~<\|tool_call_end\|>)",
       .notation = grammar::Notation::python,
       .spelling = {"<|tool_call_start|>[", ", ", "]<|tool_call_end|>"}},
  };
  return formats;
}

}  // namespace

const CallFormat* call_format_in(std::string_view text) {
  std::string dense{text};
  std::erase_if(dense, [](char c) { return c == ' ' || c == '\n'; });
  for (const CallFormat& format : call_formats()) {
    if (dense.find(format.sign) != std::string::npos) return &format;
  }
  return nullptr;
}

}  // namespace ingot::chat
