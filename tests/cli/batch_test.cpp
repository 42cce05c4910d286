#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ingot/chat.hpp>
#include <sstream>
#include <thread>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;

class Batch : public testing::Test {
 protected:
  std::vector<Json> run(const std::string& input, std::vector<std::string> options = {}, int status = 0) {
    write_file(input_file, input);
    options.insert(options.begin(), {"batch", folder.path(), "--device", "cpu", "--input", input_file});
    outcome = run_ingot(options);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    std::vector<Json> lines;
    std::istringstream out{outcome.out};
    for (std::string line; std::getline(out, line);) lines.push_back(Json::parse(line));
    return lines;
  }

  static std::string numbered_requests(int count) {
    std::string input;
    for (int i = 0; i < count; ++i) {
      const std::vector<int> tokens{i % 400, i / 400, 7, 8, 9};
      input += Json{{"tokens", tokens}, {"max_tokens", 1 + i * 7 % 20}, {"end_tokens", Json::array()}}.dump() + '\n';
    }
    return input;
  }

  ChatModelFolder folder;
  std::string input_file = folder / "input.jsonl";
  LanguageModel model = LanguageModel::load(folder.path(), {.device = Device::cpu()});
  Outcome outcome;
};

TEST_F(Batch, AnswersEachKindOfLineInOrderWithWhatTheLibraryGives) {
  const std::vector<Json> lines =
      run(R"({"id": "x", "prompt": "the", "max_tokens": 40, "temperature": 2, "seed": 4, "logprobs": 2}
{"messages": [{"role": "user", "content": "one"}], "id": [1]}
{"tokens": [5, 6, 7], "prompt_logprobs": 0, "max_tokens": 0}
)",
          {"--max-tokens", "3"});
  ASSERT_EQ(lines.size(), 3U);
  const Generation first = model.generate("the", {.max_tokens = 40, .temperature = 2, .seed = 4, .logprobs = 2});
  EXPECT_EQ(lines[0].at("id"), "x");
  EXPECT_EQ(lines[0].at("text"), first.text);
  EXPECT_EQ(lines[0].at("tokens"), first.tokens);
  EXPECT_EQ(lines[0].at("finish_reason"), to_string(first.finish_reason));
  for (std::size_t i = 0; i < first.tokens.size(); ++i) {
    EXPECT_EQ(lines[0].at("logprobs").at(i).get<double>(), first.logprobs[i].logprob);
    EXPECT_EQ(lines[0].at("top_logprobs").at(i).at(1).at("token"), first.logprobs[i].top[1].token);
  }
  EXPECT_EQ(lines[1].at("id"), Json::array({1}));
  EXPECT_EQ(lines[1].at("tokens"), Chat{model}.send("one", {.max_tokens = 3}).tokens);
  EXPECT_EQ(lines[2].at("id"), 2);
  EXPECT_EQ(lines[2].at("prompt_tokens"), 3);
  EXPECT_EQ(lines[2].at("prompt_logprobs").size(), 2U);
  EXPECT_THAT(outcome.err, HasSubstr("3 lines done"));
}

TEST_F(Batch, GivesABadLineItsOwnErrorAndFinishesTheOthers) {
  const std::vector<std::pair<std::string, std::string>> bad{
      {R"({"prompt": "a")", "not valid JSON"},
      {"{\"prompt\": \"caf\xE9\"}", "UTF-8"},
      {R"({"id": "kept", "prompt": "a", "temprature": 1})", "temprature"},
      {R"({"tokens": [99999]})", "99999"},
      {R"({"prompt": "a", "logit_bias": {"3": -1e39}, "top_p": 7})", "top_p"},
      {Json{{"tokens", std::vector(100, 5)}}.dump(), "the context holds 50"},
      {"{\"id\": " + std::string(100'000, '[') + std::string(100'000, ']') + "}", "line 13"},
      {std::string(17 << 20, 'x'), "limit"}};
  std::string input;
  for (const auto& [line, cause] : bad) input += line + "\n{\"prompt\": \"a\"}\n";
  const std::vector<Json> lines = run(input, {"--max-tokens", "2", "--context", "50"}, 1);
  ASSERT_EQ(lines.size(), 2 * bad.size());
  for (std::size_t i = 0; i < bad.size(); ++i) {
    EXPECT_THAT(lines[2 * i].value("error", ""), HasSubstr(bad[i].second));
    EXPECT_THAT(lines[2 * i].value("error", ""), HasSubstr("line " + std::to_string(2 * i + 1)));
    EXPECT_EQ(lines[2 * i + 1].at("tokens").size(), 2U);
  }
  EXPECT_EQ(lines[4].at("id"), "kept");
  EXPECT_THAT(outcome.err, HasSubstr("8 of 16 lines failed"));
}

TEST_F(Batch, ReadsAFileSavedOnWindowsAsAnyOther) {
  const std::vector<Json> clean = run("{\"prompt\": \"a\"}\n{\"prompt\": \"b\"}\n", {"--max-tokens", "2"});
  EXPECT_EQ(run("\xEF\xBB\xBF{\"prompt\": \"a\"}\r\n\r\n{\"prompt\": \"b\"}", {"--max-tokens", "2"}), clean);
}

TEST_F(Batch, CountsDraftsAndGivesTheSameTokensWithoutThem) {
  const std::string request =
      R"({"tokens": [5, 5, 5, 5, 5, 5], "allowed_tokens": [5], "max_tokens": 20, "logprobs": 0})";
  const Json plain = run(request, {"--draft", "off"}).at(0);
  const Json drafted = run(request, {}).at(0);
  EXPECT_EQ(plain["drafted_tokens"], 0);
  EXPECT_GT(drafted["accepted_tokens"], 0);
  EXPECT_EQ(drafted["drafted_tokens"], drafted["accepted_tokens"]);
  EXPECT_EQ(drafted["logprobs"], plain["logprobs"]);
}

TEST_F(Batch, GivesTheSameLinesAtAnyWidthAndWithATinyCache) {
  const auto without_cached = [&](const std::vector<std::string>& options) {
    std::vector<Json> lines = run(numbered_requests(60), options);
    for (Json& line : lines) {
      for (const char* count : {"cached_tokens", "drafted_tokens", "accepted_tokens"}) line.erase(count);
    }
    return lines;
  };
  const std::vector<Json> alone = without_cached({"--parallel", "1", "--logprobs", "1"});
  EXPECT_EQ(without_cached({"--logprobs", "1", "--threads", "3"}), alone);
  EXPECT_EQ(without_cached({"--logprobs", "1", "--cache-size", "0.04", "--parallel", "5", "--step-tokens", "7"}),
            alone);
}

TEST_F(Batch, TakesTokensWithoutATokenizer) {
  std::filesystem::remove(folder / "tokenizer.json");
  const std::vector<Json> lines = run("{\"tokens\": [5], \"max_tokens\": 2}\n{\"prompt\": \"a\"}\n", {}, 1);
  EXPECT_EQ(lines.at(0).at("tokens").size(), 2U);
  EXPECT_THAT(lines.at(1).value("error", ""), HasSubstr("tokenizer.json"));
  EXPECT_THAT(outcome.err, HasSubstr("no text"));
}

TEST_F(Batch, AnswersALineOfAPipeBeforeTheNextComes) {
  ASSERT_EQ(::mkfifo(input_file.c_str(), S_IRUSR | S_IWUSR), 0);
  Process process{{}, {"batch", folder.path(), "--device", "cpu", "--input", input_file}};
  const int pipe = ::open(input_file.c_str(), O_WRONLY);
  const std::string line = numbered_requests(1);
  ASSERT_EQ(::write(pipe, line.data(), line.size()), std::ssize(line));
  while (!process.out_so_far().ends_with('\n')) std::this_thread::sleep_for(std::chrono::milliseconds{10});
  ::close(pipe);
  EXPECT_EQ(process.wait().status, 0);
}

TEST_F(Batch, NeedsAnInputThatCanBeRead) {
  EXPECT_EQ(run_ingot({"batch", folder.path()}).status, 2);
  const Outcome of_folder = run_ingot({"batch", folder.path(), "--input", folder.path()});
  EXPECT_EQ(of_folder.status, 1);
  EXPECT_EQ(of_folder.out, "");
}

TEST_F(Batch, RunContinuesALastMessageOfTheAssistantAndJoinsAPromptToAFile) {
  const Json messages = Json::parse(R"([{"role": "user", "content": "one"}, {"role": "assistant", "content": "the"}])");
  const Json expected = run(Json{{"messages", messages}}.dump(), {"--max-tokens", "4", "--logprobs", "0"}).at(0);
  write_file(input_file, messages.dump());
  Json continued = ingot_json(
      {"run", folder.path(), "--device", "cpu", "--messages", input_file, "--max-tokens", "4", "--logprobs", "0"});
  continued["id"] = 0;
  EXPECT_EQ(continued, expected);

  write_file(input_file, "two");
  EXPECT_EQ(ingot_json({"run", folder.path(), "one", "--file", input_file, "--max-tokens", "4"}),
            ingot_json({"run", folder.path(), "one\n\ntwo", "--max-tokens", "4"}));
}

TEST_F(Batch, BenchTimesManySequencesWithNoTokenizer) {
  std::filesystem::remove(folder / "tokenizer.json");
  const Json result = ingot_json({"bench", folder.path(), "--parallel", "3", "--depth", "70", "--prompt", "0",
                                  "--generate", "4", "--no-ceilings"});
  EXPECT_EQ(result.at("parallel"), 3);
  EXPECT_GT(result.at("generated_tokens_per_second"), 0);
}

}  // namespace
}  // namespace ingot::test
