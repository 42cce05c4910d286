#include <barrier>
#include <ingot/memory_pool.hpp>
#include <ingot/ops.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>
#include <ingot/stream.hpp>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"
#include "support/threads.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace ingot::test {
namespace {

using Robustness = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(Robustness);

TEST_P(Robustness, EightThreadsThatShareAModelGetWhatEachGetsAlone) {
  constexpr int threads = 8;
  const ModelFolder folder;
  const auto generate = [](const LanguageModel& model, int thread, const TokenCallback& on_token = {}) {
    const GenerateOptions options{
        .max_tokens = 16, .temperature = thread % 2 == 0 ? 0 : 2, .seed = thread, .end_tokens = std::vector<TokenId>{}};
    const Generation result = model.generate(std::vector<TokenId>(1 + thread, 5 + thread), options, on_token);
    return std::pair{result.tokens, result.text};
  };
  // The threads are its first users, so they also race for whatever it sets up on first use.
  const auto shared = LanguageModel::load(folder.path(), {.device = GetParam()});
  std::vector<std::pair<std::vector<TokenId>, std::string>> together(threads);
  std::barrier each_token{threads};  // Or on few cores one thread would finish before the next starts.
  run_together(threads, [&](int thread) {
    together[thread] = generate(shared, thread, [&](const Token&) { each_token.arrive_and_wait(); });
    each_token.arrive_and_drop();
  });

  const auto alone = LanguageModel::load(folder.path(), {.device = GetParam()});
  for (int thread = 0; thread < threads; ++thread) EXPECT_EQ(together[thread], generate(alone, thread)) << thread;
}

// Norms undo a factor on the residual stream, and a power of two changes no rounding.
TEST_P(Robustness, ActivationsBeyondTheRangeOfF16LeaveTheLogitsAlone) {
  constexpr float factor = 1 << 24;
  const ModelFolder plain;
  const double epsilon = read_json(plain / "config.json").at("rms_norm_eps");
  const ModelFolder scaled{"llama", {{"tie_word_embeddings", false}, {"rms_norm_eps", epsilon * factor * factor}}};
  NamedTensors tensors = load_tensors(plain.path(), Device::cpu());
  tensors["lm_head.weight"] = tensors.at("model.embed_tokens.weight");
  for (auto& [name, tensor] : tensors) {
    if (!testing::Value(name, testing::ContainsRegex("embed_tokens|o_proj|up_proj|down_proj.bias"))) continue;
    std::vector<float> values = convert(tensor, ElementType::f32).to_vector();
    for (float& value : values) value *= factor;
    tensor = Tensor::from(values, tensor.shape(), Device::cpu());
  }
  save_tensors(scaled / "model.safetensors", tensors);

  for (const Weights weights : {Weights::f32, Weights::bf16, Weights::q8, Weights::q4}) {
    const auto logits = [&](const ModelFolder& folder) {
      Sequence sequence{LanguageModel::load(folder.path(), {.device = GetParam(), .weights = weights})};
      sequence.append(std::vector<TokenId>{5, 6, 7, 8, 9, 10, 11, 12, 13});
      sequence.append(14);  // One token has kernels of its own.
      return std::vector<float>(sequence.logits().begin(), sequence.logits().end());
    };
    const std::vector<float> expected = logits(plain);
    EXPECT_LT(centred_error(logits(scaled), expected, expected.size()), 1e-4) << static_cast<int>(weights);
  }
}

#ifdef __GLIBC__

std::uint64_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// In bytes, because neighbouring mappings merge.
std::uint64_t mapped_outside_the_heap() {
  std::uint64_t bytes = 0;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("[heap]")) continue;
    bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return bytes;
}

std::map<std::string, std::uint64_t> resources_held(Device device) {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator{folder}, {});
  };
  Stream::current(device).wait();
  std::map<std::string, std::uint64_t> held;
  for (const Memory memory : {Memory::device, Memory::host, Memory::constant}) {
    const MemoryStatistics pool = MemoryPool{device, memory}.statistics();
    held["bytes in buffers"] += pool.in_use;
    held["bytes in pools"] += pool.in_use + pool.cached;
  }
  held["file descriptors"] = entries("/proc/self/fd");
  held["threads"] = entries("/proc/self/task");
  held["mapped bytes"] = mapped_outside_the_heap();
  held["heap bytes"] = heap_bytes();
  return held;
}

// A leak grows in every round. Workers, compiled kernels and the caches of malloc and of a driver grow only in some.
TEST_P(Robustness, AHundredModelsThatAreLoadedUsedAndDroppedLeaveNothing) {
  if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has the heap, and maps memory of its own";
  constexpr std::int64_t rounds = 10;
  constexpr std::int64_t loads = 10;
  // The smallest block, or more where a driver's threads slowly fill their caches of blocks, which count as in use.
  const std::int64_t leak_per_load = GetParam() == Device::cpu() ? 32 : 2048;
  const ModelFolder folder{"llama_sharded"};
  std::map<std::string, std::array<std::int64_t, rounds>> growth;
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (const auto& [name, amount] : resources_held(GetParam()))
      growth[name][round] -= static_cast<std::int64_t>(amount);
    for (std::int64_t i = 0; i < loads; ++i) {
      LanguageModel::load(folder.path(), {.device = GetParam()}).generate("iron", {.max_tokens = 2});
    }
    for (const auto& [name, amount] : resources_held(GetParam()))
      growth[name][round] += static_cast<std::int64_t>(amount);
  }
  for (const auto& [name, amounts] : growth) {
    EXPECT_THAT(amounts, testing::Contains(testing::Lt(name == "heap bytes" ? loads * leak_per_load : 1))) << name;
  }
}

#endif

TEST(AbsurdConfig, OfEndlessLayersIsRefusedThoughNoWeightsBoundIt) {
  const ModelFolder llama{"llama", {{"num_hidden_layers", 10'001}}};
  EXPECT_THAT([&] { LanguageModel::inspect(llama.path(), {.random_weights = true}); },
              fails(ErrorCode::unsupported, "config.json", "num_hidden_layers", "up to 10000"));
  const ModelFolder gpt2{"gpt2", {{"n_layer", 1 << 24}}};
  EXPECT_THAT([&] { LanguageModel::load(gpt2.path(), {.random_weights = true}); },
              fails(ErrorCode::unsupported, "at most 100000 tensors"));
}

TEST(AbsurdConfig, WithASizeJustPastTheLimitIsNamed) {
  const ModelFolder folder{"gpt2", {{"n_embd", (1 << 24) + 1}}};
  EXPECT_THAT([&] { LanguageModel::inspect(folder.path()); }, fails(ErrorCode::bad_file, "n_embd", "1 to 16777216"));
}

class SavedJson : public testing::TestWithParam<const char*> {
 protected:
  SavedJson() {
    folder.patch("generation_config.json", {{"do_sample", true}, {"temperature", 3}, {"max_new_tokens", 6}});
  }

  std::vector<TokenId> generate() const {
    return LanguageModel::load(folder.path()).generate("iron", {.seed = 1}).tokens;
  }

  ModelFolder folder{"llama_sharded"};  // Its name has a space and an accent.
  std::filesystem::path file = folder / GetParam();
};

INSTANTIATE_TEST_SUITE_P(, SavedJson,
                         testing::Values("config.json", "generation_config.json", "model.safetensors.index.json"));

TEST_P(SavedJson, MayHaveAByteOrderMarkCrlfAndKeysInAnyOrder) {
  const std::vector<TokenId> clean = generate();
  const Json contents = read_json(file);
  std::string members;
  for (const auto& [key, value] : contents.items()) {
    members.insert(0, "\r\n\t" + Json(key).dump() + ": " + value.dump() + (members.empty() ? "" : ","));
  }
  write_file(file, "\xEF\xBB\xBF{" + members + "\r\n}\r\n");
  EXPECT_EQ(generate(), clean);
}

TEST_P(SavedJson, InUtf16IsToldToBeUtf8) {
  std::string wide = "\xFF\xFE";
  for (const char letter : read_file(file)) wide += {letter, '\0'};
  write_file(file, wide);
  EXPECT_THAT([&] { generate(); }, fails(ErrorCode::bad_file, file, "in UTF-8"));
}

}  // namespace
}  // namespace ingot::test
