#include "support/seeded_models.hpp"

#include <cmath>
#include <ingot/embedding.hpp>
#include <ingot/safetensors.hpp>
#include <sstream>

namespace ingot::test {
namespace {

std::uint64_t crc32_of(const std::string& text) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : text) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xEDB88320 * (crc & 1));
  }
  return ~crc;
}

void add_seeded_tensors(const std::string& name, const Json& shapes, const Json& means, NamedTensors& tensors) {
  if (shapes.is_array()) {
    const Shape shape{shapes.get<std::vector<std::int64_t>>()};
    std::vector<float> values = noise(name, shape.count());
    if (shape.rank() > 1 && name.find("embed") == std::string::npos) {
      for (float& value : values) value /= 2;
    }
    for (const auto& [end, mean] : means.items()) {
      if (!name.ends_with(end)) continue;
      for (float& value : values) value += mean.get<float>();
    }
    tensors.emplace(name, Tensor::from(values, shape, Device::cpu()));
    return;
  }
  for (const auto& [parts, inner] : shapes.items()) {
    std::istringstream list{parts};
    const std::string scope = name.empty() ? "" : name + '.';
    for (std::string part; std::getline(list, part, ',');) add_seeded_tensors(scope + part, inner, means, tensors);
  }
}

void write_seeded_weights(const std::filesystem::path& folder, const Json& shapes, Json means = Json::object()) {
  means.update(family_reference().at("means"));
  NamedTensors tensors;
  add_seeded_tensors("", shapes, means, tensors);
  save_tensors(folder / "model.safetensors", tensors);
}

}  // namespace

std::vector<float> noise(const std::string& name, std::int64_t count) {
  std::vector<float> values(count);
  std::uint64_t counter = crc32_of(name) << 32;
  for (float& value : values) {
    std::uint64_t bits = counter++ * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    for (const int shift : {32, 40, 48, 56}) value += static_cast<float>(bits >> shift & 0xFF);
    value = (value - 510) / 512;
  }
  return values;
}

const Json& family_reference() {
  static const Json contents = read_json(data_path("models/families.json"));
  return contents;
}

SeededFolder::SeededFolder(const std::string& name, const Json& config_changes) {
  const Json& entry = family_reference().at("cases").at(name);
  Json config = entry.at("config");
  config.merge_patch(config_changes);
  write_file(path() / "config.json", config.dump());
  write_seeded_weights(path(), entry.at("tensors"), entry.at("means"));
  std::filesystem::copy(data_path("tokenizers/tiny"), path());
}

const Json& embedding_reference() {
  static const Json contents = read_json(data_path("models/embeddings.json"));
  return contents;
}

SentenceFolder::SentenceFolder(const std::string& name)
    : SeededFolder{embedding_reference().at("cases").at(name).at("model")} {
  const Json& entry = embedding_reference().at("cases").at(name);
  std::filesystem::copy(data_path("tokenizers") / entry.at("tokenizer").get<std::string>(), path(),
                        std::filesystem::copy_options::overwrite_existing | std::filesystem::copy_options::recursive);
  for (const auto& [file, contents] : entry.at("files").items()) write_file(path() / file, contents.dump());
  if (exists(path() / "2_Dense")) write_seeded_weights(path() / "2_Dense", embedding_reference().at("dense"));
}

double embedding_error(const std::filesystem::path& folder, const std::string& name, const LoadOptions& options) {
  const std::vector<std::string> texts = embedding_reference().at("texts");
  const std::string query = embedding_reference().at("query");
  const ReadOptions cutting{.truncate = true};
  std::vector<std::vector<float>> results;
  if (use_of(folder) == ModelUse::reranking) {
    const Reranker reranker = Reranker::load(folder, options);
    results.push_back(reranker.rank(query, texts, cutting).scores);
    results.back().push_back(reranker.rank(texts.back(), {texts.back()}, cutting).scores.at(0));
  } else {
    const Embedder embedder = Embedder::load(folder, options);
    results = embedder.embed(texts, {.reading = cutting}).vectors;
    results.push_back(embedder.embed({query}, {.prompt_name = "query"}).vectors.at(0));
  }
  const std::vector<float> expected =
      load_tensors(data_path("models/embeddings.safetensors"), Device::cpu()).at(name).to_vector();
  if (results.size() * results.front().size() != expected.size()) throw std::length_error{"the sizes differ"};
  double worst = 0;
  for (std::size_t next = 0; const std::vector<float>& result : results) {
    double error = 0;
    double size = 0;
    for (const float value : result) {
      error += std::pow(value - expected[next], 2);
      size += std::pow(expected[next++], 2);
    }
    if (!(std::sqrt(error / size) <= worst)) worst = std::sqrt(error / size);
  }
  return worst;
}

}  // namespace ingot::test
