#include <gmock/gmock.h>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

class StructuredOutput : public testing::Test {
 protected:
  std::string saved(const std::string& name, const std::string& text) const {
    write_file(folder / name, text);
    return folder / name;
  }

  Outcome run(std::vector<std::string> options) const {
    options.insert(options.begin(), {"run", folder.path(), "--device", "cpu", "--temperature", "2", "--seed", "1"});
    return run_ingot(options);
  }

  ChatModelFolder folder{"mistral"};
};

TEST_F(StructuredOutput, FollowsEachKindOfGrammar) {
  const std::string schema =
      saved("s.json", "\xEF\xBB\xBF{\"type\": \"integer\",\r\n\"minimum\": 10, \"maximum\": 19}\r\n");
  EXPECT_THAT(run({"a", "--json-schema", schema}).out, MatchesRegex("1[0-9]\n"));
  EXPECT_THAT(run({"a", "--regex", "[xy]{4}"}).out, MatchesRegex("[xy]{4}\n"));
  EXPECT_THAT(run({"a", "--choice", "tin", "--choice", "iron"}).out, MatchesRegex("(tin|iron)\n"));
  EXPECT_EQ(run({"a", "--grammar", saved("g.gbnf", "root ::= b b\r\nb ::= \"é\"\r\n")}).out, "éé\n");
  EXPECT_THAT(run({"a", "--json-object", "--max-tokens", "4"}).out, testing::StartsWith("{"));
}

TEST_F(StructuredOutput, RefusesWhatItCannotHoldTo) {
  const Outcome two = run({"a", "--regex", "a", "--json-object"});
  EXPECT_EQ(two.status, 2);
  const Outcome remote = run({"a", "--json-schema", saved("s.json", R"({"$ref": "other.json"})")});
  EXPECT_EQ(remote.status, 1);
  EXPECT_THAT(remote.err, testing::AllOf(HasSubstr("s.json"), HasSubstr("$ref")));
}

TEST_F(StructuredOutput, OfABatchIsALinesOwnOrTheCommands) {
  const std::string input = saved("in.jsonl", "{\"prompt\": \"a\"}\n{\"prompt\": \"a\", \"regex\": \"lead\"}\n");
  const Outcome outcome = run_ingot({"batch", folder.path(), "--input", input, "--choice", "tin"});
  EXPECT_THAT(outcome.out, MatchesRegex(".*\"text\":\"tin\".*\n.*\"text\":\"lead\".*"));
}

TEST_F(StructuredOutput, PrintsCallsAsJsonAndReasoningAside) {
  const ModelFolder qwen{"qwen2", {{"max_position_embeddings", 1024}}};
  std::filesystem::copy(data_path("chat/call_formats/qwen_xml.jinja"), qwen / "chat_template.jinja");
  const std::string messages =
      saved("m.json", R"({"tools": [{"name": "melt"}], "messages": [], "reasoning_effort": "low",
      "tool_choice": "required", "parallel_tool_calls": false, "logit_bias": {"367": 2}, "temperature": 1, "seed": 1})");
  const Json result = ingot_json({"run", qwen.path(), "a", "--messages", messages});
  EXPECT_EQ(result["finish_reason"], "tool_calls");
  EXPECT_EQ(result["tool_calls"][0]["function"], (Json{{"name", "melt"}, {"arguments", "{}"}}));
  EXPECT_NE(result["reasoning"], "");

  const Outcome plain = run_ingot({"run", qwen.path(), "a", "--messages", messages});
  EXPECT_EQ(Json::parse(plain.out)["function"], result["tool_calls"][0]["function"]);
  EXPECT_THAT(plain.err, HasSubstr(result["reasoning"].get<std::string>()));
}

}  // namespace
}  // namespace ingot::test
