#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "os/files.hpp"

// Defines the entry point that libFuzzer calls with each input.
#define FUZZ(input)                                                            \
  static void fuzz(std::string_view);                                          \
  extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) { \
    fuzz({bytes, size});                                                       \
    return 0;                                                                  \
  }                                                                            \
  static void fuzz(std::string_view input)

namespace tokdyno {

inline void require(bool holds) {
  if (!holds) std::abort();
}

// A reader may refuse its input. Any other exception is a finding.
template <class Read>
void allowing_refusal(const Read& read) {
  try {
    read();
  } catch (const BadInput& error) {
    require(*error.what() != '\0');
  }
}

// In memory, and good until the next call.
inline Path as_file(std::string_view bytes) {
  static const Descriptor memory(memfd_create("input", 0));
  require(ftruncate(memory.get(), 0) == 0 && pwrite(memory.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return fmt::format("/proc/self/fd/{}", memory.get());
}

}  // namespace tokdyno
