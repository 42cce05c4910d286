#include "io/quantized/checkpoints.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "base/fail.hpp"
#include "io/quantized/rotated.hpp"
#include "tensor/conversion.hpp"

namespace ingot::io {
namespace {

using Assemble = std::function<void(Assembly&)>;

class QuantizationConfig {
 public:
  QuantizationConfig(const Json& settings, const std::filesystem::path& origin)
      : settings_{settings}, origin_{origin} {}

  Assemble method() const {
    const Json name = at("quant_method");
    if (name == own_method) return rotated();
    if (name == "mxfp4") return assemble_mxfp4;
    if (name == "gptq" || name == "awq") return integers(name == "awq");
    if (name == "fp8" || name == "fbgemm_fp8") return small_floats(at("weight_block_size"));
    if (name == "compressed-tensors") return compressed();
    refuse("quant_method", "awq, compressed-tensors with FP8, fbgemm_fp8, fp8, gptq, ingot and mxfp4");
  }

 private:
  static Json member(const Json& object, const char* key) {
    return object.is_object() ? object.value(key, Json{}) : Json{};
  }
  Json at(const char* key) const { return member(settings_, key); }

  [[noreturn]] void refuse(const char* key, std::string_view supported) const {
    fail(ErrorCode::unsupported,
         R"({}: "quantization_config.{}" is {:.100}, which is not supported; Ingot supports {})", origin_.string(), key,
         as_written(at(key)), supported);
  }

  /// The setting may also be missing.
  void require_one_of(const char* key, std::initializer_list<Json> values, std::string_view supported) const {
    if (!at(key).is_null() && std::ranges::count(values, at(key)) == 0) refuse(key, supported);
  }

  Assemble rotated() const {
    if (at("version") != own_version) refuse("version", fmt::format("version {} in this release", own_version));
    return assemble_rotated;
  }

  Assemble integers(bool is_awq) const {
    for (const char* key : {"checkpoint_format", "format", "version"}) {
      if (is_awq) require_one_of(key, {"gemm", "GEMM"}, "gemm");
      if (!is_awq && key != std::string_view{"version"}) require_one_of(key, {"gptq", "gptq_v2"}, "gptq and gptq_v2");
    }
    const Json dynamic = at("dynamic");
    for (const auto& rule : dynamic.items()) {  // A pattern after "-:" only names matrices that stay floats.
      if (!rule.key().starts_with("-:") && !rule.value().empty())
        refuse("dynamic", "the same settings for every matrix");
    }
    require_one_of("is_marlin_format", {false}, "the plain layout");
    require_one_of("zero_point", {true}, "AWQ with zero points");
    if (at("bits") != 4 && (is_awq || at("bits") != 8)) refuse("bits", is_awq ? "4" : "4 and 8");
    const Json group = at("group_size");
    if (!group.is_number_integer() || group == 0 || group < -1) refuse("group_size", "a positive size, or -1");
    const bool is_v2 = at("checkpoint_format") == "gptq_v2" || at("format") == "gptq_v2";
    const IntegerPacking packing{is_awq, at("bits"), is_awq || is_v2 ? 0 : 1,
                                 std::max<std::int64_t>(group.get<std::int64_t>(), 0)};
    return [packing](Assembly& assembly) { assemble_integers(assembly, packing); };
  }

  Assemble small_floats(const Json& block) const {
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size > 0 && size < 1U << 30; };
    if (!block.is_null() && !(block.is_array() && block.size() == 2 && is_size(block[0]) && is_size(block[1]))) {
      refuse(at("weight_block_size").is_null() ? "config_groups" : "weight_block_size", "blocks of two sizes");
    }
    return [sizes = block.is_null() ? std::vector<std::int64_t>{} : block.get<std::vector<std::int64_t>>()](
               Assembly& assembly) { assemble_small_floats(assembly, sizes); };
  }

  Assemble compressed() const {
    if (at("format") != "float-quantized" && at("format") != "naive-quantized")
      refuse("format", "FP8 as float-quantized and naive-quantized");
    require_one_of("transform_config", {Json::object()}, "weights that are not transformed");
    Json block;
    for (const Json& group : at("config_groups")) {
      const Json weights = member(group, "weights");
      if (member(weights, "type") != "float" || member(weights, "num_bits") != 8)
        refuse("config_groups", "weights in FP8");
      if (member(weights, "strategy") == "block") block = member(weights, "block_structure");
    }
    return small_floats(block);
  }

  const Json& settings_;
  const std::filesystem::path& origin_;
};

}  // namespace

StoredWeights quantized_weights(Checkpoint checkpoint, const Json& quantization, const std::filesystem::path& origin) {
  Assembly assembly{std::move(checkpoint)};
  QuantizationConfig{quantization, origin}.method()(assembly);
  return std::move(assembly).finish();
}

void require_supported_quantization(const Json& quantization, const std::filesystem::path& origin) {
  QuantizationConfig{quantization, origin}.method();
}

std::vector<std::string> Assembly::stems_before(std::string_view ending) const {
  std::vector<std::string> stems;
  for (const auto& [name, tensor] : rest_) {
    if (name.ends_with(ending)) stems.push_back(name.substr(0, name.size() - ending.size()));
  }
  return stems;
}

StoredTensor Assembly::take(const std::string& name, const StoredTensor& owner) {
  auto taken = rest_.extract(name);
  if (!taken)
    fail(ErrorCode::bad_file, R"({}: "{:.200}" needs a tensor "{:.200}" beside it)", owner.file->path().string(),
         owner.name, name);
  return std::move(taken.mapped());
}

StoredTensor Assembly::take(const std::string& name) { return take(name, rest_.at(name)); }

void Assembly::add(const std::string& name, const std::vector<StoredTensor>& parts, ops::EncodedSource source) {
  if (source.shape.count() == 0 || source.shape.rank() > 3 || rest_.contains(name)) reject_form(parts.front());
  StoredTensor described = parts.front();
  described.name = name;
  StoredWeight weight = quantized_weight(described, std::move(source));
  for (const StoredTensor& part : parts) weight.other_bytes += &part == parts.data() ? 0 : part.bytes;
  weights_.emplace(name, std::move(weight));
}

void Assembly::excuse_zeros(const std::string& name) {
  const auto found = rest_.find(name);
  if (found == rest_.end() || found->second.shape.rank() != 1) return;
  const std::vector<float> values = read_floats(found->second, 0, found->second.shape[0]);
  if (std::ranges::count(values, 0.0F) == std::ssize(values))
    weights_.emplace(name, StoredWeight{.tensor = take(name), .is_optional = true});
}

StoredWeights Assembly::finish() && {
  weights_.merge(plain_weights(std::move(rest_)));
  return std::move(weights_);
}

void reject_form(const StoredTensor& tensor) {
  fail(ErrorCode::bad_file,
       "{}: \"{:.200}\" is {:.20} {}, which does not fit the quantization_config and the tensors beside it",
       tensor.file->path().string(), tensor.name, tensor.type_name, to_string(tensor.shape));
}

void require_form(const StoredTensor& tensor, ElementType type, const Shape& shape) {
  if (tensor.type != type || tensor.shape != shape) reject_form(tensor);
}

std::vector<float> read_floats(const StoredTensor& tensor, std::int64_t first, std::int64_t count) {
  const ElementType type = tensor.type.value_or(ElementType::u8);
  if (type != ElementType::f32 && type != ElementType::f16 && type != ElementType::bf16) reject_form(tensor);
  std::vector<std::byte> stored(storage_size(type, count));
  tensor.read_bytes(storage_size(type, first), stored);
  std::vector<float> values(count);
  tensor::convert_elements(stored.data(), type, reinterpret_cast<std::byte*>(values.data()), ElementType::f32, 0,
                           count);
  return values;
}

std::int64_t span_within(std::int64_t group, std::int64_t depth, const StoredTensor& owner) {
  constexpr std::int64_t least = 32;
  if (group >= depth) return 0;
  if (group % least != 0) {
    fail(ErrorCode::unsupported,
         "{}: \"{:.200}\" has a scale for each {} weights, which is not supported; Ingot supports multiples of {}",
         owner.file->path().string(), owner.name, group, least);
  }
  return group & -group;
}

}  // namespace ingot::io
