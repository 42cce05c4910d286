#pragma once

#include <deque>

#include "text/grammar/budget.hpp"
#include "text/grammar/rule.hpp"

namespace ingot::grammar {

/// Fills in what follows from the rules' edges. The other rules that they call have been through this already.
/// Throws Error (unsupported) for left recursion.
void analyze(std::deque<Rule>& rules, Budget& budget);

}  // namespace ingot::grammar
