#include "engine/step_inputs.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/sampling.hpp"
#include "runtime/buffer_state.hpp"
#include "tensor/state.hpp"

namespace ingot::engine {
namespace {

/// A GPU's kernels read an operand in place if it starts at a multiple of 16 bytes.
constexpr std::int64_t aligned_words = 4;

void lend(const Tensor& whole, std::int64_t first, const Tensor& part) {
  const Buffer& buffer = tensor::storage_of(whole).buffer();
  tensor::Storage& storage = tensor::storage_of(part);
  storage.borrow(tensor::DryRun::active() ? buffer : buffer.slice(storage_size(whole.type(), first), storage.bytes()));
}

}  // namespace

Tensor view_of(const Tensor& whole, std::int64_t first, const Shape& shape) {
  Tensor part = tensor::placeholder(shape, whole.type(), whole.device());
  lend(whole, first, part);
  return part;
}

void place_in(const Tensor& whole, const Tensor& result) { lend(whole, 0, result); }

StepInputs::StepInputs(Device device, const StepLimits& limits, std::size_t groups, std::int64_t list_words)
    : array_words_{round_up(limits.rows, aligned_words)},
      first_sampling_word_{first_word(Array::starts, groups)},
      first_list_word_{first_sampling_word_ + round_up(limits.logit_rows * ops::sample_settings_words, aligned_words)},
      list_words_{list_words},
      words_{Tensor::empty({first_list_word_ + list_words}, ElementType::i32, device)} {
  if (tensor::DryRun::active()) return;
  staging_ = runtime::staging_buffer(device, words_.buffer().size());
  std::ranges::fill(staging_.host(), std::byte{0});
}

void StepInputs::write(const Step& step, std::int64_t rows, std::int64_t logit_rows, std::int64_t needed_rows) const {
  const std::span words = staging_.host<std::int32_t>();
  const auto put = [&](std::int64_t first, const std::vector<std::int32_t>& values, std::int64_t size, int padding) {
    const std::span place = words.subspan(first, size);
    std::fill(std::ranges::copy(values, place.begin()).out, place.end(), padding);
  };
  put(first_word(Array::tokens), step.tokens, rows, 0);
  put(first_word(Array::positions), step.positions, rows, 0);
  put(first_word(Array::stored_positions), step.positions, rows, -1);
  put(first_word(Array::lengths), step.lengths, rows, 0);
  put(first_word(Array::adapters), step.adapters, rows, -1);
  put(first_word(Array::sources), step.sources, rows, no_page);
  put(first_word(Array::targets), step.targets, rows, no_page);
  if (needed_rows > 0) {
    put(first_word(Array::needed_rows), step.logit_rows, needed_rows, 0);
    std::iota(&words[first_word(Array::logit_rows)], &words[first_word(Array::logit_rows)] + logit_rows, 0);
  } else {
    put(first_word(Array::logit_rows), step.logit_rows, logit_rows, 0);
  }
  for (std::size_t i = 0; i < step.starts.size(); ++i) put(first_word(Array::starts, i), step.starts[i], rows, 0);
  put(first_list_word_, step.lists, std::ssize(step.lists), 0);
  for (std::int64_t row = 0; row < logit_rows; ++row) {
    const SampleSettings& settings = row < std::ssize(step.sampling) ? step.sampling[row] : ops::idle_sample_row;
    std::memcpy(&words[first_sampling_word_ + row * ops::sample_settings_words], &settings, sizeof settings);
  }
}

Tensor StepInputs::array(Array which, std::int64_t rows, std::size_t group) const {
  return view_of(words_, first_word(which, group), {rows});
}

Tensor StepInputs::sampling(std::int64_t rows) const {
  return view_of(words_, first_sampling_word_, {rows, ops::sample_settings_words});
}

std::int64_t StepInputs::first_word(Array which, std::size_t group) const {
  return (static_cast<std::int64_t>(which) + static_cast<std::int64_t>(group)) * array_words_;
}

}  // namespace ingot::engine
