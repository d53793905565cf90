#include "engine/stream.hpp"

#include "kinds/run_kind.hpp"
#include "support.hpp"

using namespace tokdyno;

namespace {

// The body arrives in pieces of `step` bytes, a millisecond apart.
std::pair<Request, Answer> record(const Dialect& dialect, std::string_view body, std::size_t step) {
  std::pair<Request, Answer> result;
  StreamRecorder recorder(
      {.row = "default", .max_tokens = 1024}, dialect, 0, 3600 * kSecond,
      [&](Request&& request, Answer&& answer) { result = {std::move(request), std::move(answer)}; });
  recorder.on_sent(0);
  recorder.on_head(200);
  for (std::size_t at = 0;
       at < body.size() &&
       recorder.on_body(body.substr(at, step), {static_cast<Nanos>(1 + at / step) * kMillisecond, 0, true});)
    at += step;
  recorder.on_end(NetFault::none, "");
  return result;
}

}  // namespace

// However the bytes are split, the answer and the counts are the same. What is recorded can be derived and read again.
FUZZ(body) {
  for (const Dialect* dialect : {&kOpenAiDialect, &kOllamaDialect}) {
    const auto [whole, whole_answer] = record(*dialect, body, body.size() + 1);
    const auto [request, answer] = record(*dialect, body, 1 + body.size() % 23);
    require(whole.ok() == request.ok());
    if (!request.ok()) continue;
    require(answer.text == whole_answer.text && answer.thinking == whole_answer.thinking);
    require(encode(request.server) == encode(whole.server) && request.chunk_characters == whole.chunk_characters);
    Run run{.kind = "chat"};
    derive(run, {.requests = {decode<Request>(parse_json(dump(encode(request)), "the request"))}});
    run_from_json(parse_json(dump(run_to_json(run)), "the run"));
  }
}
