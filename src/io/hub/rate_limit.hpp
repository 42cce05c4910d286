#pragma once

#include <chrono>
#include <optional>

#include "io/hub/http.hpp"

namespace ingot::hub {

/// The longest wait that a refusal asks for, in `Retry-After` or in `RateLimit`. What is malformed asks for none.
std::optional<std::chrono::seconds> requested_wait(const Response& response);

}  // namespace ingot::hub
