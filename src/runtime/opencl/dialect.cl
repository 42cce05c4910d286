// The OpenCL C 1.2 form of docs/kernels.md. INGOT_LARGEST_GROUP, and perhaps INGOT_FP64, are defined before it.
#ifdef INGOT_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;

#define INGOT_SUBGROUP_SIZE 32
// PoCL crashes on a function that is left out of line with a shared array folded into it.
#define INGOT_FUNCTION static inline __attribute__((always_inline))
#define INGOT_UNROLL _Pragma("unroll")
#define INGOT_DEVICE_PTR(type) __global type*
#define INGOT_CONSTANT_PTR(type) __constant type*
#define INGOT_SHARED_PTR(type) __local type*
#define INGOT_PRIVATE_PTR(type) __private type*

// Signatures. A buffer is a pointer and an offset in bytes, since the alignment of sub-buffers varies by device. The
// offsets share the last argument, since each argument adds to the cost of a launch.

#define INGOT_IN(type, name) (__global const, type, name)
#define INGOT_OUT(type, name) (__global, type, name)
#define INGOT_CONSTANT(type, name) (__constant, type, name)
#define INGOT_ARGUMENT(space, type, name) space uchar* ingot_base_##name INGOT_LATE_COMMA
#define INGOT_OFFSET(space, type, name) ulong of_##name;
#define INGOT_POINTER(space, type, name) space type* name = (space type*)(ingot_base_##name + ingot_offsets.of_##name);

// OpenCL C has no variadic macros, so the backend takes out the commas between a kernel's buffers, which leaves
// (space, type, name)(space, type, name). Two macros walk along that by turns, since neither may expand to itself, and
// INGOT_EACH makes the one that is left over an empty one.
#define INGOT_ARGUMENTS_A(space, type, name) INGOT_ARGUMENT(space, type, name) INGOT_ARGUMENTS_B
#define INGOT_ARGUMENTS_B(space, type, name) INGOT_ARGUMENT(space, type, name) INGOT_ARGUMENTS_A
#define INGOT_ARGUMENTS_A_END
#define INGOT_ARGUMENTS_B_END
#define INGOT_OFFSETS_A(space, type, name) INGOT_OFFSET(space, type, name) INGOT_OFFSETS_B
#define INGOT_OFFSETS_B(space, type, name) INGOT_OFFSET(space, type, name) INGOT_OFFSETS_A
#define INGOT_OFFSETS_A_END
#define INGOT_OFFSETS_B_END
#define INGOT_POINTERS_A(space, type, name) INGOT_POINTER(space, type, name) INGOT_POINTERS_B
#define INGOT_POINTERS_B(space, type, name) INGOT_POINTER(space, type, name) INGOT_POINTERS_A
#define INGOT_POINTERS_A_END
#define INGOT_POINTERS_B_END
#define INGOT_EACH(walk) INGOT_END_WALK(walk)
#define INGOT_END_WALK(walk) walk##_END

// It becomes a comma only after it has passed INGOT_END_WALK, whose argument it would split.
#define INGOT_LATE_COMMA INGOT_COMMA INGOT_NOTHING()()
#define INGOT_COMMA() ,
#define INGOT_NOTHING()

// OpenCL does not tell the size of an argument, so an empty kernel, never launched, has it as its group size. The names
// of the enumerators and arrays are what the compiler reports when a rule is broken.
#define INGOT_OPEN_KERNEL(symbol, size_symbol, Offsets, Parameters, p, buffers)                           \
  __kernel __attribute__((reqd_work_group_size(sizeof(Parameters), 1, 1))) void size_symbol(void) {       \
    typedef char parameters_have_at_most_256_bytes[sizeof(Parameters) <= 256 ? 1 : -1];                   \
  }                                                                                                       \
  typedef struct { INGOT_EACH(INGOT_OFFSETS_A buffers) } Offsets;                                         \
  __kernel void symbol(const Parameters p, INGOT_EACH(INGOT_ARGUMENTS_A buffers) Offsets ingot_offsets) { \
    enum { only_in_the_body_of_a_kernel };                                                                \
    INGOT_EACH(INGOT_POINTERS_A buffers)
#define INGOT_OPEN_GROUP                  \
  enum { only_in_an_INGOT_GROUP_KERNEL }; \
  __local uint ingot_exchange[INGOT_EXCHANGE_WORDS];

#define INGOT_KERNEL(name, Parameters, p, buffers) \
  INGOT_OPEN_KERNEL(ingot_kernel_##name, ingot_size_##name, ingot_offsets_##name, Parameters, p, buffers)
#define INGOT_GROUP_KERNEL(name, Parameters, p, buffers)                                                  \
  INGOT_OPEN_KERNEL(ingot_kernel_##name, ingot_size_##name, ingot_offsets_##name, Parameters, p, buffers) \
  INGOT_OPEN_GROUP
#define INGOT_END }

// Threads and groups.

INGOT_FUNCTION uint ingot_local_index(void) {
  return (uint)(get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)));
}

#define global_id(axis) ((uint)get_global_id((axis) + only_in_the_body_of_a_kernel))
#define local_id(axis) ((uint)get_local_id((axis) + only_in_the_body_of_a_kernel))
#define group_id(axis) ((uint)get_group_id((axis) + only_in_the_body_of_a_kernel))
#define group_size(axis) ((uint)get_local_size((axis) + only_in_the_body_of_a_kernel))
#define group_count(axis) ((uint)get_num_groups((axis) + only_in_the_body_of_a_kernel))
#define local_index() (ingot_local_index() + only_in_the_body_of_a_kernel)

#define INGOT_SHARED(type, name, count) __local type name[(count) + only_in_an_INGOT_GROUP_KERNEL]
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE | only_in_an_INGOT_GROUP_KERNEL)

// Subgroups. The exchange has a word for each thread, rounded up to whole subgroups, then one for each subgroup's
// result. Each part is written on one side of a barrier and read on the other, so calls can follow one another.

#define INGOT_SUBGROUPS ((INGOT_LARGEST_GROUP + 31) / 32)
#define INGOT_EXCHANGE_WORDS (33 * INGOT_SUBGROUPS)

// Combines lanes 16 apart, then 8, 4, 2 and 1, as a reduction by shuffles does.
#define INGOT_DEFINE_REDUCTION(name, type, combine)                                                  \
  INGOT_FUNCTION type name(__local uint* exchange, type value) {                                     \
    const uint thread = ingot_local_index();                                                         \
    __local uint* result = exchange + 32 * INGOT_SUBGROUPS + thread / 32;                            \
    exchange[thread] = as_uint(value);                                                               \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
    if (thread % 32 == 0) {                                                                          \
      type##4 part[4];                                                                               \
      INGOT_UNROLL for (int i = 0; i < 4; ++i) {                                                     \
        part[i] = combine(as_##type##4(vload4(i, exchange + thread)),                                \
                          as_##type##4(vload4(i + 4, exchange + thread)));                           \
      }                                                                                              \
      const type##4 four = combine(combine(part[0], part[2]), combine(part[1], part[3]));            \
      *result = as_uint(combine(combine(four.x, four.z), combine(four.y, four.w)));                  \
    }                                                                                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
    return as_##type(*result);                                                                       \
  }
#define INGOT_ADD(a, b) ((a) + (b))
INGOT_DEFINE_REDUCTION(ingot_sum, float, INGOT_ADD)
INGOT_DEFINE_REDUCTION(ingot_max, float, fmax)
INGOT_DEFINE_REDUCTION(ingot_sum_uint, uint, INGOT_ADD)

INGOT_FUNCTION uint ingot_shuffle(__local uint* exchange, uint value, uint lane) {
  const uint thread = ingot_local_index();
  exchange[thread] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint other = exchange[thread / 32 * 32 + lane % 32];
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}

#define INGOT_EXCHANGE (only_in_an_INGOT_GROUP_KERNEL + ingot_exchange)
#define subgroup_sum(x) ingot_sum(INGOT_EXCHANGE, x)
#define subgroup_max(x) ingot_max(INGOT_EXCHANGE, x)
#define subgroup_sum_int(x) as_int(ingot_sum_uint(INGOT_EXCHANGE, as_uint((int)(x))))
#define subgroup_shuffle(x, lane) as_float(ingot_shuffle(INGOT_EXCHANGE, as_uint((float)(x)), lane))
#define subgroup_shuffle_int(x, lane) as_int(ingot_shuffle(INGOT_EXCHANGE, as_uint((int)(x)), lane))

// Atomics.

#define INGOT_DEFINE_ATOMIC(name, space, type, builtin) \
  INGOT_FUNCTION type name(space type* pointer, type value) { return builtin(pointer, value); }
INGOT_DEFINE_ATOMIC(atomic_add_int, __global, int, atomic_add)
INGOT_DEFINE_ATOMIC(atomic_add_uint, __global, uint, atomic_add)
INGOT_DEFINE_ATOMIC(atomic_min_int, __global, int, atomic_min)
INGOT_DEFINE_ATOMIC(atomic_min_uint, __global, uint, atomic_min)
INGOT_DEFINE_ATOMIC(atomic_max_int, __global, int, atomic_max)
INGOT_DEFINE_ATOMIC(atomic_max_uint, __global, uint, atomic_max)
INGOT_DEFINE_ATOMIC(shared_atomic_add_int, __local, int, atomic_add)
INGOT_DEFINE_ATOMIC(shared_atomic_add_uint, __local, uint, atomic_add)

INGOT_FUNCTION uint atomic_compare_exchange_uint(__global uint* pointer, uint expected, uint value) {
  return atomic_cmpxchg(pointer, expected, value);
}

// It starts from a guess, since a plain read would race, and compares bits, so that a NaN ends the loop too.
#define INGOT_DEFINE_FLOAT_ATOMIC(name, space)                                                    \
  INGOT_FUNCTION float name(space float* pointer, float value) {                                  \
    uint seen = 0;                                                                                \
    uint expected;                                                                                \
    do {                                                                                          \
      expected = seen;                                                                            \
      seen = atomic_cmpxchg((space uint*)pointer, expected, as_uint(as_float(expected) + value)); \
    } while (seen != expected);                                                                   \
    return as_float(seen);                                                                        \
  }
INGOT_DEFINE_FLOAT_ATOMIC(atomic_add_float, __global)
INGOT_DEFINE_FLOAT_ATOMIC(shared_atomic_add_float, __local)

// Loads and bits.

INGOT_FUNCTION float4 load_float4(__global const void* pointer) { return *(__global const float4*)pointer; }
INGOT_FUNCTION uint4 load_uint4(__global const void* pointer) { return *(__global const uint4*)pointer; }
INGOT_FUNCTION float float_from_bits(uint bits) { return as_float(bits); }
INGOT_FUNCTION uint bits_from_float(float x) { return as_uint(x); }

// Words that are ordinary names on other devices.
#define constant ingot_constant
#define generic ingot_generic
#define global ingot_global
#define half ingot_half
#define kernel ingot_kernel
#define local ingot_local
