// Builds the energy spectrum of simulated detector hits on a device, and compares it with a plain loop's.
// Usage: histogram [DEVICE [HITS]]
#include <algorithm>
#include <charconv>
#include <ingot/runtime.hpp>
#include <iomanip>
#include <iostream>
#include <random>

#include "histogram.kernel.hpp"
#include "hits.h"

namespace {

using Spectrum = std::vector<std::uint32_t>;

constexpr std::size_t batch_hits = 1 << 16;
constexpr int lane_count = 3;

std::vector<Calibration> calibrate() {
  std::vector<Calibration> table(channel_count);
  for (int i = 0; i < channel_count; ++i) {
    table[i] = {.pedestal = static_cast<float>(90 + i % 21), .gain = 0.9F + static_cast<float>(i % 13) / 64};
  }
  return table;
}

/// A peak over a flat background.
std::vector<Hit> simulate(std::size_t count) {
  std::vector<Hit> hits(count);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run counts the same hits
  std::ranges::generate(hits, [random = std::minstd_rand{}]() mutable {
    const auto channel = random() % channel_count;
    const auto charge = random() % 3 == 0 ? random() % 4096 : 1200 + random() % 400 + random() % 400;
    return Hit{static_cast<std::uint16_t>(channel), static_cast<std::uint16_t>(charge)};
  });
  return hits;
}

/// Takes one batch at a time, so that its upload overlaps the kernels of the other lanes.
struct Lane {
  explicit Lane(ingot::Device device)
      : stream{device},
        staged{stream, batch_hits * sizeof(Hit), ingot::Memory::host},
        hits{stream, batch_hits * sizeof(Hit)} {}

  ingot::Stream stream;
  ingot::Buffer staged;
  ingot::Buffer hits;
  ingot::Event uploaded;
};

Spectrum count_on(ingot::Device device, std::span<const Hit> hits, std::span<const Calibration> calibration) {
  const ingot::Kernel count_hits = ingot::Library::load(device, histogram_kernels()).kernel("count_hits");
  const ingot::Grid grid{16, std::min<std::int64_t>(64, count_hits.max_group_size())};

  const ingot::Stream control{device};
  const ingot::Buffer table{control, calibration.size_bytes(), ingot::Memory::constant};
  const ingot::Buffer counts{control, bin_count * sizeof(std::uint32_t)};
  control.copy(table, calibration);
  control.fill(counts, std::byte{0});

  std::vector<Lane> lanes;
  lanes.reserve(lane_count);
  for (int i = 0; i < lane_count; ++i) lanes.emplace_back(device).stream.wait(control.record());

  for (std::size_t first = 0; first < hits.size(); first += batch_hits) {
    const auto batch = hits.subspan(first, std::min(batch_hits, hits.size() - first));
    Lane& lane = lanes[first / batch_hits % lane_count];
    lane.uploaded.wait();  // The lane's last batch has left the pinned memory.
    std::ranges::copy(batch, lane.staged.host<Hit>().begin());
    lane.stream.copy(lane.hits.slice(0, batch.size_bytes()), lane.staged.slice(0, batch.size_bytes()));
    lane.uploaded = lane.stream.record();
    lane.stream.launch(count_hits, grid, Batch{static_cast<std::uint32_t>(batch.size())}, lane.hits, table, counts);
  }

  for (const Lane& lane : lanes) control.wait(lane.stream.record());
  Spectrum spectrum(bin_count);
  control.copy(std::span{spectrum}, counts);
  return spectrum;
}

Spectrum count_in_a_loop(std::span<const Hit> hits, std::span<const Calibration> table) {
  Spectrum spectrum(bin_count);
  for (const auto [channel, charge] : hits) {
    const float bin = (static_cast<float>(charge) - table[channel].pedestal) * table[channel].gain / float{bin_width};
    if (bin >= 0 && bin < float{bin_count}) ++spectrum[static_cast<std::size_t>(bin)];
  }
  return spectrum;
}

std::uint32_t parse_count(const std::string& text) {
  std::uint32_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc{} || stop != end) throw std::runtime_error{'"' + text + "\" is not a number of hits"};
  return count;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const ingot::Device device = argc > 1 ? ingot::Device::get(argv[1]) : ingot::Device::best();
    const std::vector<Hit> hits = simulate(argc > 2 ? parse_count(argv[2]) : 1'000'000);
    const std::vector<Calibration> table = calibrate();
    const Spectrum spectrum = count_on(device, hits, table);
    for (int bin = 0; bin < bin_count; ++bin) {
      std::cout << std::setw(5) << bin * bin_width << " keV " << std::setw(9) << spectrum[bin] << '\n';
    }
    if (spectrum != count_in_a_loop(hits, table)) throw std::runtime_error{device.id() + " differs from a plain loop"};
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
