#pragma once

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "cli/program.hpp"

namespace ingot::test {

/// A terminal at which a test types.
class PseudoTerminal {
 public:
  PseudoTerminal() {
    if (::grantpt(master_) != 0 || ::unlockpt(master_) != 0) throw std::runtime_error{"there is no terminal"};
    path_ = ::ptsname(master_);
    slave_ = ::open(path_.c_str(), O_RDWR | O_NOCTTY);  // Reading fails while nobody has this end open.
  }
  ~PseudoTerminal() {
    ::close(slave_);
    ::close(master_);
  }
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;

  /// For a Process, whose standard input and error are then this terminal.
  std::vector<std::string> launcher() const {
    return {"env", "TERM=xterm", "LC_ALL=C", "sh", "-c", R"(exec "$@" <"$0" 2>"$0")", path_};
  }

  void type(std::string_view keys) const {
    if (::write(master_, keys.data(), keys.size()) < 0) throw std::runtime_error{"cannot type"};
  }

  /// Reads on until `text` has been shown.
  void await(std::string_view text) {
    constexpr int patience_ms = 120'000;
    while (shown_.find(text) == std::string::npos) {
      pollfd wanted{.fd = master_, .events = POLLIN};
      std::array<char, 256> block{};
      const auto count = ::poll(&wanted, 1, patience_ms) == 1 ? ::read(master_, block.data(), block.size()) : 0;
      if (count <= 0) throw std::runtime_error{"the terminal does not show " + std::string{text} + ": " + shown_};
      shown_.append(block.data(), count);
    }
    shown_.erase(0, shown_.find(text) + text.size());
  }

  /// Until a new line has a prompt, and the editor takes each key, which it does a moment later.
  void await_prompt() {
    await("\n");
    await("> ");
    for (termios modes{}; ::tcgetattr(slave_, &modes) == 0 && (modes.c_lflag & ICANON) != 0;) ::poll(nullptr, 0, 1);
  }

 private:
  int master_ = ::posix_openpt(O_RDWR | O_NOCTTY);
  int slave_ = -1;
  std::string path_;
  std::string shown_;
};

}  // namespace ingot::test
