#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace tokdyno {

// Bad usage, bad input or a missing prerequisite: exit status 2.
struct BadInput : std::runtime_error {
  using runtime_error::runtime_error;
};

// A file could not be written, as on a full disk. Trying again later may work.
struct WriteFailure : BadInput {
  using BadInput::BadInput;
};

// The work began and could not be finished: exit status 1.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) {
  throw BadInput(fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Failure(fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace tokdyno
