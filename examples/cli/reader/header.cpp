// Finds the column names among the rows above the data.
#include "reader/header.hpp"

#include <unordered_map>

#include "reader/cells.hpp"

namespace memsde::cli::reader {
namespace {

/// The normalised column names that the options of a request give.
class RequestedNames {
 public:
  explicit RequestedNames(const ColumnRequest& request) : names_(split_list(normalise_name(request.column))) {
    for (const auto& option : {request.column, request.time, request.group})
      names_.push_back(normalise_name(option));
    for (const auto& name : request.covariates) names_.push_back(normalise_name(name));
  }

  /// Returns whether `cell` is a requested name. A number is not, since it selects a column by position.
  bool contains(std::string_view cell) const {
    return !cell.empty() && std::ranges::contains(names_, normalise_name(cell)) && !is_number_or_date(cell);
  }

 private:
  std::vector<std::string> names_;
};

/// Scores how much `row` resembles a header: 1 for each non-empty cell, and 1 more for a name such as "date".
/// A requested name outweighs both, except in a row such as "Date,,", where pandas names only the index.
std::size_t score_header_row(const Row& row, const RequestedNames& requested_names) {
  const bool names_only_index = row.fields.size() > 1 && row.get_filled_width() == 1;
  std::size_t score = 0;
  for (const auto& cell : row.fields) {
    if (cell.empty()) continue;
    score += is_calendar_name(cell) ? 2 : 1;
    if (!names_only_index && requested_names.contains(cell)) score += max_row_bytes;
  }
  return score;
}

/// Returns the row of `preamble` with the highest score, or null. Of rows with equal scores the first is
/// chosen, unless a blank row separates them. A comment qualifies only directly above the data.
const Row* find_header_row(const std::vector<Row>& preamble, const Table& table,
                           const RequestedNames& requested_names) {
  const Row* header = nullptr;
  std::size_t best_score = 0;
  bool follows_blank_row = false;
  for (const auto& row : preamble) {
    follows_blank_row = follows_blank_row || row.is_blank();
    const bool has_data_width = row.fields.size() == table.sample.front().fields.size();
    if (row.has_invalid_quotes) continue;
    if (row.is_comment && (header != nullptr || &row != &preamble.back())) continue;
    if (!has_data_width && (row.is_comment || table.separator == ' ' || row.fields.size() < 2)) continue;
    const auto score = score_header_row(row, requested_names);
    if (score > best_score || (score > 0 && score == best_score && follows_blank_row)) {
      header = &row;
      best_score = score;
      follows_blank_row = false;
    }
  }
  return header;
}

/// Appends the cell of `row` to each name that occurs twice, so that "Close" becomes "Close ABC".
void extend_repeated_names(const Row& row, std::vector<std::string>& names) {
  std::unordered_map<std::string, std::size_t> counts;
  for (const auto& name : names) ++counts[name];
  for (std::size_t column = 0; column < names.size(); ++column)
    if (!names[column].empty() && counts[names[column]] > 1 && !row[column].empty())
      (names[column] += ' ') += row[column];
}

/// Renames each column whose cell in `row` is a requested name that is not among `names` yet.
void adopt_requested_names(const Row& row, const RequestedNames& requested_names,
                           std::vector<std::string>& names) {
  const auto previous_names = names;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (!requested_names.contains(row[column]) || requested_names.contains(names[column])) continue;
    if (!std::ranges::contains(previous_names, normalise_name(row[column]), normalise_name))
      names[column] = row[column];
  }
}

}  // namespace

void read_header(const std::vector<Row>& preamble, const ColumnRequest& request, Table& table) {
  const RequestedNames requested_names(request);
  const Row* const header = find_header_row(preamble, table, requested_names);
  if (header == nullptr) return;
  table.header_line = header->line;
  table.names = header->fields;
  const auto is_other_header_row = [&](const Row& row) {
    return &row != header && !row.is_comment && row.fields.size() == table.names.size();
  };
  for (const auto& row : preamble)
    if (is_other_header_row(row) && row.line > header->line) extend_repeated_names(row, table.names);
  for (const auto& row : preamble)
    if (is_other_header_row(row)) adopt_requested_names(row, requested_names, table.names);
}

}  // namespace memsde::cli::reader
