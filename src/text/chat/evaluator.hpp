#pragma once

#include "text/chat/loop_memory.hpp"
#include "text/chat/syntax.hpp"

namespace ingot::chat {

/// Runs a template, under the thread's Budget. Throws Error, starting with the template's origin and the line.
/// It skips the passes of `earlier` that still hold, and puts those of this rendering into `memory`, if there is one.
Text evaluate(const Syntax& syntax, const Dict& variables, const LoopMemory& earlier, LoopMemory* memory);

}  // namespace ingot::chat
