#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cmath>
#include <ingot/language_model.hpp>
#include <ingot/safetensors.hpp>
#include <numeric>
#include <set>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

void expect_failure(int status, const Words& arguments, const std::string& cause, const Words& settings = {}) {
  const Outcome outcome = run_ingot(arguments, settings);
  EXPECT_EQ(outcome.status, status) << cause;
  EXPECT_EQ(outcome.out, "") << cause;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

std::vector<double> probabilities_of(std::span<const float> logits) {
  std::vector<double> probabilities(logits.begin(), logits.end());
  for (double& value : probabilities) value = std::exp(value);
  const double sum = std::reduce(probabilities.begin(), probabilities.end());
  for (double& value : probabilities) value /= sum;
  return probabilities;
}

/// The mean of KL(p || q) over the rows of two files that `eval --logits` wrote.
double divergence_of_files(const std::filesystem::path& p_file, const std::filesystem::path& q_file) {
  const Tensor logits = load_tensors(p_file).at("logits");
  const std::vector<float> p_logits = logits.to_vector();
  const std::vector<float> q_logits = load_tensors(q_file).at("logits").to_vector();
  const auto vocabulary = static_cast<std::size_t>(logits.shape()[1]);
  double sum = 0;
  for (std::size_t first = 0; first < p_logits.size(); first += vocabulary) {
    const std::vector<double> p = probabilities_of(std::span{p_logits}.subspan(first, vocabulary));
    const std::vector<double> q = probabilities_of(std::span{q_logits}.subspan(first, vocabulary));
    for (std::size_t token = 0; token < vocabulary; ++token) sum += p[token] * std::log(p[token] / q[token]);
  }
  return sum / static_cast<double>(logits.shape()[0]);
}

class Command : public testing::Test {
 protected:
  std::string text_file(const std::string& contents) const {
    write_file(folder / "text.txt", contents);
    return folder / "text.txt";
  }

  ModelFolder folder;
  std::string model = folder.path();
};

TEST_F(Command, DevicesListsTheCpuAndWhyOthersAreAbsent) {
  const Json result = ingot_json({"devices"});
  EXPECT_EQ(result.at("devices").at(0).at("id"), "cpu:0");
  EXPECT_EQ(result.at("devices").at(0).at("total_memory"), Device::cpu().capabilities().total_memory);
  EXPECT_EQ(result.at("devices").at(0).at("max_streams"), Device::cpu().capabilities().max_streams);
  EXPECT_EQ(result.at("devices").at(0).at("is_gpu"), false);
  for (const Json& absent : result.at("unavailable")) {
    EXPECT_THAT(run_ingot({"devices"}).out, HasSubstr(absent.at("reason").get<std::string>()));
  }
  EXPECT_THAT(run_ingot({"devices"}, {"INGOT_CPU_PATH=portable"}).out, HasSubstr("kernels: portable"));
}

TEST_F(Command, RunPrintsWhatTheLibraryGenerates) {
  const GenerateOptions options{.max_tokens = 9,
                                .temperature = 1.5,
                                .top_k = 30,
                                .top_p = 0.8,
                                .min_p = 0.05,
                                .repetition_penalty = 3,
                                .seed = 4};
  for (const char* prompt : {"iron é", "eval", "[a,b]"}) {
    const Generation expected = LanguageModel::load(model).generate(prompt, options);
    const Words words{"run",
                      model,
                      prompt,
                      "--raw",
                      "--max-tokens=9",
                      "--temperature=1.5",
                      "--top-k=30",
                      "--top-p=0.8",
                      "--min-p=0.05",
                      "--repetition-penalty=3",
                      "--seed=4",
                      "--draft=off",
                      "--device=CPU:0"};
    EXPECT_EQ(ingot_json(words), (Json{{"text", expected.text},
                                       {"reasoning", ""},
                                       {"tool_calls", Json::array()},
                                       {"tokens", expected.tokens},
                                       {"finish_reason", "length"},
                                       {"prompt_tokens", expected.prompt_tokens},
                                       {"cached_tokens", 0},
                                       {"drafted_tokens", 0},
                                       {"accepted_tokens", 0},
                                       {"logprobs", Json::array()}}));
    const Outcome streamed = run_ingot(words);
    EXPECT_EQ(streamed.out, expected.text + '\n');
    EXPECT_EQ(streamed.err, "");
  }
}

TEST_F(Command, TokenizeReadsAFileSavedOnWindowsAsTheCleanOne) {
  const Tokenizer tokenizer = Tokenizer::load(model);
  const auto ids_of = [&](const std::string& text) {
    return ingot_json({"tokenize", model, "--file", text_file(text)}).at("ids");
  };
  const std::string windows = "\xEF\xBB\xBFtin\r\n\r\niron\r\n";
  EXPECT_EQ(ids_of(windows), Json(tokenizer.encode("tin\n\niron\n")));
  EXPECT_EQ(ids_of("tin\r\niron\n"), Json(tokenizer.encode("tin\niron\n")));
  EXPECT_EQ(ingot_json({"tokenize", model, "--file", text_file(windows), "--exact"}).at("ids"),
            Json(tokenizer.encode(windows)));
  expect_failure(1, {"tokenize", model, "--file", text_file("caf\xE9")}, "UTF-8");
  expect_failure(1, {"tokenize", model, "--file", folder / "absent.txt"}, "absent.txt: No such file");
  expect_failure(1, {"tokenize", model, "--file", model}, "Is a directory");
}

TEST_F(Command, EvalGivesThePerplexityAndLogitsOfTransformersWithoutATokenizer) {
  const Json reference = read_json(data_path("models/tiny.json"));
  const std::string ids = fmt::format("{}", fmt::join(reference.at("ids").get<std::vector<TokenId>>(), ","));
  const Json result =
      ingot_json({"eval", data_path("models/llama"), "--ids", ids, "--weights", "f32", "--logits", folder / "out"});
  const auto perplexity = reference.at("cases").at("llama").at("perplexity").get<double>();
  EXPECT_NEAR(result.at("perplexity").get<double>(), perplexity, perplexity * 1e-5);
  EXPECT_TRUE(result.at("kl").is_null());

  const Tensor logits = load_tensors(folder / "out").at("logits");
  ASSERT_EQ(logits.shape(), (Shape{530, 437}));
  const std::vector<float> actual = logits.to_vector();
  const std::vector<float> expected = load_tensors(data_path("models/tiny.safetensors")).at("llama").to_vector();
  EXPECT_LT(centred_error(std::span{actual}.last(437), std::span{expected}.last(437), 437), 1e-4);
}

TEST_F(Command, EvalGivesTheDivergenceFromAnotherFormat) {
  const auto divergence = [&](const char* against) {
    return ingot_json({"eval", model, "--ids", "5, 6, 7, 8", "--against", against}).at("kl").get<double>();
  };
  EXPECT_EQ(divergence("bf16"), 0);
  EXPECT_THAT(divergence("f32"), testing::AllOf(testing::Gt(0), testing::Lt(1e-3)));
}

TEST_F(Command, EvalGivesTheDivergenceOfTheLogitsOverTheSameWindows) {
  const std::string file = text_file("The smith heats the mould, and then pours the iron.");
  const auto evaluate = [&](const std::string& weights, const std::string& against) {
    return ingot_json({"eval", model, "--file", file, "--context=7", "--weights", weights, "--against", against,
                       "--logits", folder / weights});
  };
  ASSERT_GT(evaluate("f32", "f32").at("tokens"), 7);
  for (const char* weights : {"q8", "q4"}) {
    SCOPED_TRACE(weights);
    EXPECT_EQ(evaluate(weights, weights).at("kl"), 0);
    const auto actual = evaluate(weights, "f32").at("kl").get<double>();
    const double expected = divergence_of_files(folder / "f32", folder / weights);
    EXPECT_GT(expected, 0);
    EXPECT_NEAR(actual, expected, expected * 1e-6);
  }
  EXPECT_THAT(run_ingot({"eval", model, "--ids=5,6", "--against=q4"}).out, HasSubstr("\nkl "));
}

TEST_F(Command, EvalRefusesTwoModelsThatDoNotFitBeforeReadingAnyWeight) {
  constexpr std::uint64_t hidden = 1 << 20;
  constexpr std::uint64_t layer_bytes = 3 * hidden * 24 * sizeof(float);
  const std::uint64_t layers = (Device::cpu().capabilities().total_memory / layer_bytes / 2) + 1;
  folder.patch("config.json", {{"intermediate_size", hidden}, {"num_hidden_layers", layers}});
  std::filesystem::remove(folder / "model.safetensors");
  expect_failure(1, {"eval", model, "--ids=5,6", "--context=2", "--device=cpu", "--weights=f32", "--against=f32"},
                 "--against holds the model twice");
}

TEST_F(Command, EvalReadsALongFileInWindows) {
  const std::string window = "\x04\x05\x06\x07";  // No merges join these.
  const std::string file = text_file(window + window + window);
  ASSERT_EQ(ingot_json({"eval", model, "--file", file, "--context", "4", "--logits", folder / "out"}).at("tokens"), 12);
  const std::vector<float> logits = load_tensors(folder / "out").at("logits").to_vector();
  EXPECT_EQ(centred_error(std::span{logits}.first(logits.size() / 3), std::span{logits}.last(logits.size() / 3), 437),
            0);
}

TEST_F(Command, BenchAndInspectNeedOnlyAConfig) {
  const ModelInfo info = LanguageModel::inspect(model, {.context = 300});
  std::filesystem::remove(folder / "model.safetensors");
  std::filesystem::remove(folder / "tokenizer.json");
  const Json speeds =
      ingot_json({"bench", model, "--random-weights", "--prompt=9", "--generate=3", "--threads=3", "--no-ceilings"});
  EXPECT_GT(speeds.at("prompt_tokens_per_second"), 0);
  EXPECT_GT(speeds.at("generated_tokens_per_second"), 0);
  EXPECT_EQ(speeds.at("threads"), 3);
  EXPECT_TRUE(speeds.at("ceiling_bytes_per_second").is_null());
  EXPECT_TRUE(speeds.at("prompt_share").is_null());
  const Json sizes = ingot_json({"inspect", model, "--context=300"});
  EXPECT_EQ(sizes.at("weight_bytes"), info.weight_bytes);
  EXPECT_EQ(sizes.at("cache_bytes"), info.cache_bytes);
}

TEST_F(Command, BenchGivesTheShareOfEachCeilingAndKeepsTheirBufferOutOfThePeak) {
  const ModelInfo info =
      LanguageModel::inspect(model, {.device = Device::cpu(), .weights = Weights::q4, .context = 64});
  Words words{"bench",        model,        "--device=cpu", "--weights=q4",
              "--context=64", "--depth=16", "--prompt=9",   "--generate=3"};
  const Json result = ingot_json(words);
  const auto figure = [&](const char* key) { return result.at(key).get<double>(); };
  const auto operations = static_cast<double>(info.token_operations);
  const double bytes = static_cast<double>(info.token_bytes) + (static_cast<double>(info.cache_bytes) / 4);
  EXPECT_DOUBLE_EQ(figure("prompt_share"),
                   operations * figure("prompt_tokens_per_second") / figure("ceiling_operations_per_second"));
  EXPECT_DOUBLE_EQ(figure("generated_share"),
                   bytes * figure("generated_tokens_per_second") / figure("ceiling_bytes_per_second"));
  EXPECT_TRUE(result.at("sampled_share").is_null());
  EXPECT_EQ(result.at("weights"), "q4");
  words.emplace_back("--no-ceilings");
  EXPECT_LT(figure("peak_buffer_bytes"), 2 * ingot_json(words).at("peak_buffer_bytes").get<double>());
}

TEST_F(Command, BenchSamplesWithinTheContextAndWithATokenizer) {
  const Words words{"bench",      model,       "--prompt=0",  "--generate=0",
                    "--sample=3", "--depth=2", "--context=6", "--no-ceilings"};
  const Json speeds = ingot_json(words);
  EXPECT_GT(speeds.at("sampled_tokens_per_second"), 0);
  EXPECT_TRUE(speeds.at("generated_tokens_per_second").is_null());
  expect_failure(1, {"bench", model, "--prompt=0", "--generate=0", "--sample=6", "--context=6"}, "7 tokens");
  std::filesystem::remove(folder / "tokenizer.json");
  expect_failure(1, words, "tokenizer.json");
}

TEST_F(Command, SelftestNamesTheMachineAndCountsTheChosenChecks) {
  const Words words{"selftest", "--device=cpu", "--only=ops.Rope.,Launches.*AnotherDevice"};
  const Outcome outcome = run_ingot(words, {"INGOT_CPU_PATH=portable"});
  EXPECT_EQ(outcome.status, 0);
  for (const std::string& part :
       Words{"cpu:0, " + Device::cpu().capabilities().name, "portable", "1 passed, 0 failed, 1 skipped"}) {
    EXPECT_THAT(outcome.out, HasSubstr(part));
  }
  const Json result = ingot_json(words);
  EXPECT_EQ(result.at("passed"), 1);
  EXPECT_EQ(result.at("failed"), Json::array());
  EXPECT_EQ(result.at("skipped").at(0).at("name"), "runtime.Launches.RefuseWhatBelongsToAnotherDevice");
  expect_failure(2, {"selftest", "--only", "smelting"}, "smelting");
  expect_failure(2, {"selftest", "--only", ""}, "--only");
  expect_failure(1, {"selftest", "--device", "cuda:99"}, "cpu:0");
}

TEST_F(Command, WritesATraceInChromesFormat) {
  const std::string path = folder / "trace.json";
  for (Words words : {Words{"run", model, "a", "--raw", "--max-tokens=2"},
                      {"eval", model, "--ids=1,2"},
                      {"bench", model, "--prompt=2", "--generate=1", "--no-ceilings"},
                      {"selftest", "--only=runtime.Events"}}) {
    SCOPED_TRACE(words.front());
    words.insert(words.end(), {"--device=cpu", "--trace", path});
    ingot_json(words);
    std::set<std::string> categories;
    const Json trace = read_json(path);
    for (const Json& event : trace.at("traceEvents")) {
      ASSERT_TRUE(event.at("name").is_string() && event.at("pid").is_number() && event.at("tid").is_number()) << event;
      if (event.at("ph") == "M") continue;
      ASSERT_TRUE(event.at("ph") == "X" && event.at("ts") >= 0 && event.at("dur") >= 0) << event;
      categories.insert(event.at("cat").get<std::string>());
    }
    EXPECT_THAT(categories, testing::IsSupersetOf({"kernel", "copy"}));
    std::filesystem::remove(path);
  }
  expect_failure(1, {"run", model, "a", "--trace", folder / "absent/trace.json"}, "absent/trace.json");
}

TEST_F(Command, AModelIsJudgedByItsConfigBeforeItsWeightsAreDownloaded) {
  const std::string commit(40, 'a');
  const auto repository = folder / "hub/models--acme--tiny";
  const auto snapshot = repository / "snapshots" / commit;
  write_file(repository / "refs/main", commit);
  write_file(snapshot / "tokenizer_config.json", "{}");
  std::filesystem::copy(data_path("models/llama_sharded"), snapshot);
  std::filesystem::copy(folder / "tokenizer.json", snapshot);
  std::filesystem::remove(snapshot / "model-00003-of-00003.safetensors");
  const Words offline{"HF_HUB_OFFLINE=1", "HF_HUB_CACHE=" + (folder / "hub").string()};

  EXPECT_EQ(run_ingot({"inspect", "acme/tiny"}, offline).status, 0);
  const Words bench{"bench", "acme/tiny", "--random-weights", "--prompt=2", "--generate=0", "--no-ceilings"};
  EXPECT_EQ(run_ingot(bench, offline).status, 0);
  expect_failure(1, {"run", "acme/tiny", "\x04\x05", "--context=1"}, "the context holds 1", offline);
  write_file(snapshot / "config.json", R"({"model_type": "t5"})");
  expect_failure(1, {"run", "acme/tiny", "a"}, "\"t5\"", offline);
}

TEST_F(Command, EvalRefusesLogitsThatAreNotNumbers) {
  NamedTensors tensors = load_tensors(model);
  tensors["model.norm.weight"] = Tensor::from(std::vector(24, 3e38F), {24});  // Finite, unlike its products.
  save_tensors(folder / "model.safetensors", tensors);
  expect_failure(1, {"eval", model, "--ids", "5"}, "not numbers");
  expect_failure(1, {"eval", model, "--ids", "5", "--logits", folder / "absent/out"}, "its folder does not exist");
}

TEST_F(Command, AFailureHasStatus1AndNamesItsCause) {
  for (const char* id : {"cuda:-1", "cuda:1x", "cuda:99"})
    expect_failure(1, {"run", model, "a", "--device", id}, "cpu:0");
  expect_failure(1, {"run", model, "\x04\x05\x06\x07", "--context", "3"}, "4 tokens, but the context holds 3");
  expect_failure(1, {"eval", model, "--ids", "1,2,3,4", "--context", "3"}, "4 tokens, but the context holds 3");
  expect_failure(1, {"bench", model, "--prompt", "2000000000"}, "2000000000 tokens, but the context holds 600");
  expect_failure(1, {"eval", model, "--ids", "1,437"}, "437 is outside");
  expect_failure(1, {"eval", model, "--file", text_file("")}, "empty");
  expect_failure(1, {"run", folder / "absent", "a"}, "no such folder");
  expect_failure(1, {"run", "owner/absent", "a"}, "owner/absent", {"HF_HUB_OFFLINE=1", "HF_HOME=" + model});
  expect_failure(1, {"run", model, "a"}, "INGOT_CPU_PATH", {"INGOT_CPU_PATH=mmx"});
  std::filesystem::resize_file(folder / "model.safetensors", 10'000);
  expect_failure(1, {"run", model, "a"}, "cut off");
  folder.patch("config.json", {{"model_type", "t5"}});
  expect_failure(1, {"inspect", model}, "\"t5\"");
}

TEST_F(Command, WrongUsageHasStatus2) {
  expect_failure(2, {}, "no command");
  expect_failure(2, {"melt"}, "melt");
  expect_failure(2, {"run", model}, "PROMPT");
  expect_failure(2, {"run", model, "a", "--hot"}, "--hot");
  expect_failure(2, {"run", model, "a", "--threads", "0"}, "--threads: \"0\" is not a whole number from 1 to 1024");
  expect_failure(2, {"run", model, "a", "--temperature", "nan"}, "--temperature");
  expect_failure(2, {"run", model, "a", "--seed", "-1"}, "--seed");
  expect_failure(2, {"run", model, "a", "--weights", "f64"}, "f32, bf16, q8, q6, q5, q4 and stored");
  expect_failure(2, {"eval", model}, "--ids");
  expect_failure(2, {"eval", model, "--ids", "1,x"}, "\"x\"");
  expect_failure(2, {"tokenize", model}, "--file");
  EXPECT_THAT(run_ingot({"run", "--help"}).out, HasSubstr("--max-tokens N"));
  EXPECT_EQ(run_ingot({"--help"}).status, 0);
}

}  // namespace
}  // namespace ingot::test
