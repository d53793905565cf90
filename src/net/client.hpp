#pragma once

#include "net/loop.hpp"
#include "net/url.hpp"

namespace tokdyno {

struct HttpCall {
  Url url;
  std::string path;
  std::string body;  // JSON; a call with a body is a POST
  std::string key;
  Nanos silence = 10 * kSecond;  // how long the server may send nothing
  Nanos send_at = 0;             // the connection is made at once; the request waits until then
  Nanos settle = 0;              // the least time between the two, for the server to accept the connection
};

struct Arrival {
  Nanos at = 0;
  Nanos lag = 0;  // at least this long passed before we read the bytes
  bool from_kernel = false;
};

// A connection is `refused` where nothing listens on the port.
enum class NetFault { none, refused, unreachable, no_descriptors, silent, cut, not_http };

inline bool found_no_server(NetFault fault) { return fault == NetFault::refused || fault == NetFault::unreachable; }

class ResponseSink {
 public:
  virtual ~ResponseSink() = default;
  virtual void on_sent(Nanos at) = 0;
  virtual void on_head(int status) = 0;
  // Returning false ends the call.
  virtual bool on_body(std::string_view bytes, const Arrival& arrival) = 0;
  // This is always the last call that a sink gets.
  virtual void on_end(NetFault fault, const std::string& message) = 0;
};

// Each call has a connection of its own, made before its clock starts.
void start_call(Loop& loop, HttpCall call, std::shared_ptr<ResponseSink> sink);

struct HttpReply {
  NetFault fault = NetFault::none;
  std::string problem;  // the fault, in words
  int status = 0;
  std::string body;
};

// Waits for a whole reply of at most 16 MiB, for no longer than twice `call.silence`.
HttpReply fetch(HttpCall call);

bool is_on_this_machine(const Url& url);

}  // namespace tokdyno
