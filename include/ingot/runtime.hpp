#pragma once

// All of Ingot::runtime: devices, memory and streams.

#include <ingot/buffer.hpp>
#include <ingot/bytes.hpp>
#include <ingot/device.hpp>
#include <ingot/error.hpp>
#include <ingot/monitor.hpp>
#include <ingot/stream.hpp>
