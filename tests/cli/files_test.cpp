// What the commands read, what they write over, and what reaches a terminal.
#include <gmock/gmock.h>

#include <ingot/language_model.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/trainable_model.hpp>

#include "cli/pseudo_terminal.hpp"

namespace ingot::test {
namespace {

class CommandFiles : public testing::Test {
 protected:
  using Arguments = std::vector<std::string>;

  std::string saved(const std::string& name, const std::string& text) const {
    write_file(files / name, text);
    return files / name;
  }

  Outcome with_input(const std::string& input, const Arguments& arguments) const {
    return Process{{"sh", "-c", R"(exec "$@" <"$0")", saved("input", input)}, arguments}.wait();
  }

  static Outcome with_limit(const std::string& limit, const Arguments& arguments) {
    return Process{{"sh", "-c", "ulimit " + limit + R"( && exec "$0" "$@")"}, arguments}.wait();
  }

  static void expect_refusal(const Outcome& outcome, const std::string& cause, int status = 1) {
    EXPECT_EQ(outcome.status, status) << cause;
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  }

  /// The model then goes on from the first of these tokens with the others.
  void dictate(const std::string& text) const {
    const auto ids = Tokenizer::load(model).encode(text, {.add_special_tokens = false});
    Json biases = Json::array();
    for (auto end = ids.begin() + 1; end != ids.end(); ++end) {
      biases.push_back({std::vector(ids.begin(), end + 1), 99.0});
    }
    folder.patch("generation_config.json", {{"sequence_bias", biases}, {"max_new_tokens", biases.size()}});
  }

  ChatModelFolder folder{"mistral"};
  std::string model = folder.path();
  TemporaryFolder files;
};

TEST_F(CommandFiles, ADashReadsStandardInput) {
  const std::string expected = run_ingot({"run", model, "the\n", "--max-tokens=5", "--json"}).out;
  ASSERT_NE(expected, run_ingot({"run", model, "--max-tokens=5", "--json", "--file", saved("dash", "-")}).out);
  EXPECT_EQ(with_input("the\n", {"run", model, "-", "--max-tokens=5", "--json"}).out, expected);
  EXPECT_EQ(with_input("the\r\n", {"run", model, "--file", "-", "--max-tokens=5", "--json"}).out, expected);
  const std::string messages = R"([{"role": "user", "content": "the\n"}])";
  EXPECT_EQ(with_input(messages, {"run", model, "--messages", "-", "--max-tokens=5", "--json"}).out, expected);
  for (const char* command : {"eval", "tokenize"}) {
    EXPECT_EQ(Json::parse(with_input("the", {command, model, "--file", "-", "--json"}).out),
              ingot_json({command, model, "--file", saved("a.txt", "the")}));
  }
  expect_refusal(with_input("", {"run", model, "-", "--messages", "-"}), "standard input", 2);
}

TEST_F(CommandFiles, ATextThatSpellsItsStartTokenGetsNoSecond) {
  const std::vector<TokenId> once = Tokenizer::load(model).encode("<s> the", {.add_special_tokens = false});
  EXPECT_EQ(ingot_json({"run", model, "<s> the", "--raw", "--max-tokens=8"}).at("tokens"),
            LanguageModel::load(model).generate(once, {.max_tokens = 8}).tokens);
  EXPECT_EQ(ingot_json({"eval", model, "--file", saved("a.txt", "<s> the")}).at("tokens"), once.size());
}

TEST_F(CommandFiles, EachWindowOfEvalStartsWithTheStartToken) {
  const std::string text = counting_text(3);
  const std::vector<TokenId> ids = Tokenizer::load(model).encode(text);
  ASSERT_EQ(ids.front(), 1);
  const auto logits_of = [&](Arguments more) {
    more.insert(more.begin(), {"eval", model, "--weights=f32", "--context=4", "--logits", files / "logits"});
    ingot_json(more);
    return load_tensors(files / "logits").at("logits").to_vector();
  };
  constexpr std::size_t row = 437;
  const std::vector<float> all = logits_of({"--file", saved("a.txt", text)});
  for (const std::size_t first : {4, 7}) {
    std::string window = "1";
    for (const TokenId id : std::span{ids}.subspan(first, 3)) window += ',' + std::to_string(id);
    const std::vector<float> alone = logits_of({"--ids", window});
    EXPECT_LT(centred_error(std::span{all}.subspan(first * row, 3 * row), std::span{alone}.subspan(row), row), 1e-5);
  }
}

TEST_F(CommandFiles, RawShowsASpecialTokenThatEndsNothing) {
  dictate("[/INST][TOOL_CALLS] the");
  EXPECT_EQ(ingot_json({"run", model, "[/INST]", "--raw"}).at("text"), "[TOOL_CALLS] the");
  EXPECT_EQ(ingot_json({"run", model, "a"}).at("text"), "the");
}

TEST_F(CommandFiles, TheSettingsOfAMessagesFileAreFollowedOrRefused) {
  dictate("[/INST] the café has 3");
  const auto run = [&](Json request, const Arguments& more = {}) {
    request["messages"] = Json::parse(R"([{"role": "user", "content": "a"}])");
    Arguments words{"run", model, "--messages", saved("m.json", request.dump())};
    words.insert(words.end(), more.begin(), more.end());
    return run_ingot(words);
  };
  EXPECT_EQ(run({{"stop", " has"}, {"model", "any"}, {"n", 1}}).out, "the café\n");
  EXPECT_EQ(run({{"stop", {"caf"}}}, {"--stop", "3", "--stop", "as"}).out, "the café h\n");
  EXPECT_EQ(run({{"max_tokens", 0}}).out, "\n");
  expect_refusal(run({{"response_format", {{"type", "xml"}}}}), "response_format");
  EXPECT_EQ(run({{"choice", {"tin"}}}).out, "tin\n");
  expect_refusal(run({{"enable_thinking", false}}), "enable_thinking");
  expect_refusal(run({{"add_generation_prompt", false}}), "add_generation_prompt");
  expect_refusal(run(Json::parse(R"({"tools": [{"type": "function"}]})")), "\"tools\"");
}

TEST_F(CommandFiles, NoOutputReplacesAnInputOrAFileOfTheUsers) {
  const std::string text = saved("a.txt", "the café");
  const std::string notes = saved("notes.txt", "mine");
  const std::string trace = files / "trace.json";
  ingot_json({"eval", model, "--file", text, "--trace", trace});
  std::filesystem::create_symlink(trace, files / "link");
  std::filesystem::create_hard_link(trace, files / "twin");
  const auto before = std::pair{files_of(files.path()), files_of(model)};

  for (const char* option : {"--trace", "--logits"}) {
    expect_refusal(run_ingot({"eval", model, "--file", text, option, text}), "also the file of --file");
    for (const char* name : {"link", "twin", "./trace.json"}) {
      expect_refusal(run_ingot({"eval", model, "--file", trace, option, files / name}), "also the file of --file");
    }
    for (const std::string& other : {notes, model + "/config.json", model + "/model.safetensors"}) {
      expect_refusal(run_ingot({"eval", model, "--file", text, option, other}), "did not write it");
    }
  }
  expect_refusal(run_ingot({"run", model, "--messages", trace, "--trace", trace}), "also the file of --messages");
  expect_refusal(Process{{"sh", "-c", R"(exec "$@" <"$0")", trace}, {"run", model, "-", "--trace", trace}}.wait(),
                 "also");
  expect_refusal(run_ingot({"eval", model, "--ids=5", "--trace", files / "new", "--logits", files / "new"}),
                 "--logits");
  EXPECT_EQ(std::pair(files_of(files.path()), files_of(model)), before);
}

TEST_F(CommandFiles, AFailedRunLeavesTheLastResults) {
  const std::string trace = files / "trace.json";
  const std::string logits = files / "logits";
  ingot_json({"eval", model, "--ids=5,6", "--trace", trace, "--logits", logits});
  const auto before = files_of(files.path());
  expect_refusal(with_limit("-f 1", {"eval", model, "--ids=7,8", "--logits", logits}), "File too large");
  expect_refusal(with_limit("-f 1", {"eval", model, "--ids=7,8", "--trace", trace}), "File too large");
  expect_refusal(run_ingot({"eval", model, "--ids=9999", "--trace", trace}), "trace.json.failed");
  EXPECT_TRUE(std::filesystem::remove(trace + ".failed"));
  EXPECT_EQ(files_of(files.path()), before);
}

TEST_F(CommandFiles, APipedChatThatEndsBetweenQuotesFails) {
  const Outcome outcome = with_input("one\n\"\"\"two\nthree\n", {"chat", model, "--max-tokens=1", "--json"});
  expect_refusal(outcome, R"(line 2: a """ is not closed)");
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 1);
}

TEST_F(CommandFiles, ATerminalIsShownControlCharactersAndAPipeGetsThem) {
  const std::string title = "\x1B]0;a\a\u009B";
  dictate("[/INST]" + title);
  EXPECT_EQ(run_ingot({"run", model, "a"}).out, title + '\n');
  EXPECT_THAT(run_ingot({"run", model, "--file", title}).err, testing::HasSubstr(title));

  PseudoTerminal terminal;
  for (const Arguments& words : {Arguments{"run", model, "a"}, {"run", model, "--file", title}}) {
    Arguments launcher = terminal.launcher();
    launcher.insert(launcher.end(), {"sh", "-c", R"(exec "$0" "$@" >&2)"});
    Process{launcher, words}.wait();
    EXPECT_NO_THROW(terminal.await(R"(\u001b]0;a\u0007\u009b)"));
  }
}

TEST_F(CommandFiles, AMistakenCommandIsExplainedWithoutTheNetwork) {
  const auto run = [](const Arguments& words) { return run_ingot(words, {"HF_HUB_OFFLINE=1"}); };
  expect_refusal(run({"rnu", model, "a"}), "did you mean `run`?", 2);
  expect_refusal(run({"run", model, "a", "--temprature=1"}), "did you mean `--temperature`?", 2);
  expect_refusal(run({"run", model, "two", "words"}), "needs quotes", 2);
  for (const std::string& name : {model, std::string{"owner/name"}, std::string{"gpt2"}}) {
    expect_refusal(run({"run", "Hello", name}), "`ingot run MODEL PROMPT`", 2);
  }
  expect_refusal(run({"run", "owner/name", "and/or"}), "owner/name");
  EXPECT_THAT(run({"run", "--help"}).out, testing::HasSubstr("--file FILE"));
}

TEST_F(CommandFiles, ADamagedLocalFileGetsNoAdviceToDownloadIt) {
  std::filesystem::resize_file(folder / "model.safetensors", 10'000);
  const Outcome outcome = run_ingot({"run", model, "a"});
  expect_refusal(outcome, "cut off");
  EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("download")));
}

TEST_F(CommandFiles, RunningOutOfMemoryNamesTheLimit) {
  if (!INGOT_HAS_ADDRESS_LIMIT) GTEST_SKIP() << "macOS has no `ulimit -v`, and a sanitizer cannot start under it";
  const Arguments text{"tokenize", model, "--exact", "--file", "/dev/zero"};
  expect_refusal(with_limit("-v 250000", text), "out of memory, since `ulimit -v` allows 244");
  folder.patch("config.json", {{"intermediate_size", 1 << 22}});
  const Arguments weights{"bench", model, "--random-weights", "--device=cpu"};
  expect_refusal(with_limit("-v 250000", weights), "is free, since `ulimit -v` allows 244");
}

TEST_F(CommandFiles, AHugePromptIsRefusedByItsStart) {
  const std::string file = saved("a.txt", counting_text(200'000));
  expect_refusal(run_ingot({"run", model, "--file", file}), "in the first 1.00 MiB");
  expect_refusal(run_ingot({"run", model, "--file", file, "--raw"}), "in the first 1.00 MiB");
}

TEST_F(CommandFiles, BaseChoosesAnotherModelForAnAdapter) {
  const TemporaryFolder adapter;
  TrainableModel::load(model, {.lora = LoraOptions{2}}).save(adapter.path());
  const Json expected = ingot_json({"run", adapter.path(), "a", "--max-tokens=4"});
  const ChatModelFolder copy{"mistral"};
  folder.patch("config.json", {{"quantization_config", {{"quant_method", "bitsandbytes"}}}});
  expect_refusal(run_ingot({"run", adapter.path(), "a"}), "--base MODEL");
  EXPECT_EQ(ingot_json({"run", adapter.path(), "a", "--max-tokens=4", "--base", copy.path()}), expected);
  expect_refusal(run_ingot({"run", copy.path(), "a", "--base", model}), "--base is for an adapter", 2);
}

}  // namespace
}  // namespace ingot::test
