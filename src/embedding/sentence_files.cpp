#include "embedding/sentence_files.hpp"

#include <fmt/ranges.h>

#include <ingot/embedding.hpp>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "models/config_state.hpp"
#include "models/families/families.hpp"

namespace ingot {
namespace sentences {
namespace {

Config config_or_empty(const io::ModelSource& source, std::string_view name) {
  return models::config_in(source, name, /*may_be_missing=*/true);
}

/// These change the tokens of a text, or what is taken from the model.
void refuse_other_readings(const Config& reading) {
  for (const char* key : {"query_length", "document_length", "query_expansion"}) {
    if (reading.contains(key)) reading.refuse(key);
  }
  for (const char* key : {"config_args", "config_kwargs", "model_args", "model_kwargs", "processing_kwargs",
                          "processor_kwargs", "tokenizer_args"}) {
    if (!reading.section(key).empty()) reading.refuse(key);
  }
  if (reading.section("modality_config").contains("message"))
    reading.refuse("modality_config", "texts with no chat template");
  const std::string task = reading.text("transformer_task", "feature-extraction");
  if (task != "feature-extraction" && task != "sequence-classification") {
    reading.refuse("transformer_task", "feature-extraction and sequence-classification");
  }
  const Config of_text = reading.section("modality_config").section("text");
  const std::string output = of_text.text("method_output_name", "logits");
  if (output != "last_hidden_state" && output != "logits") of_text.refuse("method_output_name");
  if (of_text.text("method", "forward") != "forward") of_text.refuse("method");
}

}  // namespace

void SentenceFiles::Module::require_pooled_input() const {
  for (const char* key : {"module_input_name", "module_output_name"}) {
    if (config.text(key, "sentence_embedding") != "sentence_embedding") config.refuse(key, "sentence_embedding");
  }
}

SentenceFiles::SentenceFiles(const io::ModelSource& source)
    : modules_file{source.origin(hub::modules_file)},
      config{models::config_in(source, hub::config_file)},
      settings{config_or_empty(source, hub::sentence_settings_file)} {
  const std::filesystem::path& folder = source.path();
  if (!source.is_gguf()) hub::require_modules_in(folder);
  if (source.has(hub::modules_file)) {
    for (const hub::ListedModule& listed : hub::listed_modules(source.text(hub::modules_file), modules_file)) {
      const std::string own_config = std::filesystem::path{listed.path} / hub::config_file;
      const bool is_own = listed.type.starts_with("sentence_transformers.");
      modules.push_back({is_own ? listed.type.substr(listed.type.rfind('.') + 1) : listed.type, folder / listed.path,
                         config_or_empty(source, own_config)});
    }
    if (modules.front().kind != "Transformer" || modules.front().folder != folder / "") {
      refuse(modules.front(), "a Transformer in the folder itself as the first");
    }
    modules.erase(modules.begin());
  }
  const bool has_usual_name = source.has(hub::sentence_reading_files[0]);
  const Config reading = config_or_empty(source, hub::sentence_reading_files[has_usual_name ? 0 : 1]);
  refuse_other_readings(reading);
  lowers_case = reading.flag("do_lower_case", false);

  const Config tokenizer = config_or_empty(source, "tokenizer_config.json");
  cuts_start = tokenizer.text("truncation_side", "right") == "left";
  if (const double usual = tokenizer.number("model_max_length", 0); usual >= 1 && usual <= Config::max_size) {
    max_tokens = static_cast<std::int64_t>(usual);
  }
  if (reading.contains("max_seq_length")) max_tokens = reading.size("max_seq_length");
}

std::string SentenceFiles::prompt(const std::optional<std::string>& name) const {
  const Config prompts = settings.section("prompts");
  const std::string wanted = name.value_or(settings.text("default_prompt_name", ""));
  if (prompts.contains(wanted)) return prompts.text(wanted);
  if (wanted == "document") return prompts.text("passage", prompts.text("corpus", ""));
  std::vector<std::string> names = prompts.keys();
  std::erase_if(names, [](const std::string& own) { return own == "query" || own == "document"; });
  names.insert(names.begin(), {"query", "document"});
  require(wanted.empty() || wanted == "query", "the model has no prompt \"{:.100}\", but only {}", wanted,
          fmt::join(names, ", "));
  return "";
}

void SentenceFiles::refuse(const Module& module, std::string_view supported) const {
  fail(ErrorCode::unsupported, "{}: the module {:.100} is not supported at its place; Ingot supports {}",
       modules_file.string(), module.kind, supported);
}

ModelUse use_of(const Config& config, const io::ModelSource& source) {
  if (models::classifies(config)) return ModelUse::reranking;
  const bool embeds = hub::is_encoder_type(config.text("model_type", "")) || source.has(hub::modules_file);
  return embeds ? ModelUse::embedding : ModelUse::generation;
}

}  // namespace sentences

ModelUse use_of(const std::filesystem::path& folder) {
  const io::ModelSource source{folder};
  return sentences::use_of(models::config_in(source, hub::config_file), source);
}

}  // namespace ingot
