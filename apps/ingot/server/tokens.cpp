// /tokenize and /detokenize, in llama-server's shape.
#include <fmt/core.h>

#include "server/apis.hpp"
#include "server/request_builder.hpp"
#include "server/shapes.hpp"

namespace ingot::server {

Json tokenize(Body& body, const Served& served) {
  constexpr std::int64_t max_tokens = 1'000'000;
  const Tokenizer& tokenizer = served.model.tokenizer();
  const std::vector<TokenId> ids =
      tokenizer.encode(body["content"].text(), {.add_special_tokens = body["add_special"].flag(),
                                                .parse_special_tokens = body["parse_special"].flag(true),
                                                .context = max_tokens});
  if (std::ssize(ids) > max_tokens) body["content"].fail(fmt::format("has more than {} tokens", max_tokens));
  if (!body["with_pieces"].flag()) return {{"tokens", ids}};
  Json pieces = Json::array();
  for (const TokenId id : ids) {
    const std::string_view bytes = tokenizer.bytes(id);
    pieces.push_back({{"id", id}, {"piece", is_utf8(bytes) ? Json(bytes) : byte_values(bytes)}});
  }
  return {{"tokens", std::move(pieces)}};
}

Json detokenize(Body& body, const Served& served) {
  const Tokenizer& tokenizer = served.model.tokenizer();
  const std::int64_t size = std::max(tokenizer.size(), served.model.info().vocabulary);
  return {{"content", tokenizer.decode(token_ids(body["tokens"].required(), size))}};
}

}  // namespace ingot::server
