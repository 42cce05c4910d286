#include <ingot/embedding.hpp>
#include <ingot/hub.hpp>
#include <ingot/language_model.hpp>

#include "calls.hpp"
#include "location.hpp"
#include "module.hpp"
#include "names.hpp"
#include "options.hpp"

namespace ingot::python {
namespace {

LoadOptions load_options(const nb::dict& values) {
  const Options given{values};
  LoadOptions options{.weights = weights_named(given.get("weights")),
                      .cache = weights_named(given.get("cache"), "cache")};
  given.read("device", options.device);
  given.read("context", options.context);
  given.read("adapters", options.adapters);
  if (const auto drafts = given.get<bool>("drafts")) options.draft = *drafts ? Draft::lookup : Draft::off;
  if (const auto model = given.get<std::filesystem::path>("draft_model")) options.draft = *model;
  return options;
}

std::filesystem::path find(const std::filesystem::path& model, nb::callable on_progress) {
  LongCall call{std::move(on_progress)};
  const PullOptions options{.monitor = call.monitor()};
  return call.run([&] { return find_model(model, options); });
}

template <class Model>
Model load(const std::filesystem::path& name, nb::callable on_progress, const nb::kwargs& values) {
  LongCall call{std::move(on_progress)};
  const NamedModel model{name, Options{values}, call};
  LoadOptions options = load_options(values);
  options.monitor = call.monitor();
  options.any_base = model.has_base() || Options{values}.get<bool>("any_base").value_or(false);
  return call.run([&] {
    const ModelLocation location = model.locate();
    options.adapter = location.adapter();
    return Model::load(location.folder_for(options, /*embeds=*/!std::is_same_v<Model, LanguageModel>), options);
  });
}

template <class Model>
nb::dict info_of(const Model& model) {
  const ModelInfo& info = model.info();
  nb::dict fields;
  fields["model_type"] = info.model_type;
  fields["parameters"] = info.parameters;
  fields["vocabulary"] = info.vocabulary;
  fields["context"] = info.context;
  fields["weights"] = to_string(info.weights);
  fields["weight_bytes"] = info.weight_bytes;
  return fields;
}

std::vector<std::vector<float>> embed(const Embedder& model, const std::vector<std::string>& texts,
                                      nb::callable on_progress, const nb::kwargs& values) {
  LongCall call{std::move(on_progress)};
  EmbedOptions options{.reading = {.monitor = call.monitor()}};
  const Options given{values};
  given.read("prompt_name", options.prompt_name);
  given.read("prompt", options.prompt);
  given.read("dimensions", options.dimensions);
  given.read("normalize", options.normalize);
  given.read("truncate", options.reading.truncate);
  return call.run([&] { return model.embed(texts, options).vectors; });
}

std::vector<float> score(const Reranker& model, std::string_view query, const std::vector<std::string>& documents,
                         bool truncate, nb::callable on_progress) {
  LongCall call{std::move(on_progress)};
  const ReadOptions options{.truncate = truncate, .monitor = call.monitor()};
  return call.run([&] { return model.rank(query, documents, options).scores; });
}

std::vector<TokenId> encode(const LanguageModel& model, std::string_view text) {
  return model.tokenizer().encode(text);
}

std::string decode(const LanguageModel& model, const std::vector<TokenId>& tokens) {
  return model.tokenizer().decode(tokens);
}

}  // namespace

void bind_loading(nb::module_& module) {
  module.def("find_model", find);
  nb::class_<LanguageModel>(module, "LanguageModel")
      .def_static("load", load<LanguageModel>)
      .def("info", info_of<LanguageModel>)
      .def("device", &LanguageModel::device)
      .def("encode", encode, unlocked)
      .def("decode", decode, unlocked);
  nb::class_<Embedder>(module, "Embedder")
      .def_static("load", load<Embedder>)
      .def("info", info_of<Embedder>)
      .def("dimensions", &Embedder::dimensions)
      .def("embed", embed);
  nb::class_<Reranker>(module, "Reranker")
      .def_static("load", load<Reranker>)
      .def("info", info_of<Reranker>)
      .def("score", score);
}

}  // namespace ingot::python
