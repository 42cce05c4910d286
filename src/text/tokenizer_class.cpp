#include "text/tokenizer_class.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "io/word_patterns.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

Json isolating_step(std::string_view regex) {
  return {{"type", "Split"}, {"pattern", {{"Regex", regex}}}, {"behavior", "Isolated"}};
}

Json sentencepiece_decoder() {
  return Json::parse(R"({"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"}]})");
}

void use_llama_steps(Json& steps, const ClassSettings& settings) {
  const bool prepends = settings.add_prefix_space.value_or(true);
  const char* scheme = settings.legacy ? "always" : "first";
  steps["normalizer"] = nullptr;
  steps["pre_tokenizer"] = {
      {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", prepends ? scheme : "never"}, {"split", false}};
  steps["decoder"] = sentencepiece_decoder();
  if (prepends)
    steps["decoder"]["decoders"].push_back({{"type", "Strip"}, {"content", " "}, {"start", 1U}, {"stop", 0U}});
}

// The class also splits at spaces, of which its normalizer leaves none.
void use_gemma_steps(Json& steps) {
  steps["normalizer"] = Json::parse(R"({"type": "Replace", "pattern": {"String": " "}, "content": "▁"})");
  steps["pre_tokenizer"] = nullptr;
  steps["decoder"] = sentencepiece_decoder();
}

void use_qwen_steps(Json& steps, const ClassSettings& settings, std::string_view pattern) {
  const Json byte_level{
      {"type", "ByteLevel"}, {"add_prefix_space", settings.add_prefix_space.value_or(false)}, {"use_regex", false}};
  steps["normalizer"] = {{"type", "NFC"}};
  steps["pre_tokenizer"] = {{"type", "Sequence"},
                            {"pretokenizers", Json::array({isolating_step(pattern), byte_level})}};
  steps["decoder"] = {{"type", "ByteLevel"}};
}

void use_bert_steps(Json& steps, const ClassSettings& settings, const Json& unknown_spelling) {
  steps["normalizer"] = {{"type", "BertNormalizer"},
                         {"handle_chinese_chars", settings.bert.at("tokenize_chinese_chars")},
                         {"strip_accents", settings.bert.at("strip_accents")},
                         {"lowercase", settings.bert.at("do_lower_case")}};
  steps["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
  steps["decoder"] = {{"type", "WordPiece"}};
  steps["model"] = {{"type", "WordPiece"}, {"vocab", Json::object()}, {"unk_token", unknown_spelling}};
}

void use_xlm_roberta_steps(Json& steps, const ClassSettings& settings) {
  const std::vector<Json> normalizers = flatten_sequences(optional_field(steps, "normalizer"), "normalizers");
  const auto table = std::ranges::find(normalizers, "Precompiled", type_of);
  const Json metaspace{
      {"type", "Metaspace"}, {"replacement", "▁"}, {"add_prefix_space", settings.add_prefix_space.value_or(true)}};
  steps["normalizer"] = table == normalizers.end() ? Json{} : *table;
  steps["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {{{"type", "WhitespaceSplit"}}, metaspace}}};
  steps["decoder"] = metaspace;
  steps["model"] = {{"type", "Unigram"}, {"vocab", Json::array()}, {"unk_id", 3U}};
}

}  // namespace

TokenizerClass choose_class(const ClassSettings& settings, bool byte_level) {
  using enum TokenizerClass;
  const std::string& type = settings.model_type;
  const std::string& name = settings.class_name;
  if (settings.is_from_gguf) return generic;
  // For these model types `transformers` disregards the class that the folder names.
  if (type == "qwen2") return qwen2;
  if (is_one_of(type, {"qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"})) return qwen3_5;
  if (is_one_of(type, {"granite", "granitemoe", "mistral", "mistral3", "ministral", "ministral3", "mixtral", "phi3",
                       "phimoe"})) {
    return generic;
  }
  if (is_one_of(name, {"PreTrainedTokenizer", "TokenizersBackend"})) return generic;

  const bool is_qwen = is_one_of(type, {"qwen2_moe", "qwen3", "qwen3_moe"});
  const bool is_gemma = is_one_of(type, {"gemma", "gemma2", "gemma3", "gemma3_text"});
  if (is_qwen || is_gemma ||
      is_one_of(type, {"", "bert", "gemma4", "gemma4_text", "gpt2", "gpt_oss", "lfm2", "llama", "qwen3_5_text",
                       "smollm3", "xlm-roberta"})) {
    const auto is_class = [&](std::string_view own, bool is_usual) {
      return name == own || (name.empty() && is_usual);
    };
    if (is_class("Qwen2Tokenizer", is_qwen)) return qwen2;
    if (is_class("Qwen3_5Tokenizer", type == "qwen3_5_text")) return qwen3_5;
    if (is_class("GemmaTokenizer", is_gemma)) return gemma;
    if (is_class("BertTokenizer", type == "bert")) return bert;
    if (is_class("XLMRobertaTokenizer", type == "xlm-roberta")) return xlm_roberta;
    if (name == "LlamaTokenizer" && !byte_level) return llama;
  }
  if (byte_level || name.empty()) return generic;
  fail(ErrorCode::unsupported, "the tokenizer_class '{:.100}' with the model_type '{:.100}' is not supported", name,
       type);
}

Json default_special_tokens(TokenizerClass chosen) {
  switch (chosen) {
    case TokenizerClass::llama: return {{"unk_token", "<unk>"}, {"bos_token", "<s>"}, {"eos_token", "</s>"}};
    case TokenizerClass::gemma:
      return {{"unk_token", "<unk>"},
              {"bos_token", "<bos>"},
              {"eos_token", "<eos>"},
              {"pad_token", "<pad>"},
              {"mask_token", "<mask>"}};
    case TokenizerClass::bert:
      return {{"unk_token", "[UNK]"},
              {"sep_token", "[SEP]"},
              {"pad_token", "[PAD]"},
              {"cls_token", "[CLS]"},
              {"mask_token", "[MASK]"}};
    case TokenizerClass::xlm_roberta:
      return {{"unk_token", "<unk>"},
              {"bos_token", "<s>"},
              {"eos_token", "</s>"},
              {"pad_token", "<pad>"},
              {"mask_token", "<mask>"}};
    case TokenizerClass::qwen2:
    case TokenizerClass::qwen3_5:
      return {{"unk_token", "<|endoftext|>"}, {"eos_token", "<|endoftext|>"}, {"pad_token", "<|endoftext|>"}};
    default: return Json::object();
  }
}

void replace_steps(Json& steps, TokenizerClass chosen, const ClassSettings& settings,
                   const std::function<Json(std::string_view)>& token_of) {
  using enum TokenizerClass;
  if (chosen == generic) return;
  if (chosen == bert) {
    use_bert_steps(steps, settings, token_of("unk_token")[0]);
    steps["post_processor"] = {
        {"type", "BertProcessing"}, {"cls", token_of("cls_token")}, {"sep", token_of("sep_token")}};
    return;
  }
  if (chosen == xlm_roberta) {
    use_xlm_roberta_steps(steps, settings);
    steps["post_processor"] = {
        {"type", "RobertaProcessing"}, {"cls", token_of("bos_token")}, {"sep", token_of("eos_token")}};
    return;
  }
  const bool is_qwen = chosen == qwen2 || chosen == qwen3_5;
  if (chosen == llama) use_llama_steps(steps, settings);
  if (chosen == gemma) use_gemma_steps(steps);
  if (is_qwen) use_qwen_steps(steps, settings, chosen == qwen2 ? io::qwen_pattern : io::qwen3_5_pattern);

  Json& model = steps.at("model");
  for (const char* option :
       {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges", "unk_token"}) {
    model.erase(option);
  }
  model["byte_fallback"] = model["fuse_unk"] = !is_qwen;
  if (chosen == gemma) model["unk_token"] = token_of("unk_token")[0];
}

void fix_mistral_pattern(Json& steps) {
  const Json& stage = optional_field(steps, "pre_tokenizer");
  if (stage.is_null()) return;
  if (type_of(stage) != "Sequence") {
    fail(ErrorCode::unsupported, "fix_mistral_regex with the pre-tokenizer {} is not supported", type_of(stage));
  }
  steps.at("pre_tokenizer").at("pretokenizers").at(0) = isolating_step(io::tekken_pattern);
}

}  // namespace ingot::text
