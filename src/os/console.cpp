#include "os/console.hpp"

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/keys.hpp"
#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/terminal.hpp"

namespace tokdyno {
namespace {

bool takes_escape_codes(StandardStream stream) { return is_a_terminal(stream) && env("TERM") != "dumb"; }

std::size_t terminal_width(StandardStream stream) { return terminal_columns(stream).value_or(80); }

// The line of progress on standard error. A thread of its own redraws it five times a second.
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
    constexpr const char* kEraseLine = "\r\x1b[K";
    const std::string shown = excerpt(line, terminal_width(StandardStream::error) - 2);
    std::fputs((kEraseLine + shown).c_str(), stderr);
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
  bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  if (written) written = std::fflush(stdout) == 0;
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
  constexpr std::size_t kLongestAnswer = 100;
  say(std::string(question) + " [y/N]");
  // It reads one letter at a time, so that the answer to a later question stays unread.
  const Descriptor input = standard_input();
  std::string line;
  while (input && !line.ends_with('\n') && line.size() <= kLongestAnswer) {
    while (!input.await_readable(100 * kMillisecond)) throw_if_interrupted();
    std::array<char, 1> buffer{};
    const std::string_view letter = input.read(buffer).value_or("");
    if (letter.empty()) break;
    line += letter;
  }
  const std::string answer = lower(trim(line));
  return answer == "y" || answer == "yes";
}

bool input_is_terminal() { return is_a_terminal(StandardStream::input); }

bool progress_is_live() {
  static const bool live = takes_escape_codes(StandardStream::error);
  return live;
}

bool output_has_colour() { return takes_escape_codes(StandardStream::output) && !env("NO_COLOR"); }

std::size_t output_width() {
  return takes_escape_codes(StandardStream::output) ? terminal_width(StandardStream::output) : 0;
}

}  // namespace tokdyno
