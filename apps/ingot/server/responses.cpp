// OpenAI's /v1/responses, without anything that is stored.
#include <algorithm>

#include "server/apis.hpp"
#include "server/request_builder.hpp"
#include "server/transcript.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

constexpr auto stores_nothing = "the server stores nothing, so send the whole conversation as \"input\"";

void read_item(Transcript& transcript, const Field& item) {
  const std::string type = item["type"].text_or(item["id"] && !item["role"] ? "item_reference" : "message");
  if (type == "message") {
    transcript.add_text(item["role"].one_of({"system", "developer", "user", "assistant"}), text_of(item["content"]));
  } else if (type == "reasoning") {
    const std::string text = text_of(item["content"]);
    transcript.add_reasoning(text.empty() ? text_of(item["summary"]) : text);
  } else if (type == "function_call") {
    transcript.add_call(item["call_id"].text(), qualified(item["namespace"], item["name"]), item["arguments"].text());
  } else if (type == "function_call_output") {
    transcript.add_result(item["call_id"].text(), text_of(item["output"]));
  } else if (type == "item_reference") {
    item["id"].refuse(stores_nothing);
  } else {
    refuse_part(item);
  }
}

Json read_input(const Field& instructions, const Field& input) {
  Transcript transcript;
  if (!instructions.text_or("").empty()) transcript.add_text("system", instructions.text());
  if (input.is_text()) {
    transcript.add_text("user", input.text());
  } else {
    for (const Field& item : turns_in(input)) read_item(transcript, item);
  }
  Json messages = transcript.take();
  if (messages.empty()) input.fail("is missing or empty");
  return messages;
}

NamespacedTools read_response_tools(RequestBuilder& builder, const Field& tools) {
  NamespacedTools namespaced;
  for (const Field& tool : tools.items()) {
    const bool is_space = tool["type"].text() == "namespace";
    for (const Field& member : is_space ? tool["tools"].items() : std::vector{tool}) {
      if (member["type"].text() != "function") continue;
      const std::string name = is_space ? qualified(tool["name"], member["name"]) : member["name"].text();
      builder["tools"].push_back(function_tool(name, member["description"], member["parameters"]));
      if (is_space) namespaced[name] = {{"namespace", tool["name"].text()}, {"name", member["name"].text()}};
    }
  }
  return namespaced;
}

void read_response_tool_choice(RequestBuilder& builder, const Field& choice) {
  if (!choice) return;
  if (choice.is_text()) {
    builder["tool_choice"] = choice.one_of({"auto", "none", "required"});
  } else if (choice["type"].one_of({"function", "allowed_tools"}) == "function") {
    builder["tool_choice"] = {{"type", "function"},
                              {"function", {{"name", qualified(choice["namespace"], choice["name"])}}}};
  } else {
    allow_tools(builder, choice);
  }
}

}  // namespace

Task read_response(Body& body, const Served& served) {
  body.ignore({"access_programs", "background_options", "client_metadata", "context_management", "image",
               "max_tool_calls", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
               "safety_identifier", "service_tier", "storage_routing", "store", "stream_options", "truncation",
               "user"});
  body.refuse({"previous_response_id", "conversation", "prompt", "background"}, stores_nothing);
  body.refuse({"moderation"}, "it needs a hosted service");

  RequestBuilder builder{body, served};
  builder["messages"] = read_input(body["instructions"], body["input"]);
  builder["continue_final_message"] = false;
  builder.read_max_tokens({"max_output_tokens"});
  builder.pass({"parallel_tool_calls"});
  NamespacedTools namespaced = read_response_tools(builder, body["tools"]);
  read_response_tool_choice(builder, body["tool_choice"]);
  if (const Field format = body["text"]["format"]) {
    const std::string& type = format["type"].one_of({"text", "json_object", "json_schema"});
    builder["response_format"] = type == "json_schema" ? schema_format(format["schema"]) : Json{{"type", type}};
  }
  const std::int64_t top = body["top_logprobs"] ? body["top_logprobs"].integer(0, max_top_logprobs) : 0;
  const auto is_logprobs = [](const Field& name) { return name.text() == "message.output_text.logprobs"; };
  if (std::ranges::any_of(body["include"].items(), is_logprobs) || top > 0) builder["logprobs"] = top;
  read_variables(builder, body, served, read_effort(builder, body["reasoning"]["effort"]));

  Task task = builder.to_task();
  task.writer = response_writer(body, served, std::move(namespaced));
  return task;
}

}  // namespace ingot::server
