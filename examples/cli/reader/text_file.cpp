// Splits a delimited text file into rows of fields, with libcsv.
#include "reader/text_file.hpp"

#include <csv.h>

#include <cerrno>
#include <system_error>

#include "reader/cells.hpp"
#include "reader/messages.hpp"
#include "reader/records.hpp"

namespace memsde::cli::reader {
namespace {

constexpr std::size_t max_sample_rows = 500;
constexpr std::string_view utf8_byte_order_mark = "\xEF\xBB\xBF";

[[noreturn]] void throw_too_many_lines() {
  throw_error("has more than 100,000,000 lines, which is the limit");
}

[[noreturn]] void throw_row_too_long(std::size_t line) {
  throw_line_error(line, "the row is longer than 1 MiB, which is the limit; check for an unclosed quote");
}

/// Returns whether `line` starts with '#', other than in a spreadsheet error such as #N/A or #DIV/0!.
bool is_comment_line(std::string_view line) {
  if (!line.starts_with('#')) return false;
  const auto word = line.substr(0, line.find_first_of(",;|\t "));
  return !is_one_of(word, {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"});
}

/// Removes the first line of `text` with its terminator (LF, CR or CRLF), and returns it without.
std::string_view consume_line(std::string_view& text) {
  const std::string_view line(text.begin(),
                              std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  consume_prefix(text, {"\r\n", "\n", "\r"});
  return line;
}

/// Parses rows with libcsv in strict mode. It passes one line at a time, so that rows have line numbers and
/// a quote in a comment cannot extend to the next line.
class RowTokeniser {
 public:
  explicit RowTokeniser(char separator) : skips_empty_fields_(separator == ' ') {
    csv_init(&parser_, strict_options);
    csv_set_delim(&parser_, separator);
  }
  RowTokeniser(const RowTokeniser&) = delete;
  RowTokeniser& operator=(const RowTokeniser&) = delete;
  ~RowTokeniser() { csv_free(&parser_); }

  /// Consumes `text` up to the end of a row and returns that row, which is valid until the next call.
  /// Returns null if `text` ends first; the next call then continues the row.
  const Row* read_row(std::string_view& text) {
    while (!text.empty()) {
      auto line = consume_line(text);
      if (++line_count_ > max_lines) throw_too_many_lines();
      if (!is_inside_row_) {
        start_row(is_comment_line(line));
        if (row_.is_comment) line.remove_prefix(1);
      }
      row_.last_line = line_count_;
      row_bytes_ += line.size() + 1;
      if (row_bytes_ > max_row_bytes) throw_row_too_long(row_.line);
      if (!parse_text(line) || !parse_text("\n")) return end_invalid_row();
      if (row_.is_comment) csv_fini(&parser_, on_field, on_row_end, this);
      if (is_inside_row_) continue;
      row_.fields.resize(field_count_);
      return &row_;
    }
    return nullptr;
  }

  /// Ends the input. Returns the last row if it has an unclosed quote, and otherwise null.
  const Row* finish() { return is_inside_row_ ? end_invalid_row() : nullptr; }
  std::size_t line_count() const { return line_count_; }

 private:
  static constexpr unsigned char lenient_options = CSV_REPALL_NL;  // Reports empty lines as rows.
  static constexpr unsigned char strict_options = lenient_options | CSV_STRICT;

  void start_row(bool is_comment) {
    row_.line = line_count_;
    row_.is_comment = is_comment;
    row_.has_invalid_quotes = false;
    field_count_ = row_bytes_ = 0;
    is_inside_row_ = true;
  }

  /// Passes `text` to libcsv. Returns false if a quoted field has text after its closing quote.
  bool parse_text(std::string_view text) {
    while (true) {
      text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), on_field, on_row_end, this));
      if (text.empty()) return true;
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      if (parser_.quoted != 0) return false;
      // A quote inside an unquoted field, such as the inch mark in 12" pipe, cannot move a field boundary.
      csv_set_opts(&parser_, lenient_options);
      text.remove_prefix(csv_parse(&parser_, &text.front(), 1, on_field, on_row_end, this));
      csv_set_opts(&parser_, strict_options);
    }
  }

  /// Resets libcsv and marks the row. The caller decides whether it is an error, since it may be a title,
  /// or the separator may be only a candidate.
  const Row* end_invalid_row() {
    csv_fini(&parser_, nullptr, on_row_end, this);
    row_.has_invalid_quotes = true;
    row_.fields.assign(1, "\"");
    return &row_;
  }

  static void on_field(void* data, std::size_t size, void* context) {
    auto& self = *static_cast<RowTokeniser*>(context);
    if (size == 0 && self.skips_empty_fields_) return;
    if (self.field_count_ == self.row_.fields.size()) self.row_.fields.emplace_back();
    self.row_.fields[self.field_count_++] = trim_whitespace({static_cast<const char*>(data), size});
  }
  static void on_row_end(int, void* context) { static_cast<RowTokeniser*>(context)->is_inside_row_ = false; }

  csv_parser parser_{};
  Row row_;  ///< Reused, so that a typical row allocates no memory.
  std::size_t line_count_ = 0;
  std::size_t field_count_ = 0;
  std::size_t row_bytes_ = 0;
  bool skips_empty_fields_;
  bool is_inside_row_ = false;
};

/// Throws if a regular file has more than `max_lines` lines, before parsing spends time and memory on it.
/// It counts the lines only if extrapolating from `first_block` gives at least half the limit.
void check_line_count(const std::filesystem::path& path, std::string_view first_block) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error || size / first_block.size() * std::ranges::count(first_block, '\n') < max_lines / 2) return;
  std::ifstream stream(path, std::ios::binary);
  std::string block(max_row_bytes, '\0');
  for (std::size_t line_count = 0; stream;) {
    stream.read(block.data(), max_row_bytes);
    line_count += std::count(block.begin(), block.begin() + stream.gcount(), '\n');
    if (line_count > max_lines) throw_too_many_lines();
  }
}

}  // namespace

std::size_t Row::get_filled_width() const {
  auto width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

std::string Row::join_fields(char separator) const {
  std::string result((*this)[0]);
  for (std::size_t i = 1, width = get_filled_width(); i < width; ++i) result += separator + fields[i];
  return result;
}

void require_valid_quotes(const Row& row, std::size_t header_line) {
  if (!row.has_invalid_quotes || row.is_comment || row.line < header_line) return;
  throw_line_error(
      row.line,
      "a quoted field is not closed, or has text after its closing quote; enclose the whole field in "
      "quotes, and double each quote inside it");
}

TextFile::TextFile(const std::filesystem::path& path) : stream_(path, std::ios::binary) {
  read_block();
  if (buffer_.starts_with(utf8_byte_order_mark)) buffer_.erase(0, utf8_byte_order_mark.size());
  if (buffer_.empty()) throw_error("is empty");
  check_line_count(path, buffer_);
}

void TextFile::read_block() {
  const auto old_size = buffer_.size();
  buffer_.resize(old_size + max_row_bytes);
  stream_.read(&buffer_[old_size], max_row_bytes);
  if (!stream_ && !stream_.eof()) throw_error("cannot be read: {}", std::generic_category().message(errno));
  buffer_.resize(old_size + stream_.gcount());
  if (buffer_.find('\0', old_size) != std::string::npos)
    throw_error("is UTF-16 or binary, such as a workbook or an archive; save it as CSV in UTF-8");
}

std::string_view TextFile::get_complete_lines() const {
  const std::string_view text = buffer_;
  if (stream_.eof()) return text;
  // A final '\r' does not complete a line yet, since its '\n' may be in the next block.
  return text.substr(0, text.find_last_of("\r\n", text.size() - (text.ends_with('\r') ? 2 : 1)) + 1);
}

std::vector<Row> TextFile::sample_rows(char separator) const {
  RowTokeniser tokeniser(separator);
  std::vector<Row> rows;
  auto text = get_complete_lines();
  if (text.empty()) throw_row_too_long(1);
  const auto is_skippable = [](const Row& row) { return row.is_comment || row.is_blank(); };
  while (const auto* row = rows.size() < max_sample_rows ? tokeniser.read_row(text) : nullptr) {
    // Keep only the last row of a run of comments and blank rows, so that a long run cannot fill the sample.
    if (!rows.empty() && is_skippable(*row) && is_skippable(rows.back())) rows.pop_back();
    rows.push_back(*row);
  }
  if (const auto* row = tokeniser.finish()) rows.push_back(*row);
  return rows;
}

void TextFile::for_each_row(char separator, const std::function<void(const Row&)>& visit) {
  RowTokeniser tokeniser(separator);
  for (;; read_block()) {
    auto text = get_complete_lines();
    const auto size = text.size();
    while (const auto* row = tokeniser.read_row(text)) visit(*row);
    if (stream_.eof()) break;
    buffer_.erase(0, size);
    if (buffer_.size() > max_row_bytes) throw_row_too_long(tokeniser.line_count() + 1);
  }
  if (const auto* row = tokeniser.finish()) visit(*row);
}

}  // namespace memsde::cli::reader
