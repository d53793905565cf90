#include "os/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace tokdyno {

bool is_a_terminal(StandardStream stream) { return isatty(static_cast<int>(stream)) == 1; }

std::optional<std::size_t> terminal_columns(StandardStream stream) {
  winsize size{};
  if (ioctl(static_cast<int>(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

}  // namespace tokdyno
