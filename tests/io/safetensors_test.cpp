#include <fmt/core.h>

#include <ingot/safetensors.hpp>
#include <random>

#include "fuzz/safetensors.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& range) {
  return '"' + name + R"(": {"dtype": ")" + type + R"(", "shape": )" + shape + R"(, "data_offsets": )" + range + '}';
}

class Safetensors : public testing::Test {
 protected:
  auto loading(const std::string& contents) const {
    write_file(path, contents);
    return [this] { load_tensors(path); };
  }

  /// The names are written into the JSON as they are.
  auto loading_shards(const std::vector<std::string>& names) const {
    std::string map;
    for (std::size_t i = 0; i < names.size(); ++i)
      map += fmt::format(R"({}"{}": "{}")", i > 0 ? ", " : "", i, names[i]);
    write_file(folder / "model.safetensors.index.json", R"({"weight_map": {)" + map + "}}");
    return [this] { load_tensors(folder.path()); };
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
};

TEST_F(Safetensors, ReadsTensorsWhereTheHeaderPutsThem) {
  const std::string header = R"({"__metadata__": {"format": "pt"}, )" + entry("a", "U8", "[1]", "[4, 5]") + ", " +
                             entry("b", "I16", "[2, 1]", "[0, 4]") + ", " + entry("c", "F32", "[0]", "[4, 4]") + "}  ";
  write_file(path, safetensors_file(header, "\x01\x02\xFF\xFF\x07"));
  const NamedTensors tensors = load_tensors(folder.path());
  EXPECT_THAT(tensors.at("a").to_vector<std::uint8_t>(), ElementsAre(7));
  EXPECT_THAT(tensors.at("b").to_vector<std::int16_t>(), ElementsAre(513, -1));
  EXPECT_EQ(tensors.at("b").shape(), (Shape{2, 1}));
  EXPECT_EQ(tensors.at("c").shape(), Shape{0});
}

TEST_F(Safetensors, ReportsTheBytesReadAndCanBeCancelled) {
  const std::string header = "{" + entry("a", "U8", "[1]", "[0, 1]") + ", " + entry("b", "I16", "[2]", "[1, 5]") + "}";
  write_file(path, safetensors_file(header, "12345"));
  std::vector<std::string> reports;
  Cancellation cancellation;
  const auto keep = [&](const Progress& now) {
    reports.push_back(fmt::format("{} {}/{}", now.stage, now.done, now.total));
  };
  const Monitor monitor{.on_progress = keep, .cancellation = &cancellation};
  load_tensors(path, Device::cpu(), monitor);
  EXPECT_THAT(reports, ElementsAre("load 0/5", "load 1/5", "load 5/5"));

  cancellation.cancel();
  EXPECT_THAT([&] { load_tensors(path, Device::cpu(), monitor); }, fails(ErrorCode::cancelled, "load"));
}

TEST_F(Safetensors, WritesTheBytesThatThePythonPackageWrote) {
  const auto original = data_path("models/llama/model.safetensors");
  save_tensors(path, load_tensors(original));
  const auto data_of = [](const std::string& file) {
    return file.substr(file.find_first_not_of(' ', file.find("}}") + 2));
  };
  EXPECT_EQ(data_of(read_file(path)), data_of(read_file(original)));
  EXPECT_EQ(load_tensors(path).size(), load_tensors(original).size());
}

TEST_F(Safetensors, KeepsTensorsLargerThanItsBuffers) {
  std::vector<std::int32_t> values(700'001);
  std::ranges::generate(values, [next = 0]() mutable { return next++; });
  save_tensors(path, {{"é \"quoted\"", Tensor::from(values, {700'001})}});
  EXPECT_EQ(load_tensors(path).at("é \"quoted\"").to_vector<std::int32_t>(), values);
}

TEST_F(Safetensors, AFailedSaveLeavesTheOldFileAndNoOther) {
  write_file(path, "old");
  const NamedTensors tensors{{"x", Tensor::zeros({2}, ElementType::f4_e2m1)}};
  EXPECT_THAT([&] { save_tensors(path, tensors); }, fails(ErrorCode::unsupported, "f4_e2m1"));
  EXPECT_THAT([&] { save_tensors(folder / "absent/x", {}); }, fails(ErrorCode::bad_file, "absent/x", "No such file"));
  EXPECT_THAT([&] { save_tensors(folder.path(), {}); }, fails(ErrorCode::bad_file, "not a regular file"));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), 1);
}

TEST_F(Safetensors, AFileCutOffAnywhereSaysSo) {
  const std::string whole = safetensors_file('{' + entry("a", "F32", "[2]", "[0, 8]") + '}', "12345678");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT(loading(whole.substr(0, length)), fails(ErrorCode::bad_file, path, "cut off"));
  }
  EXPECT_THAT(loading(whole + '9'), fails(ErrorCode::bad_file, "too long"));
}

TEST_F(Safetensors, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_THAT(loading("version https://git-lfs.github.com/spec/v1\n"),
              fails(ErrorCode::bad_file, path, "git lfs pull"));
  EXPECT_THAT(loading("<!DOCTYPE html><html>"), fails(ErrorCode::bad_file, "not a safetensors file"));
  EXPECT_THAT(loading(safetensors_file("[]", "")), fails(ErrorCode::bad_file, "JSON object"));
}

TEST_F(Safetensors, DamagedEntriesAreRefusedWithoutAllocating) {
  for (const std::string& damaged : {
           entry("a", "F32", "[3]", "[0, 8]"),
           entry("a", "F32", "[-2]", "[0, 8]"),
           entry("a", "F32", "[2.5]", "[0, 8]"),
           entry("a", "F32", "2", "[0, 8]"),
           entry("a", "F32", "[2]", "[8, 0]"),
           entry("a", "F32", "[2]", "[0]"),
           entry("a", "F32", "[1]", "[4, 8]"),
           entry("a", "F32", "[4294967296, 4294967296]", "[0, 8]"),
           entry("a", "U8", "[18446744073709551615]", "[0, 18446744073709551615]"),
           entry("b", "F32", "[2]", "[0, 8]") + ',' + entry("a", "F32", "[1]", "[4, 8]"),
           std::string{R"("a": 1)"},
       }) {
    EXPECT_THAT(loading(safetensors_file('{' + damaged + '}', "12345678")),
                fails(ErrorCode::bad_file, "\"a\"", "damaged"))
        << damaged;
  }
  EXPECT_THAT(loading(safetensors_file('{' + entry("a", "U8", "[1000000000000]", "[0, 1000000000000]") + '}', "1")),
              fails(ErrorCode::bad_file, "cut off"));
}

TEST_F(Safetensors, ATypeThatIngotLacksIsNamed) {
  EXPECT_THAT(loading(safetensors_file('{' + entry("a", "F64", "[1]", "[0, 8]") + '}', "12345678")),
              fails(ErrorCode::unsupported, "\"a\"", "F64"));
}

TEST_F(Safetensors, ShardsMustExistAndDiffer) {
  EXPECT_THAT([&] { load_tensors(folder.path()); }, fails(ErrorCode::bad_file, "no model.safetensors"));
  save_tensors(folder / "one", {{"a", Tensor::zeros({1})}});
  EXPECT_THAT(loading_shards({"one", "two"}), fails(ErrorCode::bad_file, "two", "No such file"));
  save_tensors(folder / "two", {{"a", Tensor::zeros({1})}});
  EXPECT_THAT(loading_shards({"one", "two"}), fails(ErrorCode::bad_file, "\"a\" is also in one"));
}

TEST_F(Safetensors, NoNameOfAShardLeavesTheFolder) {
  const TemporaryFolder outside;
  save_tensors(outside / "shard", {{"a", Tensor::zeros({1})}});
  std::filesystem::create_directory(folder / "below");
  const std::string relative = (outside / "shard").lexically_relative(folder.path());
  for (const std::string& name : std::vector<std::string>{relative, "below/../" + relative, outside / "shard",
                                                          R"(..\\shard)", R"(..\u0000/shard)", "..", ".", ""}) {
    EXPECT_THAT(loading_shards({name}), fails(ErrorCode::bad_file, "inside the model's folder")) << name;
  }
}

TEST_F(Safetensors, AShardMayBeALinkToABlobAsInTheHubsCache) {
  const TemporaryFolder blobs;
  save_tensors(blobs / "digest", {{"a", Tensor::zeros({3})}});
  std::filesystem::create_symlink((blobs / "digest").lexically_relative(folder.path()), folder / "shard");
  loading_shards({"shard"});
  EXPECT_EQ(load_tensors(folder.path()).at("a").shape(), Shape{3});
}

TEST_F(Safetensors, AFileWithRandomDamageIsReadWithinItsBoundsOrRefused) {
  const std::string header = R"({"__metadata__":{"a":"b"},)" + entry("a", "U8", "[2]", "[4,6]") + ',' +
                             entry("b", "F16", "[2,1]", "[0,4]") + ',' + entry("c", "I64", "[0,3]", "[4,4]") + '}';
  const std::array<std::string_view, 10> pieces{"",   "0",    "1",    "-",   ",0",
                                                "[]", "null", "\xFF", "e99", "922337203685477580"};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  int accepted = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = header;
    const std::size_t digit = damaged.find_first_of("012346", random() % damaged.size());
    const std::size_t place = round % 2 == 0 && digit != std::string::npos ? digit : random() % damaged.size();
    const std::size_t removed = random() % 2;
    damaged.replace(place, removed, pieces.at(random() % pieces.size()));
    write_file(path, safetensors_file(damaged, "123456"));
    ASSERT_NO_THROW(accepted += reads_whole(path) ? 1 : 0) << damaged;
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(10), testing::Lt(490))) << "both outcomes must be tried";
}

using Limits = Safetensors;

constexpr std::uint64_t json_limit = std::uint64_t{100} << 20;

/// A sparse file, whose header is all NULs.
void write_blank_header(const std::filesystem::path& path, std::uint64_t length) {
  write_file(path, {reinterpret_cast<const char*>(&length), sizeof length});
  std::filesystem::resize_file(path, sizeof length + length);
}

TEST_F(Limits, OnTheSizeOfAHeaderHoldForAllShardsTogether) {
  write_blank_header(folder / "large", json_limit + 1);
  EXPECT_THAT(loading_shards({"large"}), fails(ErrorCode::bad_file, "large", "over the limit of 104857600"));
  save_tensors(folder / "first", {});
  write_blank_header(folder / "large", json_limit);
  EXPECT_THAT(loading_shards({"first", "large"}), fails(ErrorCode::bad_file, "large", "more than 104857600 bytes"));
}

TEST_F(Limits, OnTheSizeOfJson) {
  const auto load = loading_shards({"shard"});
  std::filesystem::resize_file(folder / "model.safetensors.index.json", json_limit + 1);
  EXPECT_THAT(load, fails(ErrorCode::bad_file, "index.json", "over the limit of 104857600"));
}

TEST_F(Limits, OnNestingCountNoBracketInAString) {
  const auto nested = [&](std::size_t depth) {
    const std::string lists = std::string(depth - 1, '[') + R"("\"[{", "\\")" + std::string(depth - 1, ']');
    return loading(safetensors_file(R"({"__metadata__": )" + lists + '}', ""));
  };
  EXPECT_NO_THROW(nested(64)());
  EXPECT_THAT(nested(65), fails(ErrorCode::bad_file, path, "more than 64 levels"));
}

TEST_F(Limits, OnRank) {
  const auto with_shape = [&](const char* shape) {
    return loading(safetensors_file('{' + entry("a", "U8", shape, "[0, 1]") + '}', "1"));
  };
  EXPECT_NO_THROW(with_shape("[1,1,1,1,1,1,1,1]")());
  EXPECT_THAT(with_shape("[1,1,1,1,1,1,1,1,1]"), fails(ErrorCode::bad_file, path, "\"a\"", "8 axes"));
}

TEST_F(Limits, OnShardsHoldBeforeAnyIsOpened) {
  std::vector<std::string> names;
  while (names.size() < 4096) names.push_back(std::to_string(names.size()));
  EXPECT_THAT(loading_shards(names), fails(ErrorCode::bad_file, "No such file"));
  names.emplace_back("last");
  EXPECT_THAT(loading_shards(names), fails(ErrorCode::bad_file, "index.json", "4097 shards", "limit of 4096"));
}

TEST_F(Limits, OnTensorsHoldForAllShardsTogetherBeforeAnyEntryIsRead) {
  std::string header = R"({"0":0)";
  for (int i = 1; i < 250'000; ++i) header.append(",\"").append(std::to_string(i)).append("\":0");
  save_tensors(folder / "first", {{"a", Tensor::zeros({1})}});
  write_file(folder / "many", safetensors_file(header + '}', ""));
  EXPECT_THAT(loading_shards({"first", "many"}), fails(ErrorCode::bad_file, "many", "more than 250000 tensors"));
}

}  // namespace
}  // namespace ingot::test
