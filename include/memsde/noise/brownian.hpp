// Brownian motion.
#pragma once

#include <cmath>

#include "memsde/core/grid.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde {

/// Independent normal increments whose variance is the length of the step. It has no memory factors.
struct BrownianNoise {
  static Index rank() { return 0; }

  /// Writes the table rows of the steps from `first` on.
  static void fill(const Grid& grid, Index first, Table<double>& rows) {
    for (Index k = 0; k < rows.steps(); ++k) *rows.row(k).scale = std::sqrt(grid.step(first + k));
  }
};

}  // namespace memsde
