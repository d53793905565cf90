#include "base/console.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/keys.hpp"
#include "base/system.hpp"

namespace tokdyno {
namespace {

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && env("TERM") != "dumb"; }

std::size_t terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class ProgressLine {
 public:
  void set(std::string line) {
    const std::lock_guard lock(line_mutex_);
    line_ = std::move(line);
    if (!painter_.joinable()) painter_ = std::jthread([this](const std::stop_token& stop) { paint_until(stop); });
  }

  // Clears the line, and keeps it away for as long as the result lives.
  std::unique_lock<std::mutex> hide() {
    std::unique_lock lock(screen_mutex_);
    draw("");
    return lock;
  }

 private:
  void paint_until(const std::stop_token& stop) {
    std::condition_variable_any timer;
    std::unique_lock screen(screen_mutex_);
    while (!stop.stop_requested()) {
      std::unique_lock lock(line_mutex_);
      const std::string line = line_;
      lock.unlock();
      draw(line);
      timer.wait_for(screen, stop, std::chrono::milliseconds(200), [] { return false; });
    }
    draw("");
  }

  void draw(const std::string& line) {
    if (line == drawn_) return;
    drawn_ = line;
    std::fputs(("\r\x1b[K" + excerpt(line, terminal_width(STDERR_FILENO) - 2)).c_str(), stderr);
  }

  std::mutex line_mutex_;
  std::mutex screen_mutex_;
  std::string line_;
  std::string drawn_;
  std::jthread painter_;
};

ProgressLine& progress_line() {
  static ProgressLine line;
  return line;
}

}  // namespace

void print(std::string_view text) {
  const auto hidden = progress_line().hide();
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) refuse("cannot write the output: {}", last_error());
}

void say(std::string_view message) {
  std::string lines;
  const std::string shown = without_keys(std::string(message));
  for (const auto line : split(shown, '\n')) lines += printable(line) + '\n';
  const auto hidden = progress_line().hide();
  std::fputs(lines.c_str(), stderr);
}

void show_progress(std::string line) {
  if (progress_is_live()) progress_line().set(std::move(line));
}

bool confirm(std::string_view question) {
  say(std::string(question) + " [y/N]");
  std::string line;
  for (char letter = 0; letter != '\n'; line += letter) {
    for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 100) <= 0;) throw_if_interrupted();
    if (line.size() > 100 || read(STDIN_FILENO, &letter, 1) != 1) break;
  }
  return lower(trim(line)) == "y" || lower(trim(line)) == "yes";
}

bool input_is_terminal() { return isatty(STDIN_FILENO) == 1; }

bool progress_is_live() {
  static const bool live = is_terminal(STDERR_FILENO);
  return live;
}

bool output_has_colour() { return is_terminal(STDOUT_FILENO) && !env("NO_COLOR"); }

std::size_t output_width() { return is_terminal(STDOUT_FILENO) ? terminal_width(STDOUT_FILENO) : 0; }

}  // namespace tokdyno
