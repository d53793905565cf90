#include "board/api.hpp"

#include "board/pages.hpp"
#include "board/prompt.hpp"
#include "kinds/rig/board_result.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kMostRigsInAnAnswer = 500;
constexpr std::int64_t kRowsInAChunk = 200;
constexpr int kLongestHandle = 60;
constexpr int kLongestUse = 200;
constexpr std::size_t kMostBytesInACharacter = 4;

RigTests tests_for(const RigTests& tests, const std::string& id) {
  const RigTest* test = find_test(tests, id);
  return test != nullptr ? RigTests{*test} : tests;
}

json::object public_record(const BoardRun& run) {
  json::object record{{"id", run.id},
                      {"submitted", run.submitted},
                      {"handle", run.handle},
                      {"use", run.use.empty() ? json::value() : encode(run.use)},
                      {"tags", encode(tags_of(run))},
                      {"ranked", !run.too_fast}};
  json::value result = parse_json(run.result, "a stored result");
  for (auto& field : result.as_object()) record[field.key()] = std::move(field.value());
  return record;
}

// Describes the run that was sent through a link: its rank, its page, and the address that withdraws it.
json::object landing_of(const BoardApi& api, const std::string& token, std::int64_t id) {
  json::object landing{{"state", "done"}, {"id", id}};
  if (const auto run = api.store.run(id)) {
    merge(landing, {{"test", run->test},
                    {"decode_tps", run->decode_tok_s},
                    {"tags", encode(tags_of(*run))},
                    {"url", fmt::format("{}/run/{}", api.url, id)},
                    {"withdraw_url", fmt::format("{}/withdraw/{}", api.url, Store::withdrawal_token(token))}});
    landing["rank"] = encode(api.store.rank_of(*run));
  }
  return landing;
}

const Strings& csv_columns() {
  static const Strings columns = [] {
    Strings paths{"id", "submitted", "handle", "use", "ranked"};
    for (const ResultField& field : kResultFields) paths.emplace_back(field.path);
    paths.emplace_back("derived.joules_per_token");
    for (const ResultField& field : kResultGpuFields) paths.push_back(fmt::format("gpus.{}", field.path));
    return paths;
  }();
  return columns;
}

// A column such as "gpus.model" holds that field of every GPU, with bars between them.
std::string csv_cell(const json::object& record, const std::string& column) {
  constexpr std::string_view kGpuPrefix = "gpus.";
  if (column.starts_with(kGpuPrefix)) {
    Strings of_each_gpu;
    for (const json::value& gpu : list_at(record, "gpus")) {
      const json::value& value = at(gpu, column.substr(kGpuPrefix.size()));
      of_each_gpu.push_back(value.is_null() ? "" : plain_text(value));
    }
    if (!of_each_gpu.empty()) return csv_text(join(of_each_gpu, " | "));
  }
  const json::value& value = at(record, column);
  if (value.is_null()) return "";
  return value.is_string() ? csv_text(plain_text(value)) : dump(value);
}

std::string csv_line(const json::object& record) {
  Strings cells;
  for (const std::string& column : csv_columns()) cells.push_back(csv_cell(record, column));
  return join(cells, ",") + "\n";
}

}  // namespace

ApiAnswer api_error(int status, std::string_view message) {
  return {status, {{"error", message}, {"reasons", json::array(1, json::string(message))}}};
}

ApiAnswer BoardApi::make_link(std::string_view body) const {
  const json::value given = try_parse_json(body).value_or(nullptr);
  if (!given.is_object()) return api_error(422, "send a JSON object with test, handle and, if you like, use");
  const std::string asked = at(given, "test").is_null() ? "auto" : plain_text(at(given, "test"));
  const RigTest* test = find_test(tests, asked);
  if (test == nullptr && lower(asked) != "auto")
    return api_error(422, R"(test must be the id of one of this board's tests, or "auto")");
  const std::string_view handle = text_at(given, "handle");
  const std::string_view use = text_at(given, "use");
  if (count_characters(handle) > kLongestHandle || count_characters(use) > kLongestUse)
    return api_error(422, "a handle has at most 60 characters, and a use 200");
  const SubmitLink link{test != nullptr ? test->id : "", public_text(handle, kLongestHandle * kMostBytesInACharacter),
                        public_text(use, kLongestUse * kMostBytesInACharacter)};
  if (link.handle.empty()) return api_error(422, "handle must be a name to show on the board");
  const std::string submit_url = fmt::format("{}/api/submit/{}", url, store.add_link(link));
  return {201,
          {{"submit_url", submit_url},
           {"expires_in_s", kLinkSeconds},
           {"prompt", agent_prompt(tests_for(tests, link.test), url, submit_url)}}};
}

ApiAnswer BoardApi::link_state(const std::string& token) const {
  const auto link = store.link(token);
  if (!link) return {404, {{"state", "unknown"}, {"error", "this link is unknown, or has expired"}}};
  if (link->run != 0) return {200, landing_of(*this, token, link->run)};
  return {200, {{"state", "waiting"}, {"tests", encode(tests_for(tests, link->test))}}};
}

ApiAnswer BoardApi::submit(const std::string& token, std::string_view body) const {
  const auto link = store.link(token);
  if (!link)
    return api_error(404,
                     "this link is unknown, or has expired. Get a new one; the result need not be measured again.");
  constexpr std::string_view kLinkIsUsed = "this link has been used";
  if (link->run != 0) return api_error(409, kLinkIsUsed);
  const Submission run = read_submission(body, tests, link->test);
  if (!run.reasons.empty()) return {422, {{"error", join(run.reasons, "; ")}, {"reasons", encode(run.reasons)}}};
  const std::int64_t id = store.add_run(token, *link, run);
  if (id == 0) return api_error(409, kLinkIsUsed);
  return {201, landing_of(*this, token, id)};
}

ApiAnswer BoardApi::rigs(const Query& query) const {
  const Count after = query["after"].empty() ? 0 : to_integer(query["after"]);
  const Count limit = query["limit"].empty() ? 100 : to_integer(query["limit"]);
  if (!after || limit < 1)
    return api_error(400, "after and limit must be whole numbers; follow next for the next page");
  const std::int64_t count = std::min(*limit, kMostRigsInAnAnswer);
  const std::vector<BoardRun> runs = store.after(*after, count + 1);
  json::array list;
  for (const BoardRun& run : runs) {
    if (std::ssize(list) < count) list.push_back(public_record(run));
  }
  const json::value next =
      runs.size() > list.size()
          ? encode(fmt::format("{}/api/rigs?after={}&limit={}", url, runs[list.size() - 1].id, count))
          : nullptr;
  return {200, {{"rigs", std::move(list)}, {"next", next}}};
}

void BoardApi::send_csv(const std::shared_ptr<Reply>& reply, std::int64_t after) const {
  if (after == 0) {
    reply->begin("text/csv; charset=utf-8");
    reply->chunk(join(csv_columns(), ",") + "\n");
  }
  const std::vector<BoardRun> runs = store.after(after, kRowsInAChunk);
  if (runs.empty()) {
    reply->end();
    return;
  }
  std::string lines;
  for (const BoardRun& run : runs) lines += csv_line(public_record(run));
  reply->chunk(lines);
  reply->when_sent([this, reply, last = runs.back().id] { send_csv(reply, last); });
}

}  // namespace tokdyno
