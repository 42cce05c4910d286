#include <ingot/merge.hpp>
#include <ingot/quantize.hpp>
#include <ingot/training.hpp>

#include "calls.hpp"
#include "location.hpp"
#include "module.hpp"
#include "names.hpp"
#include "options.hpp"

namespace ingot::python {
namespace {

using Path = std::filesystem::path;

TrainableModelOptions trainable_options(const Options& given) {
  TrainableModelOptions options{.weights = weights_named(given.get("weights"))};
  given.read("device", options.device);
  given.read("seed", options.seed);
  if (const auto rank = given.get<std::int64_t>("lora"))
    options.lora = LoraOptions{*rank, given.get<double>("lora_alpha")};
  return options;
}

TooLong too_long_named(const std::string& name) {
  if (name == "refuse") return TooLong::refuse;
  if (name == "drop" || name == "cut") return name == "drop" ? TooLong::drop : TooLong::cut;
  throw Error{ErrorCode::invalid_argument, "too_long is \"" + name + "\", but must be one of refuse, drop, cut"};
}

TrainingOptions training_options(const Options& given) {
  TrainingOptions options{.too_long = too_long_named(given.get("too_long").value_or("refuse"))};
  given.read("data", options.data);
  given.read("eval", options.eval);
  given.read("out", options.out);
  given.read("steps", options.steps);
  given.read("batch", options.batch);
  given.read("accumulate", options.accumulate);
  given.read("context", options.context);
  given.read("learning_rate", options.learning_rate);
  given.read("warmup_steps", options.warmup_steps);
  given.read("weight_decay", options.weight_decay);
  given.read("max_gradient_norm", options.max_gradient_norm);
  given.read("dropout", options.dropout);
  given.read("seed", options.seed);
  given.read("save_every", options.save_every);
  given.read("resume", options.resume);
  given.read("recompute", options.recompute);
  return options;
}

nb::tuple fields_of(const TrainingStep& step) {
  return nb::make_tuple(step.step, step.steps, step.tokens, step.loss, step.learning_rate, step.held_out_loss);
}

nb::tuple train_model(const Path& name, nb::callable on_progress, const nb::callable& on_step,
                      const nb::kwargs& values) {
  LongCall call{std::move(on_progress)};
  const NamedModel model{name, Options{values}, call};
  TrainableModelOptions of_model = trainable_options(Options{values});
  TrainingOptions options = training_options(Options{values});
  of_model.monitor = options.monitor = call.monitor();
  of_model.any_base = model.has_base();
  const auto relay = [&](const TrainingStep& step) { call.call_back([&on_step, step] { on_step(*fields_of(step)); }); };
  const TrainingResult result = call.run([&] {
    const ModelLocation location = model.locate();
    of_model.name = location.hub_name();
    of_model.adapter = location.adapter();
    return train(TrainableModel::load(location.folder_for(of_model), of_model), options, relay);
  });
  nb::list steps;
  for (const TrainingStep& step : result.steps) steps.append(fields_of(step));
  return nb::make_tuple(steps, result.first_held_out_loss);
}

void merge_adapter(const Path& name, const Path& out, nb::callable on_progress, const nb::kwargs& values) {
  LongCall call{std::move(on_progress)};
  const Options given{values};
  const NamedModel model{name, given, call};
  const MergeOptions options{
      .weights = weights_named(given.get("weights")), .any_base = model.has_base(), .monitor = call.monitor()};
  call.wait_for([&] {
    const ModelLocation location = model.locate();
    const std::optional<Path>& adapter = location.adapter();
    if (!adapter) model.refuse("is no adapter; `train` with `lora` makes one");
    merge(location.folder(), *adapter, out, options);
  });
}

nb::tuple quantize_model(const Path& name, const Path& out, nb::callable on_progress, const nb::kwargs& values) {
  LongCall call{std::move(on_progress)};
  const Options given{values};
  const NamedModel model{name, given, call};
  QuantizeOptions options{.weights = weights_named(given.get("weights")).value_or(Weights::q4),
                          .monitor = call.monitor()};
  given.read("calibrates", options.calibrates);
  given.read("calibration", options.calibration_text);
  given.read("calibration_tokens", options.calibration_tokens);
  given.read("size", options.bytes);
  given.read("seed", options.seed);
  given.read("device", options.device);
  const QuantizeResult result = call.run([&] {
    const ModelLocation location = model.locate();
    if (location.adapter()) model.refuse("is an adapter; `merge` makes a model of it");
    return quantize(location.folder(/*weights=*/true, /*embeds=*/true), out, options);
  });
  return nb::make_tuple(result.bytes, result.bits_per_weight, result.kl);
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def("train", train_model);
  module.def("merge", merge_adapter);
  module.def("quantize", quantize_model);
}

}  // namespace ingot::python
