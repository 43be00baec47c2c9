// Selects the value, time and group columns of a table.
#include "reader/columns.hpp"

#include <array>
#include <charconv>
#include <numeric>

#include "reader/cells.hpp"
#include "reader/dates.hpp"
#include "reader/messages.hpp"

namespace memsde::cli::reader {
namespace {

using ColumnIndices = std::vector<std::size_t>;

/// Returns the indices of the columns for which `predicate(index)` is true.
template <class Predicate>
ColumnIndices filter_columns(const Table& table, Predicate predicate) {
  ColumnIndices result;
  for (std::size_t column = 0; column < table.names.size(); ++column)
    if (predicate(column)) result.push_back(column);
  return result;
}

/// Lists the numbers and names of up to 30 `columns`, as in `1 "year", 2 "level"`.
std::string format_column_list(const Table& table, const ColumnIndices& columns) {
  std::string result;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i == 30) return result + ", ...";
    const auto& name = table.names[columns[i]];
    result +=
        std::format("{}{}{}", i == 0 ? "" : ", ", columns[i] + 1, name.empty() ? "" : ' ' + quote_text(name));
  }
  return result;
}

/// Returns the columns whose name is exactly `name` or, if there is none, those that match it after
/// `normalise_name`.
ColumnIndices find_columns_by_name(const Table& table, const std::string& name) {
  auto exact_matches = filter_columns(
      table, [&](auto column) { return !name.empty() && escape_invalid_utf8(table.names[column]) == name; });
  if (!exact_matches.empty()) return exact_matches;
  return filter_columns(
      table, [&](auto column) { return normalise_name(table.get_label(column)) == normalise_name(name); });
}

/// Returns the one column with the name or number `name`, or throws an error that mentions `option`.
std::size_t find_column(const Table& table, const std::string& name, std::string_view option) {
  const auto matches = find_columns_by_name(table, name);
  if (matches.size() == 1) return matches[0];
  if (!matches.empty())
    throw_line_error(table.header_line, "several columns have that name: {}; give {} the number of one",
                     format_column_list(table, matches), option);
  if (const auto column = parse_column_number(name, table.names.size())) return *column;
  throw_error("has no column {}{}; give {} one of {}{}", quote_text(name),
              table.header_line > 0 ? "" : " and no header that fits its rows", option,
              format_column_list(table, filter_columns(table, [](auto) { return true; })),
              std::ranges::all_of(table.names, is_valid_utf8) ? "" : "; the header is not valid UTF-8");
}

/// Resolves the value of --column, which is one name, possibly with commas, or a comma-separated list.
ColumnIndices find_listed_columns(const Table& table, const std::string& list) {
  ColumnIndices result;
  for (const auto& name : find_columns_by_name(table, list).empty() ? split_list(list) : std::vector{list})
    result.push_back(find_column(table, name, "--column"));
  return result;
}

/// Returns the column of the covariate `name`. A model's covariates are fixed, so no option can correct them.
std::size_t find_covariate_column(const Table& table, const std::string& name, const ColumnRequest& request) {
  if (request.has_model_covariates && find_columns_by_name(table, name).size() != 1)
    throw_error("must have one column {}, which is a covariate of the model; its columns are {}",
                quote_text(name),
                format_column_list(table, filter_columns(table, [](auto) { return true; })));
  return find_column(table, name, "--covariates");
}

bool is_time_name(std::string_view name) {
  return is_one_of(normalise_name(name), {"t", "time", "zeit", "seconds"});
}

/// Returns the columns that count the steps within a series, and so restart in a file of several series.
/// Columns named "frame" take precedence, because tracking programs derive their times from them.
ColumnIndices find_counter_columns(const Table& table) {
  const auto filter_numeric_columns = [&](auto is_counter_name) {
    return filter_columns(table, [&](auto column) {
      return table.types[column] == ColumnType::number && is_counter_name(table.names[column]);
    });
  };
  auto frames = filter_numeric_columns([](const auto& name) { return normalise_name(name) == "frame"; });
  if (!frames.empty()) return frames;
  return filter_numeric_columns([](const auto& name) {
    return (is_time_name(name) && name != "T") || is_one_of(normalise_name(name), {"step", "position_t"});
  });
}

/// Returns whether `column` numbers the rows instead of holding measurements. Only calendar names suffice
/// without a check of the values, since "T" may be a temperature and "time" a reaction time.
bool is_index_column(const Table& table, std::size_t column) {
  if (table.types[column] != ColumnType::number) return false;
  const auto name = normalise_name(table.names[column]);
  if (is_calendar_name(name) || is_one_of(name, {"quarter", "month", "week", "day", "hour", "minute"}))
    return true;
  const auto numbers = table.get_sample_numbers(column);
  const bool is_monotonic =
      std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  const bool has_index_name =
      is_time_name(name) || is_one_of(name, {"index", "id", "n", "no", "row", "step", "frame"});
  return is_evenly_spaced(numbers) || (is_monotonic && has_index_name);
}

/// Returns whether `numbers` repeat one identifier, such as a station number. Zeros do not count, since
/// they may be the rainfall of a dry period.
bool is_constant_identifier(const std::vector<double>& numbers) {
  return numbers.size() > 2 && numbers[0] != 0 &&
         std::equal(numbers.begin() + 1, numbers.end(), numbers.begin());
}

/// Returns whether the first counter column repeats or decreases within the sample.
bool has_restarting_counter(const Table& table) {
  const auto counters = find_counter_columns(table);
  if (counters.empty()) return false;
  const auto counts = table.get_sample_numbers(counters[0]);
  return std::ranges::adjacent_find(counts, std::greater_equal()) != counts.end();
}

/// Returns the default for --column: the only numeric column that is not a time, an index, a constant or
/// one of `covariates`. Percentages are candidates only if there is no such column. Throws unless the choice
/// is unique.
std::size_t find_default_value_column(const Table& table, const ColumnSelection& selection,
                                      const ColumnIndices& covariates) {
  const auto has_type = [&](std::size_t column, ColumnType type) {
    return table.types[column] == type && !std::ranges::contains(covariates, column);
  };
  const auto numeric_columns = filter_columns(table, [&](auto column) {
    return has_type(column, ColumnType::number) && !is_calendar_name(table.names[column]) &&
           !std::ranges::contains(selection.time, column);
  });
  auto candidates = numeric_columns;
  std::erase_if(candidates, [&](auto column) {
    return is_index_column(table, column) || is_constant_identifier(table.get_sample_numbers(column));
  });
  if (candidates.empty())
    candidates = filter_columns(table, [&](auto column) { return has_type(column, ColumnType::percentage); });
  if (candidates.size() == 1) return candidates[0];
  if (candidates.empty() && numeric_columns.empty())
    throw_line_error(table.sample[0].line,
                     "no column but the time {} plain numbers, such as -1234.5, in rows like {}",
                     covariates.empty() ? "holds" : "and --covariates holds",
                     quote_text(table.sample[0].join_fields(table.separator)));
  // A single index-like column is the series only if it is the last, apart from covariates. Otherwise it more
  // likely numbers a later column whose values cannot be parsed.
  auto width = table.sample[0].get_filled_width();
  while (std::ranges::contains(covariates, width - 1)) --width;
  if (numeric_columns.size() == 1 && numeric_columns[0] + 1 == width) return numeric_columns[0];
  throw_error("it is not clear which column to read; give --column one of {}{}",
              format_column_list(table, candidates.empty() ? numeric_columns : candidates),
              !selection.group && has_restarting_counter(table) ? std::format("; {}", group_advice) : "");
}

/// Returns the columns that can order the rows without --time: those of dates or, if there is none, the
/// numeric ones that have a calendar name, or have a name such as "t" and strictly decrease.
ColumnIndices find_implicit_time_columns(const Table& table) {
  auto dates = filter_columns(table, [&](auto column) {
    return table.types[column] == ColumnType::date && !is_week_or_ordinal_date(table.sample[0][column]);
  });
  if (!dates.empty()) return dates;
  // Week and ordinal dates may be identifiers, such as the lot 2023-001, so they also need a suitable name.
  dates = filter_columns(table, [&](auto column) {
    const auto& name = table.names[column];
    return table.types[column] == ColumnType::date && (is_calendar_name(name) || is_time_name(name) ||
                                                       is_one_of(normalise_name(name), {"", "week", "day"}));
  });
  if (!dates.empty()) return dates;
  return filter_columns(table, [&](auto column) {
    if (table.types[column] != ColumnType::number) return false;
    if (!is_time_name(table.names[column])) return is_calendar_name(table.names[column]);
    const auto numbers = table.get_sample_numbers(column);
    return numbers.size() > 2 && std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
  });
}

/// Returns the column `time` with the adjacent columns that complete it: a date and a time of day, or a year,
/// a month and optionally a day. The column `group` is never one of them.
ColumnIndices complete_time_columns(const Table& table, std::size_t time, std::optional<std::size_t> group) {
  const auto has_type = [&](std::size_t column, ColumnType type) {
    return column < table.types.size() && table.types[column] == type;
  };
  const auto has_name = [&](std::size_t column, std::initializer_list<std::string_view> names) {
    return column < table.names.size() && column != group &&
           is_one_of(normalise_name(table.names[column]), names);
  };
  if (has_type(time, ColumnType::date) && has_type(time + 1, ColumnType::time_of_day))
    return {time, time + 1};
  if (has_type(time, ColumnType::time_of_day) && has_type(time - 1, ColumnType::date))
    return {time - 1, time};
  if (!is_year_name(table.names[time]) || !has_name(time + 1, {"month", "mon", "mo", "monat"})) return {time};
  if (has_name(time + 2, {"day", "dy", "tag"})) return {time, time + 1, time + 2};
  return {time, time + 1};
}

/// Returns whether the 12 columns from `first` are named January to December. A name may be abbreviated to
/// three or more letters or, if `allows_numbers`, be the number of the month.
bool are_month_columns(const Table& table, std::size_t first, bool allows_numbers) {
  constexpr std::array<std::string_view, 12> month_names = {"january",   "february", "march",    "april",
                                                            "may",       "june",     "july",     "august",
                                                            "september", "october",  "november", "december"};
  for (std::size_t month = 0; month < month_names.size(); ++month) {
    auto name = normalise_name(table.names[first + month]);
    if (name.ends_with('.')) name.pop_back();
    const bool is_month_name = name.size() >= 3 && month_names[month].starts_with(name);
    if (!is_month_name && (!allows_numbers || parse_column_number(name, 12) != month)) return false;
  }
  return true;
}

/// Selects the months and the year of a table such as "Year,Jan,...,Dec". The year is the column with that
/// name, or else the one before January. Returns false, and changes nothing, for any other table, or if
/// --time names another column.
bool select_year_by_month(const Table& table, const ColumnRequest& request, ColumnSelection& selection) {
  const auto year_columns =
      filter_columns(table, [&](auto column) { return is_year_name(table.names[column]); });
  for (std::size_t january = 1; january + 12 <= table.names.size(); ++january) {
    if (!are_month_columns(table, january, !year_columns.empty())) continue;
    const auto year = year_columns.empty() ? january - 1 : year_columns[0];
    if (table.types[year] != ColumnType::number) return false;
    if (!request.time.empty() && find_column(table, request.time, "--time") != year) return false;
    selection.values.resize(12);
    std::ranges::iota(selection.values, january);
    selection.is_year_by_month = selection.time_is_date = true;
    selection.key = year;
    if (!request.keep_order || !request.time.empty()) selection.time = {year};
    return true;
  }
  return false;
}

}  // namespace

std::optional<std::size_t> parse_column_number(std::string_view text, std::size_t column_count) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (end != text.data() + text.size() || number < 1 || number > column_count) return std::nullopt;
  return number - 1;
}

void require_distinct_columns(const ColumnSelection& selection) {
  const auto require_distinct = [&](std::span<const std::size_t> columns, std::string_view option) {
    for (const auto column : columns) {
      if (std::ranges::count(columns, column) > 1)
        throw_error("{} names column {} twice", option, column + 1);
      if (selection.group == column) throw_error("{} and --group name the same column", option);
      if (!selection.time.empty() && selection.time[0] == column)
        throw_error("{} and --time name the same column", option);
    }
  };
  require_distinct(selection.get_series_columns(), "--column");
  require_distinct(selection.get_covariate_columns(), "--covariates");
  for (const auto column : selection.get_covariate_columns())
    if (std::ranges::contains(selection.get_series_columns(), column))
      throw_error("--column and --covariates both name column {}, but a series cannot be its own covariate",
                  column + 1);
  if (!selection.time.empty() && selection.group == selection.time[0])
    throw_error("--time and --group name the same column");
}

ColumnSelection select_columns(Table& table, const ColumnRequest& request, std::vector<std::string>& notes) {
  ColumnSelection selection;
  if (!request.group.empty()) {
    selection.group = find_column(table, request.group, "--group");
    table.types[*selection.group] = ColumnType::text;
  }
  if (request.column.empty() && request.covariates.empty() &&
      select_year_by_month(table, request, selection)) {
    require_distinct_columns(selection);
    notes.push_back(std::format("read the columns {} to {} as one monthly series; --column selects one month",
                                quote_text(table.names[selection.values.front()]),
                                quote_text(table.names[selection.values.back()])));
    return selection;
  }

  const auto counters = find_counter_columns(table);
  auto time_candidates = request.time.empty() ? find_implicit_time_columns(table)
                                              : ColumnIndices{find_column(table, request.time, "--time")};
  if (time_candidates.empty() && selection.group) time_candidates = counters;
  if (!time_candidates.empty())
    selection.time = complete_time_columns(table, time_candidates[0], selection.group);
  ColumnIndices covariates;
  for (const auto& name : request.covariates)
    covariates.push_back(find_covariate_column(table, name, request));
  if (!request.reads_only_covariates)
    selection.values = request.column.empty()
                           ? ColumnIndices{find_default_value_column(table, selection, covariates)}
                           : find_listed_columns(table, request.column);
  selection.append_covariates(covariates);
  if (request.time.empty() && !time_candidates.empty() &&
      std::ranges::contains(selection.values, time_candidates[0]))
    selection.time.clear();
  require_distinct_columns(selection);

  if (!selection.time.empty()) {
    selection.key = selection.time[0];
    selection.time_is_date =
        selection.time.size() > 1 || table.types[selection.time[0]] != ColumnType::number;
  } else if (!std::ranges::contains(selection.values, 0U) && is_index_column(table, 0)) {
    selection.key = 0;
  }
  if (request.keep_order && request.time.empty()) {
    selection.time.clear();
  } else if (time_candidates.empty()) {
    if (!counters.empty() && !std::ranges::contains(selection.values, counters[0]))
      selection.counter = counters[0];
    for (std::size_t column = 0; column < table.names.size(); ++column)
      if (column != selection.group && is_calendar_name(table.names[column]))
        notes.push_back(quote_text(table.sample[0][column]) +
                        " is not a known date format, so rows are taken as oldest first");
  }
  return selection;
}

}  // namespace memsde::cli::reader
