#pragma once

#include <string_view>

#include "net/loop.hpp"

namespace tokdyno {

struct ServerRequest {
  std::string method;
  std::string target;
  std::string authorization;
  std::string body;
  std::string peer;  // its address
  std::string forwarded_for;
  Nanos arrived_at = 0;  // by the kernel's stamp
};

// The answer to one request. It may be kept and written to later; dropping it unfinished cuts the connection.
class Reply {
 public:
  virtual ~Reply() = default;
  std::string headers;  // further lines for the head, each ended by CRLF

  virtual void send(int status, std::string_view content_type, std::string_view body) = 0;

  // A streamed answer: begin, any number of chunks, end. chunk() returns the moment it gave the bytes to the kernel.
  virtual void begin(std::string_view content_type) = 0;
  virtual Nanos chunk(std::string_view bytes) = 0;
  virtual void end() = 0;

  // Sends bytes as they are, with no HTTP around them.
  virtual void raw(std::string_view bytes) = 0;
  // Runs `then` once the client has taken all that was written, and other clients have had a turn.
  virtual void when_sent(std::function<void()> then) = 0;
  // Returns false once the client has gone.
  [[nodiscard]] virtual bool open() const = 0;
};

using RequestHandler = std::function<void(const ServerRequest&, const std::shared_ptr<Reply>&)>;

struct ServerLimits {
  std::int64_t body_bytes = std::int64_t{32} << 20;
  Nanos patience = 0;           // for a whole request, and for each write; 0 is no limit
  std::size_t connections = 0;  // beyond this, the one that has waited longest is dropped
};

// Serves for as long as the loop runs. Port 0 picks a free one; the port in use is returned.
std::uint16_t listen(Loop& loop, const std::string& address, std::uint16_t port, RequestHandler handler,
                     ServerLimits limits = {});

// A loopback port that is free at this moment.
std::uint16_t free_port();

}  // namespace tokdyno
