#include "engine/request.hpp"

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/request_members.hpp"

namespace ingot {

Request Request::parse(std::string_view json, std::string_view origin, const GenerateOptions& defaults) {
  const chat::Value root = chat::read_json(json, chat::Author::program, origin, ErrorCode::bad_file);
  if (!root.is(chat::Kind::dict))
    fail(ErrorCode::bad_file, "{}: expected an object, found {}", origin, root.type_name());
  chat::require_one_grammar(root.as_dict(), origin);
  Request request;
  Conversation conversation{.generation = defaults};
  int prompts = 0;
  for (const auto& [key, value] : root.as_dict()) {
    if (value.is(chat::Kind::none)) continue;
    const chat::RequestMember member{origin, key.as_bytes(), value};
    if (member.name() == "prompt") {
      request.prompt = member.text();
    } else if (member.name() == "tokens") {
      request.tokens = member.token_ids();
    } else if (member.name() == "messages") {
      conversation.messages = member.messages();
      if (conversation.messages.empty()) fail(ErrorCode::bad_file, "{}: \"messages\" is empty", origin);
    } else {
      member.read_into(conversation);
      continue;
    }
    ++prompts;
  }
  if (prompts != 1) {
    fail(ErrorCode::bad_file, R"({}: expected one of "prompt", "messages" and "tokens", found {})", origin, prompts);
  }
  request.messages = std::move(conversation.messages);
  request.chat = std::move(conversation.options);
  request.generation = std::move(conversation.generation);
  return request;
}

engine::Prompt engine::Prompt::of(const Request& request, const LanguageModel& model) {
  const int prompts = (request.prompt ? 1 : 0) + (request.messages.empty() ? 0 : 1) + (request.tokens ? 1 : 0);
  require(prompts == 1, "a request has one of a prompt, messages and tokens, but this one has {}", prompts);
  const std::int64_t context = model.info().context;
  if (request.messages.empty()) {
    require(request.chat.tools.empty() && request.chat.variables.empty(),
            "tools and a chat template's variables need messages");
    return {request.tokens ? *request.tokens
                           : model.tokenizer().encode_prompt(request.prompt.value_or(""), {.context = context})};
  }
  ChatTemplateOptions options = request.chat;
  const bool continues = options.continue_final_message.value_or(request.messages.back().role == "assistant");
  options.continue_final_message = continues;
  require(continues || options.add_generation_prompt, R"(a reply needs "add_generation_prompt" to be true)");
  chat::PromptWriter writer{template_of(model), model.tokenizer(), context};
  const std::vector<TokenId>& tokens = writer.tokens(request.messages, options);
  return {tokens, kind_of_reply(writer, model.tokenizer(), tokens, writer.end_of_turn(), request.generation)};
}

engine::TextKind engine::kind_of_reply(const chat::PromptWriter& writer, const Tokenizer& tokenizer,
                                       std::span<const TokenId> prompt, std::optional<TokenId> end_of_turn,
                                       const GenerateOptions& options) {
  const bool continues = writer.options().continue_final_message.value_or(false);
  const std::string_view begun = continues ? std::string_view{writer.messages().back().content} : "";
  const auto setting = reply::Setting::of(writer.probes(), tokenizer, writer.options().tools, prompt, begun);
  if (setting.reasoning && !setting.reasoning->end_of_call.empty()) {
    end_of_turn = tokenizer.find(setting.reasoning->end_of_call);  // What ends a message there does not end the turn.
  }
  return {.is_reply = true,
          .continues = continues,
          .end_of_turn = end_of_turn,
          .form = std::make_shared<const reply::Form>(setting, options),
          .opening_tokens = continues ? 0
                                      : std::ssize(tokenizer.encode(writer.probes().generation_prompt(),
                                                                    {.add_special_tokens = false}))};
}

ChatTemplate engine::template_of(const LanguageModel& model) {
  const std::optional<ChatTemplate>& found = model.chat_template();
  if (!found) fail(ErrorCode::unsupported, "the model has no chat template, so it can only continue a text");
  return *found;
}

}  // namespace ingot
