// Anthropic's /v1/messages.
#include "server/apis.hpp"
#include "server/request_builder.hpp"
#include "server/transcript.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

/// Claude Code opens with a line for billing that changes with every request, after which nothing could be cached.
std::string without_billing_line(std::string system) {
  if (!system.starts_with("x-anthropic-billing-header:")) return system;
  const std::size_t end = system.rfind(';', system.find('\n')) + 1;
  return system.erase(0, system.find_first_not_of('\n', end));
}

void read_block(Transcript& transcript, const std::string& role, const Field& block) {
  const std::string& type = block["type"].text();
  if (type == "text") {
    transcript.add_text(role, block["text"].text());
  } else if (type == "tool_result") {
    transcript.add_result(block["tool_use_id"].text(), text_of(block["content"]));
  } else if (type != "tool_use" && type != "thinking" && type != "redacted_thinking") {
    refuse_part(block);
  } else if (role != "assistant") {
    block["type"].fail("belongs in a message of the assistant's");
  } else if (type == "tool_use") {
    transcript.add_call(block["id"].text(), block["name"].text(), dump(block["input"].object()));
  } else {
    transcript.add_reasoning(block["thinking"].text_or(""));
  }
}

Json read_turns(const Field& system, const Field& messages) {
  Transcript transcript;
  if (const std::string text = without_billing_line(text_of(system)); !text.empty())
    transcript.add_text("system", text);
  if (turns_in(messages).empty()) messages.fail("is missing or empty");
  for (const Field& message : messages.items()) {
    const std::string& role = message["role"].one_of({"user", "assistant", "system"});
    const Field content = message["content"];
    if (content.json().is_array() && !content.json().empty()) {
      for (const Field& block : content.items()) read_block(transcript, role, block);
    } else {
      transcript.add_text(role, text_of(content));
    }
  }
  Json turns = transcript.take();
  limit_turns(turns, messages);
  return turns;
}

void read_message_tools(RequestBuilder& builder, const Field& tools, const Field& choice) {
  for (const Field& tool : tools.items()) {
    if (tool["type"].text_or("custom") == "custom")
      builder["tools"].push_back(function_tool(tool["name"].text(), tool["description"], tool["input_schema"]));
  }
  if (!choice) return;
  const std::string& type = choice["type"].one_of({"auto", "any", "tool", "none"});
  if (type == "tool") {
    builder["tool_choice"] = {{"type", "function"}, {"function", {{"name", choice["name"].text()}}}};
  } else {
    builder["tool_choice"] = type == "any" ? "required" : type;
  }
  builder["parallel_tool_calls"] = !choice["disable_parallel_tool_use"].flag();
}

}  // namespace

Task read_message(Body& body, const Served& served) {
  body.ignore({"billing_policy", "cache_control", "context_management", "diagnostics", "fallback_credit_token",
               "fallbacks", "inference_geo", "metadata", "server_timeout_minutes", "service_tier", "speed"});
  body.refuse({"compaction", "container", "mcp_servers", "resumption", "thread"}, "it needs a hosted service");

  RequestBuilder builder{body, served};
  builder["messages"] = read_turns(body["system"], body["messages"]);
  builder.read_max_tokens({"max_tokens"});
  builder.read_stop(body["stop_sequences"]);
  read_message_tools(builder, body["tools"], body["tool_choice"]);
  const Field older_format = body["output_format"];
  if (const Field format = body["output_config"]["format"] ? body["output_config"]["format"] : older_format) {
    format["type"].one_of({"json_schema"});
    builder["response_format"] = schema_format(format["schema"]);
  }
  const Field thinking = body["thinking"];
  const bool thinks =
      thinking && thinking["type"].one_of({"enabled", "adaptive", "between_tools", "disabled"}) != "disabled";
  if (thinks) read_effort(builder, body["output_config"]["effort"]);
  const bool server_decides = !thinking && served.variables.contains("enable_thinking");
  read_variables(builder, body, served, server_decides ? std::nullopt : std::optional{thinks});

  Task task = builder.to_task();
  task.writer = message_writer(body, served, task);
  return task;
}

}  // namespace ingot::server
