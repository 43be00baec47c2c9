// Splits records into series, each oldest first and all on one time axis.
#include "reader/groups.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "reader/dates.hpp"
#include "reader/messages.hpp"
#include "reader/table.hpp"

namespace memsde::cli::reader {
namespace {

/// Returns whether `day_count` is an integer, to about a millisecond.
bool is_whole_days(double day_count) { return std::abs(day_count - std::round(day_count)) < 1e-8; }

/// Converts a year, which may have a fraction, to days since 1970.
double convert_year_to_days(double year) {
  const std::chrono::year whole_year(static_cast<int>(year));
  return to_seconds(whole_year / 1 / 1) / seconds_per_day +
         (year - std::floor(year)) * (whole_year.is_leap() ? 366 : 365);
}

/// Orders the records through an array of row indices, converts their times, and copies out each group.
class GroupSplitter {
 public:
  GroupSplitter(Records records, const ColumnRequest& request)
      : records_(std::move(records)), request_(request) {}

  Columns split_records() && {
    sort_rows_by_group();
    note_group_counts();
    if (request_.time.empty()) check_skipped_rows();
    if (!records_.times.empty()) order_rows_by_time();
    Columns result;
    std::vector<std::optional<std::pair<double, double>>> date_ranges(group_count());
    if (!uses_times()) {
      for (std::size_t group = 0; group < group_count(); ++group)
        date_ranges[group] = find_date_range(get_rows(group));
      result.has_ambiguous_dates = records_.has_ambiguous_dates;
      records_.times = std::vector<double>();
    } else if (records_.time_is_date) {
      convert_dates(result);
    } else if (!request_.time_unit.empty()) {
      throw_error(
          "{} holds plain numbers, such as {}, where time counts in {}; give --time a column of dates",
          quote_time_name(), format_number(records_.times[0]), request_.time_unit);
    }
    for (std::size_t group = 0; group < group_count(); ++group)
      if (!get_rows(group).empty())
        result.groups.emplace_back(extract_group(group)).dates = date_ranges[group];
    result.names = std::move(records_.names);
    result.notes = std::move(records_.notes);
    return result;
  }

 private:
  using RowIndices = std::span<std::uint32_t>;

  std::size_t group_count() const { return records_.group_names.size(); }
  bool is_grouped() const { return !request_.group.empty(); }
  /// Returns whether the groups get times, as opposed to only being ordered by them.
  bool uses_times() const {
    return !request_.time.empty() || (request_.reads_only_covariates && !request_.time_unit.empty() &&
                                      records_.time_is_date && !records_.times.empty());
  }
  RowIndices get_rows(std::size_t group) {
    return {rows_.data() + group_starts_[group], rows_.data() + group_starts_[group + 1]};
  }
  std::string quote_time_name() const { return quote_text(records_.time_name); }
  /// Returns the date and time that the file shows for `row`, as seconds since 1970.
  double get_local_time(std::size_t row) const {
    return records_.times[row] + (records_.utc_offsets.empty() ? 0 : records_.utc_offsets[row]);
  }

  /// Fills `rows_` and `group_starts_` by a counting sort, which keeps the file's order within each group.
  void sort_rows_by_group() {
    group_starts_.resize(group_count() + 1);
    for (const auto& source : records_.sources) ++group_starts_[source.group + 1];
    std::partial_sum(group_starts_.begin(), group_starts_.end(), group_starts_.begin());
    auto next_indices = group_starts_;
    rows_.resize(records_.sources.size());
    for (std::uint32_t row = 0; row < rows_.size(); ++row)
      rows_[next_indices[records_.sources[row].group]++] = row;
  }

  /// Calls `visit(earlier_row, later_row)` for each pair of consecutive rows of one group.
  template <class Visit>
  void for_each_step(Visit visit) {
    for (std::size_t group = 0; group < group_count(); ++group) {
      const auto rows = get_rows(group);
      for (std::size_t i = 1; i < rows.size(); ++i) visit(rows[i - 1], rows[i]);
    }
  }

  /// Adds the first note, on the numbers of values and groups, and one on the groups without values.
  void note_group_counts() {
    auto summary =
        std::format("read {} of {}", format_count(rows_.size(), "value"), quote_list(records_.names));
    std::size_t empty_count = 0;
    for (std::size_t group = 0; group < group_count(); ++group)
      empty_count += get_rows(group).empty() ? 1 : 0;
    if (is_grouped()) summary += " in " + format_count(group_count() - empty_count, "group");
    records_.notes.insert(records_.notes.begin(), summary);
    if (empty_count > 0)
      records_.notes.push_back(std::format("left out {} without values", format_count(empty_count, "group")));
  }

  /// Without --time, a skipped row inside a series makes its neighbours consecutive. Notes that, or throws
  /// if the model has a season.
  void check_skipped_rows() {
    const auto is_inside_series = [this](const RecordSource& skipped) {
      const auto rows = get_rows(skipped.group);
      return !rows.empty() && records_.sources[rows.front()].precedes(skipped) &&
             skipped.precedes(records_.sources[rows.back()]);
    };
    if (std::ranges::none_of(records_.skipped, is_inside_series)) return;
    if (request_.has_season && rows_.size() != request_.model_row_count)
      throw_error("skipping its missing values would shift the season; give --time");
    records_.notes.emplace_back(
        "took the values around skipped rows as consecutive; --time makes gaps count");
  }

  /// Throws an error that names the lines of two rows, their group, the `fault` and its `remedy`.
  [[noreturn]] void throw_step_error(std::uint32_t earlier_row, std::uint32_t later_row,
                                     std::string_view fault, std::string_view remedy) const {
    const std::size_t earlier_line = records_.sources[earlier_row].line;
    const std::size_t later_line = records_.sources[later_row].line;
    const auto& group_name = records_.group_names[records_.sources[later_row].group];
    throw_error("{}s {} and {}: {} {}{}; {}", records_.line_noun, std::min(earlier_line, later_line),
                std::max(earlier_line, later_line), quote_time_name(), fault,
                is_grouped() ? " in group " + quote_text(group_name) : "", remedy);
  }

  void require_increasing_time(std::uint32_t earlier_row, std::uint32_t later_row) const {
    const auto& times = records_.times;
    if (times[earlier_row] < times[later_row]) return;
    std::string advice(get_keep_order_advice(request_));
    if (!is_grouped()) advice += std::format("; {}", group_advice);
    if (times[earlier_row] == times[later_row]) {
      const auto value = records_.time_is_date ? "" : std::format(" ({})", format_number(times[later_row]));
      throw_step_error(earlier_row, later_row, "has the same time twice" + value,
                       "keep one row for each time" + advice);
    }
    const auto remedy =
        is_grouped() ? std::format("give --time {} to sort the rows", quote_time_name()) : "sort the rows";
    throw_step_error(earlier_row, later_row, "is out of order", remedy + advice);
  }

  /// Returns whether time decreases in most steps. With a majority vote, the error for one misplaced row
  /// names that row even if it is the first or the last.
  bool is_newest_first(RowIndices rows) const {
    std::size_t decrease_count = 0;
    for (std::size_t i = 1; i < rows.size(); ++i)
      decrease_count += records_.times[rows[i]] < records_.times[rows[i - 1]] ? 1 : 0;
    return decrease_count > 0 && 2 * decrease_count >= rows.size();
  }

  /// Puts each group oldest first. Rows are sorted only with both --group and --time; otherwise they may
  /// only be reversed.
  void order_rows_by_time() {
    const bool may_sort = is_grouped() && !request_.time.empty();
    const auto is_earlier = [this](auto a, auto b) { return records_.times[a] < records_.times[b]; };
    std::size_t reordered_count = 0;
    for (std::size_t group = 0; group < group_count(); ++group) {
      const auto rows = get_rows(group);
      const bool must_sort = may_sort && !std::ranges::is_sorted(rows, is_earlier);
      if (must_sort) std::ranges::stable_sort(rows, is_earlier);
      const bool must_reverse = is_newest_first(rows);
      for (std::size_t i = 1; i < rows.size(); ++i)
        require_increasing_time(rows[must_reverse ? i : i - 1], rows[must_reverse ? i - 1 : i]);
      if (must_reverse) std::ranges::reverse(rows);
      reordered_count += must_sort || must_reverse ? 1 : 0;
    }
    const auto subject = "the rows" + (is_grouped() ? " of " + format_count(reordered_count, "group") : "");
    if (reordered_count > 0)
      records_.notes.push_back(may_sort ? std::format("sorted {} by {}", subject, quote_time_name())
                                        : std::format("reversed {}, which {} shows to be newest first",
                                                      subject, quote_time_name()));
    if (is_grouped() && !may_sort && !records_.time_is_date) note_uneven_steps();
  }

  /// Notes gaps, such as lost frames, in a column that only orders the rows.
  void note_uneven_steps() {
    double min_step = INFINITY;
    double max_step = 0;
    for_each_step([&](auto earlier_row, auto later_row) {
      const double step = records_.times[later_row] - records_.times[earlier_row];
      min_step = std::min(min_step, step);
      max_step = std::max(max_step, step);
    });
    if (max_step > 1.5 * min_step)
      records_.notes.push_back(std::format(
          "took the rows as equally spaced, though {} has gaps; --time makes gaps count", quote_time_name()));
  }

  /// Returns whether all local dates fall within seven days of the month, as monthly, quarterly and yearly
  /// dates do. The last trading day of a month, for example, is the 25th to the 31st.
  bool has_similar_days_of_month() const {
    unsigned min_day = 31;
    unsigned max_day = 1;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const auto day = static_cast<unsigned>(to_calendar_date(get_local_time(row)).day());
      min_day = std::min(min_day, day);
      max_day = std::max(max_day, day);
      if (max_day - min_day > 6) return false;
    }
    return true;
  }

  /// Returns whether the unit of time is the month. Throws if that is requested but a group repeats a month.
  bool should_count_months() {
    const bool is_unit_requested = !request_.time_unit.empty();
    bool is_monthly = is_unit_requested ? request_.time_unit == "months" : has_similar_days_of_month();
    for_each_step([&](auto earlier_row, auto later_row) {
      if (!is_monthly || count_months_since_1970(get_local_time(earlier_row)) <
                             count_months_since_1970(get_local_time(later_row)))
        return;
      if (is_unit_requested)
        throw_step_error(earlier_row, later_row, "has the same month twice",
                         "time counts in months, so keep one row for each month");
      is_monthly = false;
    });
    return is_monthly;
  }

  /// Returns whether days are counted in local time instead of UTC. They are if every step is a whole number
  /// of local days, so that a change to daylight saving time leaves daily data evenly spaced. The series
  /// `request_.model_times` must fit the same clock, since a short file cannot show which one that used.
  bool should_count_local_days() {
    if (records_.utc_offsets.empty()) return false;
    bool is_daily = true;
    for_each_step([&](auto earlier_row, auto later_row) {
      const double step = (get_local_time(later_row) - get_local_time(earlier_row)) / seconds_per_day;
      is_daily = is_daily && step > 0.5 && is_whole_days(step);
    });
    const double first_day = get_local_time(0) / seconds_per_day;
    return is_daily && std::ranges::all_of(request_.model_times,
                                           [&](double day) { return is_whole_days(first_day - day); });
  }

  /// Converts the times from seconds since 1970 to days or months since the earliest one, and sets the unit
  /// and origin of `result`.
  void convert_dates(Columns& result) {
    auto& times = records_.times;
    const bool is_monthly = should_count_months();
    if (is_monthly || should_count_local_days())
      for (std::size_t row = 0; row < times.size(); ++row) times[row] = get_local_time(row);
    const double earliest = std::ranges::min(times);
    result.time_unit = is_monthly ? "months" : "days";
    result.time_origin = is_monthly ? count_months_since_1970(earliest) : earliest / seconds_per_day;
    for (auto& time : times)
      time = is_monthly ? count_months_since_1970(time) - result.time_origin
                        : (time - earliest) / seconds_per_day;
    records_.notes.push_back("time is counted in " + result.time_unit);
  }

  /// Returns `Group::dates` for `rows`, which are oldest first.
  std::optional<std::pair<double, double>> find_date_range(RowIndices rows) const {
    if (rows.empty() || records_.times.empty() || records_.has_ambiguous_dates) return std::nullopt;
    const double first = records_.times[rows.front()];
    const double last = records_.times[rows.back()];
    if (records_.time_is_date) return std::pair(first / seconds_per_day, last / seconds_per_day);
    // A smaller number may count the years of a study, which restart in each file.
    if (!is_year_name(records_.time_name) || first < 1000 || last > 9999) return std::nullopt;
    return std::pair(convert_year_to_days(first), convert_year_to_days(last));
  }

  Group extract_group(std::size_t group) {
    const auto rows = get_rows(group);
    auto& name = records_.group_names[group];
    // A group that has all the rows, in order, takes over the arrays without a copy.
    if (rows.size() == rows_.size() && std::ranges::is_sorted(rows))
      return {std::move(name), std::move(records_.values), std::move(records_.times)};
    return {std::move(name), gather_rows(records_.values, rows), gather_rows(records_.times, rows)};
  }

  /// Copies `rows` of the row-major `matrix`, which has one row for each record or is empty.
  std::vector<double> gather_rows(const std::vector<double>& matrix, RowIndices rows) const {
    const auto width = matrix.size() / rows_.size();
    std::vector<double> result(rows.size() * width);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::copy_n(matrix.data() + rows[i] * width, width, result.data() + i * width);
    return result;
  }

  Records records_;
  const ColumnRequest& request_;
  std::vector<std::uint32_t> rows_;  ///< The indices of all records, sorted by group.
  /// The offset of each group in `rows_`, followed by `rows_.size()`.
  std::vector<std::uint32_t> group_starts_;
};

}  // namespace

Columns split_into_groups(Records records, const ColumnRequest& request) {
  return GroupSplitter(std::move(records), request).split_records();
}

}  // namespace memsde::cli::reader
