// The tokenizer.json that gives the ids which llama.cpp gives with a file's vocabulary.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>

#include "io/base64.hpp"
#include "io/gguf/model.hpp"
#include "io/gguf/tokens.hpp"
#include "io/word_patterns.hpp"

namespace ingot::gguf {
namespace {

using io::Json;

/// What a file's name for a pre-tokenizer stands for.
struct Splitting {
  std::string_view name;
  std::string_view pattern;  ///< GPT-2's if it is empty.
  bool isolates_digits = false;
  bool takes_whole_words = false;  ///< Those that do also add a start token unless the file says otherwise.
};

constexpr auto splittings = std::to_array<Splitting>({
    {"dbrx", io::llama3_pattern},
    {"deepseek-r1-qwen", io::qwen_pattern},
    {"falcon3", io::llama3_pattern, false, true},
    {"gpt-2"},
    {"gpt-4o", io::gpt_4o_pattern},
    {"lfm2", io::llama3_pattern, false, true},
    {"llama-bpe", io::llama3_pattern, false, true},
    {"llama-v3", io::llama3_pattern, false, true},
    {"llama3", io::llama3_pattern, false, true},
    {"pixtral", io::tekken_pattern, false, true},
    {"qwen2", io::qwen_pattern},
    {"qwen35", io::qwen3_5_pattern},
    {"refact", "", true},
    {"smaug-bpe", io::llama3_pattern},
    {"smollm", "", true},
    {"starcoder", "", true},
    {"tekken", io::tekken_pattern, false, true},
});

Json sequence(const char* list_key, const Json::array_t& steps) { return {{"type", "Sequence"}, {list_key, steps}}; }

Json replacing(std::string_view text, std::string_view by) {
  return {{"type", "Replace"}, {"pattern", {{"String", text}}}, {"content", by}};
}

Json isolating(std::string_view regex) {
  return {{"type", "Split"}, {"pattern", {{"Regex", regex}}}, {"behavior", "Isolated"}, {"invert", false}};
}

/// The members of the model that are long lists are written as text, which takes a fraction of the time.
class TokenizerWriter {
 public:
  explicit TokenizerWriter(const File& file)
      : tokens_{file}, keys_{tokens_.keys}, model_name_{Keys{file, "general"}.text("name", "")} {
    for (char& c : model_name_) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }

  std::string write() && {
    if (tokens_.model == "gpt2") {
      byte_level();
    } else if (tokens_.model == "llama" || tokens_.model == "gemma4") {
      sentence_piece();
    } else if (tokens_.model == "bert") {
      word_piece();
    } else if (tokens_.model == "t5") {
      unigram();
    } else {
      keys_.refuse("model", "gpt2, llama, gemma4, bert and t5");
    }
    settings_["added_tokens"] = added_tokens();
    std::string text = settings_.dump();
    std::string model = model_.dump();
    text.pop_back();
    model.pop_back();
    return fmt::format(R"({},"model":{}{}}}}})", text, model, lists_);
  }

 private:
  static std::string quoted(std::string_view text) { return Json(text).dump(); }

  /// `element(i)` gives the text of each, or none to leave it out.
  template <class Element>
  void add_list(std::string_view key, std::string_view brackets, std::size_t count, const Element& element) {
    lists_ += fmt::format(R"(,"{}":{})", key, brackets[0]);
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::string own = element(i); !own.empty()) lists_.append(own).push_back(',');
    }
    if (lists_.back() == ',') lists_.pop_back();
    lists_ += brackets[1];
  }

  /// Without the tokens that only pad it to the size of the embedding.
  template <class Spelling>
  void add_vocabulary(const Spelling& spelling) {
    std::size_t count = tokens_.types.size();
    while (count > 0 && tokens_.types[count - 1] == TokenType::unused) --count;
    add_list("vocab", "{}", count, [&](std::size_t id) {
      return tokens_.spellings[id].empty() ? "" : fmt::format("{}:{}", quoted(spelling(id)), id);
    });
  }

  void add_plain_vocabulary() {
    add_vocabulary([this](std::size_t id) { return tokens_.spellings[id]; });
  }

  /// Each is two tokens and a space between them.
  void add_listed_merges() {
    const std::vector<std::string_view> merges = keys_.texts("merges");
    add_list("merges", "[]", merges.size(), [&](std::size_t i) {
      const std::size_t space = merges[i].find(' ', 1);
      if (space == std::string_view::npos) keys_.reject("merges", "pairs of tokens");
      return fmt::format("[{},{}]", quoted(merges[i].substr(0, space)), quoted(merges[i].substr(space + 1)));
    });
  }

  /// SentencePiece joins the neighbours that make the token with the highest score, and of several the leftmost.
  void add_merges_by_score() {
    struct Merge {
      double score;
      std::string_view left;
      std::string_view right;
    };
    constexpr std::size_t longest_token = 256;
    const std::vector<double> scores = keys_.numbers("scores", tokens_.spellings.size(), 0);
    std::unordered_map<std::string_view, double> pieces;
    for (std::size_t id = 0; id < scores.size(); ++id) {
      if (tokens_.types[id] == TokenType::normal && tokens_.spellings[id].size() <= longest_token)
        pieces[tokens_.spellings[id]] = scores[id];
    }
    std::vector<Merge> merges;
    for (const auto& [piece, score] : pieces) {
      for (std::size_t cut = 1; cut < piece.size() && merges.size() < max_list_values; ++cut) {
        const Merge merge{score, piece.substr(0, cut), piece.substr(cut)};
        if (pieces.contains(merge.left) && pieces.contains(merge.right)) merges.push_back(merge);
      }
    }
    std::ranges::sort(merges, {},
                      [](const Merge& own) { return std::tuple{-own.score, ~own.left.size(), own.left, own.right}; });
    add_list("merges", "[]", merges.size(),
             [&](std::size_t i) { return fmt::format("[{},{}]", quoted(merges[i].left), quoted(merges[i].right)); });
    std::size_t rank = 0;
    add_list("merge_ranks", "[]", merges.size(), [&](std::size_t i) {
      if (merges[i].score != merges[rank].score) rank = i;
      return std::to_string(rank);
    });
  }

  void byte_level() {
    const auto* splitting = std::ranges::find(splittings, keys_.text("pre", "default"), &Splitting::name);
    if (!keys_.has("pre")) keys_.refuse("pre", "files that name their pre-tokenizer; download a newer conversion");
    if (splitting == splittings.end()) {
      std::array<std::string_view, splittings.size()> names;
      std::ranges::transform(splittings, names.begin(), &Splitting::name);
      keys_.refuse("pre", fmt::format("{}", fmt::join(names, ", ")));
    }
    Json::array_t steps;
    if (splitting->isolates_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
    if (!splitting->pattern.empty()) steps.push_back(isolating(splitting->pattern));
    settings_["decoder"] = {{"type", "ByteLevel"},
                            {"add_prefix_space", false},
                            {"trim_offsets", false},
                            {"use_regex", splitting->pattern.empty()}};
    steps.push_back(settings_["decoder"]);
    settings_["pre_tokenizer"] = sequence("pretokenizers", steps);
    if (keys_.flag("normalizer.nfc", false)) settings_["normalizer"] = {{"type", "NFC"}};
    model_ = {{"type", "BPE"}, {"ignore_merges", splitting->takes_whole_words}};
    add_plain_vocabulary();
    add_listed_merges();
    enclose(splitting->takes_whole_words);
  }

  void sentence_piece() {
    const bool is_gemma4 = tokens_.model == "gemma4";
    Json::array_t steps{replacing(" ", "▁")};
    Json::array_t decoders{replacing("▁", " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}};
    if (keys_.flag("add_space_prefix", !is_gemma4)) {
      if (keys_.text("metaspace.prepend_scheme", "always") != "always")
        keys_.refuse("metaspace.prepend_scheme", "always");
      steps.insert(steps.begin(), Json{{"type", "Prepend"}, {"prepend", "▁"}});
      decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
    }
    settings_ = {{"normalizer", sequence("normalizers", steps)}, {"decoder", sequence("decoders", decoders)}};
    model_ = {{"type", "BPE"}, {"byte_fallback", true}, {"fuse_unk", true}};
    if (const auto unknown = tokens_.of_role("unknown")) model_["unk_token"] = tokens_.spellings[*unknown];
    add_plain_vocabulary();
    is_gemma4 ? add_listed_merges() : add_merges_by_score();
    enclose(/*usual_start=*/true);
  }

  /// The file marks the pieces that start a word, where BERT marks those that do not.
  void word_piece() {
    const bool lowers = keys_.flag("normalizer.lowercase", true);
    settings_ = {{"normalizer",
                  {{"type", "BertNormalizer"},
                   {"clean_text", true},
                   {"handle_chinese_chars", true},
                   {"lowercase", lowers},
                   {"strip_accents", keys_.flag("normalizer.strip_accents", lowers)}}},
                 {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
                 {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}},
                 {"post_processor", {{"type", "BertProcessing"}, {"cls", named("bos")}, {"sep", named("seperator")}}}};
    model_ = {{"type", "WordPiece"},
              {"unk_token", named("unknown")[0]},
              {"continuing_subword_prefix", "##"},
              {"max_input_chars_per_word", 100}};
    add_vocabulary([this](std::size_t id) {
      constexpr std::string_view start = "▁";
      const std::string_view own = tokens_.spellings[id];
      if (tokens_.is_added(id) || (own.starts_with('[') && own.ends_with(']'))) return std::string{own};
      return own.starts_with(start) && own != start ? std::string{own.substr(start.size())} : fmt::format("##{}", own);
    });
  }

  void unigram() {
    const Json metaspace{{"type", "Metaspace"},
                         {"replacement", "▁"},
                         {"prepend_scheme", keys_.flag("add_space_prefix", false) ? "always" : "never"}};
    Json::array_t steps{metaspace};
    if (keys_.flag("remove_extra_whitespaces", false)) steps.insert(steps.begin(), Json{{"type", "WhitespaceSplit"}});
    settings_ = {{"pre_tokenizer", sequence("pretokenizers", steps)},
                 {"decoder", metaspace},
                 {"post_processor", {{"type", "RobertaProcessing"}, {"cls", named("bos")}, {"sep", named("eos")}}}};
    if (const Json table = keys_.value("precompiled_charsmap"); table.is_array()) {
      std::string bytes;
      for (const double byte : keys_.numbers("precompiled_charsmap", table.size()))
        bytes += static_cast<char>(std::llround(std::fmod(byte, 256)));
      settings_["normalizer"] = {{"type", "Precompiled"}, {"precompiled_charsmap", io::to_base64(bytes)}};
    }
    model_ = {{"type", "Unigram"}, {"unk_id", named("unknown")[1]}};
    const std::vector<double> scores = keys_.numbers("scores", tokens_.spellings.size());
    add_list("vocab", "[]", scores.size(),
             [&](std::size_t id) { return fmt::format("[{},{}]", quoted(tokens_.spellings[id]), scores[id]); });
  }

  /// The spelling and the id of a token that must be there.
  Json named(std::string_view role) const {
    const auto id = tokens_.of_role(role);
    if (!id) keys_.reject(fmt::format("{}_token_id", role), "the id of a token");
    return Json::array({tokens_.spellings[*id], *id});
  }

  /// Puts tokens around a text, as the file says or else as is usual.
  void enclose(bool usual_start) {
    Json processor{{"type", "TemplateProcessing"}, {"special_tokens", Json::object()}};
    const auto add = [&](const char* role) {
      const Json token = named(role);
      processor["single"].push_back({{"SpecialToken", {{"id", token[0]}, {"type_id", 0}}}});
      processor["special_tokens"][token[0].get<std::string>()] = {
          {"id", token[0]}, {"ids", Json::array({token[1]})}, {"tokens", Json::array({token[0]})}};
    };
    if (keys_.flag("add_bos_token", usual_start) || tokens_.model == "gemma4") add("bos");
    processor["single"].push_back({{"Sequence", {{"id", "A"}, {"type_id", 0}}}});
    if (keys_.flag("add_eos_token", false)) add("eos");
    processor["pair"] = processor["single"];
    processor["pair"].push_back({{"Sequence", {{"id", "B"}, {"type_id", 1}}}});
    settings_["post_processor"] = processor;
  }

  Json added_tokens() const {
    // Phi-3's take the white space after them, of which a file has no record but the model's name.
    const bool strips = model_name_.find("phi-3") != std::string::npos || model_name_.find("phi3") != std::string::npos;
    Json added = Json::array();
    for (std::size_t id = 0; id < tokens_.spellings.size(); ++id) {
      const std::string_view spelling = tokens_.spellings[id];
      if (!tokens_.is_added(id) || spelling.empty()) continue;
      added.push_back({{"id", id},
                       {"content", spelling},
                       {"special", tokens_.is_special(id)},
                       {"normalized", false},
                       {"single_word", false},
                       {"lstrip", false},
                       {"rstrip", strips && spelling != "<unk>" && spelling != "<s>" && spelling != "<|endoftext|>"}});
    }
    return added;
  }

  Tokens tokens_;
  const Keys& keys_;
  std::string model_name_;
  Json settings_;
  Json model_;
  std::string lists_;
};

}  // namespace

std::string tokenizer_text(const File& file) { return TokenizerWriter{file}.write(); }

}  // namespace ingot::gguf
