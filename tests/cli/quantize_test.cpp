// `ingot quantize`, and GGUF files as the MODEL of the commands.
#include <gmock/gmock.h>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

TEST(QuantizeCommand, SavesAModelThatRunsAndReportsItsSizeAndDivergence) {
  const TemporaryFolder files;
  const std::string model = data_path("gguf/models/llama.gguf");
  const Json result =
      ingot_json({"quantize", model, "--weights=q6", "--out", files / "q6", "--calibration=none", "--device=cpu"});
  EXPECT_EQ(result.at("bytes"), file_size(files / "q6/model.safetensors"));
  EXPECT_THAT(result.at("kl").get<double>(), testing::AllOf(testing::Gt(0), testing::Lt(0.05)));
  const auto loss_of = [](std::vector<std::string> words) {
    words.insert(words.end(), {"--ids=5,6,7,8", "--device=cpu", "--cache=q8"});
    return ingot_json(words).at("loss");
  };
  EXPECT_EQ(loss_of({"eval", files / "q6"}), loss_of({"eval", model, "--weights=q6"}));
  EXPECT_EQ(ingot_json({"inspect", files / "q6", "--device=cpu"}).at("quantization"), "q6, q7");
  EXPECT_THAT(run_ingot({"quantize", model, "--out", files / "q6", "--device=cpu"}).err,
              testing::HasSubstr("no empty folder"));
}

TEST(GgufModel, TakesAnAdapterThatWasTrainedOnIt) {
  const TemporaryFolder files;
  const std::string model = data_path("gguf/models/llama.gguf");
  write_file(files / "text", std::string(400, 'a'));
  ingot_json({"train", model, "--data", files / "text", "--out", files / "adapter", "--lora=2", "--steps=3",
              "--context=16", "--learning-rate=0.01", "--device=cpu"});
  const auto loss_of = [](const std::string& own) {
    return ingot_json({"eval", own, "--ids=6,6,6,6", "--device=cpu"}).at("loss");
  };
  EXPECT_LT(loss_of(files / "adapter"), loss_of(model));
  EXPECT_THAT(run_ingot({"run", "missing.gguf", "a"}).err, testing::HasSubstr("no such file"));
}

TEST(QuantizeOnChats, CalibratesOnConversationsAsTheTemplateWritesThem) {
  const ChatModelFolder model;
  const TemporaryFolder scratch;
  write_file(scratch / "chats.jsonl", counting_text(150, R"({"prompt": "a", "completion": ")", "\"}\n"));
  const std::vector<std::string> command{"quantize",
                                         model.path(),
                                         "--calibration",
                                         scratch / "chats.jsonl",
                                         "--out",
                                         scratch / "new/q4",
                                         "--calibration-tokens=1024",
                                         "--device=cpu"};
  EXPECT_GT(ingot_json(command).at("kl"), 0);
  std::filesystem::remove_all(scratch / "new");
  std::filesystem::remove(model / "chat_template.jinja");  // Without its markup the text is too short.
  EXPECT_THAT(run_ingot(command).err, testing::HasSubstr("calibration needs"));
  EXPECT_FALSE(exists(scratch / "new"));
}

}  // namespace
}  // namespace ingot::test
