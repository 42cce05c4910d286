#include "text/pre_tokenizer.hpp"

#include <optional>
#include <string>

#include "io/utf8.hpp"
#include "text/byte_level.hpp"
#include "text/json_fields.hpp"
#include "text/oniguruma.hpp"
#include "text/pattern.hpp"
#include "text/replacement.hpp"

namespace ingot::text {
namespace {

using Sink = PreTokenizer::Sink;

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// What becomes of the delimiters that a Split finds.
enum class Behavior { isolated, removed, contiguous, merged_with_previous, merged_with_next };

Behavior read_behavior(const std::string& name) {
  if (name == "Isolated") return Behavior::isolated;
  if (name == "Removed") return Behavior::removed;
  if (name == "Contiguous") return Behavior::contiguous;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  fail(ErrorCode::unsupported, "the Split behavior {} is not supported", name);
}

bool joins(Behavior behavior, bool left_is_delimiter, bool right_is_delimiter) {
  switch (behavior) {
    case Behavior::contiguous: return left_is_delimiter == right_is_delimiter;
    case Behavior::merged_with_previous: return !left_is_delimiter && right_is_delimiter;
    case Behavior::merged_with_next: return left_is_delimiter && !right_is_delimiter;
    default: return false;
  }
}

// Covers the text with calls of `visit(begin, end, is_match)`. A match may be empty, except right after another.
template <class Visit>
void for_each_span(const Pattern& pattern, std::string_view text, const Visit& visit) {
  std::size_t covered = 0;
  std::size_t offset = 0;
  while (const auto match = pattern.find(text, offset)) {
    if (match->begin > covered) visit(covered, match->begin, false);
    if (match->end > covered || offset == 0) visit(match->begin, match->end, true);
    covered = offset = match->end;
    if (offset == text.size()) break;
    if (match->begin == match->end) offset += first_character(text.substr(offset)).size();
  }
  if (covered < text.size()) visit(covered, text.size(), false);
}

struct Split {
  Pattern pattern;
  Behavior behavior = Behavior::isolated;
  bool invert = false;

  void operator()(std::string_view text, bool /*is_first*/, const Sink& sink) const {
    std::size_t word_begin = 0;
    bool after_delimiter = false;
    for_each_span(pattern, text, [&](std::size_t begin, std::size_t end, bool is_match) {
      const bool is_delimiter = is_match != invert;
      if (!joins(behavior, after_delimiter, is_delimiter)) {
        sink(text.substr(word_begin, begin - word_begin));
        word_begin = is_delimiter && behavior == Behavior::removed ? end : begin;
      }
      after_delimiter = is_delimiter;
    });
    sink(text.substr(word_begin));
  }
};

Split read_split(const Json& step) {
  const Json& source = step.at("pattern");
  const Pattern pattern = source.contains("String")
                              ? Pattern{source.at("String").get<std::string>(), Pattern::Syntax::literal}
                              : Pattern{translate_oniguruma(source.at("Regex").get<std::string>())};
  return {pattern, read_behavior(step.at("behavior")), field_or(step, "invert", false)};
}

Split read_digits(const Json& step) {
  const Pattern digit{'[' + category_members("N") + class_members(numbers_of_unicode_17) + ']'};
  return {digit, step.at("individual_digits").get<bool>() ? Behavior::isolated : Behavior::contiguous};
}

Split read_punctuation(const Json& step) {
  const Pattern mark{
      fmt::format(R"((?![{}])[\p{{P}}{}])", class_members(later_punctuation), class_members(other_punctuation))};
  return {mark, read_behavior(field_or<std::string>(step, "behavior", "Isolated"))};
}

Split at_white_space() {
  return {Pattern{R"([\t-\r \x{85}\x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}]+)"},
          Behavior::removed};
}

/// After ByteLevel, a step sees the bytes as the vocabulary spells them.
struct SplitSpelling {
  Split split;

  void operator()(std::string_view bytes, bool is_first, const Sink& sink) const {
    std::string spelling;
    append_byte_level_spelling(spelling, bytes);
    split(spelling, is_first, [&](std::string_view part) { sink(byte_level_bytes(part)); });
  }
};

std::optional<Split> read_splitting_step(const Json& step) {
  const std::string type = type_of(step);
  if (type == "Split") return read_split(step);
  if (type == "Digits") return read_digits(step);
  if (type == "Punctuation") return read_punctuation(step);
  if (type == "WhitespaceSplit") return at_white_space();
  return std::nullopt;
}

void add_prefix_space(std::string_view text, bool /*is_first*/, const Sink& sink) {
  sink(text.starts_with(' ') ? text : fmt::format(" {}", text));
}

}  // namespace

PreTokenizer::PreTokenizer(const Json& settings, const TokenizerConfig& config) {
  bool byte_level = false;
  const std::vector<Json> steps = flatten_sequences(settings, "pretokenizers");
  if (count_steps(steps, "Metaspace") > 1) fail(ErrorCode::unsupported, "a second Metaspace is not supported");
  for (const Json& step : steps) {
    const std::string type = type_of(step);
    if (const std::optional<Split> split = read_splitting_step(step)) {
      byte_level ? steps_.emplace_back(SplitSpelling{*split}) : steps_.emplace_back(*split);
    } else if (byte_level) {
      fail(ErrorCode::unsupported, "the pre-tokenizer {} after ByteLevel is not supported", type);
    } else if (type == "BertPreTokenizer") {
      steps_.emplace_back(at_white_space());
      steps_.emplace_back(read_punctuation(Json::object()));
    } else if (type == "Metaspace") {
      add_metaspace(step);
    } else if (type == "ByteLevel") {
      add_byte_level(step, config);
      byte_level = true;
    } else {
      fail(ErrorCode::unsupported, "the pre-tokenizer {} is not supported", type);
    }
  }
}

void PreTokenizer::add_byte_level(const Json& step, const TokenizerConfig& config) {
  if (config.adds_prefix_space(step.at("add_prefix_space"))) steps_.emplace_back(add_prefix_space);
  if (field_or(step, "use_regex", true)) steps_.emplace_back(Split{Pattern{translate_oniguruma(gpt2_pattern)}});
}

void PreTokenizer::add_metaspace(const Json& step) {
  const Metaspace metaspace = read_metaspace(step);
  steps_.emplace_back([metaspace](std::string_view text, bool is_first, const Sink& sink) {
    using enum Metaspace::Prepend;
    std::string marked = Replacement{" ", metaspace.mark}(text);
    const bool prepends = metaspace.prepend == always || (metaspace.prepend == first && is_first);
    if (prepends && !marked.starts_with(metaspace.mark)) marked.insert(0, metaspace.mark);
    sink(marked);
  });
  if (metaspace.split) {
    steps_.emplace_back(Split{Pattern{metaspace.mark, Pattern::Syntax::literal}, Behavior::merged_with_next});
  }
}

void PreTokenizer::split_from(std::size_t step, std::string_view text, bool is_first, const Sink& sink) const {
  if (text.empty()) return;
  if (step == steps_.size()) {
    sink(text);
  } else {
    steps_[step](text, is_first, [&](std::string_view part) {
      split_from(step + 1, part, is_first && part.data() == text.data(), sink);
    });
  }
}

bool is_byte_level(const Json& steps) {
  return count_steps(flatten_sequences(optional_field(steps, "pre_tokenizer"), "pretokenizers"), "ByteLevel") > 0;
}

}  // namespace ingot::text
