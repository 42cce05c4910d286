// Answers a question from the .txt and .md files of a folder: ask_folder FOLDER "QUESTION"
#include <ingot/ingot.hpp>
#include <iostream>
#include <map>
#include <numeric>

namespace {
/// A passage is a paragraph, or about 600 bytes of a long one.
std::vector<std::string> read_passages(const std::filesystem::path& folder) {
  std::vector<std::string> passages;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.is_directory() || (entry.path().extension() != ".txt" && entry.path().extension() != ".md")) continue;
    passages.emplace_back();
    for (const char byte : ingot::TextReader{entry.path()}.read_rest(SIZE_MAX)) {
      const bool is_full = passages.back().size() > 600 && (byte & 0xC0) != 0x80;  // Not within a character.
      if (is_full || (byte == '\n' && passages.back().ends_with('\n'))) passages.emplace_back();
      if (byte != '\n' || !passages.back().empty()) passages.back() += byte;
    }
  }
  std::erase(passages, "");
  if (passages.empty()) throw std::runtime_error{"no .txt or .md file in " + folder.string() + " has any text"};
  return passages;
}
}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error{"usage: ask_folder FOLDER QUESTION"};
  const std::vector<std::string> passages = read_passages(arguments[1]);
  const std::string question = arguments[2];
  const ingot::ReadOptions cutting{.truncate = true};

  // The embedder is quick, and finds 20 candidates. Its vectors have length 1, so their product is their cosine.
  const auto embedder = ingot::Embedder::load(ingot::pull("sentence-transformers/all-MiniLM-L6-v2"));
  const auto vectors = embedder.embed(passages, {.prompt_name = "document", .reading = cutting}).vectors;
  const auto wanted = embedder.embed({question}, {.prompt_name = "query"}).vectors.front();
  std::multimap<float, std::size_t, std::greater<>> nearest;
  for (std::size_t i = 0; i < passages.size(); ++i) {
    nearest.emplace(std::inner_product(wanted.begin(), wanted.end(), vectors[i].begin(), 0.0F), i);
  }
  std::vector<std::string> candidates;
  for (const auto& [cosine, index] : nearest) {
    if (candidates.size() < 20) candidates.push_back(passages[index]);
  }

  // The reranker reads each together with the question, and the chat model gets the best three.
  const auto reranker = ingot::Reranker::load(ingot::pull("cross-encoder/ms-marco-MiniLM-L6-v2"));
  const std::vector<std::size_t> best = reranker.rank(question, candidates, cutting).order;
  std::string prompt = "Notes:\n";
  for (std::size_t i = 0; i < best.size() && i < 3; ++i) prompt += candidates[best[i]] + '\n';

  ingot::Chat chat{ingot::LanguageModel::load(ingot::pull("HuggingFaceTB/SmolLM2-360M-Instruct"))};
  chat.send(prompt + "Answer this question from the notes: " + question, {.max_tokens = 200, .temperature = 0},
            [](const ingot::Token& token) { std::cout << token.text << std::flush; });
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
