#include "training/dialogue_encoder.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "io/json.hpp"
#include "io/utf8.hpp"

namespace ingot::training {
namespace {

std::ptrdiff_t shared_length(std::span<const TokenId> left, std::span<const TokenId> right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

/// Where the last message starts in its transcript, `whole`: that is where other words in its place would.
std::ptrdiff_t start_of_last(std::span<const Message> messages, const ChatTemplateOptions& options,
                             chat::PromptWriter& writer, std::span<const TokenId> whole) {
  std::vector<Message> others{messages.begin(), messages.end()};
  std::ptrdiff_t start = std::ssize(whole);
  for (const char* words : {"Iron", "Copper"}) {
    others.back() = {"assistant", words};
    start = std::min(start, shared_length(whole, writer.transcript(others, options)));
  }
  return start;
}

/// From its own member, or from the start of the content.
std::string reasoning_of(const Message& message, const reply::ReasoningFormat& format) {
  const io::Json fields =
      message.fields.empty() ? io::Json::object() : io::parse_json_object(message.fields, "a message");
  for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
    if (fields.contains(key) && fields[key].is_string()) return fields[key];
  }
  const std::size_t end = message.content.find(format.closing);
  if (end == std::string::npos) return "";
  const std::size_t opening = message.content.rfind(format.opening, end);
  const std::size_t start =
      message.content.find_first_not_of('\n', opening == std::string::npos ? 0 : opening + format.opening.size());
  return message.content.substr(start, end - start);
}

}  // namespace

DialogueEncoder::DialogueEncoder(Tokenizer tokenizer, const std::optional<ChatTemplate>& chat_template,
                                 std::vector<TokenId> end_tokens)
    : tokenizer_{std::move(tokenizer)}, end_tokens_{std::move(end_tokens)} {
  if (!chat_template) return;
  constexpr std::int64_t any_length = std::numeric_limits<std::int32_t>::max();
  const Writers& writers =
      writers_.emplace(Writers{{*chat_template, tokenizer_, any_length}, {*chat_template, tokenizer_, any_length}});
  end_of_turn_ = writers.prompts.end_of_turn();
}

std::vector<MarkedTokens> DialogueEncoder::encode(std::string_view json, std::string_view place, std::int64_t limit) {
  const Dialogue dialogue = Dialogue::parse(json, place);
  std::vector<MarkedTokens> sequences;
  for (const std::size_t index : dialogue.replies) {
    Turn turn;
    try {
      turn = turn_of(dialogue, index);
    } catch (const Error& error) {
      fail(error.code() == ErrorCode::invalid_argument ? ErrorCode::bad_file : error.code(), "{}: {}", place,
           error.what());
    }
    if (sequences.empty() ||
        std::ranges::mismatch(sequences.back(), turn.prompt, {}, token_in).in1 != sequences.back().end()) {
      sequences.emplace_back();
    }
    MarkedTokens& sequence = sequences.back();
    std::ranges::transform(std::span{turn.prompt}.subspan(sequence.size()), std::back_inserter(sequence), flipped);
    sequence.insert(sequence.end(), turn.reply.begin(), turn.reply.end());
    if (std::ssize(sequence) > limit) break;
  }
  return sequences;
}

DialogueEncoder::Turn DialogueEncoder::turn_of(const Dialogue& dialogue, std::size_t index) {
  const std::span messages = std::span{dialogue.conversation.messages}.first(index + 1);
  const ChatTemplateOptions& options = dialogue.conversation.options;
  require(writers_ || (dialogue.is_pair_of_texts && options.tools.empty()),
          R"(the model has no chat template; put a chat_template.jinja in its folder, or give each record a )"
          R"("prompt" and a "completion" that are texts)");
  Turn turn = writers_ ? chat_turn(*writers_, messages, options) : plain_turn(messages[0].content, messages[1].content);
  require(!turn.prompt.empty() && !turn.reply.empty(), "the prompt or the reply has no tokens");
  return turn;
}

DialogueEncoder::Turn DialogueEncoder::chat_turn(Writers& writers, std::span<const Message> messages,
                                                 const ChatTemplateOptions& options) const {
  Turn turn{writers.prompts.tokens(messages.first(messages.size() - 1), options), {}};
  const auto setting = reply::Setting::of(writers.prompts.probes(), tokenizer_, /*tools=*/"", turn.prompt, "");
  const std::vector<TokenId> whole = writers.transcripts.transcript(messages, options);
  if (std::optional<Turn> split = split_after(turn.prompt, whole)) {
    turn = *std::move(split);
  } else {  // The template writes the past in another way than a prompt.
    turn.reply.assign(whole.begin() + start_of_last(messages, options, writers.transcripts, whole), whole.end());
  }
  if (setting.is_reasoning) close_reasoning(turn.reply, *setting.reasoning, messages.back());
  const bool has_headers = setting.reasoning != nullptr && !setting.reasoning->end_of_call.empty();
  close(turn.reply, has_headers ? tokenizer_.find(setting.reasoning->end_of_call) : end_of_turn_);
  return turn;
}

/// The prompt is read as LanguageModel::generate reads it.
DialogueEncoder::Turn DialogueEncoder::plain_turn(const std::string& prompt, const std::string& completion) const {
  const std::string text = prompt + completion;
  const std::vector<TokenId> first = tokenizer_.encode_prompt(prompt);
  Turn turn = split_after(first, tokenizer_.encode_prompt(text, {.plain = {{prompt.size(), text.size()}}}))
                  .value_or(Turn{first, tokenizer_.encode(
                                            completion, {.add_special_tokens = false, .parse_special_tokens = false})});
  close(turn.reply, std::nullopt);
  return turn;
}

/// For a prompt that has opened the reasoning, which many templates leave out of a reply that is past.
void DialogueEncoder::close_reasoning(std::vector<TokenId>& reply, const reply::ReasoningFormat& format,
                                      const Message& message) const {
  if (bytes_of(reply).find(format.closing) != std::string::npos) {
    if (tokenizer_.bytes(reply.front()) == format.opening) reply.erase(reply.begin());
    return;
  }
  const std::string thought = reasoning_of(message, format);
  const std::vector<TokenId> start = tokenizer_.encode(fmt::format("{}{}{}", thought, format.closing, format.gap),
                                                       {.add_special_tokens = false, .plain = {{0, thought.size()}}});
  reply.insert(reply.begin(), start.begin(), start.end());
}

/// Nothing unless the text of `whole` starts with that of the prompt.
std::optional<DialogueEncoder::Turn> DialogueEncoder::split_after(const std::vector<TokenId>& prompt,
                                                                  const std::vector<TokenId>& whole) const {
  const std::ptrdiff_t shared = shared_length(prompt, whole);
  const std::string last_of_prompt = bytes_of(std::span{prompt}.subspan(shared));
  std::string joint;
  auto rest = whole.begin() + shared;
  while (joint.size() < last_of_prompt.size() && rest != whole.end()) joint += tokenizer_.bytes(*rest++);
  if (!joint.starts_with(last_of_prompt)) return std::nullopt;

  // One token may hold the prompt's end and the reply's start. Its second part is spelled alone if it can be.
  const std::string first_of_reply = joint.substr(last_of_prompt.size());
  Turn turn{prompt, {}};
  if (!first_of_reply.empty() && find_invalid_utf8(first_of_reply) == std::string::npos)
    turn.reply = tokenizer_.encode(first_of_reply, {.add_special_tokens = false});
  if (bytes_of(turn.reply) != first_of_reply) {
    return Turn{{whole.begin(), whole.begin() + shared}, {whole.begin() + shared, whole.end()}};
  }
  turn.reply.insert(turn.reply.end(), rest, whole.end());
  return turn;
}

std::string DialogueEncoder::bytes_of(std::span<const TokenId> tokens) const {
  std::string bytes;
  for (const TokenId token : tokens) bytes += tokenizer_.bytes(token);
  return bytes;
}

/// Ends it where generation would.
void DialogueEncoder::close(std::vector<TokenId>& reply, std::optional<TokenId> other_end) const {
  const auto end = std::ranges::find_if(
      reply, [&](TokenId token) { return token == other_end || std::ranges::count(end_tokens_, token) > 0; });
  if (end != reply.end()) {
    reply.erase(end + 1, reply.end());
  } else if (other_end && other_end == end_of_turn_) {
    reply.push_back(*other_end);
  } else if (!end_tokens_.empty()) {
    if (!reply.empty() && reply.back() == end_of_turn_) reply.pop_back();  // With headers, that ends only a message.
    reply.push_back(end_tokens_.front());
  }
}

}  // namespace ingot::training
