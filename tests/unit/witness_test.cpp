#include "checks/disturbance.hpp"
#include "checks/server_timing.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

// Ten seconds on four cores. Times are in seconds.
Contention watched(double worked, double waited, double others, double stolen = 0) {
  return {.watched_ns = 10 * kSecond,
          .cores = 4,
          .engine_cpu_ns = from_seconds(worked),
          .engine_wait_ns = from_seconds(waited),
          .others_cpu_ns = from_seconds(others),
          .stolen_ns = from_seconds(stolen)};
}

Request probed(double ttft_ms) {
  Request probe = Feed(kOpenAiDialect, 200, 4).tokens(ttft_ms, 1, 4).finish(ttft_ms + 4, 4, "length");
  probe.row = kCacheProbe;
  probe.label = "new";
  return probe;
}

Request timed_by_server(Request request, double tpot_ms) {
  request.server.decode_ns = from_ms(tpot_ms * static_cast<double>(*request.server.completion_tokens - 1));
  return request;
}

Verdict verdict_on(std::string_view check, std::deque<Request> requests) {
  return check_named(derived({.requests = std::move(requests)}), check).result;
}

}  // namespace

TEST(Disturbance, OnlyWhatOutsidersCostTheEngineCounts) {
  EXPECT_TRUE(is_disturbed(watched(30, 10, 10)));
  EXPECT_FALSE(is_disturbed(watched(20, 0.01, 19))) << "others ran, but on free cores";
  EXPECT_FALSE(is_disturbed(watched(0.2, 3, 39))) << "the engine was waiting for its GPU anyway";
  EXPECT_FALSE(is_disturbed(watched(39, 120, 1))) << "its own sixteen threads wait for one another";
  EXPECT_TRUE(is_disturbed(watched(30, 130, 10)));
  EXPECT_TRUE(is_disturbed(watched(36, 0, 0, 4)));
  EXPECT_NEAR(lost_time(watched(36, 0, 0, 4)).to_the_host, 0.1, 0.002);
  EXPECT_FALSE(is_disturbed(std::nullopt));
}

// The waits are those of a real Ollama with two threads, and of llama.cpp with three, on two cores.
TEST(Disturbance, AnEnginesHelperThreadsAreNotTooManyThreads) {
  const auto on_two_cores = [](double worked, double waited) {
    Request request = good_request();
    request.machine = watched(worked, waited, 0);
    request.machine->cores = 2;
    return verdict_on("threads", {request});
  };
  EXPECT_NE(on_two_cores(19, 6.8), Verdict::warn);
  EXPECT_EQ(on_two_cores(19.8, 10.7), Verdict::warn);
}

TEST(Disturbance, PagingIsTheConfigsOwnUnlessOthersHoldTheMemory) {
  Contention seen = watched(20, 0, 0);
  seen.major_faults = 30'000;
  seen.reclaimed_pages = 1'000'000;
  seen.others_memory_percent = 10;
  Request request = good_request();
  request.machine = seen;
  const tokdyno::Run run = derived({.requests = {request}}, {.kind = "chat", .hardware = Hardware()});
  EXPECT_EQ(run.status, Status::valid);
  EXPECT_EQ(check_named(run, "paging").result, Verdict::warn);
  seen.others_memory_percent = 85;
  EXPECT_NEAR(lost_time(seen).to_others_memory, 0.3, 1e-9);
}

TEST(Disturbance, ARequestThatWasSentAgainFeedsNoFigure) {
  Request slow = Feed().tokens(100, 40, 64).finish(2700, 64, "length");
  slow.machine = watched(10, 30, 30);
  Request sound = good_request();
  sound.machine = watched(39, 0, 0);
  const tokdyno::Run local{.kind = "chat", .hardware = Hardware()};
  EXPECT_EQ(derived({.requests = {slow, sound}}, local).status, Status::invalid);
  slow.sent_again = true;
  const tokdyno::Run run = derived({.requests = {slow, sound}}, local);
  EXPECT_EQ(check_named(run, "quiet_machine").result, Verdict::pass);
  EXPECT_DOUBLE_EQ(*figure_in(run, "decode_tok_s"), 100);
  EXPECT_EQ(check_named(derived({.requests = {good_request()}}, local), "quiet_machine").result, Verdict::unknown);
}

TEST(Tokens, AStopTokenWithNoChunkIsLeftOut) {
  EXPECT_DOUBLE_EQ(*tpot_ms(Feed().tokens(100, 10, 33).finish(430, 34)), 10);
  // In bundles of four, it took a step of its own only if the end came a step later.
  EXPECT_DOUBLE_EQ(*tpot_ms(Feed().tokens(100, 40, 10, " a b c d").finish(500, 41)), 10);
  EXPECT_DOUBLE_EQ(*tpot_ms(Feed().tokens(100, 40, 10, " a b c d").finish(460, 40)), 10);
}

TEST(Tokens, ReasoningThatWasNeverStreamedIsLeftOut) {
  Request request = Feed().tokens(1300, 10, 40).finish(1690, 160, "length");
  EXPECT_EQ(verdict_on("token_counts", {request}), Verdict::fail) << "where the server does not say so";
  request.server.reasoning_tokens = 120;
  const tokdyno::Run run = derived({.requests = {probed(100), request}});
  EXPECT_EQ(run.status, Status::valid);
  EXPECT_DOUBLE_EQ(*figure_in(run, "decode_tok_s"), 100);
  EXPECT_EQ(check_named(run, "thinking_off").result, Verdict::warn);
}

TEST(Tokens, CountsMustFitTheTextAndTheChunks) {
  const auto counted_as = [](std::int64_t tokens, int chunks, std::string_view text) {
    return verdict_on("token_counts", {Feed().tokens(100, 10, chunks, text).finish(2000, tokens, "length")});
  };
  EXPECT_EQ(counted_as(64, 64, " word"), Verdict::pass);
  EXPECT_EQ(counted_as(128, 64, " word"), Verdict::fail);
  EXPECT_EQ(counted_as(40, 64, " word"), Verdict::fail);
  EXPECT_EQ(counted_as(64, 64, " one two three"), Verdict::fail) << "it counted its chunks";
  EXPECT_EQ(counted_as(192, 64, " one two three"), Verdict::pass) << "speculation";
  EXPECT_EQ(counted_as(40, 160, "a"), Verdict::pass) << "a character at a time";
  EXPECT_EQ(counted_as(128, 64, "日"), Verdict::pass) << "two tokens a character";
}

TEST(ServerTiming, TheServersClockMustAgreeWithOurs) {
  EXPECT_EQ(verdict_on("server_timing", {timed_by_server(good_request(), 10.2)}), Verdict::pass);
  EXPECT_EQ(verdict_on("server_timing", {timed_by_server(good_request(), 12)}), Verdict::fail);
  EXPECT_EQ(verdict_on("server_timing", {timed_by_server(good_request(), 8.5)}), Verdict::warn);
  EXPECT_EQ(verdict_on("server_timing", {timed_by_server(good_request(), 5)}), Verdict::fail);
  Request early = timed_by_server(good_request(), 10);
  early.server.prompt_ns = kSecond;
  EXPECT_EQ(verdict_on("server_timing", {early}), Verdict::fail);
}

TEST(ServerTiming, WithoutItShortAnswersShowAProxyThatReplays) {
  EXPECT_EQ(verdict_on("server_timing", {good_request()}), Verdict::unknown);
  EXPECT_EQ(verdict_on("server_timing", {probed(100), good_request()}), Verdict::pass);
  for (const double replay_gap_ms : {0.2, 2.0, 5.0}) {
    const Request replayed = Feed().tokens(740, replay_gap_ms, 64).finish(1100, 64, "length");
    EXPECT_EQ(verdict_on("server_timing", {probed(140), replayed}), Verdict::fail) << replay_gap_ms;
  }
}

// The times are those of a real llama.cpp on a CPU, behind a proxy that reads each answer whole.
TEST(ServerTiming, ARepeatedPromptShowsAReplayThatASlowProbeWouldHide) {
  const auto with_prompt = [](Request request, std::int64_t tokens, const char* label = "") {
    request.server.prompt_tokens = tokens;
    request.label = label;
    return request;
  };
  const Request fresh = with_prompt(probed(582), 217, "new");
  const Request repeated = with_prompt(probed(104), 217, "repeat");
  const Request replayed = with_prompt(Feed().tokens(1050, 0.28, 40).finish(1062, 40, "length"), 91);
  EXPECT_EQ(verdict_on("server_timing", {fresh, repeated, replayed}), Verdict::fail);
  const Request direct = with_prompt(Feed().tokens(280, 19, 40).finish(1030, 40, "length"), 91);
  EXPECT_EQ(verdict_on("server_timing", {fresh, repeated, direct}), Verdict::pass);

  // With its experts in RAM, an engine takes as long over a short prompt as over a longer one.
  const Request slow_to_read = with_prompt(Feed().tokens(5000, 50, 40).finish(7000, 40, "length"), 50);
  EXPECT_EQ(verdict_on("server_timing", {with_prompt(probed(5000), 217, "new"), repeated, slow_to_read}),
            Verdict::pass);
}

TEST(ServerTiming, TokensHeldBackAtTheStartTakeNoneOfTheLaterTime) {
  const Request few = Feed().tokens(150, 0.1, 6).tokens(160.5, 10, 58).finish(740, 64, "length");
  EXPECT_NEAR(*tpot_ms(few), 10, 0.01);
  const Request many = Feed().tokens(400, 0.1, 30).tokens(413, 10, 34).finish(750, 64, "length");
  EXPECT_EQ(verdict_on("streamed", {many}), Verdict::fail);
}

TEST(Steadiness, AStallAndUnevenSpeedsAreNamed) {
  const Request stalled = Feed().tokens(100, 10, 32).tokens(2410, 10, 32).finish(2730, 64, "length");
  EXPECT_THAT(check_named(derived({.requests = {stalled}}), "steady").detail, HasSubstr("stalled for 2.0 s"));
  Request slow = Feed().tokens(100, 25, 64).finish(1700, 64, "length");
  EXPECT_THAT(check_named(derived({.requests = {good_request(), slow}}), "steady").detail,
              HasSubstr("100.0 and at 40.0 tok/s"));
  Request deep = slow;
  deep.server.prompt_tokens = 16'000;
  EXPECT_EQ(verdict_on("steady", {good_request(), deep}), Verdict::pass);
  slow.server.accepted_drafts = 3;
  EXPECT_EQ(verdict_on("steady", {good_request(), slow}), Verdict::pass);
}

TEST(Checks, OneThatCouldNotSeeSaysSo) { EXPECT_EQ(verdict_on("prompt_intact", {good_request()}), Verdict::unknown); }

}  // namespace tokdyno
