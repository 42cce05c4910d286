#include "training/settings_files.hpp"

#include <set>

#include "io/gguf/model.hpp"
#include "io/hub/model_files.hpp"
#include "io/output_file.hpp"

namespace ingot::training {

SettingsFiles read_text_settings(const io::ModelSource& source) {
  namespace fs = std::filesystem;
  const fs::path& folder = source.path();
  std::set<fs::path> names{"chat_template.json",
                           "merges.txt",
                           "preprocessor_config.json",
                           "processor_config.json",
                           "tekken.json",
                           "tokenizer.model",
                           "vocab.json",
                           "vocab.txt",
                           "sentencepiece.bpe.model",
                           hub::modules_file};
  if (source.is_gguf()) names.insert("1_Pooling/config.json");
  if (io::is_listed(folder / hub::modules_file)) {
    for (const std::string& file : hub::files_of_modules(folder / hub::modules_file)) names.insert(file);
  }
  names.insert(hub::usual_files.begin(), hub::usual_files.end());
  names.insert(hub::occasional_files.begin(), hub::occasional_files.end());
  const fs::path templates = "additional_chat_templates";
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder / templates, ignored}) {
    if (entry.path().extension() == ".jinja") names.insert(templates / entry.path().filename());
  }
  SettingsFiles files;
  for (const fs::path& name : names) {
    if (source.is_gguf() && source.has(name.native())) files[name] = source.text(name.native());
    if (!io::is_listed(folder / name)) continue;
    const io::InputFile file{folder / name};
    files[name] = file.read_text(0, file.size());
  }
  return files;
}

std::string config_of_floats(const io::ModelSource& source, std::optional<ElementType> type) {
  const auto adjust = [&](io::Json& part) {
    part.erase("quantization_config");
    for (const char* key : {"dtype", "torch_dtype"}) {
      if (type && part.contains(key)) part[key] = type == ElementType::bf16 ? "bfloat16" : "float32";
    }
  };
  io::Json config = source.object(hub::config_file);
  config.erase("transformers_weights");
  gguf::name_class(config);
  adjust(config);
  if (config.contains("text_config") && config["text_config"].is_object()) adjust(config["text_config"]);
  return config.dump(2) + '\n';
}

void write_settings(const std::filesystem::path& folder, const SettingsFiles& files) {
  for (const auto& [name, contents] : files) {
    std::error_code ignored;  // Writing the file names the fault.
    create_directories((folder / name).parent_path(), ignored);
    io::replace_file(folder / name, contents);
  }
}

}  // namespace ingot::training
