#include "os/files.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kBlock = std::size_t{64} << 10;

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    units.push_back(static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

[[noreturn]] void cannot_write(const Path& file) {
  throw WriteFailure(fmt::format("cannot write {}: {}", file.string(), last_error()));
}

void write_all(const Descriptor& descriptor, std::string_view bytes, const Path& file) {
  if (!descriptor.write_all(bytes)) cannot_write(file);
}

bool is_pipe_or_device(const Path& file) {
  std::error_code absent;
  return fs::is_other(fs::status(file, absent));
}

// Returns the path that a link leads to, whether or not anything is there yet.
Path behind_links(Path file) {
  constexpr int kMostLinks = 40;
  std::error_code absent;
  for (int links = 0; !is_pipe_or_device(file) && fs::is_symlink(file, absent); ++links) {
    if (links == kMostLinks) refuse("cannot write {}: its links lead round in a circle", file.string());
    file = file.parent_path() / fs::read_symlink(file);
  }
  return file;
}

// A pipe or a device cannot be replaced, so it is written directly.
Path draft_beside(const Path& file) {
  if (is_pipe_or_device(file)) return file;
  if (file.has_parent_path()) make_folder(file.parent_path());
  return file.string() + ".tmp-" + random_hex(8);
}

}  // namespace

FileWriter::FileWriter(Path file, int mode) : file_(std::move(file)), descriptor_(open_to_replace(file_, mode)) {
  if (!descriptor_) cannot_write(file_);
}

void FileWriter::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBlock) flush();
  if (bytes.size() > kBlock) {
    write_all(descriptor_, bytes, file_);
  } else {
    buffer_ += bytes;
  }
}

void FileWriter::flush() {
  write_all(descriptor_, buffer_, file_);
  buffer_.clear();
}

void FileWriter::finish(Sync sync) {
  flush();
  if (sync == Sync::yes && !descriptor_.sync()) cannot_write(file_);
}

AtomicFile::AtomicFile(const Path& file, int mode)
    : file_(behind_links(file)), draft_(draft_beside(file_)), writer_(draft_, mode) {
  // The new file gets no permission that the old one lacked, so a private file stays private.
  std::error_code absent;
  if (is_file(file_)) fs::permissions(draft_, fs::status(file_).permissions() & static_cast<fs::perms>(mode), absent);
}

AtomicFile::~AtomicFile() {
  std::error_code already_renamed;
  if (draft_ != file_) fs::remove(draft_, already_renamed);
}

void AtomicFile::commit() {
  writer_.finish();
  if (draft_ == file_) return;
  std::error_code error;
  fs::rename(draft_, file_, error);
  if (error) throw WriteFailure(fmt::format("cannot write {}: {}", file_.string(), error.message()));
}

LineLog::LineLog(Path file) : file_(std::move(file)), descriptor_(open_to_append(file_, 0600)) {
  if (!descriptor_) cannot_write(file_);
  if (!descriptor_.try_lock()) refuse("another tokdyno is doing the same work, and writes {}", file_.string());
  if (!descriptor_.truncate_to_whole_lines()) cannot_write(file_);
}

void LineLog::add(std::string line, Sync sync) {
  line += '\n';
  write_all(descriptor_, line, file_);
  if (sync == Sync::yes && !descriptor_.sync()) cannot_write(file_);
}

Descriptor lock_file(const Path& file) {
  make_folder(file.parent_path());
  Descriptor descriptor = open_to_append(file, 0600);
  if (!descriptor) cannot_write(file);
  while (!descriptor.try_lock()) wait_for(100 * kMillisecond);
  return descriptor;
}

Descriptor try_lock_folder(const Path& folder) {
  if (!is_folder(folder)) return Descriptor();
  Descriptor descriptor = open_to_read(folder);
  if (!descriptor || !descriptor.try_lock()) return Descriptor();
  return descriptor;
}

Descriptor open_log(const Path& file) {
  Descriptor log = open_to_append(file, 0600);
  if (!log) refuse("cannot write {}: {}", file.string(), last_error());
  return log;
}

void read_blocks(const Path& file, const std::function<void(std::string_view)>& use) {
  const Descriptor source = file == "-" ? standard_input() : open_to_read(file);
  if (!source) refuse("cannot read {}: {}", file.string(), last_error());
  std::array<char, kBlock> buffer;  // NOLINT(*-member-init): read() fills it
  while (true) {
    const auto block = source.read(buffer);
    if (!block) refuse("cannot read {}: {}", file.string(), last_error());
    if (block->empty()) return;
    use(*block);
  }
}

std::string read_file(const Path& file, std::int64_t limit) {
  std::error_code not_regular;
  const auto size = static_cast<std::int64_t>(fs::file_size(file, not_regular));
  std::string bytes;
  if (size > 0 && size <= limit) bytes.reserve(static_cast<std::size_t>(size));
  read_blocks(file, [&](std::string_view block) {
    bytes += block;
    if (std::max(size, std::ssize(bytes)) > limit) {
      refuse("{} is larger than the limit of {}", file.string(), format_bytes(limit));
    }
  });
  return bytes;
}

std::optional<std::string> read_if_present(const Path& file) {
  const Descriptor source = open_to_read(file);
  if (!source) return std::nullopt;
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (true) {
    const auto block = source.read(buffer);
    if (!block) return std::nullopt;
    if (block->empty()) return bytes;
    bytes += *block;
  }
}

std::string read_line(const Path& file) { return std::string(trim(read_if_present(file).value_or(""))); }

Count read_count(const Path& file) { return to_integer(read_line(file)); }

std::string read_text(const Path& file, std::int64_t limit) {
  std::string text = read_file(file, limit);
  // A byte order mark at the start tells the encoding.
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  const bool is_little_endian_utf16 = text.starts_with("\xFF\xFE");
  const bool is_big_endian_utf16 = text.starts_with("\xFE\xFF");
  if (is_little_endian_utf16 || is_big_endian_utf16) text = from_utf16(text, is_big_endian_utf16);
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  if (text.find('\0') != std::string::npos) refuse("{} is a binary file, not text", file.string());
  text = replace_all(std::move(text), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string read_utf8(const Path& file, std::int64_t limit) {
  std::string text = read_text(file, limit);
  const std::string valid = valid_utf8(text);
  if (valid != text) {
    const auto first_bad_byte = std::ranges::mismatch(text, valid).in1;
    const auto line = 1 + std::count(text.begin(), first_bad_byte, '\n');
    refuse("{}:{}: the text is not UTF-8. Save the file as UTF-8.", file.string(), line);
  }
  return text;
}

void write_file(const Path& file, std::string_view bytes, Sync sync) {
  FileWriter writer(file);
  writer.write(bytes);
  writer.finish(sync);
}

void write_atomically(const Path& file, std::string_view bytes, int mode) {
  AtomicFile writer(file, mode);
  writer.write(bytes);
  writer.commit();
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw WriteFailure(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries, {}, [](const Path& path) -> const std::string& { return path.native(); });
  return entries;
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

ScratchFolder::ScratchFolder() : path(cache_folder() / ("scratch-" + random_hex(8))) {
  make_folder(path);
  fs::permissions(path, fs::perms::owner_all);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace tokdyno
