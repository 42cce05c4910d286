#pragma once

#include <cstdint>

// Intel's tile instructions on a processor without them. Each raises SIGILL there, and the handler decodes it and does
// what Intel's manual says, so the shipped machine code is what runs. A use that would fault ends the process.
namespace ingot::test::amx_stand_in {

void install();

/// How many tdpbsud and tdpbf16ps have run.
std::int64_t byte_products();
std::int64_t pair_products();

enum class Fault { none, in_bytes, in_pairs };

/// From now on, makes one kind of product err.
void inject(Fault fault);

}  // namespace ingot::test::amx_stand_in
