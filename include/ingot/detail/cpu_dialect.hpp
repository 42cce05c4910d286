#pragma once

#include <ingot/detail/cpu_builtins.hpp>
#include <ingot/detail/kernel_file.hpp>
#include <type_traits>
#include <utility>

// Not part of the API: the C++ form of docs/kernels.md. Only generated code includes it.
//
// A kernel becomes a function of one thread: (Thread, parameters, tag, pointer, tag, pointer...). Each tag's type
// tells how the buffer after it is used.
namespace ingot::detail {

template <bool uses_group>
struct Thread {
  Place place;
  GroupThread* in_group;

  GroupThread& group() const {
    static_assert(uses_group, "shared memory, barriers and subgroups need INGOT_GROUP_KERNEL");
    return *in_group;
  }

  std::uint32_t index() const {
    return (place.local.z * place.group_size.y + place.local.y) * place.group_size.x + place.local.x;
  }
};

template <int axis>
std::uint32_t along(const Axes& axes) {
  static_assert(axis >= 0 && axis <= 2, "an axis is 0, 1 or 2");
  if constexpr (axis == 0) return axes.x;
  return axis == 1 ? axes.y : axes.z;
}

template <class T>
T exchange(GroupThread& thread, Meeting meeting, const char* site, T value, std::uint32_t lane = 0) {
  return __builtin_bit_cast(T, meet(thread, meeting, site, __builtin_bit_cast(std::uint32_t, value), lane));
}

template <class Array>
Array& shared(GroupThread& thread) {
  return *static_cast<Array*>(shared_array(thread, sizeof(Array)));
}

template <BufferUse use>
struct Tag {
  static constexpr BufferUse value = use;
};

template <class... Tags>
inline constexpr BufferUse uses[]{Tags::value...};  // NOLINT(modernize-avoid-c-arrays)

/// The uses of the tags among the arguments, after those that were `found` before them.
template <class... Found>
constexpr Table<BufferUse> uses_of(void (* /*arguments*/)()) {
  return {uses<Found...>, sizeof...(Found)};
}
template <class... Found, class Use, class Pointer, class... Rest>
constexpr Table<BufferUse> uses_of(void (* /*arguments*/)(Use, Pointer, Rest...)) {
  return uses_of<Found..., Use>(static_cast<void (*)(Rest...)>(nullptr));
}

template <class Argument>
Argument argument_from(void* buffer) {
  if constexpr (std::is_pointer_v<Argument>) {
    return static_cast<Argument>(buffer);
  } else {
    return {};
  }
}

template <auto body, class = decltype(body)>
struct Compiled;

template <auto body, bool uses_group, class Parameters, class... Arguments>
struct Compiled<body, void (*)(const Thread<uses_group>&, const Parameters&, Arguments...)> {
  static_assert(std::is_class_v<Parameters> && !std::is_empty_v<Parameters> && sizeof(Parameters) <= 256,
                "a kernel's parameters are a struct of 1 to 256 bytes");
  static_assert(sizeof...(Arguments) >= 2 && sizeof...(Arguments) <= 32, "a kernel has 1 to 16 buffers");

  // All that the body reads is local, so that no store can alias it. The compiler drops the counters that the body does
  // not use, which leaves a plain loop.
  static void loop(const Row& row, Arguments... arguments) {
    const Parameters parameters = *static_cast<const Parameters*>(row.parameters);
    Thread<uses_group> thread{row.first, row.thread};
    Place& place = thread.place;
    // The masks change nothing. They show GCC that the index cannot wrap, so it splits the loop at a test such as
    // `i < p.count`, and vectorizes the part with no branch.
    constexpr std::uint32_t mask = 0x7fffffff;
    const std::uint32_t begin = place.global.x & mask;
    const std::uint32_t end = uses_group ? begin + 1 : (place.global.x + row.length) & mask;
    for (place.global.x = begin; place.global.x < end; ++place.global.x) {
      body(thread, parameters, arguments...);
      const bool next_group = place.local.x + 1 == place.group_size.x;
      place.local.x = next_group ? 0 : place.local.x + 1;
      place.group.x += next_group ? 1 : 0;
    }
  }

  template <std::size_t... index>
  static void unpack(const Row& row, std::index_sequence<index...> /*indices*/) {
    loop(row, argument_from<Arguments>(row.buffers[index / 2])...);
  }

  [[gnu::flatten]] static void run(const Row& row) { unpack(row, std::index_sequence_for<Arguments...>{}); }

  static constexpr CpuKernel entry(const char* name) {
    return {name, uses_group, sizeof(Parameters), uses_of(static_cast<void (*)(Arguments...)>(nullptr)), run};
  }
};

}  // namespace ingot::detail

// The file's text stands between these two, in a namespace of its own, so that files may use the same names. Each
// kernel specializes `ingot_entry` with the next value of __COUNTER__, and the end of the file gathers them.
#define INGOT_BEGIN_FILE                                                                         \
  namespace ingot::dialect {                                                                     \
  namespace {                                                                                    \
  template <std::size_t>                                                                         \
  constexpr detail::CpuKernel ingot_entry{};                                                     \
  template <std::size_t... ingot_index>                                                          \
  constexpr detail::CpuKernel ingot_entries[]{ingot_entry<ingot_index>...};                      \
  template <std::size_t... ingot_index>                                                          \
  constexpr detail::Table<detail::CpuKernel> ingot_gather(std::index_sequence<ingot_index...>) { \
    return {ingot_entries<ingot_index...>, sizeof...(ingot_index)};                              \
  }
#define INGOT_END_FILE                                                                        \
  constexpr auto ingot_kernels = ingot_gather(::std::make_index_sequence<__COUNTER__ + 1>{}); \
  }                                                                                           \
  }

#define INGOT_SIGNATURE(uses_group, name, Parameters, p, ...)                                        \
  void ingot_kernel_##name([[maybe_unused]] const ::ingot::detail::Thread<uses_group>& ingot_thread, \
                           [[maybe_unused]] const Parameters& p __VA_OPT__(, ) __VA_ARGS__)
#define INGOT_DEFINE_KERNEL(uses_group, name, ...)                  \
  INGOT_SIGNATURE(uses_group, name, __VA_ARGS__);                   \
  template <>                                                       \
  constexpr ::ingot::detail::CpuKernel ingot_entry<__COUNTER__> =   \
      ::ingot::detail::Compiled<ingot_kernel_##name>::entry(#name); \
  INGOT_SIGNATURE(uses_group, name, __VA_ARGS__) {
#define INGOT_KERNEL(name, ...) INGOT_DEFINE_KERNEL(false, name, __VA_ARGS__)
#define INGOT_GROUP_KERNEL(name, ...) INGOT_DEFINE_KERNEL(true, name, __VA_ARGS__)
#define INGOT_END }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define INGOT_BUFFER(use, type, name) ::ingot::detail::Tag<::ingot::detail::BufferUse::use>, [[maybe_unused]] type* name
#define INGOT_IN(type, name) INGOT_BUFFER(in, const type, name)
#define INGOT_OUT(type, name) INGOT_BUFFER(out, type, name)
#define INGOT_CONSTANT(type, name) INGOT_BUFFER(constant, const type, name)
#define INGOT_DEVICE_PTR(type) type*
#define INGOT_CONSTANT_PTR(type) ::std::add_const_t<type>*
#define INGOT_SHARED_PTR(type) type*
#define INGOT_PRIVATE_PTR(type) type*
#define INGOT_SHARED(type, name, count) type(&name)[count] = ::ingot::detail::shared<type[count]>(ingot_thread.group())
// NOLINTEND(bugprone-macro-parentheses)

#define INGOT_FUNCTION [[maybe_unused]] inline
#define INGOT_UNROLL
// NOLINTBEGIN(modernize-macro-to-enum): kernels test them with #if
#define INGOT_FP64 1
#define INGOT_SUBGROUP_SIZE 32
// NOLINTEND(modernize-macro-to-enum)

#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif

#define INGOT_QUOTE(text) #text
#define INGOT_SITE(line) __FILE__ ":" INGOT_QUOTE(line)
#define INGOT_EXCHANGE(type, meeting, ...)                                                                       \
  ::ingot::detail::exchange<type>(ingot_thread.group(), ::ingot::detail::Meeting::meeting, INGOT_SITE(__LINE__), \
                                  __VA_ARGS__)

#define global_id(axis) ::ingot::detail::along<axis>(ingot_thread.place.global)
#define local_id(axis) ::ingot::detail::along<axis>(ingot_thread.place.local)
#define group_id(axis) ::ingot::detail::along<axis>(ingot_thread.place.group)
#define group_size(axis) ::ingot::detail::along<axis>(ingot_thread.place.group_size)
#define group_count(axis) ::ingot::detail::along<axis>(ingot_thread.place.group_count)
#define local_index() ingot_thread.index()

#define group_barrier() static_cast<void>(INGOT_EXCHANGE(int32_t, barrier, 0))
#define subgroup_sum(x) INGOT_EXCHANGE(float, sum, x)
#define subgroup_max(x) INGOT_EXCHANGE(float, max, x)
#define subgroup_sum_int(x) INGOT_EXCHANGE(int32_t, sum_int, x)
#define subgroup_shuffle(x, lane) INGOT_EXCHANGE(float, shuffle, x, static_cast<uint32_t>(lane))
#define subgroup_shuffle_int(x, lane) INGOT_EXCHANGE(int32_t, shuffle, x, static_cast<uint32_t>(lane))
