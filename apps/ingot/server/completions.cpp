// OpenAI's /v1/completions, and llama-server's /completion.
#include <fmt/core.h>

#include <algorithm>

#include "server/apis.hpp"
#include "server/request_builder.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

/// Of the log-probabilities of a request's prompts, with those of the likeliest tokens.
constexpr std::int64_t max_prompt_logprobs = 2'000'000;

/// A text, a list with token ids, or a list of either.
std::vector<Field> prompts_in(const Field& prompt) {
  if (!prompt.json().is_array() || std::ranges::any_of(prompt.json(), &Json::is_number)) return {prompt};
  if (prompt.json().empty()) prompt.fail("is empty");
  return prompt.items();
}

/// Texts may stand among the ids. Only one that opens the prompt gets the model's start token.
std::vector<TokenId> tokens_of(const Field& prompt, const Served& served) {
  if (!prompt.is_text() && !prompt.is_list()) prompt.fail("is neither a string nor a list of token ids");
  const ModelInfo& info = served.model.info();
  const Tokenizer& tokenizer = served.model.tokenizer();
  std::vector<TokenId> tokens;
  for (const Field& piece : prompt.is_text() ? std::vector{prompt} : prompt.items()) {
    if (piece.is_text()) {
      info.require_fit(std::ssize(tokens), "the start of the prompt");
      const std::vector<TokenId> more =
          tokens.empty() ? tokenizer.encode_prompt(piece.text(), {.context = info.context})
                         : tokenizer.encode(piece.text(), {.add_special_tokens = false, .context = info.context});
      tokens.insert(tokens.end(), more.begin(), more.end());
    } else {
      tokens.push_back(static_cast<TokenId>(piece.integer(0, info.vocabulary - 1)));
    }
  }
  info.require_fit(std::ssize(tokens), "the prompt");
  return tokens;
}

/// Gives the task its prompts, as tokens, and returns them as texts.
std::vector<std::string> read_prompts(Task& task, Body& body, const Served& served) {
  const std::vector<Field> prompts = prompts_in(body["prompt"]);
  if (const Field n = body["n"] ? body["n"] : body["n_cmpl"]) task.choices_per_prompt = n.integer(1, max_choices);
  if (prompts.size() * task.choices_per_prompt > max_choices)
    body["prompt"].fail(fmt::format("and \"n\" ask for more than {} replies", max_choices));

  const Request settings = std::move(task.prompts.front());
  task.prompts.clear();
  std::vector<std::string> texts;
  for (const Field& prompt : prompts) {
    std::vector<TokenId> tokens = tokens_of(prompt, served);
    texts.push_back(prompt.is_text() ? prompt.text() : served.model.tokenizer().decode(tokens));
    task.prompts.emplace_back(settings).tokens = std::move(tokens);
  }
  return texts;
}

RequestBuilder completion_builder(Body& body, const Served& served) {
  body.ignore({"user"});
  body.refuse({"parse_tool_calls"}, "a completion is only text");
  body.allow_only("add_special_tokens", true, "send the prompt as token ids");
  RequestBuilder builder{body, served};
  builder["tokens"] = Json::array();
  builder.read_max_tokens({"max_tokens", "n_predict"});
  builder.pass({"response_format"});
  if (const Field top = body["n_probs"]; top && top.integer(0, max_top_logprobs) > 0) builder["logprobs"] = top.json();
  return builder;
}

void score_prompts(Task& task, const Field& echo) {
  std::int64_t count = 0;
  for (Request& request : task.prompts) {
    const std::optional<std::int64_t> top = request.generation.prompt_logprobs = request.generation.logprobs;
    if (top && request.tokens) count += std::ssize(*request.tokens) * (*top + 1);
  }
  if (count * static_cast<std::int64_t>(task.choices_per_prompt) > max_prompt_logprobs)
    echo.fail(fmt::format("and \"logprobs\" ask for more than {} log-probabilities", max_prompt_logprobs));
}

}  // namespace

Task read_completion(Body& body, const Served& served) {
  constexpr std::int64_t usual_max_tokens = 16;
  body.refuse({"suffix"}, "the server only continues a text");
  body.allow_only("best_of", body["n"] ? body["n"].json() : Json(1), "it must equal \"n\"");
  RequestBuilder builder = completion_builder(body, served);
  if (const Field top = body["logprobs"]) builder["logprobs"] = top.integer(0, max_top_logprobs);

  Task task = builder.to_task(usual_max_tokens);
  const std::vector<std::string> texts = read_prompts(task, body, served);
  if (body["echo"].flag()) score_prompts(task, body["echo"]);
  task.writer = completion_writer(body, served, task, texts);
  return task;
}

Task read_llama_completion(Body& body, const Served& served) {
  Task task = completion_builder(body, served).to_task();
  read_prompts(task, body, served);
  task.writer = llama_writer(body, served, task);
  return task;
}

}  // namespace ingot::server
