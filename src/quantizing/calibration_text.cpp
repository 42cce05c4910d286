#include "quantizing/calibration_text.hpp"

#include <algorithm>
#include <array>
#include <ingot/engine.hpp>
#include <random>

#include "base/fail.hpp"
#include "training/data_file.hpp"
#include "training/dialogue_encoder.hpp"
#include "training/document_encoder.hpp"

namespace ingot::quantizing {
namespace {

// Left alone, a model keeps to a few subjects in English. These lead it to the other things that it is used for. "{}"
// stands for a random word of its vocabulary.
constexpr auto openings = std::to_array<std::string_view>(
    {"{}", "\"{}", "def {}", "{}", "Der {}", "The {}", "#include <{}", "Chapter 3\n\n{}", "La {}", "{{\"{}", "{}",
     "import {}\n\n\nclass", "在{}", "In 1987, {}", "function {}", "В {}"});
constexpr auto requests = std::to_array<std::string_view>(
    {"Explain {} in detail.", "Write a Python program about {}.",
     "Tell a story with dialogue, starting from the word {}.",
     "Make up a hard sum about {}, and solve it step by step.", "Erzähl mir auf Deutsch etwas über {}.",
     "Describe {} as JSON, and then as a table.", "Write a poem, and then some sayings, about {}.",
     "Write C or JavaScript code that uses {}.", "Háblame de {} en español.", "What is the history of {}?",
     "Parle-moi de {} en français.", "{}"});

/// The tokens that a sequence starts with.
std::vector<TokenId> opening_of(const LanguageModel& model, std::size_t index, std::mt19937_64& random) {
  const models::LoadedModel& loaded = models::loaded(model);
  const auto* tokenizer = std::get_if<Tokenizer>(&loaded.tokenizer);
  const std::int64_t size = std::min(loaded.info.vocabulary, tokenizer ? tokenizer->size() : loaded.info.vocabulary);
  const auto token = static_cast<TokenId>(random() % size);
  if (!tokenizer) return {token};
  std::string word = tokenizer->decode(std::array{token});
  word.erase(0, word.find_first_not_of(' '));
  std::vector<TokenId> tokens;
  try {
    if (index % 2 == 1 && model.chat_template()) {
      const std::array messages{
          Message{"user", fmt::format(fmt::runtime(requests[index / 2 % requests.size()]), word)}};
      tokens =
          model.chat_template().value().encode(*tokenizer, messages);  // NOLINT(bugprone-unchecked-optional-access)
    }
  } catch (const Error&) {
    tokens.clear();  // A template that cannot be used leaves plain text.
  }
  if (tokens.empty())
    tokens = tokenizer->encode_prompt(fmt::format(fmt::runtime(openings[index / 2 % openings.size()]), word));
  std::erase_if(tokens, [&](TokenId own) { return own >= loaded.info.vocabulary; });
  return tokens.empty() ? std::vector{token} : tokens;
}

void read_tokens(const LanguageModel& model, const std::filesystem::path& file, const Monitor& monitor,
                 const training::DocumentEncoder::Sink& take) {
  training::DocumentEncoder encoder{model.tokenizer(), models::loaded(model).generation.end_tokens, take};
  std::optional<training::DialogueEncoder> dialogues;
  training::read_passages(file, monitor, [&](const training::Passage& passage) {
    if (passage.kind != training::Passage::Kind::conversation) {
      encoder.add(passage.text);
      if (passage.kind == training::Passage::Kind::document) encoder.finish(/*is_record=*/true);
      return;
    }
    if (!dialogues)
      dialogues.emplace(model.tokenizer(), model.chat_template(), models::loaded(model).generation.end_tokens);
    for (training::MarkedTokens& tokens : dialogues->encode(passage.text, passage.place, model.info().context)) {
      std::ranges::transform(tokens, tokens.begin(), training::token_in);
      take(tokens);
    }
  });
  encoder.finish(/*is_record=*/false);
}

}  // namespace

Text sample_text(const LanguageModel& model, std::int64_t sequences, std::int64_t length, std::uint64_t seed,
                 const Monitor& monitor) {
  constexpr std::int64_t parallel = 32;
  Engine engine{model, {.parallel = parallel, .kept_tokens = 0}};
  std::mt19937_64 random{seed};
  std::vector<std::pair<std::vector<TokenId>, Reply>> started;
  started.reserve(sequences);
  for (std::int64_t i = 0; i < sequences; ++i) {
    std::vector<TokenId> opening = opening_of(model, i, random);
    // Some templates start with a long system message, of which its end is enough.
    opening.erase(opening.begin() + 1,
                  opening.end() - std::min(std::ssize(opening) - 1, std::max<std::int64_t>(length / 3 - 1, 0)));
    Reply reply = engine.submit({.tokens = opening,
                                 .generation = {.max_tokens = length - std::ssize(opening),
                                                .temperature = 1,
                                                .min_p = 0.002,
                                                .seed = random(),
                                                .end_tokens = std::vector<TokenId>{},
                                                .model_settings = false}});
    started.emplace_back(std::move(opening), std::move(reply));
  }
  Text text{.length = length};
  for (auto& [opening, reply] : started) {
    text.tokens.insert(text.tokens.end(), opening.begin(), opening.end());
    text.openings.push_back(std::ssize(opening));
    for (const Token& token : reply) {
      text.tokens.push_back(token.id);
      monitor.report({"sample", static_cast<std::uint64_t>(engine.statistics().generated_tokens),
                      static_cast<std::uint64_t>(sequences * length)});
    }
    text.tokens.resize(round_up(std::ssize(text.tokens), length));
  }
  return text;
}

Text read_text(const LanguageModel& model, const std::filesystem::path& file, std::int64_t sequences,
               std::int64_t least, std::int64_t length, std::uint64_t seed, const Monitor& monitor) {
  const std::span start = model.tokenizer().start_tokens();
  std::mt19937_64 random{seed};
  std::vector<std::vector<TokenId>> chosen;
  std::vector<TokenId> current;
  std::int64_t seen = 0;
  // Each sequence so far has the same chance to be among the chosen, which are in a random order.
  const auto take = [&](std::span<const TokenId> tokens) {
    for (const TokenId token : tokens) {
      if (token >= model.info().vocabulary)
        fail(ErrorCode::bad_file, "{}: the tokenizer gives the token {}, which the model lacks", file.string(), token);
      if (current.empty() && !start.empty() && token != start.front()) current.push_back(start.front());
      current.push_back(token);
      if (std::ssize(current) < length) continue;
      const auto place = static_cast<std::int64_t>(random() % ++seen);
      if (seen <= sequences) {
        chosen.emplace_back();
        std::swap(chosen.back(), chosen[place]);
      }
      if (place < sequences) chosen[place] = current;
      current.clear();
    }
  };
  read_tokens(model, file, monitor, take);
  if (seen < least) {
    fail(ErrorCode::bad_file,
         "{}: the text has {} tokens, but calibration needs {}; give more, or let the model write its own",
         file.string(), seen * length + std::ssize(current), least * length);
  }
  Text text{.length = length};
  for (const std::vector<TokenId>& sequence : chosen)
    text.tokens.insert(text.tokens.end(), sequence.begin(), sequence.end());
  return text;
}

}  // namespace ingot::quantizing
