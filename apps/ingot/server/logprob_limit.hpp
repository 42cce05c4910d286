#pragma once

#include "server/task.hpp"

namespace ingot::server {

/// Bounds the log-probabilities of a task's replies, which take some 600 bytes each while they are written.
/// Replies that only the context would end get their share of the limit, if that is ample. Throws ApiError otherwise.
Task with_limited_logprobs(Task task, const Served& served);

}  // namespace ingot::server
