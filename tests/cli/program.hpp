#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/models.hpp"

namespace ingot::test {

struct Outcome {
  int status = 0;  ///< -1 if a signal ended it.
  std::string out;
  std::string err;
  std::uint64_t peak_resident_bytes = 0;
};

/// A running `ingot`, which the words of `launcher` start. It is killed with the object.
class Process {
 public:
  Process(std::vector<std::string> launcher, const std::vector<std::string>& arguments);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send(int signal) const;
  std::string out_so_far() const { return read_file(folder_ / "out"); }
  Outcome wait();

 private:
  TemporaryFolder folder_;
  int id_;
};

/// Runs `ingot`, with `settings` such as "NAME=value" added to its environment.
Outcome run_ingot(const std::vector<std::string>& arguments, const std::vector<std::string>& settings = {});

/// Adds --json. Throws unless it succeeds.
Json ingot_json(std::vector<std::string> arguments);

}  // namespace ingot::test
