#include "net/client.hpp"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <iterator>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "net/loop_state.hpp"
#include "os/certificates.hpp"
#include "os/socket.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

namespace http = boost::beast::http;
using BeastText = boost::beast::string_view;

constexpr std::size_t kReadSize = 2048;
constexpr std::uint32_t kLongestHead = 64 << 10;
constexpr Nanos kConnectTime = 15 * kSecond;

// Hands the body to the sink as it arrives, without keeping it.
class ResponseParser final : public http::basic_parser<false> {
 public:
  explicit ResponseParser(ResponseSink& sink) : sink_(sink) {
    eager(true);
    header_limit(kLongestHead);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  Arrival arrival;
  bool wanted = true;  // false once the sink has asked to end the call

 private:
  using Size = std::uint64_t;
  void on_request_impl(http::verb, BeastText, BeastText, int, ErrorCode&) override {}
  void on_response_impl(int status, BeastText, int, ErrorCode&) override { status_ = status; }
  void on_field_impl(http::field, BeastText, BeastText, ErrorCode&) override {}
  // Only newer versions of Boost declare this function, so it cannot be marked as an override.
  [[maybe_unused]] void on_trailer_field_impl(http::field, BeastText, BeastText, ErrorCode&) {}  // NOLINT(*-override)
  void on_header_impl(ErrorCode&) override { sink_.on_head(status_); }
  void on_body_init_impl(const boost::optional<Size>&, ErrorCode&) override {}
  std::size_t on_body_impl(BeastText bytes, ErrorCode&) override {
    if (wanted) wanted = sink_.on_body({bytes.data(), bytes.size()}, arrival);
    return bytes.size();
  }
  void on_chunk_header_impl(Size, BeastText, ErrorCode&) override {}
  std::size_t on_chunk_body_impl(Size, BeastText bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(ErrorCode&) override {}

  ResponseSink& sink_;
  int status_ = 0;
};

std::string request_bytes(const HttpCall& call) {
  std::string head =
      fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: tokdyno/{}\r\nAccept: */*\r\n",
                  call.body.empty() ? "GET" : "POST", call.url.prefix, call.path, call.url.authority(), tool_version());
  if (!call.key.empty()) head += fmt::format("Authorization: Bearer {}\r\n", call.key);
  if (!call.body.empty())
    head += fmt::format("Content-Type: application/json\r\nContent-Length: {}\r\n", call.body.size());
  return head + "\r\n" + call.body;
}

bool is_a_certificate_fault(const ErrorCode& error) {
  const auto code = static_cast<unsigned long>(error.value());
  return error.category() == asio::error::get_ssl_category() && ERR_GET_REASON(code) == SSL_R_CERTIFICATE_VERIFY_FAILED;
}

NetFault fault_of_connecting(const ErrorCode& error) {
  if (error == asio::error::no_descriptors) return NetFault::no_descriptors;
  return error == asio::error::connection_refused ? NetFault::refused : NetFault::unreachable;
}

// One HTTP call, from connecting to the end of the reply.
class Connection {
 public:
  Connection(Loop::State& loop, HttpCall call, std::shared_ptr<ResponseSink> sink)
      : loop_(loop), call_(std::move(call)), sink_(std::move(sink)), tcp_(Socket(loop.io.get_executor())) {}

  static Task<> run(std::unique_ptr<Connection> self) {
    Loop::State& loop = self->loop_;
    loop.watchers.emplace_back([&](Nanos time) { self->watch(time); });
    const auto watcher = std::prev(loop.watchers.end());
    co_await self->connect();
    if (self->fault_ == NetFault::none) {
      if (self->call_.url.tls) {
        co_await self->exchange_over_tls();
      } else {
        co_await self->exchange(self->tcp_);
      }
    }
    loop.watchers.erase(watcher);
    self->tcp_.close();
    self->sink_->on_end(self->fault_, self->message_);
    --loop.pending;
  }

 private:
  auto noting_errors() { return asio::redirect_error(kAwait, error_); }

  // The first fault is the cause; closing the socket brings others after it.
  void set_fault(NetFault fault, std::string message) {
    if (fault_ != NetFault::none) return;
    fault_ = fault;
    message_ = std::move(message);
  }

  // Runs on each tick of the loop, and ends the call if the server has been silent for too long.
  void watch(Nanos time) {
    const Nanos limit = connected_ ? call_.silence : std::min(call_.silence, kConnectTime);
    ErrorCode ignored;
    if (time - heard_at_ < limit || tcp_.socket().available(ignored) > 0) return;
    set_fault(connected_ ? NetFault::silent : NetFault::unreachable,
              fmt::format("{} for {}", connected_ ? "the server sent nothing" : "the connection got no answer",
                          format_duration(to_seconds(limit))));
    tcp_.close();
  }

  Task<> connect() {
    auto& addresses = loop_.addresses[call_.url.authority()];
    if (addresses.empty()) {
      const auto resolved = Tcp::resolver(loop_.io).resolve(call_.url.host, std::to_string(call_.url.port),
                                                            Tcp::resolver::numeric_service, error_);
      for (const auto& found : resolved) addresses.push_back(found.endpoint());
    }
    for (const Tcp::endpoint& address : addresses) {
      tcp_.close();
      if (tcp_.socket().open(address.protocol(), error_)) continue;
      tcp_.set_options();
      co_await tcp_.socket().async_connect(address, noting_errors());
      if (fault_ != NetFault::none) co_return;
      if (error_) continue;
      connected_ = true;
      co_return;
    }
    set_fault(fault_of_connecting(error_),
              addresses.empty() ? "no host has that name" : "cannot connect: " + error_.message());
  }

  Task<> exchange_over_tls() {
    if (!loop_.tls) {
      loop_.tls.emplace(asio::ssl::context::tls_client);
      trust_system_certificates(loop_.tls->native_handle());
      loop_.tls->set_verify_mode(asio::ssl::verify_peer);
    }
    asio::ssl::stream<StampedSocket&> tls(tcp_, *loop_.tls);
    tls.set_verify_callback(asio::ssl::host_name_verification(call_.url.host));
    asio::ip::make_address(call_.url.host, error_);
    if (error_) SSL_set_tlsext_host_name(tls.native_handle(), call_.url.host.c_str());  // names only, not addresses
    co_await tls.async_handshake(asio::ssl::stream_base::client, noting_errors());
    if (!error_) {
      co_await exchange(tls);
    } else if (is_a_certificate_fault(error_)) {
      set_fault(NetFault::unreachable,
                "its TLS certificate is not trusted or is for another name. To trust your own, set SSL_CERT_FILE");
    } else {
      set_fault(NetFault::unreachable,
                fmt::format("TLS failed ({}). If it is a plain server, use http://", error_.message()));
    }
  }

  template <class Stream>
  Task<> exchange(Stream& stream) {
    std::string request = request_bytes(call_);
    call_.body = {};
    heard_at_ = std::max(call_.send_at, now() + call_.settle);
    if (heard_at_ > now()) {
      Timer timer(loop_.io.get_executor(), to_time_point(heard_at_));
      co_await timer.async_wait(kAwait);
    }
    sink_->on_sent(now());
    // A server may refuse a long request before it has read all of it, so its reply is read even if this fails.
    co_await asio::async_write(stream, asio::buffer(request), noting_errors());
    acknowledge_at_once(tcp_.socket().native_handle());
    std::string().swap(request);

    ResponseParser parser(*sink_);
    boost::beast::flat_buffer buffer;
    std::size_t room = kReadSize;
    while (parser.wanted && !parser.is_done() && fault_ == NetFault::none) {
      const std::size_t size = co_await stream.async_read_some(buffer.prepare(room), noting_errors());
      if (error_) {
        end_of_stream(parser);
        co_return;
      }
      if (size == room) room = std::min<std::size_t>(4 * room, kLongestHead);
      buffer.commit(size);
      parse(parser, buffer);
    }
  }

  void parse(ResponseParser& parser, boost::beast::flat_buffer& buffer) {
    ++loop_.reads;
    heard_at_ = tcp_.read_at();
    // A read shows only its last packet's age. An overdue tick shows that we were away for longer.
    parser.arrival = {.at = tcp_.arrived_at(),
                      .lag = heard_at_ - std::min(tcp_.arrived_at(), loop_.tick_due),
                      .from_kernel = tcp_.stamped_by_kernel()};
    while (buffer.size() > 0 && !error_ && !parser.is_done()) {
      const std::size_t parsed = parser.put(buffer.data(), error_);
      buffer.consume(parsed);
    }
    if (error_ == http::error::need_more)
      error_ = buffer.size() > kLongestHead ? http::error::buffer_overflow : ErrorCode();
    if (error_) set_fault(NetFault::not_http, fmt::format("the reply is not valid HTTP ({})", error_.message()));
  }

  void end_of_stream(const ResponseParser& parser) {
    const bool closed = error_ == asio::error::eof || error_ == asio::ssl::error::stream_truncated;
    if (closed && parser.is_header_done() && parser.need_eof()) return;
    set_fault(NetFault::cut, parser.got_some() ? "the connection was cut in mid-reply"
                                               : "the server closed the connection without a reply");
  }

  Loop::State& loop_;
  HttpCall call_;
  std::shared_ptr<ResponseSink> sink_;
  StampedSocket tcp_;
  ErrorCode error_;
  NetFault fault_ = NetFault::none;
  std::string message_;
  Nanos heard_at_ = now();
  bool connected_ = false;
};

// Collects a reply in memory, for fetch().
class WholeReply final : public ResponseSink {
 public:
  explicit WholeReply(Nanos deadline) : deadline_(deadline) {}

  HttpReply reply;

 private:
  void on_sent(Nanos /*at*/) override {}
  void on_head(int status) override { reply.status = status; }
  bool on_body(std::string_view bytes, const Arrival& arrival) override {
    reply.body += bytes;
    if (std::ssize(reply.body) > 16 * kMiB || arrival.at > deadline_) on_end(NetFault::cut, "the reply does not end");
    return reply.fault == NetFault::none;
  }
  void on_end(NetFault fault, const std::string& message) override {
    if (fault == NetFault::none) return;
    reply.fault = fault;
    reply.problem = message;
  }

  Nanos deadline_;
};

}  // namespace

void start_call(Loop& loop, HttpCall call, std::shared_ptr<ResponseSink> sink) {
  Loop::State& state = loop.state();
  ++state.pending;
  asio::co_spawn(state.io, Connection::run(std::make_unique<Connection>(state, std::move(call), std::move(sink))),
                 rethrow);
}

HttpReply fetch(HttpCall call) {
  const auto sink = std::make_shared<WholeReply>(now() + 2 * call.silence);
  Loop loop;
  start_call(loop, std::move(call), sink);
  loop.run();
  return std::move(sink->reply);
}

bool is_on_this_machine(const Url& url) {
  asio::io_context io;
  ErrorCode error;
  // Only an address of this machine can be bound.
  return std::ranges::any_of(Tcp::resolver(io).resolve(url.host, "0", error), [&](const auto& found) {
    Socket socket(io.get_executor());
    if (socket.open(found.endpoint().protocol(), error)) return false;
    return !socket.bind(found.endpoint(), error);
  });
}

}  // namespace tokdyno
