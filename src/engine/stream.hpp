#pragma once

#include "engine/event.hpp"
#include "net/client.hpp"
#include "os/time.hpp"

namespace tokdyno {

struct Answer {
  std::string thinking;
  std::string text;
  std::vector<ToolCall> calls;
  std::string model;        // as the stream names it
  std::string fingerprint;  // the stream's "system_fingerprint"
};

// Turns a response, as it arrives, into a Request record. Every measurement is timed here.
class StreamRecorder final : public ResponseSink {
 public:
  using Done = std::function<void(Request&&, Answer&&)>;

  // `request` comes with what was asked filled in. Its times count from `origin`.
  StreamRecorder(Request request, const Dialect& dialect, Nanos origin, Nanos silence, Done done);

  void on_sent(Nanos at) override;
  void on_head(int status) override;
  bool on_body(std::string_view bytes, const Arrival& arrival) override;
  void on_end(NetFault fault, const std::string& message) override;

 private:
  void take_message(std::string_view text);
  void take_chunk(const Event& event);
  void take_call(const ToolCall& piece);
  void check_limits();
  void set_fault(Fault fault, std::string message);
  void judge_end();
  void count_hidden_tokens();
  void separate_inline_thinking();

  Request request_;
  const Dialect& dialect_;
  Nanos origin_;
  Nanos silence_;
  Done done_;
  Framer framer_;
  Answer answer_;
  Arrival arrival_;
  Nanos sent_at_ = now();
  std::int64_t bytes_ = 0;
  std::int64_t call_characters_ = 0;
  std::string opening_;  // of the body, to explain a reply that is no stream
  bool any_message_ = false;
  bool any_delta_ = false;
  std::int64_t messages_before_the_text_ = 0;
  bool said_done_ = false;
};

}  // namespace tokdyno
