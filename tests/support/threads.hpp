#pragma once

#include "conformance/threads.hpp"

namespace ingot::test {

using conformance::CpuThreads;
using conformance::run_together;

}  // namespace ingot::test
