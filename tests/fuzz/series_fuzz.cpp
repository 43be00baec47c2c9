// Fuzzes the series reader: any input must give finite values at increasing times, or throw
// std::invalid_argument. The last byte of the input selects the options.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "input_file.hpp"
#include "reader/read_column.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace memsde::cli;
  if (size == 0) return 0;
  const unsigned option_bits = bytes[size - 1];
  ColumnRequest request;
  request.file = write_input_file(bytes, size - 1);
  request.column = std::array{"", "2", "x", "2,3"}.at(option_bits % 4);
  request.time = std::array{"", "1", "", "4"}.at(option_bits / 4 % 4);
  request.group = std::array{"", "", "3", "rows"}.at(option_bits / 16 % 4);
  if (option_bits / 64 % 2 == 1) request.date_order = DateOrder::day_first;
  if (option_bits / 128 == 1) request.decimal = ',';
  try {
    const Columns columns = read_columns(request);
    for (const Group& group : columns.groups) {
      const auto is_finite = [](double value) { return std::isfinite(value); };
      const bool is_valid =
          !group.values.empty() && std::ranges::all_of(group.values, is_finite) &&
          std::ranges::adjacent_find(group.times, std::greater_equal()) == group.times.end() &&
          (group.times.empty() || group.times.size() * columns.names.size() == group.values.size());
      if (!is_valid) std::abort();
    }
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
