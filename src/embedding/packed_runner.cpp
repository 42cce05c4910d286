#include "embedding/packed_runner.hpp"

#include <algorithm>
#include <array>
#include <ingot/tape.hpp>

#include "nn/context.hpp"

namespace ingot::sentences {
namespace {

/// On the CPU, the results between ops then stay in the caches.
std::int64_t usual_step_rows(Device device) { return device == Device::cpu() ? 384 : 4096; }

}  // namespace

PackedRunner::PackedRunner(const models::LoadedModel& model)
    : model_{&model},
      limits_{.rows = std::max(usual_step_rows(model.device), model.info.context),
              .sizes_per_doubling = model.device == Device::cpu() ? 4 : 1} {}

void PackedRunner::run(std::span<const TokenizedText> texts, const Sink& sink, const Monitor& monitor) {
  std::list<Call> fresh{{texts, &sink}};
  const auto call = fresh.begin();
  Progress progress{"prompt"};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    call->waiting.emplace(texts[i].tokens.size(), i);
    progress.total += texts[i].tokens.size();
  }

  std::unique_lock lock{mutex_};
  calls_.splice(calls_.end(), fresh);
  std::exception_ptr failure;
  while (!failure && progress.done < progress.total) {
    step_has_ended_.wait(lock, [&] { return !is_busy_ || call->done_tokens > progress.done || call->failure; });
    if (call->done_tokens == progress.done && !call->failure) take_step(lock);
    progress.done = call->done_tokens;
    failure = call->failure;
    lock.unlock();
    try {
      if (!failure) monitor.report(progress);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
  }
  call->waiting.clear();
  step_has_ended_.wait(lock, [&] { return !call->is_in_step; });
  calls_.erase(call);
  if (failure) std::rethrow_exception(failure);
}

void PackedRunner::take_step(std::unique_lock<std::mutex>& lock) {
  const std::vector<Entry> entries = fill_step();
  is_busy_ = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    compute(entries);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  is_busy_ = false;
  for (const Entry& entry : entries) {
    entry.call->done_tokens += entry.text().tokens.size();
    entry.call->is_in_step = false;
    if (failure) entry.call->failure = failure;
  }
  step_has_ended_.notify_all();
}

/// The calls take turns, each with its longest text that still fits. The first may be longer than a usual step.
std::vector<PackedRunner::Entry> PackedRunner::fill_step() {
  std::vector<Entry> entries;
  auto room = static_cast<std::size_t>(usual_step_rows(model_->device));
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (Call& call : calls_) {
      const auto too_long = entries.empty() ? call.waiting.end() : call.waiting.upper_bound(room);
      if (too_long == call.waiting.begin()) continue;
      const auto text = call.waiting.extract(std::prev(too_long));
      entries.push_back({&call, text.mapped()});
      room -= std::min(room, text.key());
      call.is_in_step = has_grown = true;
    }
  }
  calls_.splice(calls_.end(), calls_, calls_.begin());
  return entries;
}

void PackedRunner::compute(std::span<const Entry> entries) {
  std::array<std::vector<std::int32_t>, 4> arrays;
  auto& [tokens, positions, lengths, types] = arrays;
  for (const Entry& entry : entries) {
    const TokenizedText& text = entry.text();
    const auto length = static_cast<std::int32_t>(text.tokens.size());
    tokens.insert(tokens.end(), text.tokens.begin(), text.tokens.end());
    for (std::int32_t position = 0; position < length; ++position) positions.push_back(position);
    lengths.resize(tokens.size(), length);
    types.insert(types.end(), text.types.begin(), text.types.end());
    types.resize(tokens.size());
  }
  const std::int64_t rows = limits_.padded_rows(std::ssize(tokens));
  std::vector<Tensor> inputs;
  for (std::vector<std::int32_t>& array : arrays) {
    array.resize(rows, &array == &lengths ? 1 : 0);
    inputs.push_back(Tensor::from(array, {rows}, model_->device));
  }

  hidden_.resize(rows * model_->width);
  program_for(rows).run(inputs).front().read(std::span{hidden_});
  std::span<const float> rest = hidden_;
  for (const Entry& entry : entries) {
    const std::size_t count = entry.text().tokens.size() * model_->width;
    (*entry.call->sink)(entry.index, rest.first(count));
    rest = rest.subspan(count);
  }
}

/// Of those for a single text that is longer than a usual step, only the latest stays, since they take much memory.
Program& PackedRunner::program_for(std::int64_t rows) {
  if (const auto found = programs_.find(rows); found != programs_.end()) return found->second;
  const Device device = model_->device;
  if (rows > usual_step_rows(device)) programs_.erase(programs_.upper_bound(usual_step_rows(device)), programs_.end());
  const DeviceScope scope{device};
  const Tape::Pause outer_tapes;
  const auto pass = [this](std::span<const Tensor> inputs) {
    detail::Access::State<Context> state{
        .positions = inputs[1], .lengths = inputs[2], .token_types = inputs[3], .is_packed = true};
    auto context = detail::Access::make<Context>(state);
    return std::vector{model_->model->forward(inputs[0], context)};
  };
  return programs_.try_emplace(rows, std::vector(4, TensorSpec{{rows}, ElementType::i32}), pass, device).first->second;
}

}  // namespace ingot::sentences
