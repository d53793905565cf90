#include "formats/power_log.hpp"

#include <algorithm>
#include <cctype>
#include <ctime>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/csv.hpp"
#include "os/files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// Seconds since 1970, for a time that is in UTC.
std::time_t utc_seconds(const std::tm& time) {
  namespace chrono = std::chrono;
  const chrono::sys_days day = chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
  return chrono::system_clock::to_time_t(day + chrono::hours(time.tm_hour) + chrono::minutes(time.tm_min) +
                                         chrono::seconds(time.tm_sec));
}

class PowerLogReader {
 public:
  std::vector<PowerReading> readings;

  void take(std::string_view line) {
    if (trim(line).empty() || line.starts_with('#')) return;
    if (readings.empty()) delimiter_ = delimiter_of(line);
    const Strings cells = csv_cells(line, delimiter_).value_or(Strings());
    const bool has_digits = std::ranges::any_of(cells, [](const std::string& cell) {
      return !cell.empty() && std::isdigit(static_cast<unsigned char>(cell[0])) != 0;
    });
    if (!has_digits || cells.size() < 2) return read_header(cells);  // a header, a title or an empty row
    if (columns_ == 0 && std::ranges::count(cells, "") + 2 < std::ssize(cells))
      refuse("with more than two columns, a header must name the time and the watts");
    if (cells.size() > columns_ && columns_ > 0 && !cells.back().empty())
      refuse("the line has more cells than the header");
    if (std::max(time_, watts_) >= cells.size()) refuse("the line has too few cells");
    const std::string& power = cells[watts_];
    if (contains("||unavailable|unknown|nan|n/a|null|-|", "|" + lower(power) + "|")) return;  // it missed a reading
    if (lower(cells[time_]).starts_with("total")) return;
    readings.push_back({time_of(date_ ? cells[*date_] + " " + cells[time_] : cells[time_]), watts_of(power)});
  }

 private:
  void read_header(const Strings& cells) {
    const auto find = [&](const Pattern& pattern) -> std::optional<std::size_t> {
      const auto found = std::ranges::find_if(
          cells, [&](const std::string& cell) { return cell.size() < 200 && pattern.find(lower(cell)); });
      return found != cells.end() ? std::optional<std::size_t>(found - cells.begin()) : std::nullopt;
    };
    const auto date = find(date_name_);
    const auto time = find(time_name_);
    const auto watts = find(watts_name_);
    if ((!time && !date) || !watts) return;
    columns_ = cells.size();
    time_ = time ? *time : *date;
    date_ = time ? date : std::nullopt;
    watts_ = *watts;
    const auto unit = unit_name_.find(lower(cells[watts_]));
    scale_ = !unit ? 1 : ((*unit)[1] + (*unit)[2]).starts_with('k') ? 1e3 : 1e-3;
  }

  [[nodiscard]] double watts_of(std::string_view cell) const {
    const std::string text = lower(cell);
    const std::string_view number = std::string_view(text).substr(0, text.find_first_of("kw"));
    if (contains(number, ",") && decimal_mark_of(trim(number)) == 0 && delimiter_ != ';') {
      refuse("'{}' may have a decimal comma or a thousands mark. Write it with a decimal point", cell);
    }
    const auto value = to_local_number(number, contains(number, ",") ? ',' : '.');
    if (value < 0 || *value > 1e8 || (number.size() < text.size() && !text.ends_with('w')))
      refuse("'{}' is not a number of watts", excerpt(cell));
    return *value * (text.ends_with("kw") ? 1e3 : text.ends_with('w') ? 1 : scale_);
  }

  [[nodiscard]] Nanos time_of(const std::string& cell) const {
    if (const auto number = contains(lower(cell), "e+") ? std::nullopt : to_local_number(cell, '.')) {
      const double seconds = *number > 1e11 ? *number / 1000 : *number;
      if (seconds < 1e9 || seconds > 9e9)
        refuse("'{}' is not a clock time. Use Unix seconds, or 2027-01-31 14:05:09", cell);
      return from_seconds(seconds);
    }
    const auto parts = date_pattern_.find(cell);
    const auto part = [&](std::size_t index) { return static_cast<int>(to_integer((*parts)[index]).value_or(0)); };
    std::vector<Nanos> meanings;
    const auto consider = [&](int year, int month, int day) {
      if (year < 2000 || year > 2200 || month < 1 || month > 12 || day < 1 || day > 31) return;
      const std::string half = lower((*parts)[8]);
      std::tm time{.tm_sec = part(6),
                   .tm_min = part(5),
                   .tm_hour = half.empty() ? part(4) : part(4) % 12 + (half == "pm" ? 12 : 0),
                   .tm_mday = day,
                   .tm_mon = month - 1,
                   .tm_year = year - 1900,
                   .tm_isdst = -1};
      const int offset = ((*parts)[10] == "-" ? -60 : 60) * (60 * part(11) + part(12));
      const std::time_t seconds = (*parts)[9].empty() ? std::mktime(&time) : utc_seconds(time) - offset;
      meanings.push_back(seconds * kSecond + from_seconds(to_number("0." + (*parts)[7] + "0").value_or(0)));
    };
    if (parts) {
      consider(part(1), part(2), part(3));
      consider(part(3), part(2), part(1));
      consider(part(3), part(1), part(2));
    }
    if (meanings.empty())
      refuse("'{}' is not a date and time. Use Unix seconds, or 2027-01-31 14:05:09", excerpt(cell));
    // 01/02 has two meanings, but only readings of today are of any use.
    return std::ranges::min(meanings, {}, [](Nanos time) { return std::abs(time - wall_now()); });
  }

  Pattern date_name_{"^date$"};
  Pattern time_name_{R"(time|^ts?$|^date.|epoch|changed)"};
  Pattern watts_name_{R"(^(?!.*(hour|wh\b|factor|apparent|reactive)).*(watt|power|(\b|_)[km]?w\b|^state$))"};
  Pattern unit_name_{R"((?:\b|_)(k|m)w\b|(kilo|milli)watt)"};
  Pattern date_pattern_{R"((?i)\A(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})[ T,]+(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?)"
                        R"( ?(am|pm)? ?(Z|UTC|([+-])(\d\d):?(\d\d)?)?\z)"};
  char delimiter_ = ',';
  std::size_t columns_ = 0;
  std::size_t time_ = 0;
  std::size_t watts_ = 1;
  std::optional<std::size_t> date_;
  double scale_ = 1;
};

}  // namespace

std::vector<PowerReading> read_power_log(const Path& file) {
  const std::string text = read_text(file, 256 * kMiB);
  // A last line without its line end may be half written.
  std::string_view rest = std::string_view(text).substr(0, text.rfind('\n') + 1);
  PowerLogReader reader;
  std::int64_t like_readings = 0;
  for (std::int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    like_readings += to_number(line) || line.starts_with("20") ? 1 : 0;
    try {
      reader.take(line);
    } catch (const BadInput& error) {
      refuse("{}:{}: {}.", file.string(), number, error.what());
    }
  }
  if (reader.readings.empty() && like_readings > 1) {
    refuse("{} holds no reading: each line needs a time and watts", file.string());
  }
  std::ranges::stable_sort(reader.readings, {}, &PowerReading::wall);
  return std::move(reader.readings);
}

}  // namespace tokdyno
