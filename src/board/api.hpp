#pragma once

#include "board/store.hpp"
#include "net/server.hpp"
#include "net/url.hpp"

namespace tokdyno {

struct ApiAnswer {
  int status = 200;
  json::object body;
};
ApiAnswer api_error(int status, std::string_view message);

// The calls that programs make. `url` is the board's public address.
struct BoardApi {
  Store& store;
  const RigTests& tests;
  std::string url;

  [[nodiscard]] ApiAnswer make_link(std::string_view body) const;
  [[nodiscard]] ApiAnswer link_state(const std::string& token) const;
  [[nodiscard]] ApiAnswer submit(const std::string& token, std::string_view body) const;
  [[nodiscard]] ApiAnswer rigs(const Query& query) const;
  // Sends every run as CSV, a chunk at a time, as fast as the client reads. `after` is the id of the last run sent.
  void send_csv(const std::shared_ptr<Reply>& reply, std::int64_t after = 0) const;
};

}  // namespace tokdyno
