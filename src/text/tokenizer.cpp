#include <algorithm>
#include <ingot/bytes.hpp>
#include <ingot/tokenizer.hpp>
#include <system_error>
#include <utility>

#include "io/file.hpp"
#include "io/utf8.hpp"
#include "text/json_fields.hpp"
#include "text/tokenizer_file.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot {
namespace {

void refuse_other_formats(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (std::filesystem::exists(folder / "tokenizer.json", ignored)) return;
  for (const char* name : {"tokenizer.model", "sentencepiece.bpe.model", "vocab.json", "vocab.txt", "tekken.json"}) {
    if (!std::filesystem::exists(folder / name, ignored)) continue;
    fail(ErrorCode::unsupported,
         "{}: has {}, but only tokenizer.json is supported. Python's transformers writes it: "
         "AutoTokenizer.from_pretrained(folder).save_pretrained(folder)",
         folder.string(), name);
  }
}

text::AddedTokens read_added_tokens(const io::Json& settings, const text::Vocabulary& vocabulary) {
  text::AddedTokens tokens;
  if (settings.is_null()) return tokens;
  for (const io::Json& token : text::elements(settings)) {
    tokens.add(text::read_added_token(token), text::read_token_id(token.at("id")), vocabulary);
  }
  return tokens;
}

std::string plain_marks(std::span<const TextRange> ranges, std::size_t text_size) {
  std::string marks(ranges.empty() ? 0 : text_size, text::MarkedText::unmarked);
  std::size_t covered = 0;
  for (const auto [begin, end] : ranges) {
    require(begin <= end && end <= text_size, "encode: the plain range [{}, {}) is no part of a text of {} bytes",
            begin, end, text_size);
    require(begin >= covered, "encode: the plain range [{}, {}) starts before the previous one ends, at {}", begin, end,
            covered);
    std::fill_n(marks.data() + begin, end - begin, text::MarkedText::plain);
    covered = end;
  }
  return marks;
}

}  // namespace

Tokenizer::State::State(const io::Json& settings, const text::TokenizerConfig& config, text::TokenModel token_model,
                        text::AddedTokens added)
    : model{std::move(token_model)},
      added_tokens{std::move(added)},
      normalizer{text::optional_field(settings, "normalizer")},
      raw_finder{added_tokens},
      normalized_finder{added_tokens, normalizer},
      pre_tokenizer{text::optional_field(settings, "pre_tokenizer"), config},
      decoder{text::optional_field(settings, "decoder"), model.vocabulary(), added_tokens, normalizer},
      post_processor{text::read_post_processor(text::optional_field(settings, "post_processor"), decoder.size())},
      splits_special_tokens{config.splits_special_tokens()} {
  for (const auto& [content, token] : added_tokens.by_content()) {
    if (token.special) model.exclude(token.id);  // Or a user's text could make it after all.
  }
  for (const char* role : {"bos_token", "eos_token", "eot_token", "eom_token"}) {
    if (const std::string spelling = config.spelling_of(role); !spelling.empty()) named_tokens[role] = spelling;
  }
}

// A cut changes only the few tokens next to it, so a start with twice as many as fit settles the matter.
std::vector<TokenId> Tokenizer::State::encode(std::string_view text, const EncodeOptions& options,
                                              std::vector<text::Cut>* cuts) const {
  const std::size_t invalid = find_invalid_utf8(text);
  require(invalid == std::string_view::npos, "encode: the text is not UTF-8 at byte {}", invalid);
  const std::string marks = plain_marks(options.plain, text.size());
  const text::MarkedView source{text, marks};
  const bool find_special = options.parse_special_tokens && !splits_special_tokens;

  constexpr std::size_t first_trial_bytes = std::size_t{1} << 20;
  for (std::size_t size = first_trial_bytes; options.context && 2 * size < text.size(); size *= 2) {
    while (ends_within_character(text.substr(0, size))) ++size;
    const std::int64_t count = std::ssize(encode_marked(source.part(0, size), find_special, nullptr));
    if (count / 2 <= *options.context) continue;
    fail(ErrorCode::context_full, "the text has {} tokens in the first {} of its {}, but the context holds {}", count,
         format_bytes(size), format_bytes(text.size()), *options.context);
  }
  return encode_marked(source, find_special, cuts);
}

std::vector<TokenId> Tokenizer::State::encode_marked(text::MarkedView source, bool find_special,
                                                     std::vector<text::Cut>* cuts) const {
  std::vector<TokenId> tokens;
  text::TokenModel::Workspace workspace;
  raw_finder.encode(source, find_special, tokens, [&](text::MarkedView raw) {
    const auto start = static_cast<std::size_t>(raw.text.data() - source.text.data());
    const text::MarkedText normalized = normalizer.normalize(raw);
    normalized_finder.encode(normalized.part(0), find_special, tokens, [&](text::MarkedView rest) {
      const bool is_first = start == 0 && rest.text.data() == normalized.text.data();
      pre_tokenizer.split(rest.text, is_first, [&](std::string_view word) { model.encode(word, workspace, tokens); });
    });
    if (cuts) cuts->push_back({start + raw.text.size(), tokens.size()});
  });
  return tokens;
}

Tokenizer::Tokenizer(std::shared_ptr<const State> state) : state_{std::move(state)} {}

Tokenizer Tokenizer::load(const std::filesystem::path& folder) { return load(folder, folder); }

// "truncation" and "padding" are not read: `transformers` turns both off unless a call asks for them.
Tokenizer Tokenizer::load(const std::filesystem::path& folder, const std::filesystem::path& model) {
  const io::ModelSource of_model{model};
  const io::ModelSource own = folder == model ? of_model : io::ModelSource{folder};
  const io::ModelSource& home = own.has(text::TokenizerFile::name) ? own : of_model;
  const std::filesystem::path path = home.origin(text::TokenizerFile::name);
  refuse_other_formats(home.path());
  text::TokenizerFile file{home};
  const text::TokenizerConfig config{{.own = own, .beneath = home, .model = of_model},
                                     text::naming_file(path, [&] { return text::is_byte_level(file.settings); })};

  auto token_model = text::naming_file(path, [&] {
    config.overrule(file);
    return text::TokenModel{file, text::is_byte_level(file.settings)};
  });
  auto added = text::naming_file(path, [&] {
    return read_added_tokens(text::optional_field(file.settings, "added_tokens"), token_model.vocabulary());
  });
  config.add_tokens(added, token_model.vocabulary());
  return Tokenizer{text::naming_file(path, [&] {
    return std::make_shared<const State>(file.settings, config, std::move(token_model), std::move(added));
  })};
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  std::vector<TokenId> tokens = state_->encode(text, options);
  if (!options.add_special_tokens) return tokens;
  tokens.insert(tokens.begin(), start_tokens().begin(), start_tokens().end());
  tokens.insert(tokens.end(), closing_tokens().begin(), closing_tokens().end());
  return tokens;
}

std::vector<TokenId> Tokenizer::encode_prompt(std::string_view text, const EncodeOptions& options) const {
  std::vector<TokenId> tokens = state_->encode(text, options);
  const std::span start = options.add_special_tokens ? start_tokens() : std::span<const TokenId>{};
  const auto [missing, rest] = std::ranges::mismatch(start, tokens);
  tokens.insert(rest, missing, start.end());
  return tokens;
}

std::span<const TokenId> Tokenizer::start_tokens() const noexcept { return state_->post_processor.before; }

std::span<const TokenId> Tokenizer::closing_tokens() const noexcept { return state_->post_processor.after; }

std::string Tokenizer::decode(std::span<const TokenId> tokens, const DecodeOptions& options) const {
  TokenDecoder decoder{*this, options};
  std::string text;
  for (const TokenId token : tokens) text += decoder.push(token);
  text += decoder.finish();
  return text;
}

std::string_view Tokenizer::bytes(TokenId token) const noexcept { return state_->decoder.bytes(token); }

bool Tokenizer::is_special(TokenId token) const noexcept { return state_->decoder.is_special(token); }

std::optional<TokenId> Tokenizer::find(std::string_view spelling) const {
  const auto& added = state_->added_tokens.by_content();
  const auto found = added.find(spelling);
  return found == added.end() ? state_->model.vocabulary().find(spelling) : found->second.id;
}

std::int64_t Tokenizer::size() const noexcept { return state_->decoder.size(); }

std::size_t Tokenizer::longest_token() const noexcept { return state_->decoder.longest_token(); }

}  // namespace ingot
