#pragma once

#include "ops/backend.hpp"

namespace ingot::cpu {

const ops::Backend& backend();

}  // namespace ingot::cpu
