#pragma once

#include <string_view>

#include "server/api_error.hpp"
#include "server/fields.hpp"
#include "server/served_models.hpp"

// What the server says about its models.
namespace ingot::server {

Json list_models(const ServedModels& models, Dialect dialect);

/// The name is as a URL spells it. Throws ApiError if no model has it.
Json find_model(const ServedModels& models, std::string_view name, Dialect dialect);

/// The part of llama-server's /props that clients read.
Json properties(const Served& served);

/// The one that a request's "model" names. Any name will do where there are no adapters, and else an unknown one throws
/// ApiError (404): a mistyped adapter must not get the base's reply.
const Served& chosen_model(const ServedModels& models, const Field& name);

}  // namespace ingot::server
