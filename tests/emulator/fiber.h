// A stack and saved registers. Switching makes no system call, unlike swapcontext.
#pragma once

#include <stddef.h>

namespace emulator {

class Fiber {
  public:
    // Stands for the host thread's own stack.
    Fiber() = default;
    // Will start in `entry`, which must never return.
    explicit Fiber(void (*entry)());
    Fiber(const Fiber &) = delete;
    Fiber &operator=(const Fiber &) = delete;
    ~Fiber();

    // Suspends this fiber, which must be the running one, until another switches back to it.
    void switch_to(Fiber &next);

  private:
    static void start(Fiber *previous, void (*entry)());
    void finish_switch_away(void *next_fake_stack);

    void *mapping = nullptr;
    void *stack_pointer = nullptr;
    // AddressSanitizer has to be told the bounds of each stack.
    const void *stack_bottom = nullptr;
    size_t stack_size = 0;
};

} // namespace emulator
