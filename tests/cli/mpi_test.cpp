#include <csignal>
#include <ingot/safetensors.hpp>

#include "cli/training_run.hpp"

namespace ingot::test {
namespace {

class Mpi : public TrainingRun {
 protected:
  /// Each rank leaves the number of its process in the scratch folder.
  std::vector<std::string> two_ranks() const {
    return {"mpirun",
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
            "-n",
            "2",
            "sh",
            "-c",
            R"(echo $$ > "$0/rank$OMPI_COMM_WORLD_RANK" && exec "$@")",
            scratch_.path()};
  }
};

TEST_F(Mpi, TwoRanksMatchOneProcessWithTwiceTheBatch) {
  const Json alone = ingot_json(training("alone", {"--steps", "10", "--batch", "4"}));
  const Outcome outcome = Process{two_ranks(), training("shared", {"--steps", "10", "--batch", "2", "--json"})}.wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json shared = Json::parse(outcome.out);
  using Floats = std::vector<float>;
  const auto near = [](const Floats& values) { return testing::Pointwise(testing::FloatNear(1e-4F), values); };
  EXPECT_THAT(shared.at("losses").get<Floats>(), near(alone.at("losses")));
  EXPECT_NEAR(shared.at("held_out_loss"), alone.at("held_out_loss"), 1e-4);
  const auto table = [&](const char* out) {
    return load_tensors(scratch_ / out).at("transformer.wte.weight").to_vector();
  };
  EXPECT_THAT(table("shared"), near(table("alone")));
}

TEST_F(Mpi, ALossThatExplodesEndsTheJobAndReplacesNothing) {
  ingot_json(training("out", {"--steps", "2", "--batch", "4"}));
  const auto saved = files_of(scratch_ / "out");
  const Outcome outcome =
      Process{two_ranks(), training("out", {"--steps", "4", "--batch", "2", "--resume"}, /*rate=*/"1000")}.wait();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("exploded"));
  EXPECT_TRUE(files_of(scratch_ / "out") == saved);
}

TEST_F(Mpi, ARankThatDiesEndsTheJobWithTheCheckpointIntact) {
  for (const std::string rank : {"rank0", "rank1"}) {
    const std::string out = "without " + rank;
    Process job{two_ranks(), training(out, {"--steps", "1000000", "--batch", "2", "--save-every", "1"})};
    wait_for(out + "/loss.svg");
    ::kill(std::stoi(read_file(scratch_ / rank)), SIGKILL);
    EXPECT_NE(job.wait().status, 0);
    const std::string steps = std::to_string(std::stoi(steps_in(out)) + 2);
    const Outcome resumed = run_ingot(training(out, {"--steps", steps, "--batch", "4", "--resume"}));
    EXPECT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(resumed.err, testing::HasSubstr("resuming after step"));
  }
}

}  // namespace
}  // namespace ingot::test
