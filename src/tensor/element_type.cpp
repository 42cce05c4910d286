#include <ingot/element_type.hpp>

namespace ingot {

std::string_view to_string(ElementType type) noexcept {
  switch (type) {
    case ElementType::f32: return "f32";
    case ElementType::f16: return "f16";
    case ElementType::bf16: return "bf16";
    case ElementType::f8_e4m3: return "f8_e4m3";
    case ElementType::f8_e5m2: return "f8_e5m2";
    case ElementType::f4_e2m1: return "f4_e2m1";
    case ElementType::i8: return "i8";
    case ElementType::u8: return "u8";
    case ElementType::i16: return "i16";
    case ElementType::u16: return "u16";
    case ElementType::i32: return "i32";
    case ElementType::u32: return "u32";
    case ElementType::i64: return "i64";
    case ElementType::u64: return "u64";
  }
  return "unknown";
}

std::string_view to_string(Weights weights) noexcept {
  switch (weights) {
    case Weights::f32: return "f32";
    case Weights::bf16: return "bf16";
    case Weights::q8: return "q8";
    case Weights::q4: return "q4";
    case Weights::q5: return "q5";
    case Weights::q6: return "q6";
    case Weights::stored: return "stored";
  }
  return "unknown";
}

}  // namespace ingot
