#pragma once

#include <string>

namespace ingot {

/// What keeps this process below the machine's memory, such as "`ulimit -v` allows 2.00 GiB"; empty if nothing does.
/// An Error (out_of_memory) of the CPU has it, but a std::bad_alloc cannot.
std::string describe_memory_limit();

}  // namespace ingot
