#include "text/reply/reply_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "text/chat/printing.hpp"
#include "text/reply/markers.hpp"

namespace ingot::reply {

ReplyParser::ReplyParser(const Form& form)
    : form_{&form}, place_{form.is_reasoning ? Place::reasoning : Place::start}, call_parser_{form} {}

std::string_view ReplyParser::push(std::string_view written) {
  if (place_ < Place::before_text) lead_ += written;
  held_ += written;
  text_.clear();
  while (read()) continue;
  return text_;
}

std::string_view ReplyParser::finish() {
  is_last_ = true;
  return push("");
}

void ReplyParser::take_parts(Token& token) {
  if (std::exchange(was_reasoning_, is_reasoning()) || is_reasoning()) ++reasoning_tokens_;
  token.reasoning = std::string_view{reasoning_}.substr(std::exchange(taken_reasoning_, reasoning_.size()));
  token.tool_calls = taken_pieces_ = std::exchange(pieces_, {});
}

Message ReplyParser::message(Message text) const {
  const auto quoted = [](std::string_view words) { return std::string{to_json(chat::Value::string(words)).view()}; };
  if (calls().empty() || !calls().back().is_complete) {
    if (form_->headers) {  // Its template writes those itself.
      if (!reasoning_.empty()) text.fields = fmt::format(R"({{"reasoning_content": {}}})", quoted(reasoning_));
      return text;
    }
    Message whole{text.role, lead_ + text.content};
    for (std::size_t i = 0; i < 2 && !lead_.empty() && form_->reasoning; ++i) {
      const std::string_view marker = i == 0 ? form_->reasoning->opening : form_->reasoning->closing;
      if (const std::size_t place = lead_.find(marker); place != std::string::npos)
        whole.special_tokens.push_back({place, place + marker.size()});
    }
    for (const auto [begin, end] : text.special_tokens)
      whole.special_tokens.push_back({lead_.size() + begin, lead_.size() + end});
    return whole;
  }
  std::string list;
  for (const ToolCall& call : calls()) {
    list += fmt::format(R"({}{{"id": "{}", "type": "function", "function": {{"name": "{}", "arguments": {}}}}})",
                        list.empty() ? "" : ", ", call.id, call.name, quoted(call.arguments));
  }
  const std::string thought = reasoning_.empty() ? "" : fmt::format(R"("reasoning_content": {}, )", quoted(reasoning_));
  text.fields = fmt::format(R"({{{}"tool_calls": [{}]}})", thought, list);
  return text;
}

bool ReplyParser::read() {
  switch (place_) {
    case Place::start: return read_start();
    case Place::reasoning: return read_reasoning();
    case Place::gap: return read_gap();
    case Place::before_text: return read_before_text();
    case Place::text: return read_text();
    case Place::calls: break;
  }
  call_parser_.push(held_, pieces_);
  held_.clear();
  return false;
}

bool ReplyParser::read_start() {
  const Opening found = form_->reasoning ? opening(form_->reasoning->opening) : Opening::none;
  if (found == Opening::possible) return false;
  if (found == Opening::none) return go_to(Place::before_text);
  held_.erase(0, held_.find(form_->reasoning->opening) + form_->reasoning->opening.size());
  return go_to(Place::reasoning);
}

bool ReplyParser::read_reasoning() {
  const std::string_view closing = form_->reasoning->closing;
  if (reasoning_.empty()) held_.erase(0, held_.find_first_not_of(blank_characters));
  const MarkerPlace end = find_marker(held_, closing);
  move_to(reasoning_, is_last_ && !end.is_whole ? held_.size() : end.offset);
  if (!end.is_whole) return false;
  held_.erase(0, held_.find(closing) + closing.size());
  return go_to(Place::gap);
}

// Under a grammar the gap is exact, since the text itself may have to start with a blank.
bool ReplyParser::read_gap() {
  const std::size_t size = form_->has_free_text() && !form_->headers ? held_.find_first_not_of(blank_characters)
                                                                     : form_->reasoning->gap.size();
  if (size > held_.size()) return false;
  held_.erase(0, size);
  return go_to(Place::before_text);
}

bool ReplyParser::read_header() {
  for (const std::string_view header : {form_->headers->answer_header, form_->headers->preamble_header}) {
    if (header.starts_with(held_) && header != held_) return false;
    if (!held_.starts_with(header)) continue;
    held_.erase(0, header.size());
    return go_to(Place::text);
  }
  return go_to(Place::calls);
}

bool ReplyParser::read_before_text() {
  if (form_->headers) return read_header();
  if (form_->tools.empty()) return go_to(Place::text);
  if (form_->needs_call) return go_to(Place::calls);
  Opening found = Opening::none;
  for (const std::string& marker : form_->openings) found = std::max(found, opening(marker));
  return found != Opening::possible && go_to(found == Opening::whole ? Place::calls : Place::text);
}

bool ReplyParser::read_text() {
  MarkerPlace first{held_.size(), false};
  const bool may_call = !form_->tools.empty() && form_->has_free_text() && !form_->calls->only_opens_reply;
  for (std::size_t i = 0; may_call && i < form_->openings.size(); ++i) {
    const MarkerPlace place = find_marker(held_, form_->openings[i]);
    if (place.is_whole == first.is_whole ? place.offset < first.offset : place.is_whole) first = place;
  }
  if (first.is_whole || (may_call && !is_last_)) {
    move_to(text_, first.offset);
  } else {
    text_ += held_;
    held_.clear();
  }
  return first.is_whole && go_to(Place::calls);
}

ReplyParser::Opening ReplyParser::opening(std::string_view marker) const {
  std::string_view rest = held_;
  if (form_->has_free_text()) rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(blank_characters)));
  if (rest.starts_with(marker)) return Opening::whole;
  return !is_last_ && marker.starts_with(rest) ? Opening::possible : Opening::none;
}

void ReplyParser::move_to(std::string& part, std::size_t end) {
  const std::size_t size = std::string_view{held_}.substr(0, end).find_last_not_of(blank_characters) + 1;
  part.append(held_, 0, size);
  held_.erase(0, size);
}

bool ReplyParser::go_to(Place place) {
  if (place == Place::before_text) lead_.resize(lead_.size() - held_.size());
  place_ = place;
  return true;
}

}  // namespace ingot::reply
