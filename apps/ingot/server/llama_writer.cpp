#include "server/shapes.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

class LlamaWriter final : public ReplyWriter {
 public:
  LlamaWriter(Body& body, const Served& served, const Task& task)
      : ReplyWriter{body["stream"].flag()},
        served_{&served},
        returns_tokens_{body["return_tokens"].flag()},
        results_(task.prompts.size() * task.choices_per_prompt) {}

  void add(std::size_t choice, const Token& token) override {
    if (!is_streamed()) return;
    Json event{{"index", choice}, {"content", token.text}, {"tokens", Json::array({token.id})}, {"stop", false}};
    if (token.logprobs) add_probability(event, *token.logprobs);
    emit(event);
  }

  void end(std::size_t choice, const Generation& result) override {
    const bool is_word = !result.stop_string.empty();
    const std::string_view ending = is_word ? "word" : "eos";
    results_[choice] = {{"index", choice},
                        {"content", is_streamed() ? "" : result.text},
                        {"tokens", returns_tokens_ && !is_streamed() ? result.tokens : std::vector<TokenId>{}},
                        {"stop", true},
                        {"model", served_->names.front()},
                        {"tokens_predicted", result.tokens.size()},
                        {"tokens_evaluated", result.prompt_tokens},
                        {"tokens_cached", result.cached_tokens},
                        {"truncated", result.finish_reason == FinishReason::context_full},
                        {"stop_type", result.finish_reason == FinishReason::stop ? ending : "limit"},
                        {"stopping_word", result.stop_string}};
    if (is_streamed()) return;
    for (const ScoredToken& score : result.logprobs) add_probability(results_[choice], score);
  }

  Json finish(const Usage& usage) override {
    for (Json& result : results_) {
      result["timings"] = timings_of(usage);
      emit(result);
    }
    return results_.size() == 1 ? std::move(results_.front()) : Json(std::move(results_));
  }

 private:
  void add_probability(Json& result, const ScoredToken& score) const {
    result["completion_probabilities"].push_back(logprob_entry(served_->model.tokenizer(), score));
  }

  const Served* served_;
  bool returns_tokens_;
  Json::array_t results_;
};

}  // namespace

std::unique_ptr<ReplyWriter> llama_writer(Body& body, const Served& served, const Task& task) {
  return std::make_unique<LlamaWriter>(body, served, task);
}

}  // namespace ingot::server
