#pragma once

#include <ingot/language_model.hpp>
#include <string>
#include <vector>

#include "support/models.hpp"

// The models of tests/reference/families.py, whose weights are a function of their names.
namespace ingot::test {

/// What seeded_models.py calls so.
std::vector<float> noise(const std::string& name, std::int64_t count);

/// tests/data/models/families.json.
const Json& family_reference();

/// The model of a case, with a tiny tokenizer beside it.
class SeededFolder : public TemporaryFolder {
 public:
  explicit SeededFolder(const std::string& name, const Json& config_changes = Json::object());
};

/// tests/data/models/embeddings.json.
const Json& embedding_reference();

/// A case of tests/reference/embeddings.py.
class SentenceFolder : public SeededFolder {
 public:
  explicit SentenceFolder(const std::string& name);
};

/// The largest relative L2 error among the vectors of the reference's texts and query, or the scores of its pairs.
double embedding_error(const std::filesystem::path& folder, const std::string& name, const LoadOptions& options);

}  // namespace ingot::test
