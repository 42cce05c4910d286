#include "text/reply/reply_form.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "text/grammar/budget.hpp"
#include "text/grammar/combine.hpp"

namespace ingot::reply {
namespace {

const std::vector<ReasoningFormat>& reasoning_formats() {
  static const std::vector<ReasoningFormat> formats{
      {"<think>", "</think>", "\n\n", {"<think>", "</think>"}},
      {"[THINK]", "[/THINK]", "", {"[THINK]", "[/THINK]"}},
      {"<|channel>thought", "<channel|>", "", {"<|channel>", "<channel|>"}},  // Gemma 4.
      {.opening = "<|channel|>analysis<|message|>",                           // Harmony.
       .closing = "<|end|><|start|>assistant",
       .markers = {"<|channel|>", "<|constrain|>", "<|end|>", "<|message|>", "<|start|>"},
       .answer_header = "<|channel|>final<|message|>",
       .preamble_header = "<|channel|>commentary<|message|>",
       .end_of_call = "<|call|>"},
  };
  return formats;
}

/// A template that has opened or closed the reasoning has done so within this many tokens of the end.
constexpr std::size_t prompt_end_tokens = 16;

bool is_mentioned(const ReasoningFormat& format, const chat::Probes& probes) {
  return probes.mentions(format.opening) || (format.answer_header.empty() && probes.mentions(format.closing));
}

const ReasoningFormat* reasoning_format_of(const chat::Probes& probes, const Tokenizer& tokenizer) {
  for (const ReasoningFormat& format : reasoning_formats()) {
    if (is_mentioned(format, probes)) return &format;
  }
  for (const ReasoningFormat& format : reasoning_formats()) {
    if (tokenizer.find(format.closing)) return &format;
  }
  return nullptr;
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(blank_characters)));
}

std::vector<std::string> openings_of(const chat::CallFormat& format, std::span<const Tool> tools) {
  constexpr std::string_view placeholder = "NAME";
  std::vector<std::string> openings;
  for (const std::string_view opening : format.openings) {
    const std::size_t place = opening.find(placeholder);
    if (place == std::string_view::npos) {
      openings.emplace_back(opening);
      continue;
    }
    for (const Tool& tool : tools) openings.emplace_back(opening).replace(place, placeholder.size(), tool.name);
  }
  return openings;
}

}  // namespace

Setting Setting::of(const chat::Probes& probes, const Tokenizer& tokenizer, std::string tools,
                    std::span<const TokenId> prompt, std::string_view begun) {
  Setting setting{.calls = tools.empty() ? nullptr : probes.call_format(),
                  .tools = std::move(tools),
                  .begun_text = std::string{begun}};
  const ReasoningFormat* format = reasoning_format_of(probes, tokenizer);
  if (!format) return setting;
  setting.invites_reasoning = is_mentioned(*format, probes) && !probes.turns_off("enable_thinking");
  if (!format->answer_header.empty()) {
    const bool is_within_answer =
        !tokenizer.decode(prompt.last(std::min(prompt.size(), prompt_end_tokens))).ends_with("assistant") ||
        !begun.empty();
    if (is_within_answer) setting.calls = nullptr;
    if (!is_within_answer) setting.reasoning = format;
    return setting;
  }

  if (const std::size_t closing = begun.find(format->closing); closing != std::string_view::npos) {
    setting.begun_text = without_leading_blanks(begun.substr(closing + format->closing.size()));
    return setting;
  }
  std::string end = tokenizer.decode(prompt.last(std::min(prompt.size(), prompt_end_tokens)));
  end.erase(end.find_last_not_of(blank_characters) + 1);
  setting.is_reasoning = end.ends_with(format->opening) || without_leading_blanks(begun).starts_with(format->opening);
  if (setting.is_reasoning) setting.begun_text.clear();
  if (setting.is_reasoning || (begun.empty() && !end.ends_with(format->closing))) setting.reasoning = format;
  return setting;
}

Form::Form(const Setting& setting, const GenerateOptions& options)
    : reasoning{setting.reasoning},
      headers{reasoning != nullptr && !reasoning->answer_header.empty() ? reasoning : nullptr},
      is_reasoning{setting.is_reasoning},
      text{options.grammar},
      calls{setting.calls},
      needs_call{options.tool_choice == ToolChoice::required || !options.required_tool.empty()},
      has_one_call{!options.parallel_tool_calls || !options.required_tool.empty()} {
  require(!needs_call || !setting.tools.empty(), "tool_choice asks for a call, but there are no tools");
  require(!needs_call || options.tool_choice != ToolChoice::none, "tool_choice is none, but a tool is required");
  if (needs_call && !calls) {
    fail(ErrorCode::unsupported, "tool_choice asks for a call, but this model's format of calls is not supported");
  }
  if (needs_call) text.reset();
  if (text) begun_text = setting.begun_text;
  if (reasoning && !is_reasoning && (!has_free_text() || headers)) {
    // A grammar that has the markers itself gets what it asks for.
    if (!setting.invites_reasoning || (text && grammar::can_start_with(*text, reasoning->opening))) reasoning = nullptr;
  }
  if (!options.split_reply && has_free_text() && options.tool_choice == ToolChoice::automatic) {
    calls = nullptr;
    headers = nullptr;
  }

  const grammar::JointBudget budget;
  if (calls) choose_tools(setting, options);
  grammars = grammars_of(*this);
}

void Form::choose_tools(const Setting& setting, const GenerateOptions& options) {
  tools = read_tools(setting.tools);
  openings = openings_of(*calls, tools);
  if (const std::string& wanted = options.required_tool; !wanted.empty()) {
    std::erase_if(tools, [&](const Tool& tool) { return tool.name != wanted; });
    require(!tools.empty(), "tool_choice names \"{:.128}\", which is not among the tools", wanted);
  }
  if (options.tool_choice == ToolChoice::none || !begun_text.empty()) tools.clear();
  for (Tool& tool : tools) tool.read_schema(*calls);
}

std::vector<TokenId> Form::marker_tokens(const Tokenizer& tokenizer) const {
  std::vector<std::string_view> markers;
  if (!tools.empty()) markers = calls->markers;
  if (const ReasoningFormat* format = reasoning ? reasoning : headers) {
    markers.insert(markers.end(), format->markers.begin(), format->markers.end());
  }
  std::vector<TokenId> tokens;
  for (const std::string_view marker : markers) {
    if (const auto token = tokenizer.find(marker); token && tokenizer.is_special(*token)) tokens.push_back(*token);
  }
  return tokens;
}

}  // namespace ingot::reply
