// Tests the reading of one series from delimited text.
#include "cli/reader_checks.hpp"

using memsde::cli::DateOrder;

TEST_CASE("The reader gives the same series however the file was saved") {
  for (const std::string text : {
           "year,level\n2001,1234.5\n2002,-2.25\n2003,30\n",
           "\xEF\xBB\xBFyear,level\r\n2001,1234.5\r\n2002,-2.25\r\n2003,30",
           "year,level\r2001,1.2345E+03\r2002,\u22122.25\r2003,+30\r",
           "year;level\n2001;1234,5\n2002;-2,25\n2003;30\n",
           "sep=;\nyear;level;\n2001;1.234,5;\n2002;-2,25;\n2003;30;\n;;\n",
           "year\tlevel\n2001\t1\u00A0234,5\n2002\t-2,25\n2003\t30\n",
           "year|level\n2001|1'234.5\n2002|-2.25\n2003|30\n",
           "  year   level\n  2001  1234.5\n  2002   -2.25\n  2003      30\n",
           "year level\n2001 1234,5\n2002 -2,25\n2003 30\n",
           "\"year\",\"level\"\n\"2001\",\"1,234.5\"\n\"2002\",\"-2.25\"\n\"2003\",\"30\"\n",
           "YEAR , Level \n2001, 1234.5\n\n2002, -2.25\n   \n2003, 30\n",
           "Gauge 7,\n,\nSource,Survey\nyear,level\n,cm\n2001,1234.5\n2002,-2.25\n2003,30\n",
           "# a \"stray quote\n# year level\n2001 1234.5\n# recalibrated\n2002 -2.25\n2003 30\n",
           "year,level\n2001,1234.5\n2002,-2.25\n2003,30\nTotal,1262.25\nSource: survey of 2004\n",
           "level,year\n1234.5,2001\n-2.25,2002\n30,2003\n1262.25,\n",
           "year,level,remark\n2001,1234.5,\"wet,\nvery\"\n2002,-2.25\n2003,30,a; b\n",
           "year,level\n2003,30\n2002,-2.25\n2001,1234.5\n",
           "t,level\n0.5,30\n0.25,-2.25\n0,1234.5\n",
           "date,level\n20010301,30\n20010228,-2.25\n20010227,1234.5\n",
           "level\n1234.5\n-2.25\n30\nSum\n",
           "level\n1234,5\n-2,25\n30\n",
           "level\n1,234.5\n-2.25\n30\n",
       }) {
    INFO(text);
    CHECK(read_scalar_series(text).values == Numbers{1234.5, -2.25, 30});
    CHECK(read_scalar_series(text, make_request("level")).values == Numbers{1234.5, -2.25, 30});
    CHECK(read_scalar_series(text).times.empty());
  }
}

TEST_CASE("The reader finds columns by name, by number or by elimination") {
  CHECK(read_scalar_series("1.5,7\n2.5,3\n0.5,4\n", make_request("2")).values == Numbers{7, 3, 4});
  CHECK(read_scalar_series("1,170\n2,169\n3,157\n").values == Numbers{170, 169, 157});
  CHECK(read_scalar_series("5\n3\n8\n").name == "column 1");
  CHECK(read_scalar_series(",0\n0,1.5\n1,0.5\n2,4\n").values == Numbers{1.5, 0.5, 4});
  CHECK(read_scalar_series("a,A\n1.5,7\n2.5,3\n", make_request("A")).values == Numbers{7, 3});
  CHECK(read_scalar_series("site,x\n77,5\n77,3\n77,8\n").name == "x");
  check_read_error("year,T,P\n2001,5,7\n2002,3,9\n2003,8,1\n", {"--column", R"(2 "T", 3 "P")"});
  check_read_error("a,b\n1.5,7\n2.5,3\n", {R"(no column "c")", R"(1 "a", 2 "b")"}, make_request("c"));
  check_read_error("a,a\n1.5,7\n2.5,3\n", {"several columns"}, make_request("a"));
  check_read_error("a,b\n1.5,7\n2.5,3\n", {"same column"}, make_request("a", "1"));
}

TEST_CASE("The reader skips and counts missing values") {
  const auto with_marks =
      read_scalar_series("i,x\n1,NaN\n2,5\n3,\n4,n/a\n5,.\n6,#N/A\n7,null\n8,3\n", make_request("x", "i"));
  CHECK(with_marks.values == Numbers{5, 3});
  CHECK(with_marks.times == Numbers{2, 8});
  check_notes(with_marks, {"read 2 values", "skipped 6 rows with a missing value"});
  check_notes(read_scalar_series("x\nNA\n5\n#N/A\n\n3\n\n"),
              {"2 rows with a missing value", "1 row left empty"});

  const std::string with_codes = "i,x\n1,5\n2,-999\n3,3\n4,9999\n5,8\n6,-999\n";
  auto request = make_request("x", "i");
  CHECK(read_scalar_series(with_codes, request).times == Numbers{1, 3, 5});
  check_notes(read_scalar_series(with_codes, request), {"2 rows with the missing-value code -999"});
  request.missing = {"none"};
  CHECK(read_scalar_series(with_codes, request).values.size() == 6);
  request.missing = {"-1", "broken"};
  CHECK(read_scalar_series("i,x\n1,5\n2,-1.0\n3,broken\n4,3\n", request).values == Numbers{5, 3});
  CHECK(read_scalar_series("x\n-9.99\n-8\n7\n-9.99\n2\n").values.size() == 5);
}

TEST_CASE("The reader names the line of an invalid row") {
  for (const std::string cell : {"inf", "1e999", "about 4", "4x", "#DIV/0!", "1.2.3", "+-4", "oops"}) {
    check_read_error("i,x\n1," + cell + "\n2,5\n3,3\n", {"line 2", cell}, make_request("x"));
    check_read_error("i,x\n1,5\n2,3\n3," + cell + "\n", {"line 4", cell}, make_request("x"));
    check_read_error("x\n5\n" + cell + "\n3\n", {"line 3", cell});
  }
  check_read_error("x\ninf\n5\n3\n", {"line 2", "inf"});
  check_read_error("i,x\n1,5\n2,3\nTotal,8\n3,4\n", {"line 4", "Total"});
  check_read_error("date,x\n2024-01-01,1,5\n2024-01-02,2,25\n", {"line 2", "3 fields"}, make_request("x"));
  check_read_error("a b c\n1 5 7\n2 9\n3 4 6\n", {"line 3", "2 fields"}, make_request("b"));
  check_read_error("i,x,note\n1,5,\"a\nb\"\n2,3,\"c\n3,4,d\n", {"line 4", "quote"}, make_request("x"));
}

TEST_CASE("The reader does not guess a decimal mark") {
  const std::string points = "year;x\n2001;1.157\n2002;984\n";
  const std::string headerless = "1,5\n7,25\n3,5\n";
  check_read_error(points, {"line 2", "1.157", "--decimal"});
  check_read_error("year,x\n2001,984\n2002,\"1,157\"\n", {"line 3", "--decimal"});
  check_read_error("year;x\n2001;1.5\n2002;2,5\n", {"line 3", "line 2", "decimal mark"});
  check_read_error(headerless, {"line 1", "--decimal"}, make_request("1"));
  CHECK(read_scalar_series("year,x\n2001,1.157\n2002,984\n").values == Numbers{1.157, 984});
  CHECK(read_scalar_series(points + "2003;2,5\n").values == Numbers{1157, 984, 2.5});
  CHECK(read_scalar_series("x;y\n1.157;0,5\n984;2\n", make_request("x")).values == Numbers{1157, 984});

  ColumnRequest request;
  request.decimal = ',';
  CHECK(read_scalar_series(points, request).values == Numbers{1157, 984});
  CHECK(read_scalar_series(headerless, request).values == Numbers{1.5, 7.25, 3.5});
  request.decimal = '.';
  CHECK(read_scalar_series(points, request).values == Numbers{1.157, 984});
  request.column = "2";
  CHECK(read_scalar_series(headerless, request).values == Numbers{5, 25, 5});
}

TEST_CASE("The reader measures time between dates in common formats") {
  struct Case {
    std::string first, second;
    double elapsed;
  };
  for (const auto& [first, second, elapsed] : std::vector<Case>{
           {"2024-02-28", "2024-03-01", 2},
           {"2024/02/28", "2024/03/01", 2},
           {"20240228", "20240301", 2},
           {"28.02.2024", "01.03.2024", 2},
           {"2/28/24", "3/1/24", 2},
           {"28-FEB-24", "1-MAR-24", 2},
           {"28 February 2024", "1 March 2024", 2},
           {"Feb 28, 2024", "Mar 1, 2024", 2},
           {"0622-02-28", "0622-03-01", 1},
           {"2024-02-28T06:00:00Z", "2024-02-28T13:00:00.000+01:00", 0.25},
           {"2024-02-28 12:00 AM", "2024-02-28 6:00 PM", 0.75},
           {"06:00", "18:00:00", 0.5},
           {"2023-12", "2024-03", 3},
           {"Dec 2023", "Mar 2024", 3},
           {"2023-Q4", "2024Q1", 3},
           {"2023-01-01", "2024-01-01", 12},
       }) {
    INFO(first);
    std::string text = "when;x\n";
    text.append(first).append(";5\n").append(second).append(";3\n");
    CHECK(read_scalar_series(text, make_request("x", "when")).times == Numbers{0, elapsed});
  }
}

TEST_CASE("The reader counts monthly dates in months and joins split times") {
  const auto request = make_request("x", "1");
  const auto month_ends =
      read_scalar_series("d,x\n2024-01-31,5\n2024-02-29,3\n2024-03-28,NA\n2024-04-30,4\n", request);
  CHECK(month_ends.times == Numbers{0, 1, 3});
  check_notes(month_ends, {"months"});
  CHECK(read_scalar_series("year,month,x\n2023,11,5\n2023,12,3\n2024,1,4\n", request).times ==
        Numbers{0, 1, 2});
  CHECK(read_scalar_series("d,t,x\n2024-01-31,06:00,5\n2024-01-31,18:00,3\n", request).times ==
        Numbers{0, 0.5});
}

TEST_CASE("The reader requires --date-order only if the result depends on it") {
  const std::string text = "date,x\n01/02/2024,5\n01/03/2024,3\n";
  auto request = make_request("x", "date");
  CHECK(read_scalar_series(text).values == Numbers{5, 3});
  check_read_error(text, {"line 2", "01/02/2024", "--date-order"}, request);
  check_read_error("date,x\n01/02/2024,5\n02/01/2024,3\n", {"--date-order"});
  check_read_error("date,x\n13/01/2024,5\n01/14/2024,3\n", {"line 3", "line 2"});
  CHECK(read_scalar_series(text + "13/03/2024,4\n", request).times == Numbers{0, 29, 41});
  request.date_order = DateOrder::month_first;
  CHECK(read_scalar_series(text + "01/05/2024,4\n", request).times == Numbers{0, 1, 3});
  check_read_error(text + "13/03/2024,4\n", {"line 4", "--date-order"}, request);
}

TEST_CASE("The reader puts rows oldest first, or names those out of order") {
  const auto reversed =
      read_scalar_series("date,x\n2024-01-05,4\n2024-01-02,3\n2024-01-01,5\n", make_request("x", "date"));
  CHECK(reversed.values == Numbers{5, 3, 4});
  CHECK(reversed.times == Numbers{0, 1, 4});
  check_notes(reversed, {"reversed"});

  const std::string repeated = "year,x\n2001,5\n2002,3\n2002,4\n";
  check_read_error(repeated, {"lines 3 and 4", "twice", "--keep-order"});
  check_read_error("year,x\n2009,5\n2002,3\n2003,4\n2004,1\n", {"lines 2 and 3", "out of order"});
  check_read_error("date,x\n2023-02-27,5\n2023-02-28,3\n2023-02-29,4\n", {"line 4", "not a date"});
  ColumnRequest request;
  request.keep_order = true;
  CHECK(read_scalar_series(repeated, request).values == Numbers{5, 3, 4});
}

TEST_CASE("The reader rejects files that hold no table") {
  check_read_error("", {"empty"});
  check_read_error("year,x\n", {"no data"});
  check_read_error("year,x\n2001,NA\n2002,NA\n", {"missing"}, make_request("x"));
  check_read_error(std::string("\xFF\xFEx\0\n\0", 6), {"UTF-16"});
  check_read_error(std::string(3'000'000, '7'), {"line 1", "1 MiB"});
  check_read_error("x\n5\n3\n" + std::string(3'000'000, '7'), {"line 4", "1 MiB"});
  ColumnRequest request;
  request.file = "no/such/file.csv";
  CHECK_THROWS_AS(read_column(request), std::invalid_argument);
}

TEST_CASE("The reader keeps rows and line numbers across blocks") {
  // Three shifts of a three-byte row put every byte of it on a block's boundary.
  for (const std::string header : {"x\r\n", "xx\r\n", "xxx\r\n"}) {
    std::string text = header;
    for (int i = 0; i < 200'000; ++i) text += "5\r\n3\r\n";
    const auto column = read_scalar_series(text + "NA\r\n");
    CHECK(column.values.size() == 400'000);
    check_notes(column, {"line 400002"});
  }
}

TEST_CASE("The reader loads real downloads unedited", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  struct Case {
    std::string file, column, time;
    std::size_t count;
  };
  for (const auto& [file, column, time, count] : std::vector<Case>{
           {"NileMin.csv", "", "year", 663},
           {"NhemiTemp.csv", "", "date", 1632},
           {"ethernetTraffic.csv", "", "", 4000},
           {"NBSdiff1kg.csv", "", "", 289},
           {"videoVBR.csv", "", "", 1000},
           {"fbm_paths.csv", "h02", "t", 1001},
           {"equity_indices.csv", "SPX", "date", 5501},
           {"stocks_hourly.csv", "AMZN", "time", 1736},
           {"raw/yahoo_N225.csv", "Close", "Date", 1200},
           {"raw/fred_DCOILWTICO.csv", "", "DATE", 1185},
           {"raw/bundesbank_usd_eur.csv", "", "1", 3015},
           {"raw/noaa_co2_mm_mlo.csv", "average", "decimal date", 798},
           {"raw/noaa_co2_mm_mlo.csv", "sdev", "", 602},
           {"raw/usgs_wildcat_creek.txt", "", "datetime", 3072},
       }) {
    INFO(file);
    auto request = make_request(column, time);
    request.file = *directory / file;
    const auto series = read_column(request);
    CHECK(series.values.size() == count);
    CHECK(series.times.size() == (time.empty() ? 0 : count));
  }
}
