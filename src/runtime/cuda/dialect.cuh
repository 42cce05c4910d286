// The CUDA form of docs/kernels.md, for nvcc and NVRTC alike. It includes nothing, since NVRTC has no headers.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;

#ifndef INFINITY
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#endif

#define INGOT_FP64 1
#define INGOT_SUBGROUP_SIZE 32
#define INGOT_FUNCTION [[maybe_unused]] static __device__ __forceinline__
#define INGOT_UNROLL _Pragma("unroll")
#define INGOT_DEVICE_PTR(type) type*
#define INGOT_CONSTANT_PTR(type) ingot_const<type>*
#define INGOT_SHARED_PTR(type) type*
#define INGOT_PRIVATE_PTR(type) type*

template <class T>
using ingot_const = const T;

// Ingot's own files may undefine these two and define them anew, for the kernels that follow.

// Such as __launch_bounds__(128, 4).
#define INGOT_CUDA_BOUNDS
// The bytes of `extern __shared__` memory that each launch gets, which may pass 48 KiB. A plain decimal number.
#define INGOT_CUDA_DYNAMIC_SHARED 0

// Signatures. A kernel's symbol is ingot_KINDS_BYTES_NAME, with a letter for each buffer and the dynamic shared bytes,
// so that loading it reads no device memory. Buffers may overlap, so only constant ones are __restrict__.

#define INGOT_IN(type, name) (i, const type* name)
#define INGOT_OUT(type, name) (o, type* name)
#define INGOT_CONSTANT(type, name) (c, const type* __restrict__ name)
#define INGOT_KIND(kind, declaration) kind
#define INGOT_DECLARATION(kind, declaration) declaration

#define INGOT_PASTE_NOW(a, b) a##b
#define INGOT_PASTE(a, b) INGOT_PASTE_NOW(a, b)
#define INGOT_LIST(...) __VA_ARGS__

#define INGOT_FOLD_1(join, f, first) f first
#define INGOT_FOLD_2(join, f, first, ...) join(f first, INGOT_FOLD_1(join, f, __VA_ARGS__))
#define INGOT_FOLD_3(join, f, first, ...) join(f first, INGOT_FOLD_2(join, f, __VA_ARGS__))
#define INGOT_FOLD_4(join, f, first, ...) join(f first, INGOT_FOLD_3(join, f, __VA_ARGS__))
#define INGOT_FOLD_5(join, f, first, ...) join(f first, INGOT_FOLD_4(join, f, __VA_ARGS__))
#define INGOT_FOLD_6(join, f, first, ...) join(f first, INGOT_FOLD_5(join, f, __VA_ARGS__))
#define INGOT_FOLD_7(join, f, first, ...) join(f first, INGOT_FOLD_6(join, f, __VA_ARGS__))
#define INGOT_FOLD_8(join, f, first, ...) join(f first, INGOT_FOLD_7(join, f, __VA_ARGS__))
#define INGOT_FOLD_9(join, f, first, ...) join(f first, INGOT_FOLD_8(join, f, __VA_ARGS__))
#define INGOT_FOLD_10(join, f, first, ...) join(f first, INGOT_FOLD_9(join, f, __VA_ARGS__))
#define INGOT_FOLD_11(join, f, first, ...) join(f first, INGOT_FOLD_10(join, f, __VA_ARGS__))
#define INGOT_FOLD_12(join, f, first, ...) join(f first, INGOT_FOLD_11(join, f, __VA_ARGS__))
#define INGOT_FOLD_13(join, f, first, ...) join(f first, INGOT_FOLD_12(join, f, __VA_ARGS__))
#define INGOT_FOLD_14(join, f, first, ...) join(f first, INGOT_FOLD_13(join, f, __VA_ARGS__))
#define INGOT_FOLD_15(join, f, first, ...) join(f first, INGOT_FOLD_14(join, f, __VA_ARGS__))
#define INGOT_FOLD_16(join, f, first, ...) join(f first, INGOT_FOLD_15(join, f, __VA_ARGS__))
#define INGOT_SEVENTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define INGOT_COUNT(...) INGOT_SEVENTEENTH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define INGOT_FOLD_OF(count) INGOT_FOLD_##count
#define INGOT_FOLD_FOR(count) INGOT_FOLD_OF(count)
#define INGOT_FOLD(join, f, ...) INGOT_FOLD_FOR(INGOT_COUNT(__VA_ARGS__))(join, f, __VA_ARGS__)

#define INGOT_SYMBOL_OF(kinds, bytes, suffix) ingot_##kinds##_##bytes##suffix
#define INGOT_SYMBOL(kinds, bytes, suffix) INGOT_SYMBOL_OF(kinds, bytes, suffix)

// It spares each thread a copy of parameters whose address is taken, and exists from sm_70 on.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define INGOT_IN_PLACE
#else
#define INGOT_IN_PLACE __grid_constant__
#endif

// The names of the enumerators are what the compiler reports when a rule is broken.
#define INGOT_OPEN_KERNEL(suffix, Parameters, p, ...)                                                    \
  extern "C" __global__ void INGOT_CUDA_BOUNDS                                                           \
  INGOT_SYMBOL(INGOT_FOLD(INGOT_PASTE, INGOT_KIND, __VA_ARGS__), INGOT_CUDA_DYNAMIC_SHARED, suffix)(     \
      const INGOT_IN_PLACE Parameters p, INGOT_FOLD(INGOT_LIST, INGOT_DECLARATION, __VA_ARGS__)) {       \
    static_assert(sizeof(Parameters) <= 256, "a kernel's parameters have at most 256 bytes");            \
    enum { only_in_the_body_of_a_kernel };

#define INGOT_KERNEL(name, ...) INGOT_OPEN_KERNEL(_kernel_##name, __VA_ARGS__)
#define INGOT_GROUP_KERNEL(name, ...) \
  INGOT_OPEN_KERNEL(_kernel_##name, __VA_ARGS__) enum { only_in_an_INGOT_GROUP_KERNEL };
#define INGOT_END }

// Threads and groups.

template <int axis, class Axes>
static __device__ __forceinline__ uint32_t ingot_along(Axes axes) {
  static_assert(axis >= 0 && axis <= 2, "an axis is 0, 1 or 2");
  return axis == 0 ? axes.x : axis == 1 ? axes.y : axes.z;
}

#define INGOT_ALONG(axis, axes) ingot_along<(axis) + only_in_the_body_of_a_kernel>(::axes)
#define local_id(axis) INGOT_ALONG(axis, threadIdx)
#define group_id(axis) INGOT_ALONG(axis, blockIdx)
#define group_size(axis) INGOT_ALONG(axis, blockDim)
#define group_count(axis) INGOT_ALONG(axis, gridDim)
#define global_id(axis) (group_id(axis) * group_size(axis) + local_id(axis))
#define local_index() (local_id(0) + group_size(0) * (local_id(1) + group_size(1) * local_id(2)))

#define INGOT_IN_GROUP(call) (static_cast<void>(only_in_an_INGOT_GROUP_KERNEL), call)
#define INGOT_SHARED(type, name, count) __shared__ type name[(count) + only_in_an_INGOT_GROUP_KERNEL]
#define group_barrier() INGOT_IN_GROUP(__syncthreads())

// Subgroups are warps. A reduction combines lanes 16 apart, then 8, 4, 2 and 1, which leaves the same bits in all.

#define INGOT_ALL_LANES 0xFFFFFFFFU
#define INGOT_DEFINE_REDUCTION(name, type, combine)                              \
  INGOT_FUNCTION type name(type value) {                                         \
    INGOT_UNROLL for (int distance = 16; distance > 0; distance /= 2) {          \
      value = combine(value, __shfl_xor_sync(INGOT_ALL_LANES, value, distance)); \
    }                                                                            \
    return value;                                                                \
  }
#define INGOT_ADD(a, b) ((a) + (b))
// Unlike +, __fadd_rn is never fused with the product before it, which would round each lane differently.
INGOT_DEFINE_REDUCTION(ingot_sum, float, __fadd_rn)
INGOT_DEFINE_REDUCTION(ingot_max, float, fmaxf)
INGOT_DEFINE_REDUCTION(ingot_sum_uint, uint32_t, INGOT_ADD)

#define subgroup_sum(x) INGOT_IN_GROUP(ingot_sum(x))
#define subgroup_max(x) INGOT_IN_GROUP(ingot_max(x))
#define subgroup_sum_int(x) INGOT_IN_GROUP((int32_t)ingot_sum_uint((uint32_t)(int32_t)(x)))
#define subgroup_shuffle(x, lane) INGOT_IN_GROUP(__shfl_sync(INGOT_ALL_LANES, (float)(x), (int)(lane)))
#define subgroup_shuffle_int(x, lane) INGOT_IN_GROUP(__shfl_sync(INGOT_ALL_LANES, (int32_t)(x), (int)(lane)))

// Atomics.

#define INGOT_DEFINE_ATOMIC(name, type, builtin) \
  INGOT_FUNCTION type name(type* pointer, type value) { return builtin(pointer, value); }
INGOT_DEFINE_ATOMIC(atomic_add_int, int32_t, atomicAdd)
INGOT_DEFINE_ATOMIC(atomic_add_uint, uint32_t, atomicAdd)
INGOT_DEFINE_ATOMIC(atomic_add_float, float, atomicAdd)
INGOT_DEFINE_ATOMIC(atomic_min_int, int32_t, atomicMin)
INGOT_DEFINE_ATOMIC(atomic_min_uint, uint32_t, atomicMin)
INGOT_DEFINE_ATOMIC(atomic_max_int, int32_t, atomicMax)
INGOT_DEFINE_ATOMIC(atomic_max_uint, uint32_t, atomicMax)
INGOT_DEFINE_ATOMIC(shared_atomic_add_int, int32_t, atomicAdd)
INGOT_DEFINE_ATOMIC(shared_atomic_add_uint, uint32_t, atomicAdd)
INGOT_DEFINE_ATOMIC(shared_atomic_add_float, float, atomicAdd)

INGOT_FUNCTION uint32_t atomic_compare_exchange_uint(uint32_t* pointer, uint32_t expected, uint32_t value) {
  return atomicCAS(pointer, expected, value);
}

// Loads and bits.

INGOT_FUNCTION float4 load_float4(const void* pointer) { return *static_cast<const float4*>(pointer); }
INGOT_FUNCTION uint4 load_uint4(const void* pointer) { return *static_cast<const uint4*>(pointer); }
INGOT_FUNCTION float float_from_bits(uint32_t bits) { return __uint_as_float(bits); }
INGOT_FUNCTION uint32_t bits_from_float(float x) { return __float_as_uint(x); }
