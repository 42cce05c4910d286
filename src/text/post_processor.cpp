#include "text/post_processor.hpp"

#include <optional>
#include <string>

#include "text/json_fields.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {
namespace {

constexpr std::size_t max_template_tokens = 1024;

void append_special_token(std::vector<TokenId>& tokens, const Json& special_token, std::int64_t token_count) {
  for (const Json& id : elements(special_token.at("ids"))) {
    if (tokens.emplace_back(read_token_id(id)) >= token_count) {
      fail(ErrorCode::bad_file, "the post-processor adds the id {}, which no token has", tokens.back());
    }
  }
  if (tokens.size() > max_template_tokens) {
    fail(ErrorCode::unsupported, "a template that adds more than {} tokens is not supported", max_template_tokens);
  }
}

PostProcessor read_template(const Json& step, std::int64_t token_count) {
  PostProcessor result;
  int texts = 0;
  for (const Json& piece : elements(step.at("single"))) {
    if (piece.contains("SpecialToken")) {
      const std::string name = piece.at("SpecialToken").at("id");
      append_special_token(texts == 0 ? result.before : result.after, step.at("special_tokens").at(name), token_count);
    } else if (piece.at("Sequence").at("id") == "A") {
      ++texts;
    } else {
      fail(ErrorCode::bad_file, "the template for a single text asks for a second one");
    }
  }
  if (texts != 1) fail(ErrorCode::unsupported, "a template that has the text {} times is not supported", texts);
  if (!step.contains("pair")) return result;
  if (step.at("pair").size() > max_template_tokens)
    fail(ErrorCode::unsupported, "the template for two texts is too long");
  result.pair.clear();
  for (const Json& piece : elements(step.at("pair"))) {
    const bool is_text = piece.contains("Sequence");
    const Json& entry = piece.at(is_text ? "Sequence" : "SpecialToken");
    PairPiece& added = result.pair.emplace_back(PairPiece{.type = field_or(entry, "type_id", 0)});
    if (is_text) added.text = entry.at("id") == "A" ? 0 : 1;
    if (!is_text)
      append_special_token(added.tokens, step.at("special_tokens").at(entry.at("id").get<std::string>()), token_count);
  }
  return result;
}

/// BertProcessing and RobertaProcessing, which name their tokens as [spelling, id].
PostProcessor read_fixed_template(const Json& step, std::int64_t token_count) {
  PostProcessor result;
  append_special_token(result.before, {{"ids", {step.at("cls").at(1)}}}, token_count);
  append_special_token(result.after, {{"ids", {step.at("sep").at(1)}}}, token_count);
  const std::int32_t second = type_of(step) == "BertProcessing" ? 1 : 0;
  const std::vector<TokenId> between(second == 1 ? 1 : 2, result.after.front());
  result.pair = {{result.before}, {.text = 0}, {between}, {.text = 1, .type = second}, {result.after, {}, second}};
  return result;
}

}  // namespace

PostProcessor read_post_processor(const Json& settings, std::int64_t token_count) {
  std::optional<PostProcessor> result;
  for (const Json& step : flatten_sequences(settings, "processors")) {
    const std::string type = type_of(step);
    if (type == "ByteLevel") continue;  // It changes only the tokens' offsets in the text.
    const bool is_fixed = type == "BertProcessing" || type == "RobertaProcessing";
    if (!is_fixed && type != "TemplateProcessing")
      fail(ErrorCode::unsupported, "the post-processor {} is not supported", type);
    if (result) fail(ErrorCode::unsupported, "a second {} is not supported", type);
    result = is_fixed ? read_fixed_template(step, token_count) : read_template(step, token_count);
  }
  return result.value_or(PostProcessor{});
}

}  // namespace ingot::text
