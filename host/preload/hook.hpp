#pragma once

#include <dlfcn.h>

// Defines a function of the C library under its symbol, but with a C++ name of its own, so that it
// need not match the library's declaration word for word.
#define VERBENA_HOOK(result, name, parameters)                                        \
  extern "C" [[gnu::visibility("default")]] result hook_##name parameters asm(#name); \
  result hook_##name parameters

// The function that the hook of this name hides.
#define VERBENA_REAL(name)                                                                        \
  ([] {                                                                                           \
    static const auto hidden = reinterpret_cast<decltype(&hook_##name)>(dlsym(RTLD_NEXT, #name)); \
    return hidden;                                                                                \
  }())
