#include "across/scoreboard.hpp"
#include "kinds/eval/grading/answers.hpp"
#include "kinds/eval/grading/written_numbers.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

const json::value& vectors() {
  static const json::value all = parse_json(read_file(TEST_DATA "/score_vectors.json", kMiB), "the vectors");
  return all;
}

std::string row_name(std::string_view key) {
  return std::string(key == "lcb" ? "livecodebench" : key == "swe" ? "swebench" : key == "tb" ? "terminal-bench" : key);
}

BenchmarkScores vector_scores(std::string_view config) {
  BenchmarkScores scores;
  for (const auto& [key, digits] : object_at(vectors(), fmt::format("configs.{}.correct_per_task", config))) {
    for (const char digit : digits.as_string())
      scores[row_name(key)].push_back(divide(digit - '0', number_at(at(vectors(), "attempts"), key)));
  }
  return scores;
}

void expect_percent(double score, double se, const json::value& fractions) {
  EXPECT_NEAR(score / 100, number_at(fractions, "0").value(), 1e-9);
  EXPECT_NEAR(se / 100, number_at(fractions, "1").value(), 1e-9);
}

Speeds vector_speeds(const json::value& item) {
  Speeds speeds;
  for (const std::string step : {"0", "1", "2"}) {
    const std::int64_t depth = integer_at(vectors(), "depths." + step).value();
    speeds.prompt.push_back({depth, number_at(item, "prompt_speeds." + step).value()});
    speeds.generation.push_back({depth, number_at(item, "gen_speeds." + step).value()});
  }
  return speeds;
}

TEST(Scores, AllowancesAreThoseOfTheVectors) {
  ASSERT_EQ(list_at(vectors(), "allowance").size(), 7);
  for (const json::value& item : list_at(vectors(), "allowance")) {
    SCOPED_TRACE(text_at(item, "name"));
    const Speeds speeds = vector_speeds(item);
    Ledger ledger(speeds, number_at(item, "limit_s").value(), integer_at(item, "context"));
    for (const json::value& request : list_at(item, "requests")) {
      const MeteredStep step{integer_at(request, "prompt").value(), integer_at(request, "cached"),
                             integer_at(request, "output").value(), 0, true};
      EXPECT_NEAR(speed_at(speeds.prompt, step.prompt_tokens), number_at(request, "prompt_speed").value(), 1e-9);
      EXPECT_NEAR(speed_at(speeds.generation, step.prompt_tokens), number_at(request, "gen_speed").value(), 1e-9);
      EXPECT_EQ(ledger.allowance(step.prompt_tokens, step.cached_tokens.value()), integer_at(request, "allowance"));
      ledger.charge(step);
      EXPECT_EQ(ledger.spent(), flag_at(request, "over"));
      EXPECT_NEAR(ledger.seconds_left(), number_at(request, "left_s").value(), 1e-9);
    }
  }
}

TEST(Scores, TheCapForAnUncountedPromptIsNeverUnderItsAllowance) {
  EXPECT_TRUE(rc::check([] {
    Speeds speeds;
    for (const std::int64_t depth : {0, 4096, 16384}) {
      speeds.prompt.push_back({depth, 1000});
      speeds.generation.push_back({depth, static_cast<double>(*rc::gen::inRange(1, 200))});
    }
    const Ledger ledger(speeds, *rc::gen::inRange(1, 1200), *rc::gen::inRange(100, 100'000));
    const int least = *rc::gen::inRange(0, 20'000);
    RC_ASSERT(ledger.most(least) >= ledger.allowance(least + *rc::gen::inRange(0, 20'000), 0));
  }));
}

TEST(Scores, BenchmarksCategoriesTotalsAndRanksAreThoseOfTheVectors) {
  std::vector<Score> totals;
  Strings ranks;
  for (const auto& [name, config] : object_at(vectors(), "configs")) {
    SCOPED_TRACE(std::string(name));
    BenchmarkScores scores = vector_scores(name);
    for (const auto& [key, expected] : object_at(config, "benchmarks")) {
      const Score score = score_of(scores[row_name(key)]).value();
      expect_percent(score.score, score.se, expected);
    }
    const Total total = total_of(scores, Tier::both).value();
    for (const auto& [category, score] : total.categories)
      expect_percent(score.score, score.se, at(config, "categories." + category));
    expect_percent(total.score, total.se, at(config, "total"));
    totals.push_back(total);
    ranks.emplace_back(text_at(at(vectors(), "ranks"), name));

    scores.erase("swebench");
    EXPECT_FALSE(total_of(scores, Tier::both));
    const Total quick = total_of(scores, Tier::quick).value();
    expect_percent(quick.score, quick.se, at(config, "quick_total"));
  }
  EXPECT_EQ(ranks.size(), 5);
  EXPECT_EQ(shared_ranks(totals), ranks);
  for (const auto& [pair, gap] : object_at(vectors(), "gaps")) {
    const Score& a = totals.at(static_cast<std::size_t>(pair[0] - 'A'));
    const Score& b = totals.at(static_cast<std::size_t>(pair[1] - 'A'));
    expect_percent(a.score - b.score, std::hypot(a.se, b.se), gap);
  }
  EXPECT_EQ(issues_per_night(720, 50), number_at(vectors(), "issues_per_night.value"));
}

TEST(Scores, PairedDifferencesAreThoseOfTheVectors) {
  ASSERT_EQ(object_at(vectors(), "paired").size(), 2);
  for (const auto& [pair, expected] : object_at(vectors(), "paired")) {
    BenchmarkScores first = vector_scores(pair.substr(0, 1));
    BenchmarkScores second = vector_scores(pair.substr(1));
    for (const auto& [key, line] : object_at(expected, "benchmarks")) {
      const PairedDifference paired = paired_difference(second[row_name(key)], first[row_name(key)]).value();
      expect_percent(paired.difference, paired.se, json::array{at(line, "diff"), at(line, "se")});
      EXPECT_EQ(paired.only_b, integer_at(line, "only_first"));
      EXPECT_EQ(paired.only_a, integer_at(line, "only_second"));
      EXPECT_NEAR(paired.sign_test_p.value_or(-1), number_at(line, "exact_p").value_or(-1), 1e-9);
    }
    const PairedDifference total = paired_total(second, first, Tier::both).value();
    expect_percent(total.difference, total.se, at(expected, "total"));
  }
  EXPECT_EQ(paired_difference({1, 0}, {1, 0}).value().sign_test_p, 1);
}

TEST(Answers, BoxedIntegers) {
  for (const char* text :
       {R"(\boxed{7} no, \boxed{70})", R"(\boxed{070})", R"(\boxed{70}, in \boxed{} as asked)",
        R"($\boxed{ n = 70 }$.)", R"(\boxed{\textbf{70}})", R"(\boxed {\mathbf{(070)}})",
        R"(\boxed{m+n=\frac{140}{2}=70})", R"(\boxed{70^\circ})", R"(\boxed{\,70.\,})", R"(\boxed{\boxed{70}})"})
    EXPECT_EQ(boxed_integer(text), 70) << text;
  for (const char* text : {"70", R"(\boxed{70)", R"(\boxed{\frac{70}{1}})", R"(\boxed{70.5})", R"(\boxed{70, 71})",
                           R"(\boxed{2^{70}})", R"(\boxed)", R"(\boxed{7{0}})"})
    EXPECT_EQ(boxed_integer(text), std::nullopt) << text;
}

TEST(Answers, TheLastAnswerLineCounts) {
  for (const char* text :
       {"Answer: A\nWait.\nAnswer: C", "**Answer:** C", "**Answer: (C)**", "answer: c", "Answer: \\boxed{\\mathrm{C}}",
        "Answer: C\nYou asked for \"Answer: X\".", "Final Answer: $\\boxed{C}$", "Answer:\n\nC) 5 eV",
        "Answer: C\nThat is my answer: a good one.", "**Answer**: [C]", "Answer: C\n\nI hope this answers it."})
    EXPECT_EQ(last_choice(text), 'C') << text;
  for (const char* text : {"C", "The answer is C", "Answer: Carbon", "Final answer: A careful look shows C.",
                           "Answer: A or B", "Answer: B/C", "Answer: I'm not sure", "Answer:", "answer"})
    EXPECT_EQ(last_choice(text), std::nullopt) << text;
}

TEST(Answers, StatedTextAndNumbers) {
  const std::string blank = "a" + std::string(150, '_') + "b";
  const std::string long_text(3000, 'x');
  for (const auto& [reply, wanted, right] : std::vector<std::tuple<std::string, std::string, bool>>{
           {"I think so.\n**Answer:** New York.\nBye", "new york", true},
           {"**Answer: Paris**", "Paris", true},
           {" Paris. ", "Paris.", true},
           {"*" + blank + "*.", blank, true},
           {"\\boxed{\\text{Paris}}", "Paris", true},
           {"Answer: “ÉCOLE d’été”。", "école d'e\u0301te\u0301", true},
           {"Answer: STRASSE", "Straße", true},
           {"Answer: МОСКВА", "москва", true},
           {"Answer: 1914–1918", "1914-1918", true},
           {"Answer: ecole", "école", false},
           {"Answer: `__init__`", "__init__", true},
           {"Answer: **__init__**", "__init__", true},
           {"Answer: init", "__init__", false},
           {"Answer: __init__", "init", false},
           {"Answer: **kwargs", "**kwargs", true},
           {"Answer: kwargs", "**kwargs", false},
           {"Answer: C", "C++", false},
           {"Answer:\nfirst\nsecond", "first\nsecond", true},
           {"Answer: a" + long_text, "a" + long_text, true},
           {"Answer: a" + long_text, "b" + long_text, false}}) {
    EXPECT_EQ(states(reply, wanted), right) << reply.substr(0, 50);
  }
}

TEST(Answers, NumbersAsModelsWriteThem) {
  const auto stated_number = [](std::string_view reply) { return last_number(stated_answer(reply), '.'); };
  for (const auto& [reply, number] :
       std::vector<std::pair<const char*, double>>{{"3 boxes of 411.5 make 1,234.5 kg.", 1234.5},
                                                   {"Answer: -12\nIt took 3 steps.", -12},
                                                   {"pages 10-12", 12},
                                                   {"pages 10–12", 12},
                                                   {"Final Answer:\n\n$$\n\\boxed{1{,}000}\n$$", 1000},
                                                   {"Answer: −5", -5},
                                                   {"Answer: –5 °C", -5},
                                                   {"Answer: .5", 0.5},
                                                   {"Answer: **-$1,200.50**", -1200.5},
                                                   {"\\boxed{-\\$5}", -5},
                                                   {"$-5$", -5},
                                                   {"47,5 €", 47.5},
                                                   {"1.234.567", 1234567},
                                                   {"1\u202F234\u202F567,5", 1234567.5},
                                                   {"1\\,234", 1234},
                                                   {"1'234", 1234},
                                                   {"12,34,567", 1234567},
                                                   {"1e-05", 1e-5},
                                                   {"1.1 × 10^-5", 1.1e-5},
                                                   {"$6.02 \\times 10^{23}$", 6.02e23},
                                                   {"3×10⁸ m/s", 3e8},
                                                   {"10^2", 100},
                                                   {"25 m²", 25},
                                                   {"9.8 \\text{m/s}^2", 9.8},
                                                   {"-\\frac{1}{2}", -0.5},
                                                   {"1/4", 0.25},
                                                   {"４２", 42}}) {
    EXPECT_TRUE(same_number(stated_number(reply), number)) << reply << " gave " << stated_number(reply).value_or(NAN);
  }
  for (const char* text : {"none", "\\sqrt{2}", "√2", "\\frac{\\pi}{2}", "2 1/2", "1,2,3", "1/0"})
    EXPECT_EQ(stated_number(text), std::nullopt) << text;
}

TEST(Answers, NumbersAsSpreadsheetsWriteThem) {
  for (const auto& [cell, number] : std::vector<std::pair<const char*, double>>{{"47,5", 47.5},
                                                                                {"1.234.567", 1234567},
                                                                                {"1234.0", 1234},
                                                                                {"−1.234,5 €", -1234.5},
                                                                                {"$1,200.00", 1200},
                                                                                {"(300)", -300},
                                                                                {"+3", 3},
                                                                                {"12%", 12},
                                                                                {"1,5E-05", 1.5e-5},
                                                                                {"1\u00A0234", 1234}}) {
    EXPECT_TRUE(same_number(cell_number(cell, '.'), number)) << cell;
  }
  EXPECT_EQ(cell_number("1,234", '.'), 1234);
  EXPECT_EQ(cell_number("1,234", ','), 1.234);
  for (const char* cell : {"1.2.3", "3 apples", "(3", "2027-01-08"})
    EXPECT_EQ(cell_number(cell, '.'), std::nullopt) << cell;
}

TEST(Answers, AChoiceNeedsNoLabel) {
  for (const char* reply : {"Answer: C", "The final answer is: $\\boxed{C}$", "\\[\n\\boxed{\\text{C}}\n\\]",
                            "The answer is (C).", "**C**"})
    EXPECT_EQ(stated_choice(reply), 'C') << reply;
  for (const char* reply : {"The answer is B or C", "I cannot decide.", "The answer is a matter of taste"})
    EXPECT_EQ(stated_choice(reply), std::nullopt) << reply;
}

TEST(Stream, EachFamilysThinkingIsKeptApartFromItsAnswer) {
  for (const char* reply :
       {"<|channel>thought\nHmm.<channel|>Paris", "[THINK]Hmm.[/THINK]Paris", "Hmm.◁/think▷Paris",
        "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Paris"}) {
    Feed feed;
    EXPECT_TRUE(feed.delta(1, "content", reply).finish(2, 9).first_thinking_ns) << reply;
    EXPECT_EQ(feed.answer.text, "Paris");
  }
  EXPECT_FALSE(Feed().tokens(1, 1, 3).finish(5, 3, "cancelled").ok());
}

TEST(Stream, ToolCallsAreAssembledAndKeptApartFromTheText) {
  Feed feed;
  feed.delta(1, "content", "Sure.");
  for (const char* piece :
       {R"({"index":0,"id":"a","function":{"name":"f","arguments":""}})",
        R"({"index":1,"id":"b","function":{"name":"g","arguments":"{"}})",
        R"({"index":0,"function":{"arguments":"{\"x\":1}"}})", R"({"index":1,"function":{"arguments":"}"}})",
        R"({"index":1,"function":{"name":"g","arguments":"{}"}})"})
    feed.event(2, fmt::format(R"({{"choices":[{{"delta":{{"tool_calls":[{}]}}}}]}})", piece));
  feed.event(3, R"({"choices":[{"finish_reason":"tool_calls"}]})");
  EXPECT_TRUE(feed.end().ok());
  Strings calls;
  for (const ToolCall& call : feed.answer.calls) calls.push_back(call.id + call.name + call.arguments);
  EXPECT_EQ(calls, Strings({R"(af{"x":1})", "bg{}", "g{}"}));
  EXPECT_EQ(feed.answer.text, "Sure.");
}

}  // namespace
}  // namespace tokdyno
