#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/fields.hpp"
#include "server/request_builder.hpp"

// What the three APIs for conversations share.
namespace ingot::server {

/// The messages of a chat completion, from an API that has blocks or items. Neighbours of one role become one message,
/// since many templates take only one system message, or only roles that alternate.
class Transcript {
 public:
  void add_text(std::string_view role, std::string_view text);
  void add_reasoning(std::string_view text);
  void add_call(const std::string& id, const std::string& name, const std::string& arguments);
  void add_result(const std::string& call_id, const std::string& text);

  Json take() { return std::move(messages_); }

 private:
  Json& message_of(std::string_view role);

  Json messages_ = Json::array();
};

/// The items of a list of messages. Throws ApiError if they are too many: some templates take quadratic time.
std::vector<Field> turns_in(const Field& list);
/// The same limit for the `messages` that `list` became, and for their calls.
void limit_turns(const Json& messages, const Field& list);

/// A string, or a list of parts of text, which line breaks join. Any other part is refused.
std::string text_of(const Field& content);

/// For a part that is not text.
[[noreturn]] void refuse_part(const Field& part);

/// The one name by which the model knows a function, which may be in a namespace.
std::string qualified(const Field& space, const Field& name);

/// A tool as a chat completion has it.
Json function_tool(const std::string& name, const Field& description, const Field& parameters);
/// The same for a response format.
Json schema_format(const Field& schema);

/// For a `tool_choice` of the type "allowed_tools": takes its mode, and keeps only the tools that it names.
void allow_tools(RequestBuilder& builder, const Field& allowed);

/// The template's variables: the server's, then whether to reason if that is set, then the request's own.
void read_variables(RequestBuilder& builder, Body& body, const Served& served, std::optional<bool> reasons);

/// Takes an effort of reasoning, and returns whether it asks for any.
std::optional<bool> read_effort(RequestBuilder& builder, const Field& effort);

}  // namespace ingot::server
