#include "ops/gpu/cuda/cublaslt.hpp"

#include <cublasLt.h>

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <type_traits>

#include "base/fail.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/library_call.hpp"
#include "runtime/cuda/shared_library.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu::cublaslt {
namespace {

struct Api {
  cuda::SharedLibrary library = cuda::SharedLibrary::of_toolkit("cuBLASLt", "libcublasLt", "INGOT_CUBLASLT_LIBRARY");
  INGOT_ENTRY_POINT(version, cublasLtGetVersion);
  INGOT_ENTRY_POINT(status_name, cublasLtGetStatusName);
  INGOT_ENTRY_POINT(create, cublasLtCreate);
  INGOT_ENTRY_POINT(create_operation, cublasLtMatmulDescCreate);
  INGOT_ENTRY_POINT(set_operation, cublasLtMatmulDescSetAttribute);
  INGOT_ENTRY_POINT(destroy_operation, cublasLtMatmulDescDestroy);
  INGOT_ENTRY_POINT(create_layout, cublasLtMatrixLayoutCreate);
  INGOT_ENTRY_POINT(destroy_layout, cublasLtMatrixLayoutDestroy);
  INGOT_ENTRY_POINT(create_preference, cublasLtMatmulPreferenceCreate);
  INGOT_ENTRY_POINT(set_preference, cublasLtMatmulPreferenceSetAttribute);
  INGOT_ENTRY_POINT(destroy_preference, cublasLtMatmulPreferenceDestroy);
  INGOT_ENTRY_POINT(find_algorithms, cublasLtMatmulAlgoGetHeuristic);
  INGOT_ENTRY_POINT(multiply, cublasLtMatmul);
};

const Api& api() {
  static const Api* const opened = new Api;
  return *opened;
}

void check(cublasStatus_t status, Device device, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  ErrorCode code = ErrorCode::unsupported;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) code = ErrorCode::out_of_memory;
  if (status == CUBLAS_STATUS_EXECUTION_FAILED) code = ErrorCode::device_lost;
  fail(code, "{}: cuBLASLt could not {}: {}", device.id(), action, api().status_name(status));
}

/// The device's context is current. A handle is never destroyed, since that waits for the whole device.
cublasLtHandle_t handle_for(Device device) {
  struct Handles {
    std::mutex mutex;
    std::map<int, cublasLtHandle_t> by_ordinal;
  };
  static auto* const handles = new Handles;
  const std::scoped_lock lock{handles->mutex};
  cublasLtHandle_t& handle = handles->by_ordinal[device.ordinal()];
  if (!handle) {
    cublasLtHandle_t created = nullptr;
    check(api().create(&created), device, "start");
    handle = created;
  }
  return handle;
}

template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, cublasStatus_t (*)(Pointer)>;

/// What the library may assume of a tensor's address; unless it is told, that is the most.
std::uint32_t alignment_of(const Tensor& tensor) {
  constexpr std::uint64_t most = 256;
  const NativeBuffer place = tensor::storage_of(tensor).buffer().native();
  return 1U << std::countr_zero((reinterpret_cast<std::uintptr_t>(place.handle) + place.offset) | most);
}

/// cuBLASLt reads a row-major matrix as its transpose, so it is asked for the transpose of the result.
class Multiplication {
 public:
  explicit Multiplication(const Operands& operands)
      : device_{operands.out.device()},
        handle_{handle_for(device_)},
        // Unlike CUBLAS_COMPUTE_32F_FAST_TF32, this leaves f32 operands whole.
        operation_{make(api().create_operation, api().destroy_operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)},
        weights_{layout_of(operands.weights)},
        x_{layout_of(operands.x)},
        out_{layout_of(operands.out)},
        workspace_bytes_{tensor::storage_of(operands.workspace).bytes()} {
    const std::int32_t transposes = CUBLAS_OP_T;
    described(api().set_operation(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transposes, sizeof transposes));
  }

  bool choose_algorithm(const Operands& operands) {
    const auto preference = make(api().create_preference, api().destroy_preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      described(api().set_preference(preference.get(), attribute, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes_);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(operands.weights));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(operands.x));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(operands.addend ? operands.addend : operands.out));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(operands.out));
    int found = 0;
    const cublasStatus_t status = api().find_algorithms(handle_, operation_.get(), weights_.get(), x_.get(), out_.get(),
                                                        out_.get(), preference.get(), 1, &choice_, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, device_, "choose an algorithm");
    return found > 0;
  }

  void enqueue(const cuda::LibraryCall& call) const {
    void* const x = call.buffers[0];
    void* const weights = call.buffers[1];
    void* const addend = call.buffers[2];
    void* const out = call.buffers[3];
    const float alpha = 1;
    const float beta = addend ? 1 : 0;
    check(api().multiply(handle_, operation_.get(), &alpha, weights, weights_.get(), x, x_.get(), &beta,
                         addend ? addend : out, out_.get(), out, out_.get(), &choice_.algo, call.buffers[4],
                         workspace_bytes_, static_cast<cudaStream_t>(call.stream)),
          device_, "multiply");
  }

 private:
  void described(cublasStatus_t status) const { check(status, device_, "describe a product"); }

  template <class Pointer, class... Arguments>
  Owned<Pointer> make(cublasStatus_t (*create)(Pointer*, Arguments...), cublasStatus_t (*destroy)(Pointer),
                      std::type_identity_t<Arguments>... arguments) const {
    Pointer created = nullptr;
    described(create(&created, arguments...));
    return {created, destroy};
  }

  Owned<cublasLtMatrixLayout_t> layout_of(const Tensor& matrix) const {
    const std::int64_t width = matrix.shape()[-1];
    return make(api().create_layout, api().destroy_layout,
                matrix.type() == ElementType::bf16 ? CUDA_R_16BF : CUDA_R_32F, width, row_count(matrix.shape()), width);
  }

  Device device_;
  cublasLtHandle_t handle_;
  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> weights_;
  Owned<cublasLtMatrixLayout_t> x_;
  Owned<cublasLtMatrixLayout_t> out_;
  std::uint64_t workspace_bytes_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

std::string load(Device device) {
  const std::size_t version = api().version();
  const cuda::ContextScope scope{device};
  const cuda::RelaxedMode mode;
  handle_for(device);
  return fmt::format("cuBLASLt {}", version);
}

std::optional<Kernel> product_kernel(const Operands& operands) {
  using enum runtime::Argument;
  const Device device = operands.out.device();
  const cuda::ContextScope scope{device};
  const cuda::RelaxedMode mode;
  const auto multiplication = std::make_shared<Multiplication>(operands);
  if (!multiplication->choose_algorithm(operands)) return std::nullopt;
  return cuda::kernel_for_call(device, "cublaslt_product", {in, in, in, out, out},
                               [multiplication](const cuda::LibraryCall& call) { multiplication->enqueue(call); });
}

}  // namespace ingot::gpu::cublaslt
