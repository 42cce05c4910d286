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

Grammar tagged_arguments(const Tool& tool, const chat::CallFormat::Tags& tags) {
  std::vector<Grammar> all;
  for (const grammar::Argument& argument : tool.arguments) {
    std::vector<Grammar> values;
    if (argument.bare_string) values.push_back(*argument.bare_string);
    if (argument.other_value) values.push_back(sequence({*argument.other_value, literal(tags.after_value)}));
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

/// Free text and any calls. The text has no opening of theirs, and none of `others`, where the parser would see one.
Grammar free_text_and_calls(const Form& form, const std::optional<Grammar>& calls, std::vector<std::string> others) {
  others.insert(others.end(), form.openings.begin(), form.openings.end());
  if (!form.calls->only_opens_reply) {
    return sequence({grammar::text_without(others), calls ? maybe(*calls) : literal("")});
  }
  const Grammar text = grammar::text_not_opening_with(others);
  return calls ? one_of({text, sequence({blanks(most_blanks), *calls})}) : text;
}

}  // namespace

std::optional<Grammar> Form::grammar() const {
  if (!text && !calls) return std::nullopt;
  const std::optional<Grammar> some_calls = tools.empty() ? std::nullopt : std::optional{calls_of(*this)};
  const auto rest_without = [&](std::vector<std::string> others) {
    if (has_free_text()) return free_text_and_calls(*this, some_calls, std::move(others));
    std::vector<Grammar> alternatives;
    for (const std::optional<Grammar>& part : {text, some_calls}) {
      if (part) alternatives.push_back(*part);
    }
    return one_of(std::move(alternatives));
  };
  if (!reasoning) return rest_without({});

  const Grammar reasoned = sequence(
      {grammar::text_through(reasoning->closing), literal(has_free_text() ? "" : reasoning->gap), rest_without({})});
  if (is_reasoning) return reasoned;
  return one_of({sequence({blanks(has_free_text() ? most_blanks : 0), literal(reasoning->opening), reasoned}),
                 rest_without({std::string{reasoning->opening}})});
}

}  // namespace ingot::reply
