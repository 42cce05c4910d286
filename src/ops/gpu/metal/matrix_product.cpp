#include "ops/gpu/metal/matrix_product.hpp"

#include "base/fail.hpp"
#include "matrix_product.kernel.hpp"
#include "ops/gpu/few_rows.hpp"
#include "ops/gpu/metal/matrix_tiles.h"
#include "ops/gpu/products.hpp"
#include "ops/gpu/samples.hpp"
#include "simd_products.kernel.hpp"
#include "tensor/axes.hpp"

namespace ingot::gpu {
namespace {

constexpr std::int64_t columns_of_group(std::int64_t threads) {
  return threads / subgroup_threads * MATRIX_STRIP_COLUMNS;
}

bool has_matrices(Device device) {
  const auto& metal = device.capabilities().metal;
  return metal && metal->supports(MetalFamily::apple7);
}

class MatrixProduct final : public Tuning {
 public:
  explicit MatrixProduct(ElementType type)
      : Tuning{fmt::format("product of SIMD-group matrices in {}", to_string(type)), f32_tolerance}, type_{type} {}

  bool suits(const ops::Node& node) const override {
    return has_matrices(node.device()) && is_aligned_product(node, type_) &&
           row_count(node.inputs_of<ops::Linear>().x.shape()) > most_vector_rows;
  }

  std::string load(Device device) const override { return load_file(device, matrix_product_kernels(), type_); }

  void lower(const Replacement& replacement, Steps& steps) const override {
    Products products{replacement.node};
    const SizedKernel kernel = find_kernel(products.x.device(), matrix_product_kernels(), "multiply_matrices", type_);
    products.launch(steps, kernel, products.divide(MATRIX_BAND_ROWS, columns_of_group(kernel.threads)));
  }

  /// A whole tile along each axis, and the start of another.
  std::vector<Tensor> sample(Samples& samples) const override {
    return samples.products(MATRIX_BAND_ROWS + 1, MATRIX_DEPTH + chunk_elements(type_),
                            columns_of_group(usual_threads) + 1, type_);
  }

 private:
  ElementType type_;
};

}  // namespace

std::vector<const Tuning*> new_metal_tunings() {
  const MatrixUnits units{"SIMD-group matrices", &simd_products_kernels(), has_matrices, ElementType::f32, 1};
  return {new MatrixProduct{ElementType::bf16}, new MatrixProduct{ElementType::f32},
          new_few_rows_product(units, /*is_quantized=*/false), new_few_rows_product(units, /*is_quantized=*/true)};
}

}  // namespace ingot::gpu
