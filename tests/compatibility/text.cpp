// Tokenizers, generation and chat. The saved model has a token for each byte. usage: text SCRATCH SAVED
#include <algorithm>
#include <ingot/ingot.hpp>
#include <limits>
#include <utility>

#include "check.hpp"

namespace {

using namespace ingot;
using compatibility::fails_with;
namespace fs = std::filesystem;
using Tokens = std::vector<TokenId>;

void use_tokenizer(const Tokenizer& tokenizer) {
  const EncodeOptions options{
      .add_special_tokens = false, .parse_special_tokens = false, .plain = {TextRange{.begin = 0, .end = 1}}};
  const Tokens tokens = tokenizer.encode("aé", options);
  CHECK(tokens.size() == 3 && tokenizer.find("a") == tokens[0] && tokenizer.bytes(tokens[0]) == "a");
  CHECK(!tokenizer.is_special(tokens[0]) && tokenizer.size() == 256 && tokenizer.decode(tokens) == "aé");
  CHECK(tokenizer.decode(tokens, {.skip_special_tokens = true}) == "aé");
  TokenDecoder decoder{tokenizer, DecodeOptions{.skip_special_tokens = true, .continues = true}};
  CHECK(decoder.push(tokens[1]).empty() && decoder.push(tokens[2]) == "é" && decoder.finish().empty());
}

void use_info(const ModelInfo& info) {
  CHECK(info.model_type == "llama" && info.parameters > 2048 && info.vocabulary == 256 && info.context == 48);
  CHECK(info.weights == Weights::f32 && info.weight_bytes > 0 && info.cache_bytes > 0 && info.workspace_bytes > 0);
  CHECK(info.token_operations > 0 && info.token_bytes > 0);
  CHECK(fails_with(ErrorCode::context_full, [&] { info.require_fit(49, "the text"); }));
}

void use_generation(const LanguageModel& model) {
  const TokenId only = model.tokenizer().encode("z")[0];
  const auto mask = [&](const TokenChoice& choice) {
    CHECK(choice.tokens.size() >= 2);
    std::ranges::fill(choice.logits, -std::numeric_limits<float>::infinity());
    choice.logits[only] = 0;
  };
  GenerateOptions options{.max_tokens = 3,
                          .temperature = 0.8,
                          .top_k = 5,
                          .top_p = 0.9,
                          .min_p = 0.1,
                          .repetition_penalty = 1.1,
                          .seed = 1,
                          .end_tokens = Tokens{},
                          .on_logits = mask,
                          .monitor = {}};
  const Generation whole = model.generate("ab", options);
  CHECK(whole.text == "zzz" && whole.tokens == Tokens(3, only) && whole.finish_reason == FinishReason::length);
  const TokenCallback stop = [&](Token& token) { token.stop = token.id == only && token.text == "z"; };
  CHECK(model.generate(whole.tokens, options, stop).finish_reason == FinishReason::caller);
  CHECK(model.generate(Tokens(48, only), options).finish_reason == FinishReason::context_full);
  options.end_tokens = Tokens{only};
  CHECK(model.generate("ab", options).finish_reason == FinishReason::stop && to_string(FinishReason::stop) == "stop");
}

void use_sequence(const LanguageModel& model) {
  Sequence first{model};
  Sequence sequence = std::move(first);
  sequence = Sequence{model};
  sequence.reserve(8);
  sequence.append({1, 2});
  std::int64_t position = 0;
  const auto see = [&](const Prediction& prediction) {
    position = prediction.logits.size() == 256 ? prediction.position : -1;
  };
  sequence.append(Tokens{3, 4}, AppendOptions{.on_prediction = see, .monitor = {}});
  sequence.truncate(3);
  Sampler sampler{
      SamplerOptions{.repetition_penalty = 1, .temperature = 0, .top_k = 0, .top_p = 1, .min_p = 0, .seed = 1}};
  sequence.append(sampler.sample(sequence.logits(Monitor{}), sequence.tokens()));
  const Tokens greedy = model.generate({1, 2, 3}, {.max_tokens = 2}).tokens;
  CHECK(position == 3 && sequence.size() == 4 && sequence.tokens().back() == greedy[0]);
  CHECK(sequence.generate({}, {.max_tokens = 1}).tokens[0] == greedy[1]);
}

void use_chat(const LanguageModel& model, const fs::path& folder) {
  const ChatTemplate own{
      "{{ messages[0].name + messages[0].content }}{{ tools[0].t }}{{ mood }}{{ add_generation_prompt }}"};
  const std::vector messages{Message{.role = "user", .content = "a", .fields = R"({"name": "n"})"}};
  const ChatTemplateOptions options{.add_generation_prompt = false,
                                    .tools = R"([{"t": 1}])",
                                    .variables = R"({"mood": "m"})",
                                    .parse_special_tokens = true};
  CHECK(own.render(messages, options) == "na1mFalse" && own.encode(model.tokenizer(), messages, options).size() == 9);
  CHECK(ChatTemplate::load(folder) && model.chat_template());
  CHECK(Chat{model, own, Conversation{.messages = messages, .options = options}}.prompt().size() == 8);

  Chat chat{model, Conversation::parse(R"([{"role": "system", "content": "s"}])", "the start")};
  chat.options().add_generation_prompt = true;
  const Generation reply = chat.send("one", {.max_tokens = 2}, [](const Token& /*token*/) {});
  CHECK(chat.messages().back() == Message{"assistant", reply.text});
  CHECK(std::as_const(chat).messages().size() == 3 && std::as_const(chat).options().tools.empty());
  chat.messages().pop_back();
  CHECK(chat.reply({.max_tokens = 2}).tokens == reply.tokens);
  chat.messages().push_back({"user", "two"});
  CHECK(chat.drop_old_turns(48) == 1 && model.tokenizer().decode(chat.prompt()) == "s|two|>");
}

/// Against transformers and peft, after the token 65.
}  // namespace

int main(int /*argc*/, char** argv) {
  return compatibility::status_of([&] {
    const DeviceScope scope{Device::cpu()};
    const fs::path folder = fs::path{argv[2]} / "model";
    const LoadOptions options{.device = Device::cpu(),
                              .weights = Weights::f32,
                              .context = 48,
                              .random_weights = false,
                              .tokenizer = Tokenizer::load(folder),
                              .adapter = {},
                              .monitor = {}};
    const LanguageModel model = LanguageModel::load(folder, options);
    CHECK(model.device() == Device::cpu());
    use_tokenizer(model.tokenizer());
    use_info(model.info());
    use_info(LanguageModel::inspect(folder, options));
    use_generation(model);
    use_sequence(model);
    use_chat(model, folder);
    const PullOptions pulling{.revision = "main", .weights = false, .update = false, .monitor = {}};
    CHECK(compatibility::fails_with(ErrorCode::invalid_argument, [&] { pull("not a name", pulling); }));
  });
}
