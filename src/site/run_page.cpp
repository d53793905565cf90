#include "site/views.hpp"

namespace tokdyno {
namespace {

// A run's page shows no more than these limits allow. The raw data beside it is whole.
constexpr std::size_t kRequestsAsCurves = 64;
constexpr std::size_t kPointsOfACurve = 40;
constexpr std::size_t kMostSpans = 4000;
constexpr std::size_t kPointsOfATrace = 240;

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

// Draws the count of a request's chunks against the time since it was sent.
Series curve_of_request(const Request& request) {
  const auto& times = request.chunk_ns;
  Series curve{request.row};
  const std::size_t points = std::min(times.size(), kPointsOfACurve);
  for (std::size_t point = 0; point < points; ++point) {
    const std::size_t chunk = points > 1 ? point * (times.size() - 1) / (points - 1) : 0;
    curve.points.push_back({to_thousandths(to_seconds(times[chunk])), static_cast<double>(chunk + 1)});
  }
  return curve;
}

Chart timeline_as_curves(const Requests& requests) {
  Chart chart{
      .title = "Token timeline", .form = "trace", .x = "Seconds since the request was sent", .y = "Chunks received"};
  chart.caption = "A line for each request. It leaves the axis at the first token, and its slope is the speed.";
  for (const Request* request : requests) {
    if (!request->chunk_ns.empty()) chart.series.push_back(curve_of_request(*request));
  }
  return chart;
}

Chart timeline_as_spans(const Requests& requests) {
  Chart chart{.title = "Token timeline", .form = "spans", .x = "Seconds since the run began", .y = "Request"};
  chart.caption = "A line for each request, from its first token to its last.";
  const std::size_t stride = requests.size() / kMostSpans + 1;
  for (std::size_t i = 0; i < requests.size(); i += stride) {
    const Request& request = *requests[i];
    const auto& times = request.chunk_ns;
    if (times.empty()) continue;
    if (chart.series.empty() || chart.series.back().name != request.row) chart.series.push_back({request.row});
    const double first_token_s = to_thousandths(to_seconds(request.sent_ns + times.front()));
    const double last_token_s = to_thousandths(to_seconds(request.sent_ns + times.back()));
    chart.series.back().points.push_back({first_token_s, last_token_s, static_cast<double>(i + 1)});
  }
  if (stride > 1) chart.caption += fmt::format(" One in {} is drawn.", stride);
  return chart;
}

Chart timeline_of(const Requests& requests) {
  return requests.size() <= kRequestsAsCurves ? timeline_as_curves(requests) : timeline_as_spans(requests);
}

// Lists each request. With too many requests the grid has no rows, and is not shown.
Grid requests_grid(const Requests& requests) {
  if (requests.size() > kRequestsAsCurves) return {};
  Grid grid{"Requests",
            {{.label = "Row", .names_row = true},
             {"Prompt"},
             {"In", "tokens", true},
             {"Out", "tokens", true},
             {"First token", "ms", true},
             {"Decode", "tok/s", true},
             {"Ended"}}};
  for (const Request* request : requests) {
    const auto whole = [](const Count& count) {
      return Cell{count ? std::to_string(*count) : std::string(kUnknownCell)};
    };
    grid.rows.push_back({{request->row},
                         {request->label},
                         whole(request->server.prompt_tokens),
                         whole(request->server.completion_tokens),
                         figure_cell(ttft_ms(*request)),
                         figure_cell(divide(1000, tpot_ms(*request))),
                         {request->ok() ? request->finish_reason : request->error}});
  }
  grid.drop_empty_columns();
  return grid;
}

// Each point is the mean of its stretch of samples.
template <class Sample, class Get>
Series trace_of(std::string name, const std::deque<Sample>& samples, double scale, Get get) {
  std::vector<std::pair<Nanos, std::int64_t>> known;
  for (const Sample& sample : samples) {
    if (const Count value = std::invoke(get, sample)) known.emplace_back(sample.at_ns, *value);
  }
  Series series{std::move(name)};
  const std::size_t stride = known.size() / kPointsOfATrace + 1;
  for (std::size_t first = 0; first < known.size(); first += stride) {
    const auto stretch = std::span(known).subspan(first, std::min(stride, known.size() - first));
    double sum = 0;
    for (const auto& [time, value] : stretch) sum += static_cast<double>(value);
    series.points.push_back({to_thousandths(to_seconds(stretch[stretch.size() / 2].first)),
                             to_thousandths(sum / static_cast<double>(stretch.size()) / scale)});
  }
  return series;
}

std::vector<Chart> telemetry_of(const Run& run, const Raw& raw) {
  std::vector<Chart> charts;
  const auto add_chart = [&](const char* title, const char* unit, std::vector<Series> series) {
    charts.push_back({.title = title, .form = "trace", .x = "Seconds since the run began", .y = unit});
    charts.back().series = std::move(series);
  };
  for (const auto& [title, unit, scale, field] : {std::tuple{"Power", "W", 1000.0, &SensorSample::power_mw},
                                                  {"GPU memory", "GiB", double{kGiB}, &SensorSample::memory_bytes},
                                                  {"Temperature", "°C", 1.0, &SensorSample::temperature_c},
                                                  {"Clock", "MHz", 1.0, &SensorSample::clock_mhz}}) {
    std::vector<Series> series;
    for (std::size_t sensor = 0; sensor < run.sensors.size(); ++sensor) {
      series.push_back(trace_of(fmt::format("{} {}", sensor, run.sensors[sensor].name), raw.sensors, scale,
                                [&, part = field](const SensorSample& sample) {
                                  return std::cmp_equal(sample.sensor, sensor) ? sample.*part : std::nullopt;
                                }));
    }
    if (title == std::string_view("Power"))
      series.push_back(trace_of("at the wall", raw.wall, scale, &WallSample::power_mw));
    std::erase_if(series, [](const Series& trace) { return trace.points.empty(); });
    add_chart(title, unit, std::move(series));
  }
  add_chart("The engine's memory", "GiB",
            {trace_of("heap", raw.memory, kGiB, &MemorySample::heap_bytes),
             trace_of("mapped files", raw.memory, kGiB, &MemorySample::mapped_bytes)});
  return charts;
}

}  // namespace

Page run_page(const Run& run, const Raw& raw, const Strings& files) {
  const MaybeText entry = entry_id_of(run);
  const Presentation shown = present(run);
  Page page{.path = run_href(run.id),
            .title = fmt::format("{}: {}", title_of(run), run.kind),
            .lead = shown.heading,
            .parent = entry ? Link{title_of(run), entry_href(*entry)} : Link{"Runs", "runs.html"},
            .verdict = {verdict_of(run), shown.facts, std::string(name_of(colour_of_verdict(run)))},
            .tags = run.tags};
  Section checks{.heading = "Checks"};
  Section failures;
  for (const Check& check : run.checks) {
    checks.fields.push_back({replace_all(check.name, "_", " "), check.detail, std::string(name_of(check.result))});
    if (check.result == Verdict::fail) failures.fields.push_back(checks.fields.back());
  }
  Section figures{.heading = "Figures", .paragraphs = shown.notes};
  for (const Table& table : shown.tables)
    figures.grids.push_back(grid_of(table, fmt::format("Figures, table {}", figures.grids.size() + 1)));
  const Requests requests = timed_requests(raw);
  Section downloads{.heading = "Raw data",
                    .note = "With these files in one folder, `tokdyno verify FOLDER` computes every figure again."};
  for (const std::string& file : files) downloads.links.push_back({file, run_folder_of(run.id) + file});
  page.sections = {std::move(failures),
                   std::move(figures),
                   {.charts = shown.charts},
                   {.heading = "Requests", .charts = {timeline_of(requests)}},
                   {.heading = "Each request", .grids = {requests_grid(requests)}, .folded = true},
                   {.heading = "Telemetry", .charts = telemetry_of(run, raw)},
                   std::move(checks),
                   std::move(downloads)};
  for (const auto& [title, fields] : conditions_of(run))
    page.sections.push_back({.heading = "Recorded: " + lower(title), .fields = fields_of(fields), .folded = true});
  return page;
}

}  // namespace tokdyno
