// Finds the column names among the rows above the data.
#pragma once

#include "reader/table.hpp"

namespace memsde::cli::reader {

/// Sets `table.names` and `table.header_line` if one of `preamble`, the rows above the data, is a header.
/// If the header has several rows, the other rows complete repeated names and supply requested ones.
/// `table.separator` and `table.sample` must be set.
void read_header(const std::vector<Row>& preamble, const ColumnRequest& request, Table& table);

}  // namespace memsde::cli::reader
