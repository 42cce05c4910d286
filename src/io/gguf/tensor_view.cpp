#include "io/gguf/tensor_view.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "tensor/conversion.hpp"

namespace ingot::gguf {
namespace {

constexpr std::uint32_t f32_type = 0;

/// Reads any bytes through a reader of whole units.
template <class ReadUnits>
auto by_whole_units(std::int64_t unit, const ReadUnits& read_units) {
  return [=](std::uint64_t offset, std::span<std::byte> bytes) {
    const auto start = static_cast<std::int64_t>(offset);
    const std::int64_t count = divide_up(start + std::ssize(bytes), unit) - start / unit;
    if (start % unit == 0 && count * unit == std::ssize(bytes)) {
      read_units(start / unit, bytes);
      return;
    }
    std::vector<std::byte> whole(count * unit);
    read_units(start / unit, std::span{whole});
    std::copy_n(whole.begin() + start % unit, bytes.size(), bytes.begin());
  };
}

}  // namespace

TensorView::TensorView(const Entry& entry)
    : described_{entry.tensor},
      type_{entry.type},
      read_{[file = entry.tensor.file, start = entry.tensor.offset](std::uint64_t offset, std::span<std::byte> bytes) {
        file->read(start + offset, bytes);
      }} {}

void TensorView::reject_shape() const {
  fail(ErrorCode::bad_file, "{}: \"{}\" is {} {}, which does not fit the model's settings",
       described_.file->path().string(), described_.name, type_->name, to_string(shape()));
}

std::int64_t TensorView::bytes_of(std::int64_t elements) const {
  if (elements % type_->weights != 0) reject_shape();
  return elements / type_->weights * type_->bytes;
}

TensorView TensorView::reshaped(const Shape& new_shape) const {
  if (new_shape.count() != shape().count() || (!type_->element && new_shape[-1] != shape()[-1])) reject_shape();
  TensorView view = *this;
  view.described_.shape = new_shape;
  return view;
}

TensorView TensorView::part(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count <= 0 || count > shape()[0] - first) reject_shape();
  const std::int64_t unit = bytes_of(shape().count() / shape()[0]);
  TensorView view = *this;
  view.described_.shape = shape().with(0, count);
  view.described_.offset += first * unit;
  view.described_.bytes = count * unit;
  view.read_ = [read = read_, start = first * unit](std::uint64_t offset, std::span<std::byte> bytes) {
    read(start + offset, bytes);
  };
  return view;
}

TensorView TensorView::reordered(const Order& order) const {
  const std::int64_t unit = bytes_of(shape().count() / shape()[0]);
  TensorView view = *this;
  view.read_ = by_whole_units(unit, [=, read = read_](std::int64_t first, std::span<std::byte> bytes) {
    for (std::int64_t i = 0; i * unit < std::ssize(bytes); ++i)
      read(order(first + i) * unit, bytes.subspan(i * unit, unit));
  });
  return view;
}

TensorView TensorView::with_columns_reordered(const Order& order) const {
  const std::int64_t depth = shape()[-1];
  TensorView view = *this;
  if (!type_->element) {  // Its blocks must stay whole.
    view.column_order_.resize(depth);
    for (std::int64_t i = 0; i < depth; ++i) view.column_order_[order(i)] = static_cast<std::int32_t>(i);
    return view;
  }
  const std::int64_t size = type_->bytes;
  view.read_ = by_whole_units(depth * size, [=, read = read_](std::int64_t first, std::span<std::byte> bytes) {
    std::vector<std::byte> stored(bytes.size());
    read(first * depth * size, stored);
    for (std::int64_t i = 0; i * size < std::ssize(bytes); ++i) {
      std::memcpy(&bytes[i * size], &stored[(i - i % depth + order(i % depth)) * size], size);
    }
  });
  return view;
}

TensorView TensorView::alternating_with(const TensorView& other, bool by_elements) const {
  const int axis = by_elements ? -1 : -2;
  if (other.shape() != shape() || shape().rank() < -axis) other.reject_shape();
  if (other.type_ != type_) {
    fail(ErrorCode::unsupported, R"({}: "{}" is {} and "{}" is {}, but this model's must have one type)",
         described_.file->path().string(), described_.name, type_->name, other.described_.name, other.type_->name);
  }
  const std::int64_t unit = bytes_of(by_elements ? 1 : shape()[-1]);
  TensorView view = *this;
  view.described_.shape = shape().with(axis, 2 * shape()[axis]);
  view.described_.bytes *= 2;
  view.read_ = by_whole_units(
      2 * unit, [unit, sides = std::array{read_, other.read_}](std::int64_t first, std::span<std::byte> bytes) {
        std::vector<std::byte> own(bytes.size() / 2);
        for (std::int64_t side = 0; side < 2; ++side) {
          sides[side](first * unit, own);
          for (std::int64_t i = 0; i < std::ssize(own); i += unit)
            std::copy_n(&own[i], unit, &bytes[2 * i + side * unit]);
        }
      });
  return view;
}

TensorView TensorView::changed(float (*change)(float)) const {
  if (!type_->element) reject_shape();
  TensorView view = *this;
  view.type_ = &supported_type(f32_type, "");
  view.described_.type = ElementType::f32;
  view.described_.type_name = view.type_->name;
  view.described_.bytes = shape().count() * sizeof(float);
  view.read_ = by_whole_units(sizeof(float), [change, read = read_, size = type_->bytes, type = *type_->element](
                                                 std::int64_t first, std::span<std::byte> bytes) {
    std::vector<float> floats(bytes.size() / sizeof(float));
    std::vector<std::byte> stored(floats.size() * size);
    read(first * size, stored);
    tensor::convert_elements(stored.data(), type, reinterpret_cast<std::byte*>(floats.data()), ElementType::f32, 0,
                             std::ssize(floats));
    std::ranges::transform(floats, floats.begin(), change);
    std::ranges::copy(std::as_bytes(std::span{floats}), bytes.begin());
  });
  return view;
}

std::vector<float> TensorView::values() const {
  constexpr std::int64_t most = 4096;
  if (shape().count() > most) reject_shape();
  std::vector<float> all(shape().count());
  changed([](float value) { return value; }).read_(0, std::as_writable_bytes(std::span{all}));
  return all;
}

io::StoredWeight TensorView::weight() const {
  io::StoredTensor tensor = described_;
  tensor.rearranged = read_;
  if (type_->element) return {.tensor = std::move(tensor), .rows_are_outputs = true};
  const std::int64_t depth = shape()[-1];
  const auto read = [depth, read = read_, type = type_, row_bytes = bytes_of(depth)](std::int64_t first,
                                                                                     std::int64_t count) {
    std::vector<std::byte> rows(count * row_bytes);
    read(first * row_bytes, rows);
    return read_blocks(*type, rows, depth);
  };
  if (shape().rank() > 3) reject_shape();
  return io::quantized_weight(
      std::move(tensor),
      {.shape = shape(), .layout = {type_->code, depth}, .read = read, .column_order = column_order_});
}

}  // namespace ingot::gguf
