#pragma once

struct sqlite3;
struct sqlite3_stmt;

#include <map>
#include <memory>

#include "formats/json.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// One SQLite connection, for one thread. Values go in and come out as JSON scalars. A failure throws Failure.
class Database {
 public:
  // `read_without_log` reads the file as if there were no write-ahead log beside it. Neither way of reading writes.
  enum class Access { create, write, read, read_without_log };
  Database(const Path& file, Access access);

  // Whether any statement has found the file to be corrupt.
  [[nodiscard]] bool damaged() const { return damaged_; }

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] double number(int column) const;
    [[nodiscard]] std::string text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Runs any number of statements that take no values.
  void script(const std::string& sql);
  // Runs one statement, and gives each row to `use`.
  // `sql` is prepared once and kept, so it must come from a small set.
  void run(const std::string& sql, const json::array& values = {},
           const std::function<void(const Row&)>& use = nullptr);
  // Runs one statement, and returns the first column of its last row, or 0 if it gave no row.
  std::int64_t integer(const std::string& sql, const json::array& values = {});
  // Runs `work` in one transaction, which is rolled back if `work` throws.
  void transaction(const std::function<void()>& work);

 private:
  void check(int status);

  bool damaged_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace tokdyno
