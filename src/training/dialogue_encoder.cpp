#include "training/dialogue_encoder.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "base/fail.hpp"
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

}  // namespace

DialogueEncoder::DialogueEncoder(Tokenizer tokenizer, const std::optional<ChatTemplate>& chat_template,
                                 std::vector<TokenId> end_tokens)
    : tokenizer_{std::move(tokenizer)}, end_tokens_{std::move(end_tokens)} {
  if (!chat_template) return;
  constexpr std::int64_t any_length = std::numeric_limits<std::int32_t>::max();
  const Writers& writers =
      writers_.emplace(Writers{{*chat_template, tokenizer_, any_length}, {*chat_template, tokenizer_, any_length}});
  if (const std::optional<TokenId> end = writers.prompts.end_of_turn()) end_tokens_.insert(end_tokens_.begin(), *end);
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
  Turn turn;
  if (writers_) {
    turn.prompt = writers_->prompts.tokens(messages.first(index), options);
    const std::vector<TokenId> whole = writers_->transcripts.transcript(messages, options);
    if (std::optional<Turn> split = split_after(turn.prompt, whole)) {
      turn = *std::move(split);
    } else {  // The template writes the past in another way than a prompt.
      turn.reply.assign(whole.begin() + start_of_last(messages, options, writers_->transcripts, whole), whole.end());
    }
  } else {
    require(dialogue.is_pair_of_texts && options.tools.empty(),
            R"(the model has no chat template; put a chat_template.jinja in its folder, or give each record a )"
            R"("prompt" and a "completion" that are texts)");
    turn.prompt = tokenizer_.encode_prompt(messages[0].content);
    const std::vector<TokenId> whole = tokenizer_.encode_prompt(messages[0].content + messages[1].content);
    turn = split_after(turn.prompt, whole)
               .value_or(Turn{turn.prompt, tokenizer_.encode(messages[1].content, {.add_special_tokens = false})});
  }
  close(turn.reply);
  require(!turn.prompt.empty() && !turn.reply.empty(), "the prompt or the reply has no tokens");
  return turn;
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
void DialogueEncoder::close(std::vector<TokenId>& reply) const {
  if (const auto end = std::ranges::find_first_of(reply, end_tokens_); end != reply.end()) {
    reply.erase(end + 1, reply.end());
  } else if (!end_tokens_.empty()) {
    reply.push_back(end_tokens_.front());
  }
}

}  // namespace ingot::training
