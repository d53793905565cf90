#pragma once

#include <array>
#include <span>

namespace tokdyno {

template <class Entry, class... Entries>
constexpr auto addresses_of(const Entries&... entries) {
  return std::array<const Entry*, sizeof...(Entries)>{&entries...};
}

// Defines a function that lists constants which other files define. For example,
//
//   TOKDYNO_REGISTRY(EngineKind, engine_kinds, kLlamaCpp, kOllama)
//
// defines engine_kinds(), which returns the addresses of kLlamaCpp and kOllama. A file joins the list by defining
// `extern const EngineKind kMine{...};`, and the registry then needs nothing but that name.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-redundant-declaration)
#define TOKDYNO_REGISTRY(Entry, function, ...)                         \
  extern const Entry __VA_ARGS__;                                      \
  std::span<const Entry* const> function() {                           \
    static constexpr auto kEntries = addresses_of<Entry>(__VA_ARGS__); \
    return kEntries;                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses, readability-redundant-declaration)

}  // namespace tokdyno
