#include <random>
#include "os/process.hpp"

#include "figures/stream_row.hpp"
#include "figures/text_traits.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

struct Capture {
  const Dialect* dialect;
  int status;
  std::string body;
};

Capture capture(const std::string& name) {
  const std::string reply = read_file(Path(TEST_DATA) / "captures" / name, kMiB);
  const bool ndjson = name.starts_with("ollama/") && !contains(name, "openai");
  return {ndjson ? &kOllamaDialect : &kOpenAiDialect, std::stoi(reply.substr(9, 3)),
          reply.substr(reply.find("\r\n\r\n") + 4)};
}

// A line every millisecond.
Request replay(const std::string& name, Answer* answer = nullptr) {
  const Capture reply = capture(name);
  Feed feed(*reply.dialect, reply.status);
  double ms = 0;
  for (const auto line : split(reply.body, '\n')) feed.bytes(++ms, std::string(line) + '\n');
  Request request = feed.end();
  if (answer != nullptr) *answer = feed.answer;
  return request;
}

}  // namespace

TEST(Captures, GiveTheServersCounts) {
  const std::vector<std::tuple<const char*, Count, Count, Count>> expected{
      {"llama-server/chat-stream-cache-off.http", 31, 0, 6},
      {"llama-server/chat-stream-cache-hit.http", 31, 30, 6},
      {"llama-server/chat-stream-no-usage.http", 31, 30, 6},
      {"llama-server/chat-stream-cache-salt-ignored.http", 31, 30, 2},
      {"llama-server/chat-stream-progress.http", 31, 0, 3},
      {"llama-b6191/chat-stream-cache-hit.http", 31, 30, 3},
      {"ollama/chat-cold-thinking.http", 32, std::nullopt, 4},
      {"vllm/chat-stream-cache-hit.http", 232, 128, 8},
      {"vllm/chat-stream-cache-salt.http", 232, 0, 8},
  };
  for (const auto& [name, prompt, cached, completion] : expected) {
    const Request request = replay(name);
    EXPECT_TRUE(request.ok()) << name << ": " << request.error;
    EXPECT_EQ(request.server.prompt_tokens, prompt) << name;
    EXPECT_EQ(request.server.cached_tokens, cached) << name;
    EXPECT_EQ(request.server.completion_tokens, completion) << name;
  }
}

TEST(Captures, NameTheirFailures) {
  const std::vector<std::tuple<const char*, Fault, const char*>> expected{
      {"llama-server/chat-prompt-too-long.http", Fault::rejected, "exceeds the available context size"},
      {"llama-server/chat-loading.http", Fault::rejected, "HTTP 503: Loading model"},
      {"llama-server/chat-stream-eos-first.http", Fault::empty, "empty"},
      {"ollama/generate-runner-died.http", Fault::server_error, "unexpected EOF"},
      {"ollama/chat-no-truncate.http", Fault::rejected, "exceeds the context length"},
      {"ollama/unknown-model.http", Fault::rejected, "model 'nope' not found"},
      {"vllm/chat-stream-engine-died.http", Fault::server_error, "mid-stream"},
      {"vllm/chat-prompt-too-long.http", Fault::rejected, "maximum context length is 4096"},

  };
  for (const auto& [name, fault, words] : expected) {
    const Request request = replay(name);
    EXPECT_EQ(request.fault, fault) << name;
    EXPECT_THAT(request.error, HasSubstr(words)) << name;
  }
}

TEST(Captures, KeepThinkingApartFromTheAnswer) {
  for (const char* name :
       {"llama-server/chat-stream-reasoning.http", "llama-server/chat-stream-reasoning-inline.http"}) {
    Answer answer;
    const Request request = replay(name, &answer);
    EXPECT_THAT(answer.thinking, HasSubstr("the time")) << name;
    EXPECT_EQ(trim(answer.text), "hello world") << name;
    EXPECT_LT(request.first_thinking_ns, request.first_answer_ns) << name;
  }
  for (const char* name : {"ollama/generate-thinking.http", "ollama/openai-stream-reasoning.http"}) {
    EXPECT_TRUE(replay(name).first_thinking_ns) << name;
  }
}

TEST(Captures, AToolCallIsAFirstToken) {
  const Request request = replay("llama-server/chat-stream-tool-call.http");
  EXPECT_TRUE(request.ok());
  EXPECT_EQ(request.chunk_ns.size(), 3U);
}

TEST(Captures, ShowSpeculation) {
  const Request request = replay("llama-server/chat-stream-speculative.http");
  EXPECT_EQ(accepted_per_step({&request}), 5);  // 15 tokens after the first, in 3 steps
  const Request plain = replay("llama-server/chat-stream-cache-off.http");
  EXPECT_FALSE(accepted_per_step({&plain}));
}

TEST(Captures, ShowSilentTruncation) {
  Request request = replay("llama-b6191/chat-prompt-too-long.http");
  request.least_prompt_tokens = least_tokens(replace_all(std::string(600, '.'), ".", " the"));
  EXPECT_TRUE(truncated(request));
}

TEST(Streams, AreTheSameHoweverTheyAreSplit) {
  const Strings names{"llama-server/chat-stream-utf8.http",      "llama-server/chat-stream-reasoning-inline.http",
                      "llama-server/chat-stream-tool-call.http", "ollama/chat-cold-thinking.http",
                      "ollama/generate-runner-died.http",        "vllm/chat-stream-cache-hit.http"};
  EXPECT_TRUE(holds_always([&] {
    const std::string name = *rc::gen::elementOf(names);
    Answer whole;
    const Request expected = replay(name, &whole);
    const Capture reply = capture(name);
    const std::string body = replace_all(reply.body, "\n", *rc::gen::element<std::string>("\n", "\r\n", "\r"));
    const auto longest = *rc::gen::element<std::size_t>(1, 7, 300);
    std::mt19937 random(*rc::gen::arbitrary<unsigned>());
    Feed feed(*reply.dialect);
    for (std::size_t at = 0, size = 0; at < body.size(); at += size) {
      size = 1 + random() % longest;
      feed.bytes(static_cast<double>(at), std::string_view(body).substr(at, size));
    }
    const Request got = feed.end();
    RC_ASSERT(feed.answer.text == whole.text);
    RC_ASSERT(feed.answer.thinking == whole.thinking);
    RC_ASSERT(got.chunk_characters == expected.chunk_characters);
    RC_ASSERT(dump(encode(got.server)) == dump(encode(expected.server)));
    RC_ASSERT(got.error == expected.error);
  }));
}

TEST(Streams, KeepCharactersThatAreSplitBetweenReads) {
  Feed feed;
  for (const char byte : capture("llama-server/chat-stream-utf8.http").body) feed.bytes(1, {&byte, 1});
  EXPECT_EQ(feed.end().answer_characters, 3);
  EXPECT_EQ(feed.answer.text, "日本語");
}

TEST(Streams, OfAnyBytesNeverGiveASpeed) {
  EXPECT_TRUE(holds_always([](const std::string& noise) {
    const Request request = Feed().bytes(1, "data: " + noise + "\n\n").bytes(2, noise).end();
    RC_ASSERT(!request.ok());
    RC_ASSERT(!request.error.empty());
  }));
}

TEST(Streams, ReadLateAreOwnedUpTo) {
  const std::string token = "data: {\"choices\":[{\"delta\":{\"content\":\" a\"}}]}\n\n";
  Feed feed;
  feed.bytes(400, token + token + token, 300 * kMillisecond);
  const auto run = derived({.requests = {feed.tokens(410, 10, 61).finish(1011, 64)}});
  EXPECT_EQ(check_named(run, "client_lag").result, Verdict::fail);
  // The same three at once, read promptly, are the server's doing.
  EXPECT_EQ(
      check_named(derived({.requests = {Feed().tokens(400, 0, 3).tokens(410, 10, 61).finish(1011, 64)}}), "client_lag")
          .result,
      Verdict::pass);
}

}  // namespace tokdyno
