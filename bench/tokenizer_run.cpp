// Loads a tokenizer, then for each file named on standard input prints a line of JSON. tokenizer_speed.py drives it.
#include <ctime>
#include <exception>
#include <fstream>
#include <ingot/tokenizer.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

namespace {

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void serve(const char* folder) {
  const double load_start = processor_seconds();
  const auto tokenizer = ingot::Tokenizer::load(folder);
  const double load_seconds = processor_seconds() - load_start;

  for (std::string path; std::getline(std::cin, path);) {
    std::ostringstream text;
    text << std::ifstream{path, std::ios::binary}.rdbuf();
    const double start = processor_seconds();
    const auto ids = tokenizer.encode(text.view());
    const double seconds = processor_seconds() - start;
    const nlohmann::json result{
        {"load_seconds", load_seconds}, {"seconds", seconds}, {"ids", ids}, {"decoded", tokenizer.decode(ids)}};
    std::cout << result << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: tokenizer_run FOLDER < LIST_OF_FILES\n";
    return 2;
  }
  try {
    serve(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
