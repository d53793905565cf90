#include "checks/sole_client.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

// Three requests of 64 tokens, with the server's counter as it stood before the first and after each.
Raw with_counter(const std::array<std::int64_t, 4>& counter) {
  Raw raw;
  for (std::size_t i = 0; i < 3; ++i) {
    Request& request = raw.requests.emplace_back(good_request());
    request.before = {.generated_tokens = counter[i]};
    request.after = {.generated_tokens = counter[i + 1]};
  }
  return raw;
}

Request cache_probe(const char* label, double ttft, Count cached) {
  Request request = good_request(ttft);
  request.row = kCacheProbe;
  request.label = label;
  request.prompt_bytes = 800;
  request.server.cached_tokens = cached;
  return request;
}

Verdict cache_verdict(Raw raw, double ttft, Count cached) {
  Request& request = raw.requests.emplace_back(good_request(ttft));
  request.prompt_bytes = 400;
  request.least_prompt_tokens = 10;
  request.server.cached_tokens = cached;
  return check_named(derived(raw), "cold_cache").result;
}

}  // namespace

TEST(SoleClient, ByTheCounter) {
  EXPECT_EQ(check_sole_client(with_counter({500, 564, 628, 692}), true).result, Verdict::pass);
  EXPECT_EQ(check_sole_client(with_counter({500, 500, 564, 692}), true).result, Verdict::pass);  // it counts late
  EXPECT_THAT(check_sole_client(with_counter({500, 564, 668, 732}), true).detail,
              HasSubstr("40 tokens that were not ours"));
  EXPECT_EQ(check_sole_client({.requests = {good_request()}}, true).result, Verdict::unknown);
}

TEST(SoleClient, ARequestThatWasSentAgainExplainsItsOwnStopToken) {
  Raw raw = with_counter({500, 565, 630, 695});
  raw.requests[1].sent_again = true;
  EXPECT_EQ(check_sole_client(raw, true).result, Verdict::pass);
}

TEST(SoleClient, ByTheSlots) {
  Request request = good_request();
  request.before = {.busy_slots = 0, .slot_tasks = {1, 2}, .slot_tokens = {9, 9}};
  const auto verdict = [&](Activity after) {
    request.after = std::move(after);
    return check_sole_client({.requests = {request}}, true).result;
  };
  EXPECT_EQ(verdict({.busy_slots = 0, .slot_tasks = {1, 70}, .slot_tokens = {9, 64}}), Verdict::pass);
  EXPECT_EQ(verdict({.busy_slots = 0, .slot_tasks = {71, 70}, .slot_tokens = {64, 64}}), Verdict::fail);
  EXPECT_EQ(verdict({.busy_slots = 0, .slot_tasks = {1, 140}, .slot_tokens = {9, 12}}), Verdict::fail);
  EXPECT_EQ(verdict({.busy_slots = 1, .slot_tasks = {1, 70}, .slot_tokens = {9, 64}}), Verdict::fail);
}

TEST(SoleClient, ByAWaitBehindOtherTasks) {
  Request request = good_request(900);
  request.server.prompt_ns = 50 * kMillisecond;
  request.before = {.busy_slots = 0, .slot_tasks = {100}, .slot_tokens = {64}};
  request.after = {.busy_slots = 0, .slot_tasks = {168}, .slot_tokens = {64}};
  EXPECT_EQ(check_sole_client({.requests = {request}}, true).result, Verdict::pass);  // a slow network
  request.after->slot_tasks = {260};
  EXPECT_EQ(check_sole_client({.requests = {request}}, true).result, Verdict::fail);
}

TEST(Latency, AColdRequestToALoadedModelIsNotCold) {
  Request request = good_request();
  request.row = "cold";
  request.before = {.resident = true};
  const auto run = derived({.requests = {request}}, {.kind = "latency"});
  EXPECT_EQ(check_named(run, "resident").result, Verdict::fail);
  EXPECT_FALSE(figure_in(run, "ttfc_s.median"));
}

TEST(ColdCache, AllowsOnlyTheTemplatesOpening) {
  const Raw probes{.requests = {cache_probe("new", 200, 24), cache_probe("repeat", 10, 49)}};
  EXPECT_EQ(cache_verdict(probes, 100, 24), Verdict::pass);
  EXPECT_EQ(cache_verdict(probes, 100, 39), Verdict::fail);
}

TEST(ColdCache, DoesNotTrustACountThatStaysAtZero) {
  EXPECT_EQ(cache_verdict(
                {.requests = {cache_probe("new", 200, 0), cache_probe("repeat", 200, 0), cache_probe("new", 200, 0)}},
                100, 0),
            Verdict::unknown);
}

TEST(ColdCache, FallsBackOnTiming) {
  const Raw probes{
      .requests = {cache_probe("new", 400, {}), cache_probe("repeat", 10, {}), cache_probe("new", 390, {})}};
  EXPECT_EQ(cache_verdict(probes, 180, {}), Verdict::unknown);
  EXPECT_EQ(cache_verdict(probes, 12, {}), Verdict::fail);
  // One slow probe is no proof of a cache.
  EXPECT_EQ(cache_verdict(
                {.requests = {cache_probe("new", 400, {}), cache_probe("repeat", 10, {}), cache_probe("new", 11, {})}},
                8, {}),
            Verdict::unknown);
}

TEST(AnswerLength, LeavesShortAnswersOutOfTheSpeed) {
  const Request brief = Feed().tokens(100, 1, 5).finish(105, 5);
  const auto mostly_long = derived({.requests = {good_request(), good_request(), brief}});
  EXPECT_EQ(figure_in(mostly_long, "decode_tok_s"), 100);
  EXPECT_EQ(check_named(mostly_long, "answer_length").result, Verdict::warn);
  EXPECT_EQ(derived({.requests = {good_request(), brief, brief}}).status, Status::invalid);
}

TEST(Chat, DecodeSpeedIsTheInverseOfTheMeanTpot) {
  const auto run = derived({.requests = {good_request(100), Feed().tokens(270, 30, 64).finish(2161, 64)}});
  EXPECT_EQ(figure_in(run, "decode_tok_s"), 50);
  EXPECT_NEAR(*figure_in(run, "e2e_tok_s"), 128 / (0.73 + 2.16), 1e-9);
}

TEST(Intervals, MatchTheTables) {
  const auto interval = interval_of_mean(Values{99, 100, 101});
  EXPECT_NEAR(interval->high, 100 + 4.3027 / std::sqrt(3), 1e-3);
  EXPECT_FALSE(interval_of_mean(Values{100}));
  const auto ratio = interval_of_ratio({99, 100, 101}, {198, 200, 202});
  EXPECT_NEAR(ratio->low, 2 * std::exp(-2.7764 * 0.01 * std::sqrt(2.0 / 3)), 1e-3);
}

}  // namespace tokdyno
