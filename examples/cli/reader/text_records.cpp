// Reads records from delimited text: classifies each row as title, data or footer, and parses the data.
#include <cmath>
#include <ranges>
#include <span>

#include "reader/cells.hpp"
#include "reader/columns.hpp"
#include "reader/date_column.hpp"
#include "reader/number_column.hpp"
#include "reader/records.hpp"

namespace memsde::cli::reader {
namespace {

/// The most footer rows that may hold numbers. More than this are data rows without times, not totals.
constexpr std::size_t max_total_rows = 10;

/// Returns whether `text` starts with a digit, after any signs and decimal marks.
bool starts_like_number(std::string_view text) {
  const auto start = text.find_first_not_of("+-.,");
  return start < text.size() && is_digit(text[start]);
}

/// Collapses whitespace, and converts "12.0" to "12": pandas writes integers so in a column that has a NaN.
std::string normalise_group_name(std::string_view cell) {
  if (cell.ends_with(".0") && cell.find_first_not_of("-0123456789") == cell.size() - 2) cell.remove_suffix(2);
  return collapse_whitespace(cell);
}

/// Counts the rows that were skipped for one reason, and keeps the first as an example.
struct SkippedRows {
  std::size_t count = 0;
  std::size_t first_line = 0;
  std::string first_text;

  void add_row(const Row& row, char separator) {
    if (count++ > 0) return;
    first_line = row.line;
    if (!row.has_invalid_quotes) first_text = row.join_fields(separator);
  }

  /// Appends "skipped 2 rows `reason` (first on line 5: ...)" to `notes`, if any row was skipped.
  void append_note(std::string_view reason, std::vector<std::string>& notes,
                   std::string_view noun = "row") const {
    if (count == 0) return;
    notes.push_back(std::format("skipped {} {} ({}line {}{})", format_count(count, noun), reason,
                                count > 1 ? "first on " : "", first_line,
                                first_text.empty() ? "" : ": " + quote_text(first_text)));
  }
};

/// Detects a file's layout on construction, and then converts its rows to `Records` in one pass.
class TextRecordReader {
 public:
  explicit TextRecordReader(const ColumnRequest& request)
      : request_(request),
        file_(request.file),
        table_(detect_table(file_, request)),
        columns_(select_columns(table_, request, records_.notes)),
        values_(table_, request.decimal, "; correct it, or name it with --missing if it marks a gap"),
        numeric_times_(table_, request.decimal, get_keep_order_advice(request)),
        dates_(request) {
    if (columns_.is_year_by_month) {
      records_.names = {"value"};
      const auto years =
          columns_.time.empty() ? std::vector<double>() : table_.get_sample_numbers(columns_.time[0]);
      are_years_descending_ = years.size() > 1 && years[1] < years[0];
    } else {
      for (const auto column : columns_.values) records_.names.push_back(table_.get_label(column));
    }
    if (!columns_.time.empty()) records_.time_name = table_.get_label(columns_.time[0]);
    records_.time_is_date = columns_.time_is_date;
    if (!columns_.group) records_.group_names.emplace_back();
  }

  Records read_records() && {
    file_.for_each_row(table_.separator, [this](const Row& row) { process_row(row); });
    // Model files and plots require UTF-8. Escaping keeps names in another encoding distinct.
    for (auto* names : {&records_.names, &records_.group_names})
      std::ranges::transform(*names, names->begin(), escape_invalid_utf8);
    auto& notes = records_.notes;
    title_rows_.append_note("of titles or notes above the data", notes);
    comment_rows_.append_note("commented out", notes);
    interior_blank_rows_.append_note("left empty", notes);
    incomplete_rows_.append_note("with a missing value", notes, columns_.is_year_by_month ? "month" : "row");
    ungrouped_rows_.append_note("without a group", notes);
    footer_rows_.append_note("of totals or notes below the data", notes);
    records_.values = values_.finish(notes);
    if (values_.has_decimal_comma() && !request_.decimal) notes.emplace_back("read ',' as the decimal mark");
    if (columns_.time_is_date) {
      std::move(dates_).finish(records_);
    } else {
      records_.times = numeric_times_.finish(notes);
    }
    if (columns_.group) note_suspicious_group_names();
    // A blank row is a missing value in a file of one series, but only a spacer in a file of several.
    if (!columns_.group && interior_blank_rows_.count > 0) {
      if (request_.reads_only_covariates)
        throw_line_error(interior_blank_rows_.first_line, "the row is empty; {}", missing_covariate_advice);
      records_.skipped.push_back({.line = static_cast<std::uint32_t>(interior_blank_rows_.first_line)});
    }
    return std::move(records_);
  }

 private:
  /// Counts `row` as skipped, or adds its records.
  void process_row(const Row& row) {
    const char separator = table_.separator;
    check_quotes(row);
    if (row.line < table_.sample[0].line) {
      if (row.line != table_.header_line && !row.is_comment && !row.is_blank())
        title_rows_.add_row(row, separator);
    } else if (row.is_comment) {
      comment_rows_.add_row(row, separator);
    } else if (row.is_blank()) {
      blank_rows_.add_row(row, separator);
    } else if (is_footer(row)) {
      footer_rows_.add_row(row, separator);
      if (has_numeric_value(row) && ++total_row_count_ > max_total_rows) throw_footer_inside_data();
    } else {
      if (footer_rows_.count > 0) throw_footer_inside_data();
      if (blank_rows_.count > interior_blank_rows_.count) interior_blank_rows_ = blank_rows_;
      check_field_count(row);
      add_data_row(row);
    }
  }

  /// Throws for invalid quotes, except in a title above the header. Two unrelated quotes can form a valid
  /// field that hides the rows between them, so it also throws if a field contains a data row, and notes the
  /// first other row that spans several lines.
  void check_quotes(const Row& row) {
    require_valid_quotes(row, table_.header_line);
    if (row.last_line <= row.line) return;
    if (std::ranges::any_of(row.fields, [this](const auto& field) { return contains_data_row(field); }))
      throw_line_error(row.line,
                       "a quoted field extends to line {} and contains rows of data; remove the stray quotes",
                       row.last_line);
    if (!std::exchange(has_multiline_row_, true))
      records_.notes.push_back(std::format(
          "read lines {} to {} as one row, because a quoted field spans them", row.line, row.last_line));
  }

  /// Returns whether a line of `field` has a cell for each column, and a number in the first value column.
  bool contains_data_row(std::string_view field) const {
    return std::ranges::any_of(std::views::split(field, '\n'), [&](const auto& line) {
      auto cells = std::views::split(line, table_.separator);
      return std::cmp_equal(std::ranges::distance(cells), table_.names.size()) &&
             is_number_or_date(trim_whitespace(std::string_view(
                 *std::next(cells.begin(), static_cast<std::ptrdiff_t>(columns_.values[0])))));
    });
  }

  void check_field_count(const Row& row) const {
    const auto column_count = table_.names.size();
    // Between runs of spaces an empty field cannot be seen, so no field may be omitted.
    const auto min_width = table_.separator == ' ' ? column_count : table_.min_width;
    if (row.get_filled_width() <= column_count && row.fields.size() >= min_width) return;
    throw_line_error(row.line,
                     "{} has {} where {} are expected; look for a lost cell or an unquoted separator",
                     quote_text(row.join_fields(table_.separator)), format_count(row.fields.size(), "field"),
                     column_count);
  }

  bool is_requested_missing_mark(std::string_view cell) const {
    return std::ranges::contains(request_.missing, cell);
  }
  bool is_missing(std::string_view cell) const {
    return is_missing_mark(cell) || is_requested_missing_mark(cell);
  }
  bool has_missing_value(const Row& row, std::span<const std::size_t> columns) const {
    return std::ranges::any_of(columns, [&](std::size_t column) { return is_missing(row[column]); });
  }
  bool has_numeric_value(const Row& row) const {
    return std::ranges::any_of(columns_.values,
                               [&](std::size_t column) { return starts_like_number(row[column]); });
  }

  /// Returns whether `row` is a total or a note: it has a label such as "Total", has a value but no key, or
  /// has nothing that resembles a number or a date.
  bool is_footer(const Row& row) const {
    const auto key = columns_.key ? row[*columns_.key] : std::string_view();
    const bool is_group_row = columns_.group && has_digit(key);  // Its name may be "Grand Rapids".
    if (!is_group_row && is_total_label(row[0]) && !is_total_label(table_.sample[0][0])) return true;
    if (has_numeric_value(row))
      return columns_.key && !has_digit(key) && (!request_.keep_order || !key.empty());
    if (row.fields.size() >= table_.min_width && has_missing_value(row, columns_.values) && is_missing(key))
      return false;
    return std::ranges::none_of(row.fields, [](const auto& cell) {
      return starts_like_number(cell) || cell.starts_with('#') || is_number_or_date(cell);
    });
  }

  [[noreturn]] void throw_footer_inside_data() const {
    throw_line_error(
        footer_rows_.first_line,
        "{} is inside the data but lacks a number or a time, or is a total; correct or remove it "
        "(--missing names a mark for missing values)",
        quote_text(footer_rows_.first_text));
  }

  /// Adds the one record of `row`, or the 12 of a year-by-month table.
  void add_data_row(const Row& row) {
    RecordSource source{.line = static_cast<std::uint32_t>(row.line)};
    if (columns_.group) {
      const auto group = find_or_add_group(row, *columns_.group);
      if (!group) {
        ungrouped_rows_.add_row(row, table_.separator);
        return;
      }
      source.group = *group;
    }
    if (columns_.is_year_by_month) {
      add_monthly_records(row, source);
    } else if (add_values(row, columns_.values, source)) {
      if (!columns_.time.empty()) add_time(row);
      check_counter(row);
    }
  }

  /// Adds the months in the same direction as the years, so that the records are in order.
  void add_monthly_records(const Row& row, RecordSource source) {
    for (std::uint32_t index = 0; index < 12; ++index) {
      source.index_in_line = index;
      const std::size_t month = are_years_descending_ ? 11 - index : index;
      if (add_values(row, std::span(columns_.values).subspan(month, 1), source) && !columns_.time.empty())
        dates_.add_cell(std::format("{}-{:02}", row[columns_.time[0]], month + 1), row.line);
    }
  }

  /// Adds a record with the values in `columns`, but no time. Returns false if a value of the series is
  /// missing, and throws if only a covariate is.
  bool add_values(const Row& row, std::span<const std::size_t> columns, RecordSource source) {
    if (has_missing_value(row, columns.first(columns.size() - columns_.covariate_count))) {
      records_.skipped.push_back(source);
      incomplete_rows_.add_row(row, table_.separator);
      return false;
    }
    for (const auto column : columns_.get_covariate_columns())
      if (is_missing(row[column]))
        throw_line_error(row.line, "the covariate {} is missing; {}", quote_text(table_.get_label(column)),
                         missing_covariate_advice);
    records_.sources.push_back(source);
    for (std::size_t component = 0; component < columns.size(); ++component)
      values_.add_cell(row, columns[component], component);
    return true;
  }

  void add_time(const Row& row) {
    if (!columns_.time_is_date) {
      numeric_times_.add_cell(row, columns_.time[0], 0);
      return;
    }
    time_text_ = row[columns_.time[0]];
    for (std::size_t i = 1; i < columns_.time.size(); ++i) (time_text_ += ' ') += row[columns_.time[i]];
    dates_.add_cell(time_text_, row.line);
  }

  /// Returns the index of the group named in `column`, or nothing if the row must be skipped. An empty cell
  /// may mean "as above" or "in no track", and "NA" may be a country, so only --missing skips their values.
  std::optional<std::uint32_t> find_or_add_group(const Row& row, std::size_t column) {
    const auto cell = row[column];
    if (is_requested_missing_mark(cell) && is_missing_mark(cell)) return std::nullopt;
    if (cell.empty() && has_missing_value(row, columns_.get_series_columns())) return std::nullopt;
    if (cell.empty())
      throw_line_error(
          row.line,
          R"({} has nothing in {}; name the group on every row, or give --missing "" to skip such rows)",
          quote_text(row.join_fields(table_.separator)), quote_text(table_.get_label(column)));
    return group_indices_.find_or_add(normalise_group_name(cell), records_.group_names);
  }

  /// Notes a group whose name looks like a missing-value mark or like the label of a total.
  void note_suspicious_group_names() {
    const auto& names = records_.group_names;
    if (const auto mark = std::ranges::find_if(names, is_missing_mark); mark != names.end())
      records_.notes.push_back(
          std::format("took {0} for a group's name; --missing {0} skips its rows", quote_text(*mark)));
    if (const auto total = std::ranges::find_if(names, is_total_label); total != names.end())
      records_.notes.push_back(
          std::format("took {} for a group's name; remove its rows if they are totals", quote_text(*total)));
  }

  /// Suggests --group, once, if the counter column does not increase in `row`.
  void check_counter(const Row& row) {
    if (!columns_.counter) return;
    const auto count = parse_any_number(row[*columns_.counter]);
    if (!count || *count > std::exchange(previous_counter_value_, *count)) return;
    records_.notes.push_back(std::format("{} repeats or decreases on line {}; {}",
                                         quote_text(table_.get_label(*columns_.counter)), row.line,
                                         group_advice));
    columns_.counter.reset();
  }

  const ColumnRequest& request_;
  Records records_;
  TextFile file_;
  Table table_;
  ColumnSelection columns_;
  NumberColumnParser values_;
  NumberColumnParser numeric_times_;
  DateColumnParser dates_;
  GroupIndexMap group_indices_;
  std::string time_text_;  ///< The joined time cells of a row; reused to avoid allocation.
  double previous_counter_value_ = -HUGE_VAL;
  bool are_years_descending_ = false;  ///< Only for a year-by-month table.
  bool has_multiline_row_ = false;
  SkippedRows title_rows_, comment_rows_, incomplete_rows_, ungrouped_rows_, footer_rows_, blank_rows_;
  SkippedRows interior_blank_rows_;  ///< The blank rows that a data row follows.
  std::size_t total_row_count_ = 0;  ///< The footer rows that hold a number.
};

}  // namespace

Records read_text_records(const ColumnRequest& request) { return TextRecordReader(request).read_records(); }

}  // namespace memsde::cli::reader
