#include <algorithm>
#include <functional>
#include <utility>

#include "text/grammar/combine.hpp"
#include "text/reply/reply_form.hpp"

namespace ingot::reply {
namespace {

using grammar::any_number_of;
using grammar::blanks;
using grammar::literal;
using grammar::maybe;
using grammar::one_of;
using grammar::sequence;

/// Enough for indented JSON, and too few for a model to get lost in.
constexpr int most_blanks = 16;

Grammar piece(std::string_view pattern) {
  std::string regex;
  for (const char c : pattern) regex += c == '~' ? R"([ \n]{0,)" + std::to_string(most_blanks) + '}' : std::string{c};
  return regex.empty() ? literal("") : Grammar::regex(regex);
}

Grammar with_python_words(const Grammar& value) {
  std::vector<Grammar> spellings{value};
  for (const auto& [python, json] : grammar::python_words) {
    if (value.matches(json)) spellings.push_back(literal(python));
  }
  return one_of(std::move(spellings));
}

Grammar tagged_arguments(const Tool& tool, const chat::CallFormat::Tags& tags) {
  std::vector<Grammar> all;
  for (const grammar::Argument& argument : tool.arguments) {
    std::vector<Grammar> values;
    if (argument.bare_string) values.push_back(*argument.bare_string);
    if (argument.other_value)
      values.push_back(sequence({with_python_words(*argument.other_value), literal(tags.after_value)}));
    const Grammar one = sequence({literal(std::string{tags.before_name}.append(argument.name).append(tags.after_name)),
                                  one_of(std::move(values)), blanks(most_blanks)});
    all.push_back(argument.is_required ? one : maybe(one));
  }
  return sequence(std::move(all));
}

Grammar calls_of(const Form& form) {
  const chat::CallFormat& format = *form.calls;
  const Grammar before_arguments = piece(format.before_arguments);
  std::vector<Grammar> tools;
  tools.reserve(form.tools.size());
  for (const Tool& tool : form.tools) {
    tools.push_back(sequence(
        {literal(tool.name), before_arguments, tool.object ? *tool.object : tagged_arguments(tool, format.tags)}));
  }
  const Grammar call = sequence({one_of(std::move(tools)), piece(format.after_arguments)});
  const bool has_more = !form.has_one_call && !format.next.empty();
  return sequence({piece(format.first), call,
                   has_more ? any_number_of(sequence({piece(format.next), call})) : literal(""), piece(format.last),
                   blanks(1)});
}

/// Calls, or any text that opens with none of these.
Grammar calls_or_other_text(const std::optional<Grammar>& calls, const std::vector<std::string>& openings) {
  const Grammar text = grammar::text_not_opening_with(openings);
  return calls ? one_of({text, sequence({blanks(most_blanks), *calls})}) : text;
}

/// Free text and any calls. The text has no opening of theirs, and none of `others`, where the parser would see one.
Grammar free_text_and_calls(const Form& form, const std::optional<Grammar>& calls, std::vector<std::string> others) {
  others.insert(others.end(), form.openings.begin(), form.openings.end());
  if (form.calls->only_opens_reply) return calls_or_other_text(calls, others);
  return sequence({grammar::text_without(others), calls ? maybe(*calls) : literal("")});
}

/// `rest_without` gives what follows any reasoning, for markers that it must not be taken for.
Grammar with_reasoning(const Form& form, const std::function<Grammar(std::vector<std::string>)>& rest_without) {
  if (!form.reasoning) return rest_without({});
  const std::string_view opening = form.reasoning->opening;
  const std::string_view closing = form.reasoning->closing;
  const bool is_free = form.has_free_text();
  Grammar reasoned =
      sequence({grammar::text_through(closing), literal(is_free ? "" : form.reasoning->gap), rest_without({})});
  if (is_free) reasoned = one_of({reasoned, grammar::text_without({std::string{closing}})});
  if (form.is_reasoning) return reasoned;
  return one_of({sequence({blanks(is_free ? most_blanks : 0), literal(opening), reasoned}),
                 rest_without({std::string{opening}})});
}

/// A reply whose parts are messages with headers.
Grammar messages_of(const Form& form, const std::optional<Grammar>& calls) {
  const ReasoningFormat& format = *form.headers;
  const Grammar words = grammar::text_without({format.markers.begin(), format.markers.end()});
  const auto followed = [&](std::string_view header) {
    return sequence({literal(header), words, literal(format.closing)});
  };
  std::vector<Grammar> endings;
  if (!form.needs_call) endings.push_back(sequence({literal(format.answer_header), form.text.value_or(words)}));
  if (calls)
    endings.push_back(form.has_free_text() ? sequence({maybe(followed(format.preamble_header)), *calls}) : *calls);
  return sequence({form.reasoning ? maybe(followed(format.opening)) : literal(""), one_of(std::move(endings))});
}

}  // namespace

std::vector<Grammar> grammars_of(const Form& form) {
  if (!form.text && !form.calls && !form.headers) return {};
  const std::optional<Grammar> calls = form.tools.empty() ? std::nullopt : std::optional{calls_of(form)};
  if (form.headers) return {messages_of(form, calls)};
  if (form.has_free_text()) {
    return {with_reasoning(form, [&](auto others) { return free_text_and_calls(form, calls, std::move(others)); })};
  }
  std::vector<Grammar> alternatives;
  for (const std::optional<Grammar>& part : {form.text, calls}) {
    if (part) alternatives.push_back(*part);
  }
  std::vector<Grammar> all{with_reasoning(form, [&](const auto& /*others*/) { return one_of(alternatives); })};

  // What opens like a call has to be one, even if the text's grammar would let it go on otherwise.
  const auto opens_text = [&](const std::string& opening) { return grammar::can_start_with(*form.text, opening); };
  if (form.text && calls && std::ranges::any_of(form.openings, opens_text)) {
    all.push_back(with_reasoning(form, [&](std::vector<std::string> others) {
      others.insert(others.end(), form.openings.begin(), form.openings.end());
      return calls_or_other_text(calls, others);
    }));
  }
  return all;
}

}  // namespace ingot::reply
