#include "text/reply/call_parser.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "text/reply/markers.hpp"

namespace ingot::reply {
namespace {

/// Mistral's templates take no other kind. It is not drawn from the request's seed, since two turns must differ.
std::string fresh_call_id() {
  constexpr std::string_view alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  thread_local std::mt19937_64 random{std::random_device{}()};
  std::string id(9, ' ');
  for (char& c : id) c = alphabet[random() % alphabet.size()];
  return id;
}

}  // namespace

void CallParser::push(std::string_view text, std::vector<ToolCallPiece>& pieces) {
  const std::size_t known = calls_.size();
  const std::size_t known_bytes = known == 0 ? 0 : calls_.back().arguments.size();
  for (const char c : text) read(c);

  if (known > 0 && calls_[known - 1].arguments.size() > known_bytes) {
    pieces.push_back(
        {.index = static_cast<std::int64_t>(known - 1), .arguments = calls_[known - 1].arguments.substr(known_bytes)});
  }
  for (std::size_t i = known; i < calls_.size(); ++i) {
    pieces.push_back({static_cast<std::int64_t>(i), calls_[i].id, calls_[i].name, calls_[i].arguments});
  }
}

void CallParser::read(char c) {
  switch (place_) {
    case Place::before_name: read_before_name(c); break;
    case Place::name: read_name(c); break;
    case Place::object:
      if (object_.read(c, calls_.back().arguments)) end_call();
      break;
    case Place::between_tags: read_between_tags(c); break;
    case Place::argument_name: read_argument_name(c); break;
    case Place::value: read_value(c); break;
  }
}

void CallParser::read_before_name(char c) {
  const bool is_in_list = form_->calls->notation == grammar::Notation::python;
  if (is_in_list ? c == '[' || c == ',' : reaches(form_->calls->before_name, c)) go_to(Place::name);
}

void CallParser::read_name(char c) {
  if (held_.empty() && c == ' ') return;
  if (is_name_character(c)) {
    held_ += c;
    return;
  }
  const bool has_tags = !form_->calls->tags.before_name.empty();
  calls_.push_back({fresh_call_id(), held_, has_tags ? "{" : ""});
  go_to(has_tags ? Place::between_tags : Place::object);
  if (!has_tags) read(c);
}

void CallParser::read_between_tags(char c) {
  if (reaches(form_->calls->tags.before_name, c)) {
    go_to(Place::argument_name);
  } else if (held_.ends_with(form_->calls->tags.last)) {
    calls_.back().arguments += '}';
    end_call();
  }
}

void CallParser::read_argument_name(char c) {
  held_ += c;
  if (!held_.ends_with(form_->calls->tags.after_name)) return;
  held_.resize(held_.size() - form_->calls->tags.after_name.size());
  ToolCall& call = calls_.back();
  argument_ = nullptr;
  if (const auto tool = std::ranges::find(form_->tools, call.name, &Tool::name); tool != form_->tools.end()) {
    const auto argument = std::ranges::find(tool->arguments, held_, &grammar::Argument::name);
    if (argument != tool->arguments.end()) argument_ = &*argument;
  }
  call.arguments += call.arguments == "{" ? "\"" : ", \"";
  append_escaped(call.arguments, held_);
  call.arguments += streams_value() ? "\": \"" : "\": ";
  go_to(Place::value);
}

// The schema gives a value its type, so "02134" and "true" stay strings where strings are wanted.
void CallParser::read_value(char c) {
  const std::string_view terminator = form_->calls->tags.after_value;
  std::string& arguments = calls_.back().arguments;
  held_ += c;
  if (!held_.ends_with(terminator)) {
    if (!streams_value()) return;
    const std::size_t certain = find_marker(held_, terminator).offset;
    append_escaped(arguments, std::string_view{held_}.substr(0, certain));
    held_.erase(0, certain);
    return;
  }
  held_.resize(held_.size() - terminator.size());
  const std::optional<Grammar> other = argument_ ? argument_->other_value : std::nullopt;
  std::string_view json = held_;
  for (const auto& [python, word] : grammar::python_words) {
    if (held_ == python) json = word;
  }
  if (other && (!argument_->bare_string || other->matches(json))) {
    arguments += json;
  } else {
    if (other) arguments += '"';
    append_escaped(arguments, held_);
    arguments += '"';
  }
  go_to(Place::between_tags);
}

bool CallParser::reaches(std::string_view marker, char c) {
  if (blank_characters.find(c) == std::string_view::npos) held_ += c;
  return held_.ends_with(marker);
}

void CallParser::go_to(Place place) {
  place_ = place;
  held_.clear();
}

void CallParser::end_call() {
  calls_.back().is_complete = true;
  go_to(Place::before_name);
}

}  // namespace ingot::reply
