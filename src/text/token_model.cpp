#include "text/token_model.hpp"

#include <string>

#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

/// The oldest files, GPT-2's and BERT's among them, give no type.
std::string model_type_of(const Json& model) {
  if (model.contains("merges")) return field_or<std::string>(model, "type", "BPE");
  if (model.at("vocab").is_array()) return field_or<std::string>(model, "type", "Unigram");
  return field_or<std::string>(model, "type",
                               model.contains("max_input_chars_per_word") ? "WordPiece" : "without a type or merges");
}

std::variant<Bpe, Unigram, WordPiece> read_token_model(const TokenizerFile& file, bool byte_level) {
  const std::string type = model_type_of(file.settings.at("model"));
  if (type == "BPE") return Bpe{file, byte_level};
  if (type == "Unigram" && !byte_level) return Unigram{file};
  if (type == "WordPiece" && !byte_level) return WordPiece{file};
  fail(ErrorCode::unsupported, "the model {} is not supported{}", type, byte_level ? " after ByteLevel" : "");
}

}  // namespace

TokenModel::TokenModel(const TokenizerFile& file, bool byte_level) : model_{read_token_model(file, byte_level)} {}

const Vocabulary& TokenModel::vocabulary() const {
  return std::visit([](const auto& model) -> const Vocabulary& { return model.vocabulary(); }, model_);
}

// The others make a token only of the merges that lead to it, or of a whole word without punctuation.
void TokenModel::exclude(TokenId token) {
  if (auto* unigram = std::get_if<Unigram>(&model_)) unigram->exclude(token);
}

void TokenModel::encode(std::string_view word, Workspace& workspace, std::vector<TokenId>& tokens) const {
  if (const auto* bpe = std::get_if<Bpe>(&model_)) bpe->encode(word, workspace.bpe, tokens);
  if (const auto* unigram = std::get_if<Unigram>(&model_)) unigram->encode(word, workspace.unigram, tokens);
  if (const auto* word_piece = std::get_if<WordPiece>(&model_)) word_piece->encode(word, tokens);
}

}  // namespace ingot::text
