// A file's tensors under Hugging Face's names, with what the converter did to them undone. A tensor that has no such
// name keeps its own, so that the loader refuses it by that.
#include <algorithm>
#include <cmath>

#include "io/gguf/keys.hpp"
#include "io/gguf/model.hpp"
#include "io/gguf/names.hpp"
#include "io/gguf/tensor_view.hpp"

namespace ingot::gguf {
namespace {

class WeightMapper {
 public:
  explicit WeightMapper(const File& file)
      : file_{file}, architecture_{architecture_of(file)}, config_(config_of(file)) {}

  io::StoredWeights map() && {
    for (const auto& [name, entry] : file_.tensors()) {
      const TensorName parsed = TensorName::parse(name);
      // The config has the factors of RoPE, and the layers after the last only draft tokens.
      const bool drafts =
          parsed.layer >= size("num_hidden_layers") && parsed.layer < Keys{file_, architecture_}.size("block_count");
      if (!drafts && !name.starts_with("rope_f")) add_or_split(parsed, TensorView{entry});
    }
    return std::move(weights_);
  }

 private:
  std::int64_t size(const char* key) const { return config_.value(key, std::int64_t{0}); }

  bool is(std::initializer_list<std::string_view> names) const { return std::ranges::count(names, architecture_) > 0; }
  bool is_qwen3_5() const { return is({"qwen35", "qwen35moe"}); }

  bool is_recurrent(const TensorName& name) const {
    return is_qwen3_5() && file_.tensors().contains(name.with_stem("ssm_a", "").in_file());
  }

  /// Parts of the first axis. The last takes what is left.
  void split(const TensorName& name, const TensorView& view,
             std::initializer_list<std::pair<std::string_view, std::int64_t>> parts) {
    std::int64_t first = 0;
    for (const auto& part : parts) {
      const std::int64_t count = &part + 1 == parts.end() ? view.shape()[0] - first : part.second;
      add(name.with_stem(part.first, name.suffix), view.part(first, count));
      first += count;
    }
  }

  void add_or_split(const TensorName& name, const TensorView& view) {
    const std::int64_t rows = view.shape()[0];
    if (name.stem == "attn_qkv" && !is({"gpt2", "phi3"}) && !is_recurrent(name)) {
      const std::int64_t keys = is({"bert"}) ? rows / 3 : size("num_key_value_heads") * size("head_dim");
      split(name, view, {{"attn_q", rows - std::min(keys, rows) * 2}, {"attn_k", keys}, {"attn_v", 0}});
    } else if (name.stem == "attn_qkv_gate") {
      split(name, view, {{"attn_qkv", rows - value_channels()}, {"attn_gate", 0}});
    } else if (name.stem == "ssm_beta_alpha") {
      split(name, view, {{"ssm_beta", rows / 2}, {"ssm_alpha", 0}});
    } else if (is({"gpt-oss"}) && (name.stem == "ffn_gate_exps" || name.stem == "ffn_up_exps")) {
      const auto up = file_.tensors().find(name.with_stem("ffn_up_exps", name.suffix).in_file());
      if (name.stem == "ffn_up_exps" || up == file_.tensors().end()) return;
      add(name, view.alternating_with(TensorView{up->second}, /*by_elements=*/name.suffix == "bias"));
    } else {
      add(name, view);
    }
  }

  void add(const TensorName& name, const TensorView& view) {
    const std::string own = hugging_face_name(architecture_, name);
    const std::size_t number = own.find('#');
    if (number == std::string::npos) {
      insert(own, restored(name, view));
      return;
    }
    const Shape& shape = view.shape();
    if (shape.rank() != 3 || shape[0] != size("num_experts")) view.reject_shape();
    for (std::int64_t expert = 0; expert < shape[0]; ++expert) {
      insert(std::string{own}.replace(number, 1, std::to_string(expert)),
             view.part(expert, 1).reshaped({shape[1], shape[2]}));
    }
  }

  void insert(const std::string& name, const TensorView& view) {
    if (weights_.size() == io::max_tensors) {
      fail(ErrorCode::bad_file, "{}: with each expert's, the model has more than {} tensors", file_.path().string(),
           io::max_tensors);
    }
    if (!weights_.emplace(name, view.weight()).second) {
      fail(ErrorCode::bad_file, "{}: two tensors stand for \"{:.200}\"", file_.path().string(), name);
    }
  }

  TensorView restored(const TensorName& name, TensorView view) const {
    const std::string_view stem = name.stem;
    if (is({"llama", "mistral3", "granite", "granitemoe", "smollm3"}) && (stem == "attn_q" || stem == "attn_k")) {
      return with_halves_apart(view);
    }
    if (is_recurrent(name)) view = with_heads_grouped(stem, view);
    if (stem.ends_with("norm") && stem != "ssm_norm" && (is({"gemma3"}) || is_qwen3_5())) {
      return view.changed([](float gain) { return gain - 1; });
    }
    if (stem == "ssm_a") return view.changed([](float speed) { return std::log(-speed); });
    const Shape shape = view.shape();
    if ((stem == "ssm_conv1d" || stem == "shortconv.conv") && shape.rank() == 2)
      return view.reshaped({shape[0], 1, shape[1]});
    const bool is_matrix = stem == "ffn_gate_inp_shexp" || stem == "token_types" || stem == "cls.output";
    return is_matrix && name.suffix == "weight" && shape.rank() == 1 ? view.reshaped({1, shape[0]}) : view;
  }

  /// The file has the two elements that RoPE turns together side by side, and Hugging Face half a head apart.
  TensorView with_halves_apart(const TensorView& view) const {
    const std::int64_t head = size("head_dim");
    if (head == 0 || head % 2 != 0 || view.shape()[0] % head != 0) view.reject_shape();
    return view.reordered(
        [head](std::int64_t row) { return row - row % head + row % (head / 2) * 2 + row % head / (head / 2); });
  }

  std::int64_t value_channels() const { return size("linear_num_value_heads") * size("linear_value_head_dim"); }

  /// The file has one value head of each key head in turn, and Hugging Face all of a key head's together.
  TensorView with_heads_grouped(std::string_view stem, const TensorView& view) const {
    const std::int64_t heads = size("linear_num_value_heads");
    const std::int64_t key_heads = size("linear_num_key_heads");
    const bool has_channels = stem == "attn_qkv" || stem == "attn_gate" || stem == "ssm_conv1d" || stem == "ssm_out";
    const bool has_heads = stem == "ssm_alpha" || stem == "ssm_beta" || stem == "ssm_a" || stem == "ssm_dt";
    if (heads == key_heads || !(has_channels || has_heads)) return view;
    const std::int64_t head = has_channels ? size("linear_value_head_dim") : 1;
    const std::int64_t start = view.shape()[stem == "ssm_out" ? -1 : 0] - heads * head;  // After the queries and keys.
    if (key_heads == 0 || heads % key_heads != 0 || head == 0 || start < 0) view.reject_shape();
    const auto order = [=, sharing = heads / key_heads](std::int64_t place) {
      if (place < start) return place;
      const std::int64_t own = (place - start) / head;
      return start + (own % sharing * key_heads + own / sharing) * head + (place - start) % head;
    };
    return stem == "ssm_out" ? view.with_columns_reordered(order) : view.reordered(order);
  }

  const File& file_;
  std::string architecture_;
  io::Json config_;
  io::StoredWeights weights_;
};

}  // namespace

io::StoredWeights weights_of(const File& file) { return WeightMapper{file}.map(); }

}  // namespace ingot::gguf
