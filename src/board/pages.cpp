#include "board/pages.hpp"

#include <tuple>

#include "calculator/gpu_specs.hpp"
#include "host/sensors/nvml_api.hpp"
#include "view/cells.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kRowsOnAPage = 50;
constexpr std::int64_t kRowsInAShortList = 10;
constexpr std::int64_t kMostCardsListed = 300;

Cell reported(const json::value& result, const char* path) { return figure_cell(number_at(result, path)); }

// With a `first_place` of 0 the runs are not numbered.
Grid board_grid(const std::vector<BoardRun>& runs, std::int64_t first_place, const char* place_label,
                std::string caption) {
  Grid grid{std::move(caption),
            {{place_label, "", true},
             {.label = "Rig", .names_row = true},
             {"GPU"},
             {"Generation", "tok/s", true},
             {"Prompt at 4K", "tok/s", true},
             {"Power", "W", true},
             {"Energy", "J a token", true},
             {"Engine"}}};
  for (const BoardRun& run : runs) {
    const json::value result = parse_json(run.result, "a stored result");
    grid.rows.push_back(
        {{first_place > 0 ? std::to_string(first_place + std::ssize(grid.rows)) : std::string(kUnknownCell)},
         {run.handle, fmt::format("run/{}", run.id), run.use, tags_of(run)},
         {cards_of(run), run.card.empty() ? "" : "gpu/" + run.card},
         figure_cell(run.decode_tok_s),
         reported(result, "test.prefill_tps.4096"),
         reported(result, "telemetry.power_w.avg"),
         reported(result, "derived.joules_per_token"),
         {run.engine == "other" ? std::string(text_at(result, "engine.name")) : run.engine, "",
          run.backend == "other" ? "" : run.backend}});
  }
  constexpr std::size_t kGenerationColumn = 3;
  grid.add_bars(kGenerationColumn);
  return grid;
}

json::array choices(const std::vector<std::pair<std::string, std::string>>& options, const std::string& chosen) {
  json::array list;
  for (const auto& [value, text] : options)
    list.push_back({{"value", value}, {"text", text.empty() ? value : text}, {"chosen", value == chosen}});
  return list;
}

json::array filter_form(Store& store, const RigTests& tests, const Query& query) {
  std::vector<std::pair<std::string, std::string>> ids;
  std::vector<std::pair<std::string, std::string>> cards;
  for (const RigTest& test : tests) ids.emplace_back(test.id, test.id + ": " + test.model);
  for (const CardCount& card : store.cards(100)) cards.emplace_back(card.card, card.name);
  const std::string card = query["card"];
  if (!card.empty() && std::ranges::count(cards, card, &decltype(cards)::value_type::first) == 0)
    cards.emplace_back(card, store.card_name(card).value_or(""));
  std::ranges::sort(cards);
  const auto list = [&](const char* name, const char* label,
                        const std::vector<std::pair<std::string, std::string>>& options) {
    return json::object{{"name", name}, {"label", label}, {"options", choices(options, query[name])}};
  };
  return {list("test", "Test", ids), list("card", "GPU", cards),
          list("cards", "Cards", {{"1", ""}, {"2", ""}, {"3", ""}, {"4", ""}, {"6", ""}, {"8", ""}}),
          list("backend", "Back end", {{"CUDA", ""}, {"ROCm", ""}, {"Vulkan", ""}, {"Metal", ""}, {"SYCL", ""}}),
          list("engine", "Engine", {{"llama.cpp", ""}, {"Ollama", ""}, {"other", ""}})};
}

std::string page_href(const Query& query, const RigTest& test, std::int64_t page) {
  std::string href = fmt::format(".?test={}&page={}", test.id, page);
  for (const char* name : {"card", "cards", "backend", "engine"}) {
    if (!query[name].empty()) href += fmt::format("&{}={}", name, percent_encode(query[name]));
  }
  return href;
}

// Flattens a result into fields with names such as "system · cpu · model". A result's only list is that of its GPUs.
void add_fields(const json::value& value, const std::string& name, std::vector<Field>& fields) {
  const std::string prefix = name.empty() ? "" : name + " · ";
  for (const auto& [key, inner] : object_at(value, ""))
    add_fields(inner, prefix + replace_all(std::string(key), "_", " "), fields);
  int number = 0;
  for (const json::value& gpu : list_at(value, "")) {
    ++number;
    add_fields(gpu, fmt::format("gpu {}", number), fields);
  }
  if (!value.is_structured() && !value.is_null())
    fields.push_back({name, value.is_double() ? fmt::format("{:g}", value.get_double()) : plain_text(value)});
}

// Sets a run against the rigs that have the same cards, back end and engine.
Section similar_rigs_section(Store& store, const BoardRun& run) {
  if (run.card.empty()) return {};
  for (const CardGroup& group : store.groups(run.test, run.card)) {
    if (group.cards != run.cards || group.backend != run.backend || group.engine != run.engine) continue;
    const Spread spread = spread_of(group.speeds).value();
    const auto faster = std::ranges::count_if(group.speeds, [&](double speed) { return speed > run.decode_tok_s; });
    const Chart chart{"Generation",
                      "tok/s. Higher is better. The bar spans the slowest and fastest rig.",
                      {{"This run", "", format_figure(run.decode_tok_s), {}, run.decode_tok_s},
                       {"Median of " + counted(std::ssize(group.speeds), "rig"),
                        "gpu/" + run.card,
                        format_figure(spread.median),
                        {},
                        spread.median,
                        spread.min,
                        spread.max}},
                      true};
    return {.heading = "Among rigs with the same card",
            .note = fmt::format("Faster than this run: {} of {} with {}, the same engine and the same back end.",
                                faster, counted(std::ssize(group.speeds), "rig"), cards_of(run)),
            .charts = {chart},
            .grids = {board_grid(
                store.fastest({run.test, false, run.card, run.cards, run.backend, run.engine}, 0, kRowsInAShortList), 1,
                "Place", "The fastest runs with this card")}};
  }
  return {};
}

}  // namespace

Strings tags_of(const BoardRun& run) {
  Strings tags;
  if (run.too_fast) tags.emplace_back("faster than its memory allows");
  if (contains(run.result, R"("throttled":true)")) tags.emplace_back("throttled");
  return tags;
}

std::string cards_of(const BoardRun& run) {
  return run.cards > 1 ? fmt::format("{} × {}", run.cards, run.card_name) : run.card_name;
}

Page ranking_page(Store& store, const RigTests& tests, const Query& query) {
  Page page{.path = ".",
            .title = "Leaderboard",
            .lead =
                "Real rigs, ranked by how fast they generate text with one fixed model. Results are self-reported and "
                "cannot be proved, so look at several rigs with the same card.",
            .part = "board_filters"};
  page.data["lists"] = filter_form(store, tests, query);
  const std::int64_t number = std::clamp<std::int64_t>(to_integer(query["page"]).value_or(1), 1, 1'000'000);
  const RigTest* only = find_test(tests, query["test"]);
  for (const RigTest& test : tests) {
    if (only != nullptr && only != &test) continue;
    RunFilter filter{.test = test.id,
                     .card = query["card"],
                     .cards = to_integer(query["cards"]).value_or(0),
                     .backend = query["backend"],
                     .engine = query["engine"]};
    const bool filtered = filter.cards != 0 || !(filter.card + filter.backend + filter.engine).empty();
    const std::int64_t on_earlier_pages = (number - 1) * kRowsOnAPage;
    // One run more than a page holds shows whether there is a next page.
    std::vector<BoardRun> runs = store.fastest(filter, on_earlier_pages, kRowsOnAPage + 1);
    Section section{.heading = fmt::format("Test {}: {} {}", test.id, test.model, test.quant)};
    if (number > 1) section.links.push_back({"Faster", page_href(query, test, number - 1)});
    if (std::ssize(runs) > kRowsOnAPage) {
      runs.pop_back();
      section.links.push_back({"Slower", page_href(query, test, number + 1)});
    }
    if (runs.empty())
      section.paragraphs = {filtered || number > 1 ? "No run matches." : "No run yet. Yours can be the first."};
    section.grids = {board_grid(runs, on_earlier_pages + 1, filtered ? "Place" : "Rank", "Test " + test.id)};
    page.sections.push_back(std::move(section));
    filter.too_fast = true;
    if (number == 1)
      page.sections.push_back({.heading = "Not ranked in test " + test.id,
                               .grids = {board_grid(store.fastest(filter, 0, kRowsInAShortList), 0, "Rank",
                                                    "Not ranked in test " + test.id)},
                               .folded = true});
  }
  page.sections.push_back({.heading = "All runs as data", .links = {{"JSON", "api/rigs"}, {"CSV", "rigs.csv"}}});
  return page;
}

std::optional<Page> board_run_page(Store& store, std::int64_t id) {
  const auto run = store.run(id);
  if (!run) return std::nullopt;
  const json::value result = parse_json(run->result, "a stored result");
  const Count rank = store.rank_of(*run);
  Section figures{.cards = {{"Rank in test " + run->test, rank ? std::to_string(*rank) : "None"}}};
  for (const auto& [label, path, unit] : {std::tuple{"Generation", "test.decode_tps", "tok/s"},
                                          {"Prompt at 4K", "test.prefill_tps.4096", "tok/s"},
                                          {"Power", "telemetry.power_w.avg", "W"},
                                          {"Energy", "derived.joules_per_token", "J a token"}}) {
    if (const Figure value = number_at(result, path)) figures.cards.push_back({label, format_figure(value), unit});
  }
  Section alike = similar_rigs_section(store, *run);
  Section all{.heading = "As reported"};
  add_fields(result, "", all.fields);
  return Page{.path = fmt::format("run/{}", id),
              .title = fmt::format("{}: {}", run->handle, cards_of(*run)),
              .lead = fmt::format("Self-reported on {}.{}", run->submitted.substr(0, 10),
                                  run->use.empty() ? "" : " Used for: " + run->use),
              .parent = {"Test " + run->test, ".?test=" + run->test},
              .tags = tags_of(*run),
              .sections = {std::move(figures), std::move(alike), std::move(all)}};
}

Page gpus_page(Store& store) {
  std::vector<CardCount> cards = store.cards(kMostCardsListed);
  std::map<std::string, const GpuSpec*> specs;
  for (const GpuSpec& spec : gpu_specs()) {
    const std::string slug = card_slug(spec.name);
    specs[slug] = &spec;
    if (std::ranges::count(cards, slug, &CardCount::card) == 0) cards.push_back({slug, spec.name});
  }
  Grid grid{"GPUs",
            {{.label = "GPU", .names_row = true},
             {"Runs", "", true, false},
             {"Memory", "GiB", true, false},
             {"Bandwidth", "GB/s", true, false}},
            {},
            true};
  const auto plain = [](const Figure& value) {
    return Cell{.text = value ? fmt::format("{:g}", *value) : std::string(kUnknownCell), .sort = value};
  };
  for (const CardCount& card : cards) {
    const GpuSpec* spec = specs[card.card];
    grid.rows.push_back({{card.name, "gpu/" + card.card},
                         plain(card.runs),
                         plain(spec != nullptr ? spec->memory_gib : std::nullopt),
                         plain(spec != nullptr ? Figure(spec->bandwidth_gb_s) : std::nullopt)});
  }
  return {.path = "gpus",
          .title = "GPUs",
          .lead = "Each has what people measured on it, and a calculator for other models.",
          .sections = {{.grids = {std::move(grid)}}},
          .part = "filters"};
}

Page join_page(const RigTests& tests) {
  return {.path = "join",
          .title = "Take part",
          .lead =
              "Your own agent, or tokdyno, runs the test on your machine and shows you the result. Nothing is sent "
              "until you say yes.",
          .part = "join",
          .data = {{"tests", encode(tests)}}};
}

Page about_page(const RigTests& tests) {
  json::array list;
  for (const RigTest& test : tests) {
    json::value described = encode(test);
    merge(described.get_object(),
          {{"size", format_bytes(test.bytes)}, {"arguments", join(test.bench_arguments(), " ")}});
    list.push_back(std::move(described));
  }
  return {.path = "about",
          .title = "Method",
          .lead = "What the leaderboard measures, what it keeps, and what it cannot check.",
          .part = "about",
          .data = {{"tests", std::move(list)}}};
}

}  // namespace tokdyno
