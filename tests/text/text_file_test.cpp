#include <ingot/text_file.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

class TextFile : public testing::Test {
 protected:
  TextReader reader_of(std::string_view bytes, const TextOptions& options = {}) const {
    write_file(folder_ / "a.txt", bytes);
    return TextReader{folder_ / "a.txt", options};
  }

  std::vector<std::string> lines_of(std::string_view bytes, std::size_t limit = 100) const {
    TextReader reader = reader_of(bytes);
    std::vector<std::string> lines;
    for (std::string_view line; !(line = reader.read_line(limit)).empty();) lines.emplace_back(line);
    return lines;
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(TextFile, GivesTheSameLinesHoweverItWasSaved) {
  for (const char* bytes : {"é\n\n \nz", "é\r\n\r\n \r\nz", "é\r\r \rz", "\uFEFFé\r\n\n \r\uFEFFz"}) {
    EXPECT_THAT(lines_of(bytes), testing::ElementsAre("é\n", "\n", " \n", "z"));
    EXPECT_EQ(reader_of(bytes, {.exact = true}).read_rest(100), bytes);
  }
  EXPECT_THAT(lines_of("\uFEFF"), testing::IsEmpty());
}

TEST_F(TextFile, CutsALongLineBetweenCharacters) {
  EXPECT_THAT(lines_of("ab🔥cdef\ng", 3), testing::ElementsAre("ab🔥", "cdef", "\n", "g"));
}

TEST_F(TextFile, NamesTheLineThatIsNotUtf8) {
  for (const std::string_view bytes : {std::string_view{"a\r\nb\xE9\n"}, {"a\n\xF0\x9F"}, {"a\nb\0c\0", 6}}) {
    EXPECT_THAT([&] { lines_of(bytes); }, fails(ErrorCode::bad_file, "a.txt, line 2", "not UTF-8"));
  }
}

TEST_F(TextFile, RefusesMoreThanItsLimit) {
  EXPECT_EQ(reader_of("ab\ncd").read_rest(5), "ab\ncd");
  EXPECT_THAT([&] { reader_of("ab\ncd").read_rest(4); }, fails(ErrorCode::bad_file, "a.txt", "limit of 4 B"));
}

}  // namespace
}  // namespace ingot::test
