// OpenAI's /v1/chat/completions.
#include "server/apis.hpp"
#include "server/request_builder.hpp"
#include "server/transcript.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

/// The template writes the conversation anew for each further choice.
constexpr std::size_t max_repeated_bytes = std::size_t{16} << 20;

constexpr auto use_tools = "use \"tools\"";
constexpr auto only_text = "the model reads and writes only text";

Json read_chat_messages(const Field& list) {
  Json messages = Json::array();
  for (const Field& given : turns_in(list)) {
    given["role"].one_of({"system", "developer", "user", "assistant", "tool"});
    if (given["audio"]) given["audio"].refuse(only_text);
    if (given["function_call"]) given["function_call"].refuse(use_tools);
    for (const Field& call : given["tool_calls"].items()) {
      if (call["type"]) call["type"].one_of({"function"});
    }
    if (given["role"].text() != "assistant") given["content"].required();
    messages.emplace_back(given.json())["content"] = text_of(given["content"] ? given["content"] : given["refusal"]);
  }
  if (messages.empty()) list.fail("is missing or empty");
  limit_turns(messages, list);
  return messages;
}

}  // namespace

Task read_chat_completion(Body& body, const Served& served) {
  body.ignore({"metadata", "prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
               "safety_identifier", "service_tier", "store", "user", "verbosity"});
  body.refuse({"audio"}, only_text);
  body.allow_only("modalities", Json::array({"text"}), only_text);
  body.refuse({"functions", "function_call"}, use_tools);
  body.refuse({"moderation", "web_search_options"}, "it needs a hosted service");
  body.refuse({"echo", "add_special_tokens"}, "the chat template writes the prompt, which /apply-template shows");
  body.allow_only("parse_tool_calls", true, R"(set "reasoning_format" to "none" instead)");

  RequestBuilder builder{body, served};
  builder["messages"] = read_chat_messages(body["messages"]);
  builder.read_max_tokens({"max_completion_tokens", "max_tokens", "n_predict"});
  builder.pass({"tools", "tool_choice", "parallel_tool_calls", "response_format", "add_generation_prompt",
                "continue_final_message"});
  if (const Field choice = body["tool_choice"]; !choice.is_text() && choice["allowed_tools"])
    allow_tools(builder, choice["allowed_tools"]);
  if (const Field top = body["top_logprobs"] ? body["top_logprobs"] : body["n_probs"]; body["logprobs"].flag() || top) {
    const std::int64_t count = top ? top.integer(0, max_top_logprobs) : 0;
    if (count > 0 || body["logprobs"].flag()) builder["logprobs"] = count;
  }
  read_variables(builder, body, served, read_effort(builder, body["reasoning_effort"]));

  Task task = builder.to_task();
  const Field n = body["n"] ? body["n"] : body["n_cmpl"];
  if (n) task.choices_per_prompt = n.integer(1, max_choices);
  if ((task.choices_per_prompt - 1) * body.bytes() > max_repeated_bytes)
    n.fail("is too many for a request of this size");
  task.writer = chat_writer(body, served, task);
  return task;
}

}  // namespace ingot::server
