#pragma once

// All of Ingot::runtime: devices, memory, streams and kernels.

#include <ingot/buffer.hpp>
#include <ingot/bytes.hpp>
#include <ingot/device.hpp>
#include <ingot/error.hpp>
#include <ingot/graph.hpp>
#include <ingot/kernel.hpp>
#include <ingot/memory_limit.hpp>
#include <ingot/memory_pool.hpp>
#include <ingot/monitor.hpp>
#include <ingot/stream.hpp>
#include <ingot/trace.hpp>
#include <ingot/version.hpp>
