#include "support/models.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace ingot::test {

Json read_json(const std::filesystem::path& path) { return Json::parse(read_file(path)); }

ModelFolder::ModelFolder(const std::string& model, const Json& config_changes) {
  std::filesystem::copy(data_path("models") / model, path());
  std::string tokenizer = "tiny";
  for (const char* family : {"gemma", "mistral", "qwen"}) {
    if (model.starts_with(family)) tokenizer = family;
  }
  std::filesystem::copy(data_path("tokenizers") / tokenizer, path());
  patch("config.json", config_changes);
}

void ModelFolder::patch(const std::string& file, const Json& changes) const {
  Json contents = read_json(path() / file);
  contents.merge_patch(changes);
  write_file(path() / file, contents.dump(2));
}

ChatModelFolder::ChatModelFolder(const std::string& model) : ModelFolder{model} {
  constexpr auto chat_ml = R"({% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}
{%- endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' + (opening or '') }}{% endif %})";
  constexpr auto brackets =
      R"({{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }}[/INST]
{%- elif m.role == 'assistant' %} {{ m.content + eos_token }}{% else %}{{ raise_exception('No such role') }}
{%- endif %}{% endfor %})";
  write_file(path() / "chat_template.jinja", model == "qwen2" ? chat_ml : brackets);
}

std::string counting_text(int lines, const std::string& before, const std::string& after) {
  std::string text;
  for (int i = 0; i < lines; ++i) text.append(before).append("the café has " + std::to_string(i % 7)).append(after);
  return text;
}

std::map<std::string, std::string> files_of(const std::filesystem::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder})
    files[entry.path().filename()] = read_file(entry);
  return files;
}

double centred_error(std::span<const float> actual, std::span<const float> expected, std::size_t row_length) {
  if (actual.size() != expected.size() || actual.empty()) throw std::length_error{"the logits differ in number"};
  const auto mean = [](std::span<const float> row) {
    return std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
  };
  double error = 0;
  double size = 0;
  for (std::size_t first = 0; first < actual.size(); first += row_length) {
    const double actual_mean = mean(actual.subspan(first, row_length));
    const double expected_mean = mean(expected.subspan(first, row_length));
    for (std::size_t i = first; i < first + row_length; ++i) {
      error += std::pow((actual[i] - actual_mean) - (expected[i] - expected_mean), 2);
      size += std::pow(expected[i] - expected_mean, 2);
    }
  }
  return std::sqrt(error / size);
}

}  // namespace ingot::test
