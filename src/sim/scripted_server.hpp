#pragma once

#include "net/loop.hpp"
#include "sim/script.hpp"

namespace tokdyno {

// What really happened to one request.
struct Served {
  std::string target;
  std::string authorization;
  json::value body;
  Count tokens;
  Count ttft_ns;    // from the request's arrival at the kernel to the first token's send
  Count decode_ns;  // from the first token's send to the last's
};
BOOST_DESCRIBE_STRUCT(Served, (), (target, authorization, body, tokens, ttft_ns, decode_ns))

using ServedLog = std::function<void(Served&&)>;

// An OpenAI-compatible server with known timings, for calibration and as the tests' engine. Returns its port.
std::uint16_t start_scripted_server(Loop& loop, const std::string& address, std::uint16_t port, Script script,
                                    ServedLog log);

}  // namespace tokdyno
