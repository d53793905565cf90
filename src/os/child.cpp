#include "os/child.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/clock.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr Nanos kStopCommandPatience = 120 * kSecond;

// The arguments of kEndChild, by their places. The words of the remove command follow, then an empty text, and last the
// child's id, which the child adds as it starts.
enum EndChildArgument : std::size_t { kFolder, kStopScript, kRemoveArgumentFile, kFirstRemoveWord };
constexpr int kArgumentsAfterRemoveWords = 2;

Strings arguments_to_end(const Command& command) {
  const auto remove = command.remove_command.value_or(CommandWithFileArgument());
  Strings arguments{command.folder, command.stop_script, remove.argument_file};
  append(arguments, remove.words);
  // Where the child never started, this empty text stays last, and so no word is taken for its id.
  arguments.emplace_back();
  return arguments;
}

// Returns the command's status. It is no Child, so that a server which it leaves behind on purpose goes on.
int run_stop_command(const Strings& words, const Path& folder) {
  constexpr int kTimedOutStatus = 124;
  constexpr int kNotFoundStatus = 127;
  try {
    Process process({.words = words, .folder = folder}, {});
    const Deadline deadline(real_clock(), kStopCommandPatience);
    while (!process.status() && !deadline.has_passed()) sleep_for(5 * kMillisecond);
    if (process.status()) return *process.status();
    end_process_group(process.pid());
    return kTimedOutStatus;
  } catch (const BadInput&) {
    return kNotFoundStatus;
  }
}

bool end_child(const Strings& arguments) {
  if (arguments.size() < kFirstRemoveWord + kArgumentsAfterRemoveWords) return true;
  const Count pid = to_integer(arguments.back());
  if (!pid) return true;
  const Path folder = arguments[kFolder];

  Strings remove_words(arguments.begin() + kFirstRemoveWord, arguments.end() - kArgumentsAfterRemoveWords);
  if (!remove_words.empty()) {
    remove_words.push_back(read_line(arguments[kRemoveArgumentFile]));
    // The status is ignored, since the command fails where there is nothing left to remove.
    run_stop_command(remove_words, folder);
  }
  if (!arguments[kStopScript].empty()) {
    const int status = run_stop_command(shell_words(arguments[kStopScript]), folder);
    if (status != 0)
      say(fmt::format("tokdyno: the config's stop command exited with status {}, so its server may still be running",
                      status));
  }
  end_process_group(static_cast<int>(*pid));
  return true;
}

// The text must be so short that a pipe holds it all.
Descriptor pipe_holding(const std::string& text) {
  Pipe pipe = make_pipe();
  if (!pipe.write_end.write_all(text)) refuse("cannot write to a pipe: {}", last_error());
  return std::move(pipe.read_end);
}

// Cuts bytes into lines. A carriage return ends a line too, since that is how programs draw their progress.
class LineCutter {
 public:
  explicit LineCutter(const LineHandler& on_line) : on_line_(on_line) {}

  void add(std::string_view bytes, Nanos arrived) {
    for (const char c : bytes) {
      const bool ends_the_line = c == '\n' || c == '\r';
      if (!ends_the_line) line_ += c;
      if (ends_the_line || std::ssize(line_) >= kMiB) {
        const std::string line = std::exchange(line_, {});
        on_line_(line, arrived);
      }
    }
  }

  void finish() {
    if (!line_.empty()) on_line_(line_, now());
  }

 private:
  const LineHandler& on_line_;
  std::string line_;
};

const std::string& title_of(const Command& command) { return command.title.empty() ? command.words[0] : command.title; }

}  // namespace

const CleanupJob kEndChild{"end-child", end_child};

Child::Child(const Command& command, int output, int input)
    : watchdog_(kEndChild, arguments_to_end(command), {.holds = command.holds, .variables = command.variables}) {
  Streams streams{.input = input, .output = output, .error = output};
  Descriptor given_input;
  if (!command.input.empty()) {
    given_input = pipe_holding(command.input);
    streams.input = given_input.get();
  }
  Descriptor output_file;
  if (!command.output_file.empty()) {
    output_file = open_log(command.output_file);
    streams.output = output_file.get();
  }
  process_.emplace(command, streams, watchdog_.pipe());
  if (command.on_start) command.on_start(pid());
}

Child::~Child() {
  watchdog_.start_job();
  // Asking for the status also reaps the child, which a stop command may be waiting for.
  while (!process_->status() && !watchdog_.has_ended()) sleep_for(kMillisecond);
  const bool watchdog_was_killed = watchdog_.finish() == false;
  if (watchdog_was_killed) end_process_group(pid());
  if (!process_->status()) say(fmt::format("tokdyno: the process {} could not be ended, and is still running", pid()));
}

int run_lines(const Command& command, Nanos silence, const LineHandler& on_line) {
  Pipe pipe = make_pipe();
  Child child(command, pipe.write_end.get());
  pipe.write_end = Descriptor();

  LineCutter lines(on_line);
  std::array<char, 16384> buffer{};
  const Nanos began = now();
  Nanos heard_at = began;
  bool has_ended = false;
  while (true) {
    throw_if_interrupted();
    if (command.time_limit && now() - began > *command.time_limit)
      fail("{} did not end within {}, and was stopped", title_of(command),
           format_duration(to_seconds(*command.time_limit)));
    if (now() - heard_at > silence)
      fail("{} printed nothing for {}, and was stopped", title_of(command), format_duration(to_seconds(silence)));

    if (!pipe.read_end.await_readable(has_ended ? 0 : 100 * kMillisecond)) {
      if (has_ended) break;  // a descendant still has the pipe open
      has_ended = child.status().has_value();
      continue;
    }
    const std::string_view bytes = pipe.read_end.read(buffer).value_or("");
    if (!bytes.empty()) {
      heard_at = now();
      lines.add(bytes, heard_at);
    } else if (child.status()) {
      break;
    } else {
      sleep_for(kMillisecond);  // it has closed its output, and is about to end
    }
  }
  lines.finish();
  return child.status().value_or(1);
}

Output run_captured(const Command& command, Nanos silence) {
  Output output;
  output.status = run_lines(command, silence, [&](std::string_view line, Nanos /*arrived*/) {
    if (std::ssize(output.text) > 64 * kMiB) fail("{} printed more than 64 MiB, and was stopped", title_of(command));
    output.text += line;
    output.text += '\n';
  });
  return output;
}

}  // namespace tokdyno
