#pragma once

#include "kinds/eval/meter.hpp"

namespace tokdyno {

// The meter as an OpenAI-compatible server, for harnesses that make their own requests.

struct ProxyReply {
  int status = 200;
  json::object body;
};

// Only the messages and tools of the request reach the engine. A spent allowance is 401, which no client retries,
// and a full context is 400. Throws TaskFault.
ProxyReply answer_openai(Meter& meter, const json::value& request);

// Listens on the loopback, behind a prefix that cannot be guessed, and returns the URL of that prefix. The base URL
// for the task NAME is URL/NAME/v1. `on_fault` may throw, which ends the loop; otherwise the client gets 502.
std::string serve_meters(Loop& loop, std::uint16_t port, std::function<Meter&(const std::string& task)> meter_for,
                         std::function<void(const TaskFault&)> on_fault);

}  // namespace tokdyno
