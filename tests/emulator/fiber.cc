#include "fiber.h"

#include "emulator.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#ifndef __x86_64__
#error "the emulator's fibers are written for x86-64"
#endif

// Saves the callee-saved registers on this stack and restores them from another. Returns `previous`
// there. A new fiber "returns" into Fiber::start, whose arguments are `previous` and the saved rbx.
extern "C" emulator::Fiber *emulator_switch_stacks(emulator::Fiber *previous, void **save,
                                                   void *restore);
asm(R"(
    .pushsection .text
    .globl emulator_switch_stacks
    .type emulator_switch_stacks, @function
emulator_switch_stacks:
    .irp name, rbp, r12, r13, r14, r15, rbx
    push %\name
    .endr
    mov %rsp, (%rsi)
    mov %rdx, %rsp
    .irp name, rbx, r15, r14, r13, r12, rbp
    pop %\name
    .endr
    mov %rdi, %rax
    mov %rbx, %rsi
    ret
    .popsection
)");

namespace emulator {

namespace {

constexpr size_t page_bytes = 4096;
constexpr size_t mapping_bytes = size_t{512} * 1024;

struct FirstFrame {
    void (*rbx)();
    void *other_registers[5];
    void (*resume)(Fiber *, void (*)());
    void *return_address; // Null ends a backtrace.
};

} // namespace

Fiber::Fiber(void (*entry)())
    : mapping(mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0)),
      stack_bottom(mapping), stack_size(mapping_bytes) {
    if (mapping == MAP_FAILED || mprotect(mapping, page_bytes, PROT_NONE) != 0)
        abort_with("cannot map a fiber's stack");
    // Stacks that all began at one offset in their pages would compete for the same cache sets.
    static thread_local size_t count = 0;
    const size_t stagger = count++ * 320 % page_bytes;
    char *top = static_cast<char *>(mapping) + mapping_bytes - stagger;
    stack_pointer = new (top - sizeof(FirstFrame)) FirstFrame{entry, {}, start, nullptr};
}

Fiber::~Fiber() {
    if (mapping == nullptr)
        return;
    ASAN_UNPOISON_MEMORY_REGION(mapping, mapping_bytes);
    munmap(mapping, mapping_bytes);
}

void Fiber::switch_to(Fiber &next) {
    void *fake_stack = nullptr;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom, next.stack_size);
#endif
    Fiber *previous = emulator_switch_stacks(this, &stack_pointer, next.stack_pointer);
    previous->finish_switch_away(fake_stack);
}

void Fiber::start(Fiber *previous, void (*entry)()) {
    previous->finish_switch_away(nullptr);
    entry();
}

void Fiber::finish_switch_away([[maybe_unused]] void *next_fake_stack) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(next_fake_stack, &stack_bottom, &stack_size);
#endif
}

} // namespace emulator
