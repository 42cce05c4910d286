// Spreads heat through a plate in double precision, and compares the result with a plain loop's. The plate is cut into
// strips, each with a stream of its own, which exchange their edges after every step.
// Usage: heat [DEVICE [STEPS]]
#include <algorithm>
#include <cmath>
#include <ingot/runtime.hpp>
#include <iostream>

#include "diffusion.h"
#include "heat.kernel.hpp"

namespace {

using Plate = std::vector<double>;  // [height, width], whose border keeps its temperature.

constexpr std::size_t strip_count = 4;
constexpr std::size_t strip_rows = 15;
constexpr std::size_t height = 1 + strip_count * strip_rows + 1;
constexpr std::size_t width = 100;
constexpr std::size_t row_bytes = width * sizeof(double);
constexpr double rate = 0.2;

/// A cold plate with a hot bar across all strips.
Plate heated_plate() {
  Plate plate(height * width, 20);
  for (std::size_t y = 5; y < height - 5; ++y) std::ranges::fill(std::span{plate}.subspan(y * width + y, 30), 900);
  return plate;
}

ingot::Buffer rows(const ingot::Buffer& cells, std::size_t first, std::size_t count = 1) {
  return cells.slice(first * row_bytes, count * row_bytes);
}

/// Rows of the plate between two of halo, which are copies of the neighbours' edges.
struct Strip {
  Strip(ingot::Device device, std::span<const double> cells)
      : stream{device}, now{stream, cells.size_bytes()}, next{stream, cells.size_bytes()} {
    stream.copy(now, cells);
    stream.copy(next, now);
  }

  ingot::Stream stream;
  ingot::Buffer now;
  ingot::Buffer next;
  ingot::Event stepped;
};

/// An edge is overwritten two steps later, by when its owner has waited for the step that follows this copy.
void exchange_edges(const Strip& upper, const Strip& lower) {
  upper.stream.wait(lower.stepped);
  upper.stream.copy(rows(upper.now, strip_rows + 1), rows(lower.now, 1));
  lower.stream.wait(upper.stepped);
  lower.stream.copy(rows(lower.now, 0), rows(upper.now, strip_rows));
}

Plate simulate_on(ingot::Device device, Plate plate, int steps) {
  if (!device.capabilities().fp64) throw std::runtime_error{device.id() + " has no double precision"};
  const ingot::Kernel diffuse = ingot::Library::load(device, heat_kernels()).kernel("diffuse");
  const ingot::Grid grid = ingot::cover({width - 2, strip_rows});

  std::vector<Strip> strips;
  strips.reserve(strip_count);
  for (std::size_t i = 0; i < strip_count; ++i) {
    strips.emplace_back(device, std::span{plate}.subspan(i * strip_rows * width, (strip_rows + 2) * width));
  }

  for (int step = 0; step < steps; ++step) {  // The host only queues work here, and never waits.
    for (Strip& strip : strips) {
      strip.stream.launch(diffuse, grid, Diffusion{width, strip_rows, rate}, strip.now, strip.next);
      strip.stepped = strip.stream.record();
      std::swap(strip.now, strip.next);
    }
    for (std::size_t i = 1; i < strip_count; ++i) exchange_edges(strips[i - 1], strips[i]);
  }

  for (std::size_t i = 0; i < strip_count; ++i) {
    const auto cells = std::span{plate}.subspan((1 + i * strip_rows) * width, strip_rows * width);
    strips[i].stream.copy(cells, rows(strips[i].now, 1, strip_rows));
  }
  return plate;
}

Plate simulate_in_a_loop(Plate now, int steps) {
  Plate next = now;
  for (int step = 0; step < steps; ++step) {
    for (std::size_t y = 1; y < height - 1; ++y) {
      for (std::size_t i = y * width + 1; i < (y + 1) * width - 1; ++i) {
        next[i] = now[i] + rate * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4 * now[i]);
      }
    }
    std::swap(now, next);
  }
  return now;
}

}  // namespace

int main(int argc, char** argv) try {
  const ingot::Device device = argc > 1 ? ingot::Device::get(argv[1]) : ingot::Device::best();
  const int steps = argc > 2 ? std::stoi(argv[2]) : 200;
  const Plate plate = simulate_on(device, heated_plate(), steps);
  std::cout << "After " << steps << " steps the hottest cell is at " << std::ranges::max(plate) << " degrees.\n";

  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-9; };  // A device may fuse a multiply-add.
  if (!std::ranges::equal(plate, simulate_in_a_loop(heated_plate(), steps), close)) {
    throw std::runtime_error{device.id() + " differs from a plain loop"};
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
