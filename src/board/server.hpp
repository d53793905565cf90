#pragma once

#include "base/values.hpp"

namespace tokdyno {

struct BoardOptions {
  std::string database;
  std::string host = "127.0.0.1";
  std::uint16_t port = 8780;
  std::string public_url;
  Strings trusted_proxies;
  std::int64_t links_per_hour = 30;  // for each client
  std::string tests_file;
  std::string title = "Local LLM leaderboard";
};

// Prints the board's address, and serves until a signal comes. It returns with every acknowledged run on the disk.
void serve_board(const BoardOptions& options);

}  // namespace tokdyno
