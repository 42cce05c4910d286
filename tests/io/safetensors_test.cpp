#include <array>
#include <bit>
#include <ingot/safetensors.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

std::string file_of(const std::string& header, const std::string& data) {
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{header.size()});
  return std::string{length.begin(), length.end()} + header + data;
}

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

  TemporaryFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
};

TEST_F(Safetensors, ReadsTensorsWhereTheHeaderPutsThem) {
  const std::string header = R"({"__metadata__": {"format": "pt"}, )" + entry("a", "U8", "[1]", "[4, 5]") + ", " +
                             entry("b", "I16", "[2, 1]", "[0, 4]") + ", " + entry("c", "F32", "[0]", "[4, 4]") + "}  ";
  write_file(path, file_of(header, "\x01\x02\xFF\xFF\x07"));
  const NamedTensors tensors = load_tensors(folder.path());
  EXPECT_THAT(tensors.at("a").to_vector<std::uint8_t>(), ElementsAre(7));
  EXPECT_THAT(tensors.at("b").to_vector<std::int16_t>(), ElementsAre(513, -1));
  EXPECT_EQ(tensors.at("b").shape(), (Shape{2, 1}));
  EXPECT_EQ(tensors.at("c").shape(), Shape{0});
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
  const std::string whole = file_of('{' + entry("a", "F32", "[2]", "[0, 8]") + '}', "12345678");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT(loading(whole.substr(0, length)), fails(ErrorCode::bad_file, path, "cut off", "download it again"));
  }
  EXPECT_THAT(loading(whole + '9'), fails(ErrorCode::bad_file, "too long"));
}

TEST_F(Safetensors, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_THAT(loading("version https://git-lfs.github.com/spec/v1\n"),
              fails(ErrorCode::bad_file, path, "git lfs pull"));
  EXPECT_THAT(loading("<!DOCTYPE html><html>"), fails(ErrorCode::bad_file, "not a safetensors file"));
  EXPECT_THAT(loading(file_of("[]", "")), fails(ErrorCode::bad_file, "JSON object"));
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
    EXPECT_THAT(loading(file_of('{' + damaged + '}', "12345678")), fails(ErrorCode::bad_file, "\"a\"", "damaged"))
        << damaged;
  }
  EXPECT_THAT(loading(file_of('{' + entry("a", "U8", "[1000000000000]", "[0, 1000000000000]") + '}', "1")),
              fails(ErrorCode::bad_file, "cut off"));
}

TEST_F(Safetensors, ATypeThatIngotLacksIsNamed) {
  EXPECT_THAT(loading(file_of('{' + entry("a", "F64", "[1]", "[0, 8]") + '}', "12345678")),
              fails(ErrorCode::unsupported, "\"a\"", "F64"));
}

TEST_F(Safetensors, ShardsMustExistDifferAndLieInTheFolder) {
  const auto with_shards = [&](const std::string& second) {
    write_file(folder / "model.safetensors.index.json", R"({"weight_map": {"a": "one", "b": ")" + second + "\"}}");
    return [&] { load_tensors(folder.path()); };
  };
  EXPECT_THAT([&] { load_tensors(folder.path()); }, fails(ErrorCode::bad_file, "no model.safetensors"));
  save_tensors(folder / "one", {{"a", Tensor::zeros({1})}});
  EXPECT_THAT(with_shards("two"), fails(ErrorCode::bad_file, "two", "No such file"));
  EXPECT_THAT(with_shards("../two"), fails(ErrorCode::bad_file, "inside the model's folder"));
  save_tensors(folder / "two", {{"a", Tensor::zeros({1})}});
  EXPECT_THAT(with_shards("two"), fails(ErrorCode::bad_file, "\"a\" is also in one"));
}

}  // namespace
}  // namespace ingot::test
