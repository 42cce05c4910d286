#pragma once

#include <cstdint>
#include <ingot/ceilings.hpp>
#include <ingot/language_model.hpp>
#include <string>

#include "terminal.hpp"

// How near the speeds of `bench` come to what the device can do.
namespace ingot::cli {

/// Adds the ceilings, and the share of one that each speed in `result` amounts to; null for what was not measured.
/// `depth` is the number of tokens that were in the cache.
void add_shares(Json& result, const Ceilings& ceilings, const ModelInfo& info, std::int64_t depth);

/// A line for each ceiling that is known, with its shares.
std::string describe_shares(const Json& result);

}  // namespace ingot::cli
