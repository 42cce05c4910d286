#include "training/settings_files.hpp"

#include <set>

#include "io/hub/model_files.hpp"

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

}  // namespace ingot::training
