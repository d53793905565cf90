#include "board/stale_log.hpp"

#include <fstream>

#include "base/error.hpp"
#include "board/sqlite.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

// Byte 18 of the header is 2 in a database that has been served, and 1 in a backup.
bool is_a_backup(const Path& file) {
  std::string header(19, '\0');
  std::ifstream(file, std::ios::binary).read(header.data(), std::ssize(header));
  return header.starts_with("SQLite") && header[18] == 1;
}

std::string text_from(const Path& file, Database::Access access, const std::string& query) {
  std::string text;
  Database(file, access).run(query, {}, [&](const Database::Row& row) { text = row.text(0); });
  return text;
}

bool disagrees_with_its_log(const Path& file, const Path& log) {
  using enum Database::Access;
  const std::string summary =
      "SELECT count(*) || ' ' || total(id) || ' ' || total(hidden) || ' ' || (SELECT count(*) FROM links) FROM runs";
  try {
    // SQLite writes the file after the log only to copy the log into it. Then the two hold the same.
    const bool written_later = fs::last_write_time(file) > fs::last_write_time(log);
    if (written_later && text_from(file, read_without_log, summary) != text_from(file, read, summary)) return true;
    return text_from(file, read, "PRAGMA quick_check(1)") != "ok";
  } catch (const Failure&) {
    return true;
  }
}

}  // namespace

void refuse_stale_log(const Path& file, bool thorough) {
  const Path log = fs::weakly_canonical(file).string() + "-wal";
  if (!is_file(file) || !is_file(log) || fs::file_size(log) == 0) return;
  if (!is_a_backup(file) && !(thorough && disagrees_with_its_log(file, log))) return;
  refuse(
      "{1} does not fit {0}: it was left by a board that was killed, and would corrupt this copy. If you have "
      "restored a backup, remove {1} and start again. If you only copied the two, and lost their times, run: "
      "touch -r {1} {0}",
      file.string(), log.string());
}

}  // namespace tokdyno
