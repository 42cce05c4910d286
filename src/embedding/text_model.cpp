#include "embedding/text_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "engine/generator.hpp"
#include "io/utf8.hpp"
#include "text/normalizer.hpp"

namespace ingot::sentences {
namespace {

models::LoadedModel load_within(models::Loader loader, std::optional<std::int64_t> max_tokens) {
  models::LoadedModel model = std::move(loader).load();
  model.info.context = std::min(model.info.context, max_tokens.value_or(model.info.context));
  return model;
}

}  // namespace

TextModel::TextModel(models::Loader loader, SentenceFiles sentence_files, const LoadOptions& options)
    : files{std::move(sentence_files)},
      loaded{load_within(std::move(loader), options.context ? std::nullopt : files.max_tokens)} {
  tokenizer();  // Better to fail now than with every text.
}

// Of a long text that may be cut, a part with twice the tokens that stay gives the same ones as the whole.
std::vector<TokenId> TextModel::encode(std::string_view markup, std::string_view text, std::size_t index,
                                       const ReadOptions& options) const try {
  constexpr std::size_t first_trial_bytes = 64 << 10;
  const bool is_valid = find_invalid_utf8(text) == std::string_view::npos;
  const auto tokens_of = [&, lowers = files.lowers_case && is_valid](std::string_view part) {
    std::string whole = lowers ? text::lower_case(markup) : std::string{markup};
    const std::size_t start = whole.size();
    whole += lowers ? text::lower_case(part) : part;
    return tokenizer().encode(
        whole, {.add_special_tokens = false,
                .parse_special_tokens = start > 0,
                .plain = start > 0 ? std::vector<TextRange>{{start, whole.size()}} : std::vector<TextRange>{},
                .context = options.truncate ? std::nullopt : std::optional{loaded.info.context}});
  };
  for (std::size_t size = first_trial_bytes; options.truncate && is_valid && 2 * size < text.size(); size *= 2) {
    std::size_t edge = files.cuts_start ? text.size() - size : size;
    while (ends_within_character(text.substr(0, edge))) ++edge;
    std::vector<TokenId> tokens = tokens_of(files.cuts_start ? text.substr(edge) : text.substr(0, edge));
    if (std::ssize(tokens) / 2 > loaded.info.context) return tokens;
  }
  return tokens_of(text);
} catch (const Error& error) {
  fail(error.code(), "{}: {}", name_of_text(index, options), error.what());
}

std::size_t TextModel::excess(std::size_t tokens, std::size_t index, const ReadOptions& options) const {
  const auto limit = static_cast<std::size_t>(loaded.info.context);
  if (tokens <= limit) return 0;
  if (options.truncate) return tokens - limit;
  fail(ErrorCode::context_full, "{} has {} tokens, but the model takes {}; split it, or set the option truncate",
       name_of_text(index, options), tokens, limit);
}

void TextModel::cut(std::vector<TokenId>& tokens, std::size_t size) const {
  if (files.cuts_start) tokens.erase(tokens.begin(), tokens.end() - static_cast<std::ptrdiff_t>(size));
  tokens.resize(size);
}

std::int64_t TextModel::read(std::span<const TokenizedText> texts, const PackedRunner::Sink& reduce,
                             const ReadOptions& options) const {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::vector<TokenId>& tokens = texts[i].tokens;
    if (tokens.empty()) fail(ErrorCode::invalid_argument, "{} has no token", name_of_text(i, options));
    loaded.info.require_fit(std::ssize(tokens), "even an empty text");
    engine::check_tokens(tokens, loaded.info);
    count += std::ssize(tokens);
  }
  runner_.run(texts, reduce, options.monitor);
  return count;
}

std::string name_of_text(std::size_t index, const ReadOptions& options) {
  return options.name_of ? options.name_of(index) : fmt::format("text {}", index + 1);
}

void require_finite(std::span<const float> results) {
  if (std::ranges::all_of(results, [](float x) { return std::isfinite(x); })) return;
  fail(ErrorCode::bad_file, "the model gives numbers that are not finite; its weights may be damaged");
}

}  // namespace ingot::sentences
