#pragma once

#include <functional>

#include "base/values.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// Whether to wait until the bytes are on the disk. What can be made again need not.
enum class Sync { yes, no };

// Writes a new file through a buffer. Only finish() shows that the bytes reached the disk.
class FileWriter {
 public:
  explicit FileWriter(Path file, int mode = 0666);
  void write(std::string_view bytes);
  void finish(Sync sync = Sync::yes);

 private:
  void flush();

  Path file_;
  Descriptor descriptor_;
  std::string buffer_;
};

// Replaces a file on commit(), so that readers see the old content or the new, never a part. Makes the folders it
// needs. It writes through a link, and straight into a pipe or a device.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& file, int mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) { writer_.write(bytes); }
  void commit();

 private:
  Path file_;
  Path draft_;
  FileWriter writer_;
};

// Adds lines to a file, each on the disk before add() returns. A line that a crash left unfinished is dropped.
class LineLog {
 public:
  // Refuses a file that another process has open in this way.
  explicit LineLog(Path file);
  void add(std::string line, Sync sync = Sync::yes);

 private:
  Path file_;
  Descriptor descriptor_;
};

// These two refuse a file that cannot be read. The file "-" is standard input.
void read_blocks(const Path& file, const std::function<void(std::string_view)>& use);
std::string read_file(const Path& file, std::int64_t limit);
// Reads a small file that may be absent or unreadable, such as one of /proc or /sys.
std::optional<std::string> read_if_present(const Path& file);
// Reads a small file without the space around its text. Returns "" where the file cannot be read.
std::string read_line(const Path& file);
// Reads a small file that holds one whole number. Returns null where it cannot.
Count read_count(const Path& file);
// Reads a file that a person saved, as UTF-8 with LF line ends. Bytes that are not UTF-8 are left as they are.
std::string read_text(const Path& file, std::int64_t limit);
// As read_text, for text whose every character matters: refuses another encoding, naming the line.
std::string read_utf8(const Path& file, std::int64_t limit);

void write_file(const Path& file, std::string_view bytes, Sync sync = Sync::yes);
void write_atomically(const Path& file, std::string_view bytes, int mode = 0666);
// Locks a file, and waits for as long as another process holds the lock. The lock lasts as long as the descriptor.
Descriptor lock_file(const Path& file);
// The descriptor is invalid where another process holds the lock. The system drops a lock when its holder dies.
Descriptor try_lock_folder(const Path& folder);
// Opens a private file to which a child process can append its output.
Descriptor open_log(const Path& file);

void make_folder(const Path& folder);

// A new folder in the user's cache, which is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path path;
};

// Returns a folder's entries in sorted order, or none where the folder is absent.
std::vector<Path> list_folder(const Path& folder);
// Unlike their std::filesystem namesakes, these never throw.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace tokdyno
