#pragma once

#include "server/background.hpp"
#include "server/fields.hpp"
#include "server/served_models.hpp"

// Each reads one API's request, and chooses the writer of its reply. They throw ApiError or ingot::Error.
namespace ingot::server {

Task read_chat_completion(Body& body, const Served& served);
Task read_completion(Body& body, const Served& served);
/// llama-server's own /completion.
Task read_llama_completion(Body& body, const Served& served);
Task read_response(Body& body, const Served& served);
Task read_message(Body& body, const Served& served);

Work read_embeddings(Body& body, const ServedModels& models);
Work read_rerank(Body& body, const ServedModels& models);

// These need no engine, and give the whole reply.
Json tokenize(Body& body, const Served& served);
Json detokenize(Body& body, const Served& served);

}  // namespace ingot::server
