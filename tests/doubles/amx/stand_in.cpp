#include "doubles/amx/stand_in.hpp"

#include <ucontext.h>

#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace ingot::test::amx_stand_in {
namespace {

constexpr int most_rows = 16;
constexpr int row_words = 16;

struct Register {
  int rows = 0;
  int words = 0;
  std::array<std::array<std::uint32_t, row_words>, most_rows> data{};
};

thread_local std::array<Register, 8> registers;
std::atomic<std::int64_t> bytes_count;
std::atomic<std::int64_t> pairs_count;
std::atomic<Fault> injected;

void require_that(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "AMX stand-in: %s\n", rule);
  std::abort();
}

/// One with a VEX prefix of three bytes, in the map 0F38.
struct Instruction {
  explicit Instruction(const greg_t* general) {
    const auto* code = std::bit_cast<const std::uint8_t*>(general[REG_RIP]);
    require_that(code[0] == 0xC4 && (code[1] & 0x1F) == 2 && (code[2] & 0x84) == 0, "not a tile instruction");
    const auto value_of = [general](int number) {
      constexpr std::array<int, 16> places{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                           REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
      return general[places[number]];
    };
    opcode = code[3] << 8 | (code[2] & 3);
    first = code[4] >> 3 & 7;
    second = code[4] & 7;
    third = ~code[2] >> 3 & 15;
    const int mode = code[4] >> 6;
    if (mode == 3) return;
    int base = second;
    if (second == 4) {
      const int scaled_index = code[size++];
      const int index = (scaled_index >> 3 & 7) | (~code[1] >> 3 & 8);
      stride = index == 4 ? 0 : value_of(index) << (scaled_index >> 6);
      base = scaled_index & 7;
    }
    require_that(mode == 1 || (mode == 0 && base != 5), "an address that the stand-in cannot decode");
    address = std::bit_cast<std::uint8_t*>(value_of(base | (~code[1] >> 2 & 8)));
    if (mode == 1) address += static_cast<std::int8_t>(code[size++]);
  }

  int size = 5;
  int opcode;  ///< Then a byte for the implied prefix: none, 66, F3 or F2.
  int first;   ///< This and the next two are tiles.
  int second;
  int third;
  std::uint8_t* address = nullptr;
  std::int64_t stride = 0;
};

Register& tile(int number) {
  require_that(registers.at(number).rows > 0, "a tile with no shape");
  return registers[number];
}

void configure(const std::uint8_t* shapes) {
  require_that(shapes[0] == 1, "another palette than 1");
  for (int i = 1; i < 64; ++i) {
    require_that(shapes[i] == 0 || (i >= 16 && i < 32 && i % 2 == 0) || (i >= 48 && i < 56), "a reserved byte");
  }
  for (int i = 0; i < 8; ++i) {
    const int bytes = shapes[16 + 2 * i];
    registers[i] = {shapes[48 + i], bytes / 4};
    require_that(registers[i].rows <= most_rows && bytes <= 4 * row_words && (bytes == 0) == (registers[i].rows == 0),
                 "a shape that no tile can have");
  }
}

std::uint32_t add_bytes(std::uint32_t sum, const Register& a, const Register& b, int row, int column) {
  for (int k = 0; k < a.words; ++k) {
    for (int shift = 0; shift < 32; shift += 8) {
      sum += static_cast<std::int8_t>(a.data[row][k] >> shift) * static_cast<std::uint8_t>(b.data[k][column] >> shift);
    }
  }
  return injected == Fault::in_bytes ? sum + 64 : sum;
}

/// The even and the odd elements have sums of their own.
std::uint32_t add_pairs(std::uint32_t sum, const Register& a, const Register& b, int row, int column) {
  float even = 0;
  float odd = injected == Fault::in_pairs ? 1 : 0;
  for (int k = 0; k < a.words; ++k) {
    even += std::bit_cast<float>(a.data[row][k] << 16) * std::bit_cast<float>(b.data[k][column] << 16);
    odd += std::bit_cast<float>(a.data[row][k] & 0xFFFF0000U) * std::bit_cast<float>(b.data[k][column] & 0xFFFF0000U);
  }
  return std::bit_cast<std::uint32_t>(std::bit_cast<float>(sum) + (even + odd));
}

void multiply(const Instruction& own, decltype(add_bytes) add) {
  Register& sums = tile(own.first);
  const Register& a = tile(own.second);
  const Register& b = tile(own.third);
  require_that(&sums != &a && &sums != &b && &a != &b, "one tile as two operands");
  require_that(sums.rows == a.rows && sums.words == b.words && a.words == b.rows, "shapes that do not fit");
  for (int row = 0; row < sums.rows; ++row) {
    for (int column = 0; column < sums.words; ++column)
      sums.data[row][column] = add(sums.data[row][column], a, b, row, column);
  }
}

void transfer(const Instruction& own, bool loads) {
  Register& one = tile(own.first);
  for (int row = 0; row < one.rows; ++row) {
    void* memory = own.address + row * own.stride;
    void* held = one.data[row].data();
    std::memcpy(loads ? held : memory, loads ? memory : held, one.words * sizeof(std::uint32_t));
  }
}

void emulate(int /*signal*/, siginfo_t* /*info*/, void* context) {
  greg_t* general = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Instruction own{general};
  switch (own.opcode) {
    case 0x4900: own.address ? configure(own.address) : registers.fill({}); break;  // ldtilecfg or tilerelease
    case 0x4903: tile(own.first).data = {}; break;
    case 0x4B03: transfer(own, /*loads=*/true); break;
    case 0x4B02: transfer(own, /*loads=*/false); break;
    case 0x5C02: ++pairs_count, multiply(own, add_pairs); break;
    case 0x5E02: ++bytes_count, multiply(own, add_bytes); break;
    default: require_that(false, "an instruction that the stand-in lacks");
  }
  general[REG_RIP] += own.size;
}

}  // namespace

void install() {
  struct sigaction action{};
  action.sa_sigaction = emulate;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
}

std::int64_t byte_products() { return bytes_count; }
std::int64_t pair_products() { return pairs_count; }
void inject(Fault fault) { injected = fault; }

}  // namespace ingot::test::amx_stand_in
