#include "net/server.hpp"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "net/loop_state.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

namespace http = boost::beast::http;
using Acceptor = asio::basic_socket_acceptor<Tcp, Executor>;

constexpr std::int64_t kLargestBacklog = 64 * kMiB;

constexpr std::int64_t kMostUnparsedBytes = 64 << 10;

int status_for_bad_request(const ErrorCode& error) {
  if (error == http::error::body_limit) return 413;
  if (error == http::error::header_limit) return 431;
  return 400;
}

class Peer;

struct Service {
  RequestHandler handler;
  ServerLimits limits;
  std::list<Peer*> peers;  // The peer that has gone longest without progress is first.
};

// One client. It lives for as long as a request is being read, a handler keeps its reply, or bytes wait to be sent.
class Peer final : public Reply, public std::enable_shared_from_this<Peer> {
 public:
  Peer(Socket socket, std::shared_ptr<Service> service)
      : stream_(std::move(socket)),
        service_(std::move(service)),
        place_(service_->peers.insert(service_->peers.end(), this)) {
    stream_.set_options();
    stream_.socket().non_blocking(true);
    ErrorCode gone;
    address_ = stream_.socket().remote_endpoint(gone).address().to_string();
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() override { service_->peers.erase(place_); }

  void serve_next() { asio::co_spawn(stream_.get_executor(), serve(shared_from_this()), rethrow); }

  [[nodiscard]] Nanos waited() const { return now() - advanced_; }
  void drop() {
    open_ = false;
    stream_.close();
    advance();
  }

  void send(int status, std::string_view content_type, std::string_view body) override {
    write(fmt::format("{}Content-Length: {}\r\n\r\n", head(status, content_type), body.size()), head_only_ ? "" : body);
    conclude();
  }

  void begin(std::string_view content_type) override {
    raw(head(200, content_type) + "Transfer-Encoding: chunked\r\n\r\n");
  }

  Nanos chunk(std::string_view bytes) override {
    const std::string framed = fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    const Nanos time = now();
    raw(framed);
    return time;
  }

  void end() override {
    raw("0\r\n\r\n");
    conclude();
  }

  void raw(std::string_view bytes) override { write(bytes, ""); }

  void when_sent(std::function<void()> then) override {
    if (draining_) {
      after_drain_ = std::move(then);
    } else if (open_) {
      advance();
      asio::post(stream_.get_executor(), std::move(then));
    }
  }

  [[nodiscard]] bool open() const override { return open_; }

 private:
  // Notes that this client has made progress, which makes it the last to be dropped.
  void advance() {
    advanced_ = now();
    service_->peers.splice(service_->peers.end(), service_->peers, place_);
  }

  // A client that does not read gets no further answer, so it cannot pile them up in our memory.
  void conclude() {
    if (!keep_alive_) return;
    if (draining_) {
      when_sent([self = shared_from_this()] { self->serve_next(); });
    } else {
      serve_next();
    }
  }

  // Sends what the socket takes at once, and leaves the rest in the backlog for drain().
  void write(std::string_view first, std::string_view second) {
    if (!open_) return;
    ErrorCode error;
    std::size_t sent = 0;
    if (!draining_) sent = stream_.socket().write_some(std::array{asio::buffer(first), asio::buffer(second)}, error);
    const bool has_failed = error && error != asio::error::would_block;
    if (has_failed || std::ssize(backlog_) >= kLargestBacklog) {
      open_ = false;
      return;
    }
    if (sent == first.size() + second.size()) return;

    const std::size_t sent_of_first = std::min(sent, first.size());
    backlog_ += first.substr(sent_of_first);
    backlog_ += second.substr(sent - sent_of_first);
    if (draining_) return;
    draining_ = true;
    asio::co_spawn(stream_.get_executor(), drain(shared_from_this()), rethrow);
  }

  std::string head(int status, std::string_view content_type) {
    const auto reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
    const std::string further_headers = std::exchange(headers, {});
    return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}", status, std::string(reason), content_type,
                       keep_alive_ ? "" : "Connection: close\r\n", further_headers);
  }

  // To close with bytes unread would reset the connection, and the client might never see the answer.
  static Task<> turn_away(std::shared_ptr<Peer> self, ErrorCode error) {
    self->keep_alive_ = false;
    self->head_only_ = false;
    self->send(status_for_bad_request(error), "text/plain", error.message());
    std::ignore = self->stream_.socket().shutdown(Socket::shutdown_send, error);
    while (!error)
      co_await self->stream_.async_read_some(self->buffer_.prepare(16384), asio::redirect_error(kAwait, error));
  }

  static Task<> serve(std::shared_ptr<Peer> self) {
    self->advance();
    http::request_parser<http::string_body> parser;
    parser.body_limit(static_cast<std::uint64_t>(self->service_->limits.body_bytes));
    auto& buffer = self->buffer_;
    bool checked_expect = false;
    ErrorCode error = http::error::need_more;
    while (!parser.is_done()) {
      if (buffer.size() > 0) {
        const std::size_t parsed = parser.put(buffer.data(), error);
        buffer.consume(parsed);
      }
      if (error && error != http::error::need_more) {
        co_await turn_away(self, error);
        co_return;
      }
      if (parser.is_done() || (!error && buffer.size() > 0)) continue;
      if (parser.is_header_done() && !checked_expect) {
        checked_expect = true;
        // A client that sent "Expect" waits for this before it sends the body.
        if (parser.get().count(http::field::expect) > 0) self->raw("HTTP/1.1 100 Continue\r\n\r\n");
      }
      const std::size_t size =
          co_await self->stream_.async_read_some(buffer.prepare(8192), asio::redirect_error(kAwait, error));
      buffer.commit(size);
      if (error || std::ssize(buffer) > kMostUnparsedBytes) co_return;
    }
    auto& message = parser.get();
    self->keep_alive_ = message.keep_alive();
    self->head_only_ = message.method() == http::verb::head;
    ServerRequest request{std::string(message.method_string()),
                          std::string(message.target()),
                          std::string(message[http::field::authorization]),
                          std::move(message.body()),
                          self->address_,
                          "",
                          self->stream_.arrived_at()};
    const auto [first, last] = message.equal_range("X-Forwarded-For");
    for (auto line = first; line != last; ++line) {
      request.forwarded_for += ',';
      request.forwarded_for += std::string(line->value());
    }
    self->advance();
    self->service_->handler(request, self);
  }

  static Task<> drain(std::shared_ptr<Peer> self) {
    while (self->open_ && !self->backlog_.empty()) {
      const std::string bytes = std::exchange(self->backlog_, {});
      ErrorCode error;
      co_await asio::async_write(self->stream_, asio::buffer(bytes), asio::redirect_error(kAwait, error));
      if (error) self->open_ = false;
    }
    self->draining_ = false;
    auto then = std::exchange(self->after_drain_, nullptr);
    if (then) self->when_sent(std::move(then));
  }

  StampedSocket stream_;
  std::shared_ptr<Service> service_;
  std::list<Peer*>::iterator place_;
  Nanos advanced_ = now();
  std::string address_;
  std::function<void()> after_drain_;
  bool head_only_ = false;
  boost::beast::flat_buffer buffer_;
  std::string backlog_;
  bool keep_alive_ = false;
  bool draining_ = false;
  bool open_ = true;
};

Acceptor bind_to(const Executor& executor, const std::string& address, std::uint16_t port) {
  ErrorCode no_address;
  const auto parsed = asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address, no_address);
  if (no_address)
    refuse("'{}' is not an address to listen on, such as 127.0.0.1, or 0.0.0.0 for all", excerpt(address));
  try {
    return {executor, Tcp::endpoint(parsed, port)};
  } catch (const boost::system::system_error& error) {
    refuse("cannot listen on port {} of {}: {}", port, address, error.code().message());
  }
}

Task<> drop_the_slow(std::shared_ptr<Service> service) {
  Timer pause(co_await asio::this_coro::executor);
  while (true) {
    while (!service->peers.empty() && service->peers.front()->waited() > service->limits.patience)
      service->peers.front()->drop();
    pause.expires_after(std::chrono::milliseconds(250));
    co_await pause.async_wait(kAwait);
  }
}

Task<> accept_forever(Acceptor acceptor, std::shared_ptr<Service> service) {
  while (true) {
    ErrorCode error;
    Socket socket(acceptor.get_executor());
    co_await acceptor.async_accept(socket, asio::redirect_error(kAwait, error));
    if (!error) {
      if (service->limits.connections > 0 && service->peers.size() >= service->limits.connections)
        service->peers.front()->drop();
      std::make_shared<Peer>(std::move(socket), service)->serve_next();
    } else {  // out of descriptors, until some client leaves
      Timer pause(acceptor.get_executor(), std::chrono::milliseconds(10));
      co_await pause.async_wait(kAwait);
    }
  }
}

}  // namespace

std::uint16_t listen(Loop& loop, const std::string& address, std::uint16_t port, RequestHandler handler,
                     ServerLimits limits) {
  Acceptor acceptor = bind_to(loop.state().io.get_executor(), address, port);
  const std::uint16_t bound = acceptor.local_endpoint().port();
  ++loop.state().pending;
  const auto service = std::make_shared<Service>(Service{std::move(handler), limits});
  asio::co_spawn(loop.state().io, accept_forever(std::move(acceptor), service), rethrow);
  if (limits.patience > 0) asio::co_spawn(loop.state().io.get_executor(), drop_the_slow(service), rethrow);
  return bound;
}

std::uint16_t free_port() {
  asio::io_context io;
  return bind_to(io.get_executor(), "127.0.0.1", 0).local_endpoint().port();
}

}  // namespace tokdyno
