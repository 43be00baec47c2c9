// Tests the reading of covariates, and of the date range of a series without times.
#include "cli/reader_checks.hpp"

namespace {

ColumnRequest add_covariates(ColumnRequest request, std::vector<std::string> names) {
  request.covariates = std::move(names);
  return request;
}

}  // namespace

TEST_CASE("Covariates follow their rows through sorting, grouping and skipping") {
  const auto columns =
      read_groups("site,t,x,y,z\nb,2,1,10,5\na,3,2,20,6\nb,1,3,30,7\na,2,NA,,8\na,1,4,40,9\n",
                  add_covariates(make_request("", "t", "site"), {"Z", "3"}));
  CHECK(columns.names == std::vector<std::string>{"y"});
  CHECK(columns.covariate_names == std::vector<std::string>{"z", "x"});
  REQUIRE(columns.groups.size() == 2);
  CHECK(columns.groups[0].values == Numbers{30, 10});
  CHECK(columns.groups[0].covariates == Numbers{7, 3, 5, 1});
  CHECK(columns.groups[1].times == Numbers{1, 3});
  CHECK(columns.groups[1].covariates == Numbers{9, 4, 6, 2});
}

TEST_CASE("An unknown, repeated or incomplete covariate is an error") {
  const std::string table = "t,y,x\n1,5,2\n2,3,9\n3,8,4\n4,1,7\n";
  const auto request = add_covariates(make_request("y"), {"x"});
  check_read_error(table, {"no column \"w\"", "--covariates", "3 \"x\""}, add_covariates(request, {"w"}));
  check_read_error(table, {"--covariates names column 3 twice"}, add_covariates(request, {"x", "3"}));
  check_read_error(table, {"--column and --covariates both name column 2"}, add_covariates(request, {"y"}));
  check_read_error(table, {"--covariates and --time"}, add_covariates(make_request("y", "t"), {"t"}));
  check_read_error(table, {"no column but the time and --covariates"},
                   add_covariates(make_request("", "t"), {"x", "y"}));
  check_read_error(table + "5,2,\n", {"line 6", "the covariate \"x\" is missing"}, request);
  check_read_error(table + "5,2,high\n", {"line 6", R"("high" in "x")"}, request);
  check_read_error(table + "5,2,-999\n", {"line 6", "\"x\" has the missing-value code -999"}, request);
  CHECK(read_groups(table + "5,-999,-999\n", request).groups[0].covariates == Numbers{2, 9, 4, 7});
}

TEST_CASE("A file of only covariates ignores the series' column and skips no row") {
  auto request = add_covariates({}, {"x"});
  request.reads_only_covariates = true;
  CHECK(read_groups("y,x\n,4\n,2\n", request).groups[0].covariates == Numbers{4, 2});
  check_read_error("x\n4\n\n2\n", {"line 3", "is empty"}, request);
  check_read_error("x\n4\nNA\n2\n", {"line 3", "is missing"}, request);
  request.time_unit = "days";
  const auto dated = read_groups("date,x\n1970-01-08,4\n1970-01-05,2\n", request);
  CHECK(dated.time_origin == 4);
  CHECK(dated.groups[0].times == Numbers{0, 3});
  CHECK(dated.groups[0].covariates == Numbers{2, 4});
}

TEST_CASE("A series without --time has the range of its dates, if they are unambiguous") {
  const auto read_dates = [](const std::string& text, const ColumnRequest& request = make_request("x")) {
    const auto dates = read_groups(text, request).groups[0].dates;
    return dates ? Numbers{dates->first, dates->second} : Numbers{};
  };
  CHECK(read_dates("date,x\n1970-02-01,4\n1970-01-03,2\n") == Numbers{2, 31});
  CHECK(read_dates("month,x\n1970-02,4\n1970-03,2\n") == Numbers{31, 59});
  CHECK(read_dates("year,x\n1969,4\n1973,2\n") == Numbers{-365, 1096});
  CHECK(read_dates("year,x\n1,4\n2,2\n").empty());
  CHECK(read_dates("date,x\n1970-01-03,4\n1970-02-01,2\n", make_request("x", "date")).empty());
  const std::string ambiguous = "date,x\n01/02/1970,4\n01/03/1970,2\n";
  CHECK(read_dates(ambiguous).empty());
  auto request = make_request("x");
  request.compares_dates = true;
  check_read_error(ambiguous, {"--date-order"}, request);
  request.date_order = memsde::cli::DateOrder::month_first;
  CHECK(read_dates(ambiguous, request) == Numbers{1, 2});
  request.keep_order = true;
  CHECK(read_dates(ambiguous, request).empty());
}
