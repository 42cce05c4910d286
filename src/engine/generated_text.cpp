#include "engine/generated_text.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "io/utf8.hpp"

namespace ingot::engine {

GeneratedText::GeneratedText(const Tokenizer& tokenizer, const GeneratedTextOptions& options)
    : tokenizer_{tokenizer},
      options_{options},
      whole_decoder_{tokenizer, {.continues = options.continues}},
      shown_decoder_{tokenizer, {.continues = options.continues}} {
  for (const std::string& stop : options.stop) {
    require(!stop.empty() && find_invalid_utf8(stop) == std::string::npos, "a stop string is empty, or not UTF-8");
  }
}

void GeneratedText::follow(std::span<const TokenId> prompt) {
  std::size_t longest = 0;  // A token has at least one byte.
  for (const std::string& stop : options_.model_stop) longest = std::max(longest, stop.size());
  whole_ = tokenizer_.decode(prompt.last(std::min(longest, prompt.size())), {.continues = true});
  taken_.whole = certain_ = start_ = whole_.size();

  constexpr std::int64_t bytes_per_token = 16;
  const std::int64_t tokens = options_.reserved_tokens;
  whole_.reserve(start_ + tokens * bytes_per_token);
  shown_.reserve(tokens * bytes_per_token);
  special_tokens_.reserve(tokens);
  token_ends_.reserve(tokens + 2);
  token_ends_.push_back(taken_);
}

void GeneratedText::push(TokenId token) {
  const bool is_shown =
      options_.keep_special_tokens || !tokenizer_.is_special(token) || std::ranges::count(options_.markers, token) > 0;
  parse(whole_decoder_.push(token), is_shown ? shown_decoder_.push(token) : "", !is_shown);
  const std::string_view written = std::string_view{whole_}.substr(start_);
  if (const std::string_view spelling = tokenizer_.bytes(token);
      tokenizer_.is_special(token) && written.ends_with(spelling)) {
    special_tokens_.push_back({written.size() - spelling.size(), written.size()});
  }
}

void GeneratedText::finish() {
  if (!has_stopped()) parse(whole_decoder_.finish(), shown_decoder_.finish(), /*is_hidden=*/false);
  if (!has_stopped() && options_.parser) {
    const std::string_view rest = options_.parser->finish();
    append(rest, rest);
  }
  if (!has_stopped()) certain_ = whole_.size();
}

// So a stop string ends only the answer, and never reasoning or a call.
void GeneratedText::parse(std::string_view whole, std::string_view shown, bool is_hidden) {
  reply::ReplyParser* parser = options_.parser;
  if (parser && is_hidden) whole = parser->is_reasoning() ? "" : whole;
  if (parser && !is_hidden) whole = shown = parser->push(shown);
  append(whole, shown);
  if (parser && parser->is_in_calls() && !has_stopped()) certain_ = whole_.size();
}

void GeneratedText::append(std::string_view whole, std::string_view shown) {
  const std::size_t old_size = whole_.size();
  whole_ += whole;
  shown_ += shown;
  token_ends_.push_back({whole_.size(), shown_.size()});
  certain_ = whole_.size();
  for (const std::string& stop : options_.stop) look_for(stop, start_, old_size);
  for (const std::string& stop : options_.model_stop) look_for(stop, 0, old_size);
}

// A stop string that is there outranks one that may still come, wherever that would start.
void GeneratedText::look_for(std::string_view stop, std::size_t earliest, std::size_t old_size) {
  const std::string_view text = whole_;
  const std::size_t first = std::max(earliest, old_size + 1 - std::min(stop.size(), old_size + 1));
  if (const std::size_t found = text.find(stop, first); found != std::string_view::npos) {
    if (has_stopped() && found >= certain_) return;
    certain_ = std::max(start_, found);
    stop_string_ = stop;
  }
  for (std::size_t offset = first; offset < certain_ && !has_stopped(); ++offset) {
    if (stop.starts_with(text.substr(offset))) certain_ = std::max(start_, offset);
  }
}

// The two texts of a token differ only at their start, or in that one is empty, so they are lined up at their end.
GeneratedText::Offsets GeneratedText::offsets_at(std::size_t whole) const {
  if (whole == whole_.size()) return token_ends_.back();
  const auto end = std::ranges::upper_bound(token_ends_, whole, {}, &Offsets::whole);
  return {whole, end->shown - std::min(end->whole - whole, end->shown - std::prev(end)->shown)};
}

std::string_view GeneratedText::take_new() {
  const std::size_t first = taken_.shown;
  taken_ = offsets_at(certain_);
  return std::string_view{shown_}.substr(first, taken_.shown - first);
}

Message GeneratedText::message() const {
  Message reply{"assistant", whole_.substr(start_, taken_.whole - start_)};
  for (const TextRange range : special_tokens_) {
    if (range.end <= reply.content.size()) reply.special_tokens.push_back(range);
  }
  return reply;
}

}  // namespace ingot::engine
