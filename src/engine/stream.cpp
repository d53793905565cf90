#include "engine/stream.hpp"

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>

#include "engine/endpoint.hpp"
#include "engine/thinking_marks.hpp"
#include "figures/text_traits.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kOpeningKept = 2048;
constexpr Nanos kLate = 2 * kMillisecond;
// Pings show that a server is alive, but not for ever.
constexpr std::int64_t kSilencesWithoutAToken = 5;

Fault fault_of(NetFault fault) {
  switch (fault) {
    case NetFault::refused:
    case NetFault::unreachable:
      return Fault::unreachable;
    case NetFault::no_descriptors:
      return Fault::no_descriptors;
    case NetFault::silent:
      return Fault::silent;
    case NetFault::not_http:
      return Fault::malformed;
    default:
      return Fault::cut;
  }
}

// Whether the server, and not the model or the token limit, ended the answer.
bool is_a_failure(const std::string& finish_reason) {
  constexpr std::array kWords{"abort",     "cancel", "disconnect", "error",    "fail",   "insufficient",
                              "interrupt", "load",   "preempt",    "shutdown", "timeout"};
  const std::string reason = lower(finish_reason);
  return std::ranges::any_of(kWords, [&](const char* word) { return reason.contains(word); });
}

}  // namespace

StreamRecorder::StreamRecorder(Request request, const Dialect& dialect, Nanos origin, Nanos silence, Done done)
    : request_(std::move(request)),
      dialect_(dialect),
      origin_(origin),
      silence_(silence),
      done_(std::move(done)),
      framer_(dialect.framing, [this](std::string_view text) { take_message(text); }) {
  request_.method = kMethod;
  request_.sent_ns = sent_at_ - origin;
}

void StreamRecorder::on_sent(Nanos at) {
  sent_at_ = at;
  request_.sent_ns = at - origin_;
}

void StreamRecorder::on_head(int status) { request_.http_status = status; }

bool StreamRecorder::on_body(std::string_view bytes, const Arrival& arrival) {
  arrival_ = arrival;
  bytes_ += std::ssize(bytes);
  if (!any_message_ && opening_.size() < kOpeningKept) opening_ += bytes.substr(0, kOpeningKept - opening_.size());
  if (request_.http_status != 200 || (!any_message_ && looks_like_html(opening_)))
    return opening_.size() < kOpeningKept;
  const bool lines_fit = framer_.feed(bytes);
  if (!lines_fit) set_fault(Fault::malformed, "the server sent a line longer than the limit of 1 MiB");
  check_limits();
  return request_.ok() && !said_done_;
}

void StreamRecorder::check_limits() {
  constexpr std::int64_t kMostStreamBytesPerToken = 8192;
  constexpr std::int64_t kMostTextBytesPerToken = 256;
  const Nanos last_token = request_.chunk_ns.empty() ? 0 : request_.chunk_ns.back();
  const std::int64_t text_bytes = std::ssize(answer_.text) + std::ssize(answer_.thinking) + call_characters_;
  const bool stream_is_too_long = bytes_ > 4 * kMiB + request_.max_tokens * kMostStreamBytesPerToken;
  const bool text_is_too_long = text_bytes > kMiB + request_.max_tokens * kMostTextBytesPerToken;
  if (stream_is_too_long || text_is_too_long) {
    set_fault(Fault::endless, fmt::format("the stream did not end after {}", format_bytes(bytes_)));
  } else if (arrival_.at - sent_at_ - last_token > kSilencesWithoutAToken * silence_) {
    set_fault(Fault::silent, "the stream went on without a token for " +
                                 format_duration(to_seconds(kSilencesWithoutAToken * silence_)));
  }
}

void StreamRecorder::take_message(std::string_view text) {
  if (!request_.ok() || said_done_) return;
  said_done_ = text == "[DONE]";
  if (said_done_) return;

  // A token's message fits these buffers, so parsing it allocates nothing.
  std::array<unsigned char, 4096> values;  // NOLINT(*-member-init)
  std::array<unsigned char, 2048> stack;   // NOLINT(*-member-init)
  json::monotonic_resource memory(values.data(), values.size());
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // some servers split a character between two tokens
  json::parser parser({}, options, stack.data(), stack.size());
  parser.reset(&memory);
  boost::system::error_code error;
  parser.write(text.data(), text.size(), error);
  if (error) {
    set_fault(Fault::malformed, "the stream held a message that is not JSON: " + excerpt(text, 80));
    return;
  }
  const json::value message = parser.release();

  if (!any_message_) {
    any_message_ = true;
    std::string().swap(opening_);  // unlike clear(), this frees the memory
    answer_.model = text_at(message, "model");
    answer_.fingerprint = text_at(message, "system_fingerprint");
  }
  if (!at(message, "error").is_null() || text_at(message, "object") == "error") {
    set_fault(Fault::server_error, "the server reported an error in mid-stream: " + error_message(text));
    return;
  }
  const Event event = dialect_.read(message, request_.server);
  const bool has_text = !event.thinking.empty() || !event.answer.empty() || !event.calls.empty();
  if (has_text && !event.is_whole_message) any_delta_ = true;
  const bool repeats_the_deltas = event.is_whole_message && any_delta_;
  if (has_text && !repeats_the_deltas) take_chunk(event);
  if (request_.chunk_ns.empty()) ++messages_before_the_text_;
  if (!event.finish_reason.empty()) request_.finish_reason = excerpt(event.finish_reason, 40);
}

void StreamRecorder::take_chunk(const Event& event) {
  auto& times = request_.chunk_ns;
  Reads& reads = request_.reads;
  const Nanos time = std::max(arrival_.at - sent_at_, times.empty() ? 0 : times.back());
  const bool shared = !times.empty() && time == times.back();
  const bool late = shared && arrival_.lag > kLate;
  reads.kernel_stamps &= arrival_.from_kernel;
  reads.longest_lag_ns = std::max(reads.longest_lag_ns, arrival_.lag);
  reads.shared += shared ? 1 : 0;
  reads.shared_late += late ? 1 : 0;
  if (late && time == times.front()) reads.first_chunk_doubt_ns = arrival_.lag;
  // A count that comes with the first chunk says how many tokens that chunk holds.
  if (times.empty()) request_.server.first_chunk_tokens = event.tokens_so_far > 0 ? event.tokens_so_far : std::nullopt;

  const std::int64_t called_before = call_characters_;
  for (const ToolCall& piece : event.calls) take_call(piece);
  const std::int64_t answered = count_characters(event.answer) + call_characters_ - called_before;
  times.push_back(time);
  request_.chunk_characters.push_back(static_cast<std::int32_t>(answered + count_characters(event.thinking)));
  if (!event.thinking.empty() && !request_.first_thinking_ns) request_.first_thinking_ns = time;
  if ((!event.answer.empty() || !event.calls.empty()) && !request_.first_answer_ns) request_.first_answer_ns = time;
  answer_.thinking += event.thinking;
  answer_.text += event.answer;
  if (std::ssize(times) > 2 * request_.max_tokens + 256) {
    set_fault(Fault::endless, fmt::format("the stream did not end after {} chunks, though the limit was {} tokens",
                                          times.size(), request_.max_tokens));
  }
}

void StreamRecorder::take_call(const ToolCall& piece) {
  call_characters_ += count_characters(piece.name) + count_characters(piece.arguments);
  auto& calls = answer_.calls;
  const auto begun = std::ranges::find(calls.rbegin(), calls.rend(), piece.index, &ToolCall::index);
  // Some servers send whole calls with no index, or all with the same one.
  const bool fresh = begun == calls.rend() || (!piece.name.empty() && (!piece.index || !begun->arguments.empty()));
  if (fresh) {
    calls.push_back(piece);
    return;
  }
  begun->name += piece.name;
  begun->arguments += piece.arguments;
}

void StreamRecorder::set_fault(Fault fault, std::string message) {
  if (!request_.ok()) return;
  request_.fault = fault;
  request_.error = std::move(message);
}

// Status 200 and [DONE] prove nothing: success takes a finish reason, some text, and no error.
void StreamRecorder::judge_end() {
  const std::string& reason = request_.finish_reason;
  if (!any_message_ && !said_done_ && !trim(opening_).empty() && !opening_.starts_with(':')) {
    set_fault(Fault::malformed, "the server answered with something other than a stream: " + error_message(opening_));
  } else if (reason.empty()) {
    set_fault(Fault::cut, "the stream ended without a finish reason");
  } else if (is_a_failure(reason)) {
    set_fault(Fault::server_error, "the server ended the answer with the reason '" + reason + "'");
  } else if (request_.chunk_ns.empty()) {
    set_fault(Fault::empty, "the answer was empty");
  }
}

// Without a reasoning parser, thinking comes as content between marks. A template may supply the opening one.
void StreamRecorder::separate_inline_thinking() {
  const std::string& text = answer_.text;
  const auto found = find_inline_thinking(text);
  // Beside a reasoning parser, a lone closing mark is a part of the answer.
  if (!found || (request_.first_thinking_ns && found->start == 0)) return;

  // Returns the arrival time of the first visible character between two places in the text, or null if there is none.
  const auto time_of_byte = [&](std::size_t from, std::size_t limit) -> Count {
    const auto start = text.find_first_not_of(" \n\r\t", from);
    if (start >= limit) return std::nullopt;
    std::int64_t characters_before = count_characters(std::string_view(text).substr(0, start));
    std::size_t chunk = 0;
    while (chunk + 1 < request_.chunk_ns.size() && characters_before >= request_.chunk_characters[chunk]) {
      characters_before -= request_.chunk_characters[chunk];
      ++chunk;
    }
    return request_.chunk_ns[chunk];
  };
  if (!request_.first_thinking_ns) {
    if (time_of_byte(found->start, found->end)) request_.first_thinking_ns = request_.chunk_ns.front();
    request_.first_answer_ns = time_of_byte(found->answer_start, text.size());
  }
  answer_.thinking += text.substr(0, found->answer_start);
  answer_.text = std::string(trim(std::string_view(text).substr(found->answer_start)));
}

// A server may send an empty message for each token of thinking that it hides, and count those tokens with the rest.
void StreamRecorder::count_hidden_tokens() {
  constexpr std::int64_t kMostOpeningMessages = 3;
  ServerCounts& counts = request_.server;
  if (counts.reasoning_tokens > 0 || !counts.completion_tokens || messages_before_the_text_ <= kMostOpeningMessages)
    return;
  const std::int64_t tokens_without_text = *counts.completion_tokens - std::ssize(request_.chunk_ns);
  if (std::abs(tokens_without_text - messages_before_the_text_) <= kMostOpeningMessages)
    counts.reasoning_tokens = tokens_without_text;
}

void StreamRecorder::on_end(NetFault fault, const std::string& message) {
  if (request_.http_status != 0 && request_.http_status != 200) {
    set_fault(Fault::rejected,
              fmt::format("the server answered HTTP {}: {}", request_.http_status, error_message(opening_)));
  }
  if (fault != NetFault::none) set_fault(fault_of(fault), message);
  if (request_.ok() && !looks_like_html(opening_)) framer_.finish();
  judge_end();
  count_hidden_tokens();
  // A tool call's markup is counted and not sent, so it sets no bounds.
  if (answer_.calls.empty()) {
    request_.least_answer_tokens = least_tokens(answer_.thinking) + least_tokens(answer_.text);
    request_.most_answer_tokens = most_tokens(answer_.thinking) + most_tokens(answer_.text);
  }
  separate_inline_thinking();

  const auto& times = request_.chunk_ns;
  request_.total_ns = request_.ok() ? std::max(arrival_.at - sent_at_, times.back()) : now() - sent_at_;
  request_.answer_characters = count_characters(answer_.text) + call_characters_;
  // The last token lost its own stamp if a later message, such as the counts, came in the same late read.
  if (request_.ok() && request_.total_ns == times.back() && arrival_.lag > kLate) {
    request_.reads.last_chunk_doubt_ns = arrival_.lag;
  }
  done_(std::move(request_), std::move(answer_));
}

}  // namespace tokdyno
