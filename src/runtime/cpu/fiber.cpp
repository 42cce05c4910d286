#include "runtime/cpu/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "base/fail.hpp"

#ifdef INGOT_BOOST_CONTEXT
// The layer under boost::context::fiber, which switches stacks in places where the sanitizers cannot be told.
#include <boost/context/detail/fcontext.hpp>
#else
#include <ucontext.h>
#endif

#include "base/sanitizers.hpp"

#if INGOT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define INGOT_ASAN(...) __VA_ARGS__
#else
#define INGOT_ASAN(...)
#endif
#if defined(__SANITIZE_THREAD__) || INGOT_HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define INGOT_TSAN(...) __VA_ARGS__
#else
#define INGOT_TSAN(...)
#endif

namespace ingot::cpu {
namespace {

class Stack {
 public:
  Stack() {
    void* memory = ::mmap(nullptr, Fiber::stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      fail(ErrorCode::out_of_memory, "cpu:0: out of memory for a kernel thread's stack of {} bytes",
           Fiber::stack_bytes);
    }
    bottom_ = static_cast<std::byte*>(memory);
    const std::size_t number = living++;
    if (number < max_guarded) ::mprotect(bottom_, ::sysconf(_SC_PAGESIZE), PROT_NONE);
#ifdef MADV_NOHUGEPAGE
    ::madvise(bottom_, Fiber::stack_bytes, MADV_NOHUGEPAGE);
#endif
    // Tops at one offset in their pages would compete for a few sets of the cache.
    size_ = Fiber::stack_bytes - number * 5 % 64 * 64;
  }

  ~Stack() {
    INGOT_ASAN(__asan_unpoison_memory_region(bottom_, Fiber::stack_bytes));
    ::munmap(bottom_, Fiber::stack_bytes);
    --living;
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  std::byte* bottom() const { return bottom_; }
  std::size_t size() const { return size_; }

 private:
  /// A guard page costs two of the 65,530 mappings that Linux allows a process.
  static constexpr std::size_t max_guarded = 8192;
  static inline std::atomic<std::size_t> living{0};

  std::byte* bottom_;
  std::size_t size_;
};

/// Moves the processor between a stack and the one that entered it. The moves are inlined, since ThreadSanitizer would
/// count their frames to the wrong fiber.
class Switch {
 public:
  using Start = void (*)(void*);

#ifdef INGOT_BOOST_CONTEXT
  Switch(const Stack& stack, Start start, void* argument)
      : start_{start},
        argument_{argument},
        other_{boost::context::detail::make_fcontext(stack.bottom() + stack.size(), stack.size(), begin)} {}

  [[gnu::always_inline]] void enter() { other_ = boost::context::detail::jump_fcontext(other_, this).fctx; }
  [[gnu::always_inline]] void leave() { enter(); }

 private:
  static void begin(boost::context::detail::transfer_t from) {
    auto& self = *static_cast<Switch*>(from.data);
    self.other_ = from.fctx;
    self.start_(self.argument_);
  }

  Start start_;
  void* argument_;
  boost::context::detail::fcontext_t other_;
#else
  Switch(const Stack& stack, Start start, void* argument) : start_{start}, argument_{argument} {
    ::getcontext(&inside_);
    inside_.uc_stack = {.ss_sp = stack.bottom(), .ss_size = stack.size()};
    ::makecontext(&inside_, begin, 0);
  }

  [[gnu::always_inline]] void enter() {
    entered = this;
    ::swapcontext(&outside_, &inside_);
  }
  [[gnu::always_inline]] void leave() { ::swapcontext(&inside_, &outside_); }

 private:
  static void begin() { entered->start_(entered->argument_); }

  static inline thread_local Switch* entered = nullptr;  ///< makecontext cannot pass a pointer.
  Start start_;
  void* argument_;
  ucontext_t inside_{};
  ucontext_t outside_{};
#endif
};

}  // namespace

struct Fiber::State {
  static void start(void* state) {
    auto& self = *static_cast<State*>(state);
    INGOT_ASAN(__sanitizer_finish_switch_fiber(nullptr, &self.outer_bottom, &self.outer_size));
    self.body(self.argument);
  }

  void (*body)(void*) = nullptr;
  void* argument = nullptr;
  Stack stack;
  Switch context{stack, start, this};
  INGOT_ASAN(const void* outer_bottom = nullptr; std::size_t outer_size = 0;)
  INGOT_TSAN(void* identity = __tsan_create_fiber(0); void* outer_identity = nullptr;)
};

Fiber::Fiber(void (*body)(void*), void* argument) : state_{std::make_unique<State>()} {
  state_->body = body;
  state_->argument = argument;
}

// NOLINTNEXTLINE(modernize-use-equals-default)
Fiber::~Fiber() { INGOT_TSAN(__tsan_destroy_fiber(state_->identity)); }

void Fiber::resume() {
  State& state = *state_;
  INGOT_ASAN(void* frames = nullptr; __sanitizer_start_switch_fiber(&frames, state.stack.bottom(), state.stack.size()));
  INGOT_TSAN(state.outer_identity = __tsan_get_current_fiber(); __tsan_switch_to_fiber(state.identity, 0));
  state.context.enter();
  INGOT_ASAN(__sanitizer_finish_switch_fiber(frames, nullptr, nullptr));
}

void Fiber::suspend() {
  State& state = *state_;
  INGOT_ASAN(void* frames = nullptr; __sanitizer_start_switch_fiber(&frames, state.outer_bottom, state.outer_size));
  INGOT_TSAN(__tsan_switch_to_fiber(state.outer_identity, 0));
  state.context.leave();
  INGOT_ASAN(__sanitizer_finish_switch_fiber(frames, &state.outer_bottom, &state.outer_size));
}

}  // namespace ingot::cpu
