// Which tokens a run makes of its data. The expected ones are the tokenizer's for each whole text.
#include <iomanip>
#include <numeric>

#include "io/checkpoint.hpp"
#include "models/trainer.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::test {
namespace {

using Ids = std::vector<TokenId>;

class TrainingOn : public Train {
 protected:
  TrainingOn() {
    options_.steps = options_.batch = 1;
    options_.context = 2;
  }

  /// How the checkpoint of a run describes the tokens of this data.
  std::string seen(const ModelFolder& model, const std::string& name, const std::string& data) {
    write_file(options_.data = scratch_ / name, data);
    std::filesystem::remove_all(options_.out);
    train(TrainableModel::load(model.path(), loading_), options_);
    return io::read_metadata(options_.out / "checkpoint.safetensors").at("data");
  }

  static std::string described(const Ids& ids) {
    std::ostringstream text;
    text << ids.size() << " tokens with the digest " << std::hex << std::setfill('0') << std::setw(16)
         << std::accumulate(ids.begin(), ids.end(), std::uint64_t{0}, split_mix);
    return text.str();
  }

  static std::string whole(const ModelFolder& model, const std::string& text) {
    return described(Tokenizer::load(model.path()).encode(text));
  }

  auto refused(const std::string& name, const std::string& data) {
    return [=, this] { seen(model_, name, data); };
  }
};

/// Its tokenizer puts <s>, which is 1, and a space before a text. It stops at </s>, which is 2.
class SentencePieceModel : public ModelFolder {
 public:
  explicit SentencePieceModel(bool tokenizer_adds_end = false) : ModelFolder{"mistral"} {
    for (const char* file : {"config.json", "generation_config.json"}) {
      patch(file, {{"bos_token_id", 1}, {"eos_token_id", 2}});
    }
    if (!tokenizer_adds_end) return;
    Json steps = read_json(path() / "tokenizer.json").at("post_processor");
    steps["single"].push_back(Json::parse(R"({"SpecialToken": {"id": "</s>", "type_id": 0}})"));
    steps["special_tokens"]["</s>"] = Json::parse(R"({"id": "</s>", "ids": [2], "tokens": ["</s>"]})");
    patch("tokenizer.json", {{"post_processor", steps}});
  }
};

std::string repeated(std::string_view part, std::size_t bytes) {
  std::string text;
  while (text.size() < bytes) text += part;
  return text;
}

TEST_F(TrainingOn, TextKeepsItsBlankLinesAndItsEnds) {
  for (const std::string text :
       {"a\n\nb", "\n\ndef f():\n  a\n \t\n  b\n\n\n", "no line break at the end", " \n \n \n \n"}) {
    EXPECT_EQ(seen(model_, "data.txt", text), whole(model_, text)) << text;
  }
  EXPECT_EQ(seen(model_, "data.txt",
                 "\xEF\xBB\xBF"
                 "a\r\n\r\nb\r\n"),
            whole(model_, "a\n\nb\n"));
}

TEST_F(TrainingOn, ALongTextHasNoSeams) {
  const std::string prose = repeated(read_file(data_path("models/prose.txt")) + "\n\n", 200'000);
  const std::string odd =
      repeated("語", 70'000) + repeated(" ", 70'000) + repeated("the", 140'000) + repeated("</s>e\u0301 12\n", 140'000);
  const auto expect_whole = [&](const ModelFolder& model) {
    EXPECT_EQ(seen(model, "data.txt", prose), whole(model, prose));
    EXPECT_EQ(seen(model, "data.txt", odd), whole(model, odd));
  };
  expect_whole(model_);
  expect_whole(ModelFolder{"qwen2"});
  expect_whole(ModelFolder{"gemma3"});
  expect_whole(SentencePieceModel{/*tokenizer_adds_end=*/true});
}

TEST_F(TrainingOn, ARecordHasOneStartTokenAndOneEndToken) {
  for (const bool tokenizer_adds_end : {false, true}) {
    const SentencePieceModel model{tokenizer_adds_end};
    const auto spelled = [&](const std::string& text) {
      return Tokenizer::load(model.path()).encode(text, {.add_special_tokens = false});
    };
    const auto record = [&](const std::string& text) { return seen(model, "a.jsonl", Json{{"text", text}}.dump()); };
    EXPECT_EQ(record("<s>ab"), described(spelled("<s>ab</s>")));
    EXPECT_EQ(record("<s>ab</s>"), described(spelled("<s>ab</s>")));
    EXPECT_EQ(record("<s>ab</s>\n"), described(spelled("<s>ab</s>\n")));
    Ids plain = spelled("ab</s>");
    plain.insert(plain.begin(), 1);
    EXPECT_EQ(record("ab"), described(plain));
  }
}

TEST_F(TrainingOn, ARecordEndsWithTheTokenizersEndTokenIfNoOtherFileNamesOne) {
  const ModelFolder model{"qwen2", {{"eos_token_id", nullptr}}};
  std::filesystem::remove(model / "generation_config.json");
  EXPECT_EQ(seen(model, "a.jsonl", R"({"text": "a b c"})"), whole(model, "a b c<|im_end|>"));
}

TEST_F(TrainingOn, EverySequenceOpensWithOneStartToken) {
  const SentencePieceModel folder;
  const TrainableModel model = TrainableModel::load(folder.path(), loading_);
  const auto mean_loss = [&](const std::string& name, const std::string& data, std::int64_t sequences) {
    write_file(options_.data = scratch_ / name, data);
    options_.out = scratch_ / (name + ".out");
    options_.batch = sequences;
    return train(model, options_).steps.at(0).loss;
  };
  const auto loss_of = [&](const Ids& rows) {
    const Tensor windows = Tensor::from(rows, {std::ssize(rows) / 4, 4});
    return cross_entropy(model.logits(slice(windows, 1, 0, 3)), slice(windows, 1, 1, 4)).to_vector()[0];
  };
  options_.context = 3;
  options_.learning_rate = 0;
  // The tokens [INST], [/INST] and [TOOL_CALLS] are 3, 4 and 5.
  EXPECT_NEAR(mean_loss("a.txt", "[INST][/INST][TOOL_CALLS][/INST][INST][INST]", 2), loss_of({1, 3, 4, 5, 1, 4, 3, 3}),
              1e-5);
  EXPECT_NEAR(mean_loss("a.jsonl", R"({"text": "[INST][/INST]"} {"text": "[TOOL_CALLS]"})", 2),
              loss_of({1, 3, 4, 2, 1, 5, 2, 1}), 1e-5);
}

TEST_F(TrainingOn, RecordsAreReadWhateverTheirFileIsCalled) {
  const std::string expected = whole(model_, "a\n\n\"}b</s>café</s>");
  const std::string first = R"({"text": "a\n\n\"}b"})";
  const std::string second = R"({"id": [")" + std::string(70'000, 'x') + R"("], "text": "caf\u00e9"})";
  const Json both = Json::array({Json::parse(first), Json::parse(second)});
  const std::vector<std::string> forms{first + '\n' + second,
                                       "\xEF\xBB\xBF\r\n " + first + " \r\n\r\n" + second + "\r\n", both.dump(),
                                       both.dump(2) + '\n', both[0].dump(2) + '\n' + both[1].dump(2)};
  for (const char* name : {"data.jsonl", "data.JSON", "data.txt", "data"}) {
    for (const std::string& data : forms) {
      EXPECT_EQ(seen(model_, name, data), expected) << name << ": " << data.substr(0, 40);
    }
  }
}

TEST_F(TrainingOn, TextThatOnlyStartsLikeJsonStaysText) {
  for (const char* name : {"data.txt", "data"}) {
    for (const std::string text :
         {"{ int a; }\n{ int b; }\n", "{\"text\" is a word}\nand more\n", "[1] A note\n[2] More\n",
          "{\"title\": \"A\"}\nOnce upon a time\n", "Write\n{\"text\": \"a\"}\nfor one.\n"}) {
      EXPECT_EQ(seen(model_, name, text), whole(model_, text)) << name << ": " << text;
    }
  }
}

TEST_F(TrainingOn, RecordsWithoutATextAreRefusedByWhatTheyHave) {
  for (const char* name : {"a.jsonl", "a.txt"}) {
    EXPECT_THAT(refused(name, R"({"conversations": [{"from": "human", "value": "a"}]})"),
                fails(ErrorCode::bad_file, "line 1", "has \"conversations\""));
    EXPECT_THAT(refused(name, "[\n{\"prompt\": \"a\"}]"), fails(ErrorCode::bad_file, "line 2", "has \"prompt\""));
    EXPECT_THAT(refused(name, "{\"body\": \"a\"}\n{\"body\": \"b\"}\n"),
                fails(ErrorCode::bad_file, "line 1", "no \"text\""));
  }
}

TEST_F(TrainingOn, ABadLineIsNamedAndNothingIsLeftBehind) {
  const std::string good = "{\"text\": \"a\"}\r\n\n";
  const auto expect_refusals = [&](const char* name) {
    const auto bad = [&](const char* line, const char* cause) { return fails(ErrorCode::bad_file, name, line, cause); };
    EXPECT_THAT(refused(name, good + "{\"text\": \"b"), bad("line 3", "not valid JSON"));
    EXPECT_THAT(refused(name, "{\"text\": \"b\n" + good + good), bad("line 1", "not valid JSON"));
    EXPECT_THAT(refused(name, "A title\n" + good + good), bad("line 1", "no object"));
    EXPECT_THAT(refused(name, good + good + "{\"text\": 5}"), bad("line 5", "string"));
    EXPECT_THAT(refused(name, "[{\"role\": 1}]\n[{\"role\": 2}]"), bad("line 1", "text"));
    EXPECT_THAT(refused(name, good + "[]"), bad("line 3", "no object"));
    EXPECT_THAT(refused(name, '[' + good), bad("line 3", "cut off"));
    EXPECT_THAT(refused(name, '[' + good + good + ']'), bad("line 3", "comma"));
    EXPECT_THAT(refused(name, '[' + good + ",]"), bad("line 3", "no comma after"));
    EXPECT_THAT(refused(name, "// A comment\n[" + good + ',' + good + ']'), bad("line 1", "no object"));
    EXPECT_THAT(refused(name, '[' + good + "]\nmore"), bad("line 4", "after the end"));
  };
  expect_refusals("a.jsonl");
  expect_refusals("a.txt");
  EXPECT_THAT(refused("a.txt", R"({"text": ")" + std::string(17 << 20, 'a') + "\"}"),
              fails(ErrorCode::bad_file, "line 1", "16"));
  EXPECT_THAT(refused("a.txt", "fine\n\ncaf\xE9\n"), fails(ErrorCode::bad_file, "line 3", "UTF-8"));
  EXPECT_THAT(refused("a.txt", std::string{"a\0b\0", 4}), fails(ErrorCode::bad_file, "line 1", "UTF-8"));
  EXPECT_THAT(refused("a.txt", ""), fails(ErrorCode::bad_file, "0 tokens"));
  EXPECT_FALSE(exists(options_.out));
}

}  // namespace
}  // namespace ingot::test
