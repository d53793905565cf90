#pragma once

#include <optional>

namespace tokdyno {

enum class StandardStream { input, output, error };

bool is_a_terminal(StandardStream stream);
// Returns the terminal's width, or null where the stream is no terminal or does not say.
std::optional<std::size_t> terminal_columns(StandardStream stream);

}  // namespace tokdyno
