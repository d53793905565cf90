#include "board/store.hpp"

#include <array>
#include <tuple>

#include "base/hash.hpp"
#include "board/stale_log.hpp"
#include "os/files.hpp"
#include "os/time.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kApplicationId = 0x746f6b62;  // "tokb"

// The database's user_version counts the migrations that it has had. Never change a released migration: add another.
constexpr std::array kMigrations{R"sql(
CREATE TABLE links (token_hash TEXT PRIMARY KEY, test TEXT NOT NULL, handle TEXT NOT NULL, use TEXT NOT NULL,
                    expires INTEGER NOT NULL, run INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE INDEX links_by_expiry ON links (expires);
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, submitted TEXT NOT NULL, handle TEXT NOT NULL,
                   use TEXT NOT NULL, test TEXT NOT NULL, decode REAL NOT NULL, card TEXT NOT NULL,
                   card_name TEXT NOT NULL, cards INTEGER NOT NULL, backend TEXT NOT NULL, engine TEXT NOT NULL,
                   too_fast INTEGER NOT NULL, hidden INTEGER NOT NULL DEFAULT 0, rig INTEGER NOT NULL,
                   withdrawal_hash TEXT NOT NULL UNIQUE, result TEXT NOT NULL);
CREATE INDEX runs_by_speed ON runs (test, hidden, too_fast, decode DESC, id, cards, backend, engine, card);
CREATE INDEX runs_by_card ON runs (card, test, hidden, too_fast, cards, backend, engine, rig, id, decode);
CREATE TABLE card_counts (card TEXT PRIMARY KEY, name TEXT NOT NULL, runs INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER count_added AFTER INSERT ON runs BEGIN
  INSERT INTO card_counts VALUES (new.card, new.card_name, 1) ON CONFLICT DO UPDATE SET runs = runs + 1;
END;
CREATE TRIGGER count_hidden AFTER UPDATE OF hidden ON runs BEGIN
  INSERT INTO card_counts VALUES (new.card, new.card_name, old.hidden - new.hidden)
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
  DELETE FROM card_counts WHERE card = new.card AND runs = 0;
END;
CREATE TRIGGER count_removed AFTER DELETE ON runs BEGIN
  UPDATE card_counts SET runs = runs - 1 + old.hidden WHERE card = old.card;
  DELETE FROM card_counts WHERE card = old.card AND runs = 0;
END;
)sql"};

std::int64_t epoch_seconds() { return wall_now() / kSecond; }

// Returns a key that is the same for one person's repeated runs on one machine.
std::int64_t rig_key(const SubmitLink& link, const json::object& result) {
  constexpr int kRamStepGb = 8;
  const double ram = std::round(number_at(result, "system.ram.total_gb").value_or(0) / kRamStepGb);
  const std::string rig = lower(dump(json::array{link.handle, at(result, "system.cpu.model"), ram}));
  return std::stoll(short_hash(rig), nullptr, 16);
}

Database open_board(const Path& file, bool create) {
  if (!create && !is_file(file)) refuse("there is no board database {}", file.string());
  if (is_folder(file)) refuse("{} is a folder. --db names a file, such as board.db.", file.string());
  if (const Path folder = fs::absolute(file).parent_path(); !is_folder(folder))
    refuse("there is no folder {}", folder.string());
  refuse_stale_log(file, create);
  try {
    Database database(file, create ? Database::Access::create : Database::Access::write);
    if (database.integer("PRAGMA application_id") != kApplicationId &&
        database.integer("SELECT count(*) FROM sqlite_master") > 0)
      fail("it is another program's database");
    if (database.integer("PRAGMA user_version") > std::ssize(kMigrations))
      fail("it is from a newer tokdyno. Upgrade to open it");
    // An acknowledged run must outlive a power cut, and a withdrawn one must not linger in free pages.
    database.script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536");
    database.transaction([&] {
      const auto applied = static_cast<std::size_t>(database.integer("PRAGMA user_version"));
      for (std::size_t done = applied; done < kMigrations.size(); ++done)
        database.script(fmt::format("{}; PRAGMA user_version = {}; PRAGMA application_id = {}", kMigrations.at(done),
                                    done + 1, kApplicationId));
    });
    return database;
  } catch (const Failure& error) {
    refuse("cannot open {} as a board: {}", file.string(), error.what());
  }
}

}  // namespace

Store::Store(const Path& file, bool create) : database_(open_board(file, create)) {}

std::string Store::add_link(const SubmitLink& link) {
  std::string token = random_hex(40);
  database_.transaction([&] {
    database_.run("DELETE FROM links WHERE expires <= ?", {epoch_seconds()});
    database_.run("INSERT INTO links (token_hash, test, handle, use, expires) VALUES (?, ?, ?, ?, ?)",
                  {sha256(token), link.test, link.handle, link.use, epoch_seconds() + kLinkSeconds});
  });
  return token;
}

std::optional<SubmitLink> Store::link(const std::string& token) {
  std::optional<SubmitLink> found;
  database_.run("SELECT test, handle, use, run FROM links WHERE token_hash = ? AND expires > ?",
                {sha256(token), epoch_seconds()},
                [&](const Database::Row& row) { found = {row.text(0), row.text(1), row.text(2), row.integer(3)}; });
  return found;
}

std::int64_t Store::add_run(const std::string& token, const SubmitLink& link, const Submission& run) {
  std::int64_t id = 0;
  database_.transaction([&] {
    if (database_.integer("SELECT count(*) FROM links WHERE token_hash = ? AND run = 0", {sha256(token)}) == 0) return;
    id = database_.integer(
        "INSERT INTO runs (submitted, handle, use, test, decode, card, card_name, cards, backend, engine, too_fast, "
        "rig, withdrawal_hash, result) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        {format_utc(wall_now()), link.handle, link.use, run.test, run.decode_tok_s, run.card, run.card_name, run.cards,
         run.backend, run.engine, run.too_fast, rig_key(link, run.result), sha256(withdrawal_token(token)),
         dump(run.result)});
    database_.run("UPDATE links SET run = ?, handle = '', use = '' WHERE token_hash = ?", {id, sha256(token)});
  });
  ++own_changes_;
  return id;
}

std::string Store::withdrawal_token(const std::string& link_token) {
  return sha256("withdraw " + link_token).substr(0, 40);
}

std::int64_t Store::run_to_withdraw(const std::string& token) {
  return database_.integer("SELECT id FROM runs WHERE withdrawal_hash = ?", {sha256(token)});
}

bool Store::remove(std::int64_t id) {
  ++own_changes_;
  const bool found = database_.integer("DELETE FROM runs WHERE id = ? RETURNING id", {id}) != 0;
  // The log has the old pages. A backup that is under way keeps them there until a later checkpoint.
  database_.script("PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000");
  return found;
}

bool Store::set_hidden(std::int64_t id, bool hidden) {
  ++own_changes_;
  return database_.integer("UPDATE runs SET hidden = ? WHERE id = ? RETURNING id", {hidden, id}) != 0;
}

void Store::back_up(const Path& file) {
  if (fs::exists(file)) refuse("{} exists already. Give the backup another name.", file.string());
  const Path draft = fs::absolute(file.string() + ".part");
  fs::remove(draft);
  database_.run("VACUUM INTO ?", {draft.string()});
  fs::rename(draft, file);
}

std::vector<BoardRun> Store::select(const std::string& rest, const json::array& values) {
  std::vector<BoardRun> runs;
  database_.run(
      "SELECT id, submitted, handle, use, test, decode, card, card_name, cards, backend, engine, too_fast, result FROM "
      "runs " +
          rest,
      values, [&](const Database::Row& row) {
        runs.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4), row.number(5), row.text(6),
                        row.text(7), row.integer(8), row.text(9), row.text(10), row.integer(11) != 0, row.text(12)});
      });
  return runs;
}

std::optional<BoardRun> Store::run(std::int64_t id) {
  const auto runs = select("WHERE id = ? AND NOT hidden", {id});
  return runs.empty() ? std::nullopt : std::optional(runs.front());
}

Count Store::rank_of(const BoardRun& run) {
  if (run.too_fast) return std::nullopt;
  const std::string ranked = "SELECT count(*) FROM runs WHERE test = ? AND hidden = 0 AND too_fast = 0 AND ";
  return database_.integer(ranked + "decode > ?", {run.test, run.decode_tok_s}) +
         database_.integer(ranked + "decode = ? AND id <= ?", {run.test, run.decode_tok_s, run.id});
}

std::vector<BoardRun> Store::fastest(const RunFilter& filter, std::int64_t skip, std::int64_t count) {
  // The index alone picks the rows, so only those that are shown are read.
  return select(
      "WHERE id IN (SELECT id FROM runs INDEXED BY runs_by_speed WHERE test = ?1 AND hidden = 0 AND too_fast = ?2 AND "
      "(?3 = '' OR card = ?3) AND (?4 = 0 OR cards = ?4) "
      "AND (?5 = '' OR backend = ?5) AND (?6 = '' OR engine = ?6) ORDER BY decode DESC, id LIMIT ?7 OFFSET ?8) ORDER "
      "BY decode DESC, id",
      {filter.test, filter.too_fast, filter.card, filter.cards, filter.backend, filter.engine, count, skip});
}

std::vector<BoardRun> Store::after(std::int64_t id, std::int64_t count) {
  return select("WHERE id > ? AND NOT hidden ORDER BY id LIMIT ?", {id, count});
}

std::vector<CardGroup> Store::groups(const std::string& test, const std::string& card) {
  std::vector<CardGroup> found;
  // Beside max(), SQLite takes the other columns from the row that has it.
  database_.run(
      "SELECT cards, backend, engine, decode, max(id) FROM runs INDEXED BY runs_by_card WHERE card = ? AND test = ? "
      "AND hidden = 0 AND too_fast = 0 GROUP BY cards, backend, engine, rig",
      {card, test}, [&](const Database::Row& row) {
        CardGroup group{row.integer(0), row.text(1), row.text(2)};
        if (found.empty() || std::tie(group.cards, group.backend, group.engine) !=
                                 std::tie(found.back().cards, found.back().backend, found.back().engine))
          found.push_back(std::move(group));
        found.back().speeds.push_back(row.number(3));
      });
  for (CardGroup& group : found) std::ranges::sort(group.speeds);
  return found;
}

std::vector<CardCount> Store::cards(std::int64_t count) {
  std::vector<CardCount> found;
  database_.run("SELECT card, name, runs FROM card_counts WHERE card != '' ORDER BY runs DESC, card LIMIT ?", {count},
                [&](const Database::Row& row) { found.push_back({row.text(0), row.text(1), row.integer(2)}); });
  return found;
}

MaybeText Store::card_name(const std::string& card) {
  MaybeText name;
  database_.run("SELECT name FROM card_counts WHERE card = ?", {card},
                [&](const Database::Row& row) { name = row.text(0); });
  return name;
}

bool Store::is_healthy() {
  try {
    database_.run("SELECT result FROM runs ORDER BY id DESC LIMIT 1");
    database_.run("SELECT run FROM links LIMIT 1");
  } catch (const Failure&) {
    return false;
  }
  return !database_.damaged();
}

std::int64_t Store::version() { return own_changes_ + (database_.integer("PRAGMA data_version") << 32); }

}  // namespace tokdyno
