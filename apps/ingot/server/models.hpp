#pragma once

#include <string_view>

#include "server/api_error.hpp"
#include "server/task.hpp"

// What the server says about its model.
namespace ingot::server {

Json list_models(const Served& served, Dialect dialect);

/// The name is as a URL spells it. Throws ApiError if the model has no such name.
Json find_model(const Served& served, std::string_view name, Dialect dialect);

/// The part of llama-server's /props that clients read.
Json properties(const Served& served);

}  // namespace ingot::server
