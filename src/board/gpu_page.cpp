#include "board/pages.hpp"
#include "calculator/view.hpp"
#include "view/cells.hpp"

namespace tokdyno {
namespace {

Section measured_on(Store& store, const RigTests& tests, const std::string& card) {
  Grid grid{"Measured",
            {{.label = "Test", .names_row = true},
             {"Cards", "", true},
             {"Back end"},
             {"Engine"},
             {"Rigs", "", true},
             {"Median", "tok/s", true},
             {"Slowest", "tok/s", true},
             {"Fastest", "tok/s", true}}};
  for (const RigTest& test : tests) {
    for (const CardGroup& group : store.groups(test.id, card)) {
      const Spread spread = spread_of(group.speeds).value();
      grid.rows.push_back({{test.id + ": " + test.model, fmt::format(".?test={}&card={}", test.id, card)},
                           {group.cards > 0 ? std::to_string(group.cards) : std::string(kUnknownCell)},
                           {group.backend},
                           {group.engine},
                           {std::to_string(group.speeds.size())},
                           figure_cell(spread.median),
                           figure_cell(spread.min),
                           figure_cell(spread.max)});
    }
  }
  if (grid.rows.empty())
    return {.heading = "Measured",
            .paragraphs = {"Nobody has sent a run with this GPU yet."},
            .links = {{"Take part", "join"}}};
  return {.heading = "Measured",
          .note = "Generation speed, self-reported. Each handle's rig counts once, by its latest run.",
          .grids = {std::move(grid)}};
}

Section calculator_for(const GpuSpec& spec, const std::string& card, const RigTests& tests, const Query& query) {
  const RigTest& first = tests.front();
  Section section{.heading = "Estimated",
                  .note = "From a formula, for any model. Where a measurement above disagrees, trust the measurement.",
                  .form = "calculator"};
  // Reads a number from the query, and writes it back into the form. `preset` stands in for a missing one.
  const auto form_number = [&](const char* name, double preset) {
    const std::string typed = query[name].empty() ? fmt::format("{:.4g}", preset) : excerpt(query[name], 20);
    section.form_data[name] = typed;
    return to_number(replace_all(typed, ",", ".")).value_or(0);
  };
  const double params = form_number("params", first.params_b.value_or(8));
  const double size_gib = form_number("size", static_cast<double>(first.bytes) / kGiB);
  const double preset_active = query["params"].empty() ? first.active_params_b.value_or(params) : params;
  const double active_params = form_number("active", preset_active);
  const ModelShape model{size_gib, params, active_params};
  const double cards = form_number("cards", 1);
  const double context = form_number("context", 8192);
  try {
    if (cards < 1 || cards > 16 || context < 1 || context > 1e8) refuse("give 1 to 16 cards, and a context in tokens");
    const Estimate result = estimate(spec, std::llround(cards), model, std::llround(context));
    section.grids = {grid_of(estimate_table(result), "Estimated")};
    section.paragraphs = estimate_notes(result);
  } catch (const BadInput& error) {
    section.fields = {{"No estimate", error.what()}};
  }
  for (const RigTest& test : tests) {
    if (!test.params_b) continue;
    section.links.push_back(
        {"Estimate " + test.model, fmt::format("gpu/{}?size={:.4g}&params={:g}&active={:g}&cards={:g}", card,
                                               static_cast<double>(test.bytes) / kGiB, *test.params_b,
                                               test.active_params_b.value_or(*test.params_b), cards)});
  }
  return section;
}

}  // namespace

std::optional<Page> gpu_page(Store& store, const RigTests& tests, const std::string& card, const Query& query) {
  const GpuSpec* spec = card.starts_with("other-") ? nullptr : find_gpu(card);
  const MaybeText name = spec != nullptr && card_slug(spec->name) == card ? spec->name : store.card_name(card);
  if (!name || card.empty()) return std::nullopt;
  Page page{.path = "gpu/" + card,
            .title = *name,
            .lead = "The calculator does not know this GPU, so there are only measurements.",
            .parent = {"GPUs", "gpus"}};
  page.sections.push_back(measured_on(store, tests, card));
  if (spec == nullptr) return page;
  page.lead = fmt::format("{} at {:g} GB/s.",
                          spec->memory_gib ? fmt::format("{:g} GiB of memory", *spec->memory_gib) : "Unified memory",
                          spec->bandwidth_gb_s);
  page.sections.push_back(calculator_for(*spec, card, tests, query));
  return page;
}

}  // namespace tokdyno
