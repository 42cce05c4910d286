#pragma once

#include <functional>
#include <ingot/stream.hpp>

#include "ops/node.hpp"

namespace ingot::ops {

/// What submits the work of a Custom node, whose operands have their memory now. It holds their buffers.
std::function<void(const Stream&)> bind_custom(const Custom& custom, const Node& node);

}  // namespace ingot::ops
