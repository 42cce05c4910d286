#include "engine/runner.hpp"

#include <algorithm>
#include <chrono>
#include <ingot/tape.hpp>

#include "base/fail.hpp"
#include "nn/adapter_stacks.hpp"
#include "nn/context.hpp"
#include "ops/dispatch.hpp"
#include "ops/fusion.hpp"
#include "ops/sampling.hpp"
#include "runtime/buffer_state.hpp"
#include "runtime/capture.hpp"

namespace ingot::engine {
namespace {

using Array = StepInputs::Array;

constexpr std::int64_t first_list_words = 4096;

/// Makes the pass write its result where the next one reads it.
Tensor written_into(const Tensor& whole, Tensor result, std::int64_t rows, std::string_view function) {
  const Shape expected = whole.shape().with(0, rows);
  require(result.shape() == expected && result.type() == ElementType::f32, "{}: it returned {}, not f32 {}", function,
          result, to_string(expected));
  if (tensor::storage_of(result).has_memory()) result = ops::duplicate(result);
  place_in(whole, result);
  return result;
}

}  // namespace

Runner::Runner(const models::LoadedModel& model, const StepLimits& limits)
    : model_{&model},
      limits_{limits},
      memory_{model.layout, model.device},
      inputs_{model.device, limits, model.layout.groups.size(), first_list_words},
      hidden_{Tensor::empty({limits.rows, model.width}, ElementType::f32, model.device)} {
  if (tensor::DryRun::active()) return;
  choices_ = runtime::staging_buffer(model.device, limits.logit_rows * sizeof(TokenValue));
  logprobs_ = runtime::staging_buffer(model.device, choices_.size() * INGOT_LOGPROB_ENTRIES);
}

void Runner::reserve(std::size_t group, std::int64_t pages) {
  if (pages <= memory_.capacity(group)) return;
  graphs_.clear();
  forwards_.by_key.clear();
  memory_.grow(group, pages);
}

void Runner::prepare(const Form& form) {
  if (const Forward key = forward_of(form); !forwards_.by_key.contains(key)) {
    record(forwards_, key, form.rows, [&] { return std::vector{forward(key)}; });
  }
  const std::int64_t rows = form.logit_rows;
  if (rows == 0) return;
  if (!logits_ || logits_.shape()[0] < rows) {
    // Here and in `run` the new memory comes first: if there is none, the passes of smaller steps still serve.
    const std::int64_t doubled = logits_ ? std::min(2 * logits_.shape()[0], limits_.logit_rows) : 0;
    logits_ = Tensor::empty({std::max(rows, doubled), model_->info.vocabulary}, ElementType::f32, model_->device);
    graphs_.clear();
    heads_.by_key.clear();
    samplers_.by_key.clear();
  }
  if (!heads_.by_key.contains(rows)) record(heads_, rows, rows, [&] { return std::vector{head(rows)}; });
  if (form.sample && !samplers_.by_key.contains({rows, *form.sample})) {
    record(samplers_, {rows, *form.sample}, rows, [&] {
      return ops::dispatch_sample(*form.sample, logits(0, rows), inputs_.sampling(rows), inputs_.lists());
    });
  }
}

double Runner::run(const Step& step) {
  if (const std::int64_t words = std::ssize(step.lists); words > inputs_.list_words()) {
    inputs_ = {model_->device, limits_, step.starts.size(), 2 * words};
    graphs_.clear();
    forwards_.by_key.clear();
    heads_.by_key.clear();
    samplers_.by_key.clear();
  }
  const Form form = form_of(step);
  prepare(form);
  const auto start = std::chrono::steady_clock::now();
  inputs_.write(step, form.rows, form.logit_rows, forward_of(form).needed_rows);
  if (model_->device == Device::cpu()) {
    submit(form);
    Stream::current(model_->device).wait();
  } else {
    submit_as_graph(form);
  }
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

Tensor Runner::logits(std::int64_t first_row, std::int64_t rows) const {
  return view_of(logits_, first_row * logits_.shape()[1], logits_.shape().with(0, rows));
}

void Runner::read_logits(std::int64_t row, std::span<float> logits) const {
  Stream::current(model_->device).copy(logits, logits_.buffer().slice(row * logits.size_bytes(), logits.size_bytes()));
}

ScoredToken Runner::choice(std::int64_t row, const SampleSettings& settings) const {
  return ops::result_of(settings, choices_.host<TokenValue>()[row],
                        logprobs_.host<TokenValue>().subspan(row * INGOT_LOGPROB_ENTRIES, INGOT_LOGPROB_ENTRIES));
}

Runner::Form Runner::form_of(const Step& step) const {
  Form form{.rows = limits_.padded_rows(std::ssize(step.tokens)),
            .one_token_each = step.one_token_each,
            .logit_rows = limits_.padded_logit_rows(std::ssize(step.logit_rows))};
  for (const SampleSettings& row : step.sampling)
    ops::include_row(form.sample ? *form.sample : form.sample.emplace(), row);
  return form;
}

/// Rows are dropped only where most of them go, and only to one number, so that there are few passes to record.
Runner::Forward Runner::forward_of(const Form& form) const {
  constexpr std::int64_t fewest_to_drop_from = 32;
  const std::int64_t few = limits_.padded_logit_rows(limits_.sequences);
  const bool drops =
      model_->drops_rows && form.logit_rows <= few && form.rows >= std::max(4 * few, fewest_to_drop_from);
  return {form.rows, form.one_token_each, drops ? few : 0};
}

/// When the arena grows, the passes that hold an older one are dropped. That of one row stays, since it is small and
/// the next token needs it.
template <class Key>
void Runner::record(Passes<Key>& passes, const Key& key, std::int64_t rows,
                    const std::function<std::vector<Tensor>()>& body) {
  const Device device = model_->device;
  const DeviceScope scope{device};
  const Tape::Pause outer_tapes;
  ops::Recording recording{device};
  std::vector<Tensor> outputs = body();
  const Tensor old_arena = passes.arena;
  ops::Plan plan{ops::fuse(recording.take_nodes(), outputs), outputs, device, ops::backend_for(device), &passes.arena};
  plan.prepare_replays();
  if (old_arena && &tensor::storage_of(old_arena) != &tensor::storage_of(passes.arena)) {
    graphs_.clear();
    std::erase_if(passes.by_key, [](const auto& entry) { return entry.second.rows > 1; });
  }
  passes.by_key.emplace(key, Pass{rows, std::move(outputs), std::move(plan)});
}

Tensor Runner::forward(const Forward& pass) const {
  const auto [rows, one_token_each, needed_rows] = pass;
  nn::StoredState stored{.layout = &model_->layout,
                         .layers = memory_.layers(),
                         .positions = inputs_.array(Array::stored_positions, rows),
                         .slots = {inputs_.array(Array::sources, rows), inputs_.array(Array::targets, rows)}};
  if (needed_rows > 0) stored.needed_rows = inputs_.array(Array::needed_rows, needed_rows);
  for (std::size_t group = 0; group < model_->layout.groups.size(); ++group) {
    stored.tables.push_back({inputs_.lists(), inputs_.array(Array::starts, rows, group), one_token_each});
  }
  detail::Access::State<Context> state{.positions = inputs_.array(Array::positions, rows),
                                       .lengths = inputs_.array(Array::lengths, rows),
                                       .stored = &stored};
  auto context = detail::Access::make<Context>(state);
  const nn::RowAdapters adapters{reshape(inputs_.array(Array::adapters, rows), {rows, 1})};
  return written_into(hidden_, model_->model->forward(inputs_.array(Array::tokens, rows), context),
                      needed_rows > 0 ? needed_rows : rows, "forward");
}

Tensor Runner::head(std::int64_t rows) const {
  const nn::RowAdapters refused{tensor::placeholder({0, 1}, ElementType::i32, model_->device)};
  return written_into(logits_, model_->model->head(embedding(hidden_, inputs_.array(Array::logit_rows, rows))), rows,
                      "head");
}

void Runner::submit(const Form& form) {
  const Stream stream = Stream::current(model_->device);
  inputs_.upload(stream);
  forwards_.by_key.at(forward_of(form)).plan.run();
  if (form.logit_rows > 0) heads_.by_key.at(form.logit_rows).plan.run();
  if (!form.sample) return;
  Pass& sampler = samplers_.by_key.at({form.logit_rows, *form.sample});
  sampler.plan.run();
  const auto fetch = [&](const Buffer& to, const Tensor& from) {
    if (from.shape().count() > 0) stream.copy(to.slice(0, from.buffer().size()), from.buffer());
  };
  fetch(choices_, sampler.outputs[0]);
  fetch(logprobs_, sampler.outputs[1]);
}

/// The Graph also copies back any fault, so a step is one launch and one wait.
void Runner::submit_as_graph(const Form& form) {
  const Device device = model_->device;
  auto found = graphs_.find(form);
  if (found == graphs_.end()) {
    runtime::FaultReport faults;
    Graph graph{device, [&] {
                  submit(form);
                  faults = runtime::Capture::of(device)->take_faults();
                }};
    found = graphs_.emplace(form, StepGraph{std::move(graph), std::move(faults)}).first;
  }
  const Stream stream = Stream::current(device);
  stream.run(found->second.graph);
  stream.wait();
  if (const std::exception_ptr failure = found->second.faults.failure()) std::rethrow_exception(failure);
}

}  // namespace ingot::engine
