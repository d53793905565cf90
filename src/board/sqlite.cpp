#include "board/sqlite.hpp"

#include <sqlite3.h>

#include "base/error.hpp"
#include "net/url.hpp"

namespace tokdyno {
namespace {

constexpr int kBusyTimeoutMs = 5000;

// Binds a JSON scalar to a statement's parameter, and returns SQLite's status. A text is not copied.
int bind_parameter(sqlite3_stmt* statement, int place, const json::value& value) {
  if (value.is_string()) {
    const json::string& text = value.get_string();
    return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  if (value.is_double()) return sqlite3_bind_double(statement, place, value.get_double());
  if (value.is_null()) return sqlite3_bind_null(statement, place);
  if (value.is_bool()) return sqlite3_bind_int64(statement, place, value.get_bool() ? 1 : 0);
  return sqlite3_bind_int64(statement, place, value.to_number<std::int64_t>());
}

}  // namespace

Database::Database(const Path& file, Access access) : connection_(nullptr, sqlite3_close) {
  const bool writes = access == Access::create || access == Access::write;
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
                    (access == Access::create ? SQLITE_OPEN_CREATE : 0);
  const std::string address = fmt::format("file:{}?immutable={:d}", percent_encode(fs::absolute(file).string()),
                                          access == Access::read_without_log);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(address.c_str(), &opened, flags, nullptr);
  connection_.reset(opened);
  check(status);
  sqlite3_busy_timeout(opened, kBusyTimeoutMs);
}

void Database::check(int status) {
  damaged_ |= status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
  if (status != SQLITE_OK && status != SQLITE_DONE) fail("{}", sqlite3_errmsg(connection_.get()));
}

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Database::Row::number(int column) const { return sqlite3_column_double(statement_, column); }

std::string Database::Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes != nullptr ? std::string(bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))) : "";
}

void Database::script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(const std::string& sql, const json::array& values, const std::function<void(const Row&)>& use) {
  auto known = statements_.find(sql);
  if (known == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr));
    known = statements_.try_emplace(sql, prepared, sqlite3_finalize).first;
  }
  // However this function ends, the statement is reset for its next use.
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(known->second.get(), sqlite3_reset);
  int place = 0;
  for (const json::value& value : values) {
    ++place;
    check(bind_parameter(statement.get(), place, value));
  }
  int status = sqlite3_step(statement.get());
  while (status == SQLITE_ROW) {
    if (use) use(Row(statement.get()));
    status = sqlite3_step(statement.get());
  }
  check(status);
}

std::int64_t Database::integer(const std::string& sql, const json::array& values) {
  std::int64_t value = 0;
  run(sql, values, [&](const Row& row) { value = row.integer(0); });
  return value;
}

void Database::transaction(const std::function<void()>& work) {
  script("BEGIN IMMEDIATE");
  try {
    work();
    script("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace tokdyno
