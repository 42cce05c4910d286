#include <csignal>

#include "cli/training_run.hpp"

namespace ingot::test {
namespace {

using TrainCommand = TrainingRun;

TEST_F(TrainCommand, ShowsItsProgressAndWritesAModelThatRuns) {
  const Outcome outcome = run_ingot(training("out", {"--steps", "3", "--json"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(Json::parse(outcome.out).at("losses").size(), 3);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("step 3 of 3: loss [0-9.]+, [0-9]+ tokens/s, 0:00:00 left"));
  EXPECT_THAT(outcome.err, testing::HasSubstr("step 3: held-out loss"));
  EXPECT_THAT(read_file(scratch_ / "out/loss.svg"), testing::HasSubstr("<polyline"));
  EXPECT_EQ(ingot_json({"run", scratch_ / "out", "the", "--max-tokens", "2"}).at("tokens").size(), 2);
}

TEST_F(TrainCommand, WritesAnAdapterThatFindsItsModel) {
  ingot_json(training("out", {"--steps", "20", "--lora", "4", "--weights", "q8"}));
  const auto perplexity = [&](const std::filesystem::path& model) {
    return ingot_json({"eval", model, "--file", scratch_ / "data.txt", "--context", "8"})
        .at("perplexity")
        .get<double>();
  };
  EXPECT_LT(perplexity(scratch_ / "out"), 0.8 * perplexity(model_.path()));
  std::filesystem::remove_all(model_.path());
  EXPECT_THAT(run_ingot({"run", scratch_ / "out", "the"}).err, testing::HasSubstr("out adapts the model"));
}

TEST_F(TrainCommand, LearnsAReplyThatTheMergedModelGives) {
  const ChatModelFolder base;
  const std::string chats = scratch_ / "chats.jsonl";
  write_file(chats, R"({"messages": [{"role": "user", "content": "tin?"}, {"role": "assistant", "content": "soft"}]})");
  const auto tuning = [&](const std::string& model, const char* out, std::vector<std::string> more) {
    more.insert(more.begin(), {"train", model, "--data", chats, "--eval", chats, "--out", scratch_ / out,
                               "--device=cpu", "--batch=1", "--steps=40", "--learning-rate=0.03", "--weights=f32"});
    return more;
  };
  EXPECT_THAT(run_ingot(tuning(base.path(), "first", {"--context=9"})).err,
              testing::ContainsRegex("line 1.*--too-long"));
  const Json first = ingot_json(tuning(base.path(), "first", {"--lora=8"}));
  EXPECT_EQ(ingot_json(tuning(scratch_ / "first", "second", {})).at("first_held_out_loss"), first.at("held_out_loss"));
  ingot_json({"merge", scratch_ / "second", "--out", scratch_ / "merged"});
  EXPECT_EQ(ingot_json({"run", scratch_ / "merged", "tin?", "--temperature=0", "--device=cpu"}).at("text"), "soft");
  EXPECT_EQ(run_ingot({"merge", base.path(), "--out", scratch_ / "other"}).status, 2);
}

TEST_F(TrainCommand, EndsWithTheSameBytesHoweverOftenItIsKilled) {
  const std::vector<std::string> options{"--steps", "24", "--batch", "1", "--save-every", "1", "--resume"};
  const auto start = std::chrono::steady_clock::now();
  ASSERT_EQ(run_ingot(training("whole", options)).status, 0);
  const auto stride = (std::chrono::steady_clock::now() - start) / 40;
  int status = -1;
  for (int attempt = 0; status == -1; ++attempt) {  // Each lives a little longer than the last.
    Process run{{}, training("killed", options)};
    std::this_thread::sleep_for(attempt * stride);
    run.send(SIGKILL);
    status = run.wait().status;
  }
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(files_of(scratch_ / "killed") == files_of(scratch_ / "whole"));
}

TEST_F(TrainCommand, SavesOnCtrlC) {
  Process run{{}, training("out", {"--steps", "1000000", "--save-every", "7"})};
  wait_for("out/loss.svg");
  run.send(SIGINT);
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("holds step " + steps_in("out")));
  EXPECT_THAT(run_ingot(training("out", {"--resume", "--steps", steps_in("out")})).err,
              testing::HasSubstr("resuming after step " + steps_in("out")));
}

TEST_F(TrainCommand, SavesWhenItsTerminalIsGoneAndNobodyReadsItsOutput) {
  Process run{{"bash", "-c", R"(exec 2> >(true) && wait $! && exec "$0" "$@")"},
              training("out", {"--steps", "1000000", "--save-every", "7"})};
  wait_for("out/loss.svg");
  run.send(SIGHUP);
  EXPECT_EQ(run.wait().status, 1);
  EXPECT_TRUE(exists(scratch_ / "out/model.safetensors"));
}

TEST_F(TrainCommand, KeepsItsCheckpointWhenThereIsNoRoomForTheNext) {
  ingot_json(training("out", {"--steps", "2"}));
  const auto saved = files_of(scratch_ / "out");
  const Outcome outcome =
      Process{{"sh", "-c", R"(ulimit -f 64 && exec "$0" "$@")"}, training("out", {"--steps", "4", "--resume"})}.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(testing::HasSubstr("cannot be written"), testing::HasSubstr("holds step 2")));
  EXPECT_TRUE(files_of(scratch_ / "out") == saved);
}

TEST_F(TrainCommand, FailsAndKeepsItsResultsWhenTheLossExplodes) {
  ingot_json(training("out", {"--steps", "2"}));
  const auto saved = files_of(scratch_ / "out");
  const Outcome outcome = run_ingot(training("out", {"--steps", "4", "--resume"}, /*rate=*/"1000"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(testing::HasSubstr("exploded"), testing::HasSubstr("holds step 2")));
  EXPECT_TRUE(files_of(scratch_ / "out") == saved);
}

TEST_F(TrainCommand, ReadsTextAndRecordsFromStandardInput) {
  for (const std::string& data : {counting_text(60, "{"), counting_text(60, R"({"text": ")", "\"}\n")}) {
    const std::string out = std::to_string(data.size());
    write_file(scratch_ / "data.txt", data);
    std::vector<std::string> arguments = training(out + " piped", {"--steps", "2"});
    std::ranges::replace(arguments, (scratch_ / "data.txt").string(), "-");
    const Outcome outcome = Process{{"sh", "-c", R"(cat "$0" | "$@")", scratch_ / "data.txt"}, arguments}.wait();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    ingot_json(training(out, {"--steps", "2"}));
    EXPECT_TRUE(files_of(scratch_ / (out + " piped")) == files_of(scratch_ / out));
  }
}

TEST_F(TrainCommand, RefusesWrongUsage) {
  EXPECT_EQ(run_ingot({"train", model_.path(), "--out", scratch_ / "out"}).status, 2);
  EXPECT_EQ(run_ingot(training("out", {"--batch", "0"})).status, 2);
  EXPECT_THAT(run_ingot(training("out", {"--weights", "q4"})).err, testing::HasSubstr("only through LoRA"));
  EXPECT_THAT(run_ingot(training("out", {}), {"PMI_SIZE=2"}).err, testing::HasSubstr("mpirun of Open MPI"));
  EXPECT_FALSE(exists(scratch_ / "out"));
}

}  // namespace
}  // namespace ingot::test
