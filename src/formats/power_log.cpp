#include "formats/power_log.hpp"

#include <algorithm>
#include <array>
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

// The groups of PowerLogReader's date pattern. Which of the first three is the year depends on the country.
enum DateGroup : std::size_t {
  kDateFirst = 1,
  kDateSecond,
  kDateThird,
  kClockHour,
  kClockMinute,
  kClockSecond,
  kClockFraction,
  kClockAmOrPm,
  kZone,
  kZoneSign,
  kZoneHours,
  kZoneMinutes
};

int number_in_date(const Strings& groups, DateGroup group) {
  return static_cast<int>(to_integer(groups[group]).value_or(0));
}

int hour_of_day(const Strings& groups) {
  const int hour = number_in_date(groups, kClockHour);
  const std::string am_or_pm = lower(groups[kClockAmOrPm]);
  if (am_or_pm.empty()) return hour;
  return hour % 12 + (am_or_pm == "pm" ? 12 : 0);
}

int zone_offset_seconds(const Strings& groups) {
  const int minutes = 60 * number_in_date(groups, kZoneHours) + number_in_date(groups, kZoneMinutes);
  return 60 * (groups[kZoneSign] == "-" ? -minutes : minutes);
}

// Which groups hold the year, the month and the day.
struct DateOrder {
  DateGroup year;
  DateGroup month;
  DateGroup day;
};
constexpr std::array kDateOrders{DateOrder{kDateFirst, kDateSecond, kDateThird},
                                 DateOrder{kDateThird, kDateSecond, kDateFirst},
                                 DateOrder{kDateThird, kDateFirst, kDateSecond}};

// Returns the wall time that a date means when it is read in this order, or null if it is then no date.
std::optional<Nanos> wall_time_of_date(const Strings& groups, const DateOrder& order) {
  const int year = number_in_date(groups, order.year);
  const int month = number_in_date(groups, order.month);
  const int day = number_in_date(groups, order.day);
  if (year < 2000 || year > 2200 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  std::tm time{.tm_sec = number_in_date(groups, kClockSecond),
               .tm_min = number_in_date(groups, kClockMinute),
               .tm_hour = hour_of_day(groups),
               .tm_mday = day,
               .tm_mon = month - 1,
               .tm_year = year - 1900,
               .tm_isdst = -1};
  const bool is_local = groups[kZone].empty();
  const std::time_t seconds = is_local ? std::mktime(&time) : utc_seconds(time) - zone_offset_seconds(groups);
  const double fraction = to_number("0." + groups[kClockFraction] + "0").value_or(0);
  return seconds * kSecond + from_seconds(fraction);
}

// Meters write these words for a reading that they missed.
bool is_a_missed_reading(const std::string& cell) {
  return contains("||unavailable|unknown|nan|n/a|null|-|", "|" + lower(cell) + "|");
}

// Reads a meter's log line by line. Without a header, the first column is the time and the second is the watts.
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
    if (!has_digits || cells.size() < 2) {  // The line is a header, a title or an empty row.
      read_header(cells);
      return;
    }
    if (columns_ == 0 && std::ranges::count(cells, "") + 2 < std::ssize(cells))
      refuse("with more than two columns, a header must name the time and the watts");
    if (cells.size() > columns_ && columns_ > 0 && !cells.back().empty())
      refuse("the line has more cells than the header");
    if (std::max(time_, watts_) >= cells.size()) refuse("the line has too few cells");
    const std::string& power = cells[watts_];
    if (is_a_missed_reading(power)) return;
    if (lower(cells[time_]).starts_with("total")) return;
    const std::string time = date_ ? cells[*date_] + " " + cells[time_] : cells[time_];
    readings.push_back({time_of(time), watts_of(power)});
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
    watts_per_unit_ = watts_per_unit_of(cells[watts_]);
  }

  // A column's name may give its unit, as in "Power (kW)".
  [[nodiscard]] double watts_per_unit_of(const std::string& column_name) const {
    const auto unit = unit_name_.find(lower(column_name));
    if (!unit) return 1;
    const std::string prefix = (*unit)[1] + (*unit)[2];  // Only one of the two groups has matched.
    return prefix.starts_with('k') ? 1e3 : 1e-3;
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
    if (text.ends_with("kw")) return *value * 1e3;
    if (text.ends_with('w')) return *value;
    return *value * watts_per_unit_;
  }

  [[nodiscard]] Nanos time_of(const std::string& cell) const {
    // A spreadsheet's "1.8E+09" has lost most of its digits.
    const bool has_an_exponent = contains(lower(cell), "e+");
    const Figure number = has_an_exponent ? std::nullopt : to_local_number(cell, '.');
    if (number) {
      const bool is_in_milliseconds = *number > 1e11;
      const double seconds = is_in_milliseconds ? *number / 1000 : *number;
      if (seconds < 1e9 || seconds > 9e9)
        refuse("'{}' is not a clock time. Use Unix seconds, or 2027-01-31 14:05:09", cell);
      return from_seconds(seconds);
    }
    std::vector<Nanos> meanings;
    if (const auto groups = date_pattern_.find(cell)) {
      for (const DateOrder& order : kDateOrders) {
        if (const auto meaning = wall_time_of_date(*groups, order)) meanings.push_back(*meaning);
      }
    }
    if (meanings.empty())
      refuse("'{}' is not a date and time. Use Unix seconds, or 2027-01-31 14:05:09", excerpt(cell));
    // 01/02 has two meanings, but only readings of today are of any use.
    return std::ranges::min(meanings, {}, [](Nanos time) { return std::abs(time - wall_now()); });
  }

  Pattern date_name_{"^date$"};
  Pattern time_name_{R"(time|^ts?$|^date.|epoch|changed)"};
  // Matches "watts", "power", "load_kw" or Home Assistant's "state", but not "watt hours" or "power factor".
  Pattern watts_name_{R"(^(?!.*(hour|wh\b|factor|apparent|reactive)).*(watt|power|(\b|_)[km]?w\b|^state$))"};
  Pattern unit_name_{R"((?:\b|_)(k|m)w\b|(kilo|milli)watt)"};
  // Matches "2027-01-31T14:05:09.25+01:00" or "1/31/2027 2:05:09 pm". DateGroup names the groups.
  Pattern date_pattern_{R"((?i)\A(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})[ T,]+(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?)"
                        R"( ?(am|pm)? ?(Z|UTC|([+-])(\d\d):?(\d\d)?)?\z)"};
  char delimiter_ = ',';
  std::size_t columns_ = 0;
  std::size_t time_ = 0;
  std::size_t watts_ = 1;
  std::optional<std::size_t> date_;
  double watts_per_unit_ = 1;
};

}  // namespace

std::vector<PowerReading> read_power_log(const Path& file) {
  const std::string text = read_text(file, 256 * kMiB);
  // A last line without its line end may be half written.
  std::string_view rest = std::string_view(text).substr(0, text.rfind('\n') + 1);
  PowerLogReader reader;
  std::int64_t lines_like_readings = 0;
  for (std::int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    if (to_number(line) || line.starts_with("20")) ++lines_like_readings;
    try {
      reader.take(line);
    } catch (const BadInput& error) {
      refuse("{}:{}: {}.", file.string(), number, error.what());
    }
  }
  if (reader.readings.empty() && lines_like_readings > 1) {
    refuse("{} holds no reading: each line needs a time and watts", file.string());
  }
  std::ranges::stable_sort(reader.readings, {}, &PowerReading::wall);
  return std::move(reader.readings);
}

}  // namespace tokdyno
