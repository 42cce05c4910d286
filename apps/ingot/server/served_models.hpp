#pragma once

#include <cstdint>
#include <ingot/embedding.hpp>
#include <optional>
#include <string>
#include <vector>

#include "server/task.hpp"

namespace ingot::server {

template <class Model>
struct Named {
  Model model;
  std::vector<std::string> names;  ///< The first is the one in replies.
};

/// All that a server holds, which is at least one of the three. A request's route says which it is for.
struct ServedModels {
  std::optional<Served> chat;
  std::optional<Named<Embedder>> embedder;
  std::optional<Named<Reranker>> reranker;
  std::vector<Served> adapters;  ///< Of `chat`. The request's "model" chooses among them.
  std::int64_t created = 0;
};

/// Throws ApiError (404), which says how to get such a model.
template <class Model>
const Model& held(const std::optional<Model>& model, const char* kind) {
  if (!model) throw ApiError{404, std::string{"this server holds no "} + kind, "model", "model_not_found"};
  return *model;
}

}  // namespace ingot::server
