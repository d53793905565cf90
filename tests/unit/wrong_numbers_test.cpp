// Faults that other benchmark tools have shipped, each with its right value.

#include "figures/request.hpp"
#include "figures/text_traits.hpp"
#include "kinds/depth/results.hpp"
#include "support.hpp"

namespace tokdyno {

TEST(WrongNumbers, ARoleChunkIsNotTheFirstToken) {
  Feed feed;
  feed.event(5, R"({"choices":[{"delta":{"role":"assistant","content":""}}]})").bytes(6, ": ping\n\n");
  const Request request = feed.tokens(214, 20, 11).finish(500, 11);
  EXPECT_EQ(ttft_ms(request), 214);
  EXPECT_EQ(tpot_ms(request), 20);
}

TEST(WrongNumbers, ReasoningIsAFirstTokenUnderEitherName) {
  for (const char* field : {"reasoning", "reasoning_content"}) {
    const Request request = Feed().delta(100, field, "hm").delta(2100, "content", "Yes").finish(2101, 2);
    EXPECT_EQ(ttft_ms(request), 100);
    EXPECT_EQ(in_ms(request.first_thinking_ns), 100);
    EXPECT_EQ(in_ms(request.first_answer_ns), 2100);
  }
}

TEST(WrongNumbers, InlineThinkingIsNotTheAnswer) {
  for (const char* opening : {"<think>", "The template opened it"}) {
    const Request request = Feed()
                                .delta(100, "content", opening)
                                .delta(200, "content", " ré")
                                .delta(300, "content", "</th")
                                .delta(400, "content", "ink>\n\n")
                                .delta(2100, "content", "Yes")
                                .finish(2101, 5);
    EXPECT_EQ(in_ms(request.first_thinking_ns), 100);
    EXPECT_EQ(in_ms(request.first_answer_ns), 2100);
    EXPECT_EQ(request.answer_characters, 3);
  }
  EXPECT_FALSE(
      Feed().delta(1, "content", "<think>\n\n</think>").delta(2, "content", "Yes").finish(3, 4).first_thinking_ns);
  EXPECT_FALSE(Feed().delta(1, "content", "Use <think> and </think> tags").finish(3, 8).first_thinking_ns);
}

TEST(WrongNumbers, AnAnswerThatIsAllThinkingStillHasASpeed) {
  const auto run =
      derived({.requests = {Feed().tokens(50, 10, 128, " hm", "reasoning_content").finish(1400, 128, "length")}});
  EXPECT_EQ(figure_in(run, "completion_tokens"), 128);
  EXPECT_EQ(figure_in(run, "decode_tok_s"), 100);
  EXPECT_FALSE(figure_in(run, "first_answer_ms.median"));
  EXPECT_EQ(run.status, Status::valid);
  EXPECT_THAT(run.tags, testing::Contains("thinking"));
}

TEST(WrongNumbers, TokensAreCountedByTheServerNotByChunks) {
  EXPECT_EQ(tpot_ms(Feed().delta(100, "content", " a").tokens(140, 40, 25, " a b c d").finish(1101, 101)), 10);
}

TEST(WrongNumbers, TheFirstChunksTokensTookNoneOfTheTime) {
  const Request request = Feed().tokens(100, 200, 5, std::string(80, 'x')).finish(901, 100);
  EXPECT_EQ(tpot_ms(request), 10);
  EXPECT_THAT(check_named(derived({.requests = {request}}), "streamed").detail, HasSubstr("estimated"));
}

TEST(WrongNumbers, TheServersCountOfTheFirstChunkBeatsAnEstimate) {
  Feed feed;
  feed.event(100, R"({"choices":[{"delta":{"content":"x"}}],"usage":{"completion_tokens":20}})");
  const Request request = feed.tokens(300, 200, 4, std::string(80, 'x')).finish(901, 100);
  EXPECT_EQ(tpot_ms(request), 10);
  EXPECT_FALSE(first_chunk(request).estimated);
}

TEST(WrongNumbers, ChunksThatShareTheFirstReadTookNoneOfTheTime) {
  EXPECT_EQ(tpot_ms(Feed().tokens(190, 0, 10).tokens(200, 10, 54).finish(731, 64)), 10);
}

TEST(WrongNumbers, ABufferedAnswerHasNoSpeed) {
  for (const double gap : {0.0, 0.002}) {
    const auto run = derived({.requests = {Feed().tokens(900, gap, 64).finish(901, 64)}});
    EXPECT_FALSE(figure_in(run, "decode_tok_s"));
    EXPECT_EQ(check_named(run, "streamed").result, Verdict::fail);
  }
}

TEST(WrongNumbers, SmallBlocksAreBlocksToo) {
  Feed feed;
  for (int block = 0; block < 8; ++block) feed.tokens(90 + 40 * block, 0, 4);
  EXPECT_THAT(check_named(derived({.requests = {feed.finish(371, 32)}}), "streamed").detail, HasSubstr("in blocks"));
}

TEST(WrongNumbers, AnAnswerThatComesInBlocksHasNoTrueFirstToken) {
  const Request request = Feed().tokens(290, 0, 20).tokens(490, 0, 20).tokens(690, 0, 20).finish(691, 60);
  EXPECT_THAT(check_named(derived({.requests = {request}}), "streamed").detail, HasSubstr("in blocks"));
}

TEST(WrongNumbers, AnErrorAfterStatus200IsAFailure) {
  const Request request =
      Feed().tokens(10, 10, 5).event(60, R"({"error":{"message":"engine died"}})").event(60, "[DONE]").end();
  EXPECT_EQ(request.fault, Fault::server_error);
  const auto run = derived({.requests = {request}});
  EXPECT_EQ(run.status, Status::invalid);
  for (const char* path : {"ttft_ms.mean", "decode_tok_s", "e2e_tok_s"}) EXPECT_FALSE(figure_in(run, path)) << path;
  EXPECT_THAT(check_named(run, "requests_ok").detail, HasSubstr("engine died"));
}

TEST(WrongNumbers, DoneWithoutAFinishReasonIsAFailure) {
  EXPECT_EQ(Feed().tokens(10, 10, 40).event(500, "[DONE]").end().fault, Fault::cut);
  EXPECT_EQ(Feed().tokens(10, 10, 40).finish(500, 40, "abort").fault, Fault::server_error);
}

TEST(WrongNumbers, EmptyRepliesAreNotFastOnes) {
  const Request empty = Feed().finish(1, 0);
  const auto run = derived({.requests = {empty, good_request(100), empty, good_request(120), empty}});
  EXPECT_EQ(figure_in(run, "requests"), 5);
  EXPECT_EQ(figure_in(run, "ok"), 2);
  EXPECT_EQ(figure_in(run, "ttft_ms.median"), 110);
}

TEST(WrongNumbers, ACachedPromptSpoilsAColdRun) {
  Request request = good_request();
  request.least_prompt_tokens = 5000;
  request.server = {.prompt_tokens = 8112, .cached_tokens = 8111, .completion_tokens = 64, .prompt_ns = kMillisecond};
  for (const bool has_switch : {true, false}) {
    const auto run = derived({.requests = {request}}, {.kind = "chat", .server = {.cache_switch = has_switch}});
    EXPECT_EQ(run.status, Status::invalid);
    EXPECT_THAT(check_named(run, "cold_cache").detail, HasSubstr("8111 of its 8112"));
    EXPECT_FALSE(figure_in(run, "prompt_tok_s"));
    EXPECT_FALSE(figure_in(run, "ttft_ms.median"));
  }
}

Request ollama_request(std::string_view counts) {
  return Feed(kOllamaDialect)
      .bytes(100, "{\"response\":\"a\",\"done\":false}\n")
      .bytes(101, fmt::format("{{\"done\":true,{}}}\n", counts))
      .end();
}

TEST(WrongNumbers, OllamasPromptRateNeedsACachedCount) {
  const Request counted =
      ollama_request(R"("prompt_eval_count":4000,"prompt_eval_cached_count":3900,"prompt_eval_duration":100000000)");
  EXPECT_EQ(per_second(uncached_tokens(counted), prompt_time(counted)), 1000);
  const Request silent = ollama_request(R"("prompt_eval_count":4000,"prompt_eval_duration":100000000)");
  EXPECT_FALSE(figure_in(derived({.requests = {silent}}), "prompt_tok_s"));
}

TEST(WrongNumbers, OneTokenHasNoRate) {
  const Request request = ollama_request(R"("eval_count":1,"eval_duration":1000)");
  EXPECT_TRUE(request.ok());
  EXPECT_FALSE(server_tpot_ms(request));
  EXPECT_FALSE(tpot_ms(request));
}

TEST(WrongNumbers, ATruncatedPromptSpoilsTheRun) {
  Request request = good_request();
  request.least_prompt_tokens = least_tokens(replace_all(std::string(5900, '.'), ".", "river "));  // about 7,900 tokens
  request.server.prompt_tokens = 2050;
  const auto run = derived({.requests = {request}});
  EXPECT_EQ(check_named(run, "prompt_intact").result, Verdict::fail);
  EXPECT_FALSE(figure_in(run, "decode_tok_s"));
}

TEST(WrongNumbers, MoreTokensThanTheCapFailsACheck) {
  const auto run = derived({.requests = {Feed(kOpenAiDialect, 200, 64).tokens(10, 10, 100).finish(1001, 100)}});
  EXPECT_EQ(check_named(run, "cap_obeyed").result, Verdict::fail);
  EXPECT_EQ(run.status, Status::invalid);
}

TEST(WrongNumbers, MissingCountsAreNotMadeUpFromChunks) {
  const auto run =
      derived({.requests = {Feed().tokens(10, 10, 64).event(700, R"({"choices":[{"finish_reason":"stop"}]})").end()}});
  EXPECT_EQ(check_named(run, "token_counts").result, Verdict::fail);
  EXPECT_FALSE(figure_in(run, "decode_tok_s"));
}

TEST(WrongNumbers, DeviationComesFromTheSamples) {
  EXPECT_NEAR(*sd_of(Values{1.82, 2.02, 1.92, 1.92, 1.92}), 0.0707, 1e-4);
  const SpeedFigures speed = speed_figures({.generated_tokens = 100, .samples_ns = {kSecond, 2 * kSecond}});
  EXPECT_EQ(speed.tok_s, 75);  // the mean of the rates, as llama-bench has it
}

TEST(WrongNumbers, GarbageIsSeen) {
  EXPECT_TRUE(is_degenerate(std::string(40, 'G')));
  EXPECT_TRUE(is_degenerate(replace_all(std::string(30, '.'), ".", "and then the cat sat down ")));
  EXPECT_TRUE(is_degenerate("ovanje привет 世界 مرحبا _hook 안녕 สวัสดี"));
  EXPECT_FALSE(is_degenerate(
      "SELECT genre, title, count(*) FROM loans JOIN books ON books.id = loans.book_id GROUP BY genre, title;"));
  EXPECT_FALSE(is_degenerate("東京は日本の首都で、多くの人が住んでいます。Tokyo is large."));
}

TEST(WrongNumbers, TailsNeedSamples) {
  Values values;
  for (int i = 1; i <= 63; ++i) values.push_back(i);
  EXPECT_FALSE(spread_of(values)->p90);
  for (int i = 64; i <= 130; ++i) values.push_back(i);
  EXPECT_EQ(spread_of(values)->p90, 117);
  EXPECT_EQ(spread_of(values)->p95, 124);
  EXPECT_FALSE(spread_of(values)->p99);
}

}  // namespace tokdyno
