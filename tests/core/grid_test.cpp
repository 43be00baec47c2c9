// Tests of `Grid` and of the allocation limit.
#include "memsde/core/grid.hpp"

#include <vector>

#include "memsde/core/allocation.hpp"
#include "support/catch.hpp"

using memsde::Grid;

TEST_CASE("a uniform grid has exact end points") {
  const Grid grid = Grid::uniform(0.1, 0.7, 49);
  CHECK(grid.time(0) == 0.1);
  CHECK(grid.time(49) == 0.7);
  CHECK(grid.step(7) == within_abs(0.6 / 49, 1e-16));
  for (int k = 0; k <= 49; ++k) CHECK(grid.index_of(0.1 + 0.6 * k / 49) == k);
}

TEST_CASE("Grid::at detects times that are equally spaced up to rounding") {
  CHECK(Grid::at({0.1, 0.2, 0.3, 0.4}).is_uniform());
  const Grid non_uniform = Grid::at({0, 1, 3, 10});
  CHECK_FALSE(non_uniform.is_uniform());
  CHECK(non_uniform.step(2) == 7);
  CHECK(non_uniform.shortest_step() == 1);
  CHECK(non_uniform.longest_step() == 7);
  CHECK(non_uniform.index_of(3) == 2);
  CHECK(non_uniform == Grid::at({0, 1, 3, 10}));
  CHECK_FALSE(non_uniform == Grid::at({0, 2, 3, 10}));
  CHECK_FALSE(Grid::at({1e15, 1e15 + 1, 1e15 + 3}).is_uniform());
}

TEST_CASE("Grid::index_of accepts times within float rounding") {
  constexpr int step_count = 5000;
  for (const float start : {0.0F, -30.0F, 100.0F}) {
    std::vector<double> float_times;
    for (int k = 0; k <= step_count; ++k) float_times.push_back(start + static_cast<float>(k) * 0.02F);
    const Grid float_grid = Grid::at(float_times);
    const Grid double_grid = Grid::uniform(start, start + 0.02 * step_count, step_count);
    for (int k = 0; k <= step_count; ++k) {
      REQUIRE(float_grid.index_of(start + 0.02 * k) == k);
      REQUIRE(double_grid.index_of(float_times[k]) == k);
    }
    CHECK_THROWS_AS(float_grid.index_of(start + 1.001), memsde::InvalidArgument);
  }
  // One very short step must not reduce the tolerance elsewhere.
  CHECK(Grid::at({0, 1e-9, 0.3F, 1}).index_of(0.3) == 2);
}

TEST_CASE("Grid::index_of allows no float rounding on a grid that float cannot represent") {
  const Grid unix_minutes = Grid::uniform(1.7e9, 1.7e9 + 600, 10);
  CHECK(unix_minutes.index_of(1.7e9 + 60) == 1);
  CHECK_THROWS_AS(unix_minutes.index_of(1.7e9 + 61), memsde::InvalidArgument);
}

TEST_CASE("Grid's errors name the invalid argument") {
  CHECK_THROWS_WITH(Grid::at({0, 2, 2}), "Grid: times[2] is 2, but must be above the time before it, 2");
  CHECK_THROWS_WITH(Grid::at({0, NAN}), contains_substring("times[1] is nan"));
  CHECK_THROWS_WITH(Grid::at({0}), contains_substring("the number of times is 1"));
  CHECK_THROWS_WITH(Grid::uniform(1, 1, 5), contains_substring("end is 1"));
  CHECK_THROWS_WITH(Grid::uniform(0, 1, 0), contains_substring("steps is 0"));
  CHECK_THROWS_AS(Grid::uniform(0, 1, memsde::limits::steps + 1), memsde::InvalidArgument);
  CHECK_THROWS_WITH(Grid::uniform(0, 1, 10).index_of(0.55), contains_substring("0.55"));
  CHECK_THROWS_WITH(Grid::uniform(0, 1, 10).index_of(2), contains_substring("a time of the grid"));
}

TEST_CASE("allocate_rows throws before allocating more than the limit") {
  CHECK_THROWS_WITH(memsde::detail::allocate_rows<double>("the size", 1'000'000'000'000, 100'000'000),
                    contains_substring("the size is 8e+20"));
}
