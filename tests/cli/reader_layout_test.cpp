// Tests the reading of quotes, percentages, multi-row headers, year-by-month tables and non-UTF-8 names.
#include <format>

#include "cli/reader_checks.hpp"

namespace {

/// Returns 60 values that are neither evenly spaced nor missing-value codes.
Numbers make_sixty_values() {
  Numbers values;
  for (int i = 0; i < 60; ++i) values.push_back(40 + i * i % 23 + 0.25);
  return values;
}

/// Returns the date of row `index` of a table with 20 days in each month.
std::string make_row_date(std::size_t index) {
  return std::format("2023-{:02}-{:02}", index / 20 + 1, index % 20 + 1);
}

/// Returns one row for each of `years`, from 2010, with that year's 12 entries of `make_sixty_values`.
std::string make_year_rows(std::initializer_list<int> years, const std::string& suffix = "") {
  const auto values = make_sixty_values();
  std::string text;
  for (const int year : years) {
    text += std::to_string(year);
    for (int month = 0; month < 12; ++month) text += std::format(",{}", values[12 * (year - 2010) + month]);
    text += suffix + '\n';
  }
  return text;
}

}  // namespace

TEST_CASE("The reader names the line of a quote that would hide rows") {
  const auto values = make_sixty_values();
  std::string text = "value,note\n";
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string note = i == 10 ? R"("Big" storm)" : "none";
    text += std::format("{},{}\n", values[i], i == 40 ? R"(said "ok")" : note);
  }
  check_read_error(text, {"line 12", "quote"});
  check_read_error("x,note\n5,a\n3,\"open\n4,b\n2,\"c\"\n", {"line 3", "quote"});
  check_read_error("note,x\n\"Big\" storm,5\na,3\nb,4\n", {"line 2", "quote"});
  check_read_error("note,x\na,3\nb,4\n\"Big\" storm,5\n", {"line 4", "quote"});
  check_read_error("year,\"x\" in cm\n2001,5\n2002,3\n", {"line 1", "quote"});
  check_read_error("\"Unclosed title\nyear,x\n2001,5\n2002,3\n", {"line 1", "quote"});
  // Two unrelated quotes can form a valid field.
  check_read_error("x,note\n5,a\n3,\"\n4,\"\n2,b\n", {"line 3", "line 4", "stray quotes"});
  check_read_error("x,note\n5,a\n3,\"Big\n4,b\n1,storm\"\n2,b\n", {"line 3", "line 5", "stray quotes"});
  const auto multiline = read_scalar_series("x,note\n5,a\n3,\"Big\nstorm, gauge lost\"\n2,b\n");
  CHECK(multiline.values == Numbers{5, 3, 2});
  check_notes(multiline, {"lines 3 to 4 as one row"});
}

TEST_CASE("The reader accepts quotes that cannot hide rows") {
  for (const std::string text : {
           "Flow in a 12\" pipe\nyear,x\n2001,5\n2002,3\n2003,4\n",
           "\"Big\" storms\nyear,x\n2001,5\n2002,3\n2003,4\n",
           "# \"Big\" storms\nyear,x\n2001,5\n#\"open\n2002,3\n2003,4\n",
           "year,x (\")\n2001,5\n2002,3\n2003,4\nSource: the \"Big\" survey\n",
           "note,x\n12\" pipe,5\nsaid \"ok\",3\n\"a, \"\"b\"\"\" ,4\n",
           "\"year\";\"note\";\"x\"\n\"2001\";\"a\";5\n\"2002\";\"b\";3\n\"2003\";\"c\";4\n",
       }) {
    INFO(text);
    CHECK(read_scalar_series(text).values == Numbers{5, 3, 4});
  }
}

TEST_CASE("The reader reads percentages as they are written") {
  const auto values = make_sixty_values();
  std::string text = "date,value\n";
  for (std::size_t i = 0; i < values.size(); ++i)
    text += std::format("{},{}%\n", make_row_date(i), values[i]);
  const auto series = read_scalar_series(text);
  CHECK(series.values == values);
  check_notes(series, {"40.25%", "without dividing by 100"});

  for (const std::string content : {"x\n5.09%\n-2%\n0\n", "5.09%\n-2%\n0%\n", "x\n5,09 %\n-2 %\n0 %\n",
                                    "year;x\n2001;5,09\u00A0%\n2002;-2\u202F%\n2003;0%\n"}) {
    INFO(content);
    CHECK(read_scalar_series(content).values == Numbers{5.09, -2, 0});
  }
  const std::string prices = "year,price,change\n2001,5\n2002,3,-40%\n2003,6,100%\n";
  CHECK(read_scalar_series(prices).values == Numbers{5, 3, 6});
  CHECK(read_groups(prices, make_request("price,change")).groups[0].values == Numbers{3, -40, 6, 100});
  CHECK(read_scalar_series("5%,95%\n1.5,7\n0.5,9\n", make_request("95%")).values == Numbers{7, 9});
  check_read_error("year,x\n2001,5%\n2002,0.03\n2003,4%\n", {"line 3", "line 2", "percent sign"});
}

TEST_CASE("The reader takes column names from several header rows") {
  const auto values = make_sixty_values();
  std::string rows;
  for (std::size_t i = 0; i < values.size(); ++i)
    rows += std::format("{},{},{}\n", make_row_date(i), values[i], 1000 + i % 3);
  const auto check_column = [&](const std::string& header, const std::string& name) {
    INFO(header);
    const auto series = read_scalar_series(header + rows, make_request(name, "Date"));
    CHECK(series.name == name);
    CHECK(series.values == values);
    CHECK(series.times.back() == 78);
  };
  check_column("Price,Close,Volume\nTicker,ABC,ABC\nDate,,\n", "Close");
  check_column("Ticker,ABC,ABC\nPrice,Close,Volume\nDate,,\n", "Close");
  check_column(",Flow,Stage\nDate,m3/s,m\n", "Flow");
  check_column("Date,Flow,Flow\n,min,max\n", "Flow min");

  const std::string two_tickers = "Price,Close,Close\nTicker,ABC,XYZ\nDate,,\n";
  check_column(two_tickers, "Close ABC");
  check_column(two_tickers, "ABC");
  check_read_error(two_tickers + rows, {R"(2 "Close ABC", 3 "Close XYZ")"}, make_request("Close", "Date"));
}

TEST_CASE("The reader reads a year-by-month table as one monthly series") {
  const auto values = make_sixty_values();
  const std::string header = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec";
  const auto rows = make_year_rows({2010, 2011, 2012, 2013, 2014});
  const std::vector<std::string> tables = {
      header + '\n' + rows,
      header + '\n' + make_year_rows({2014, 2013, 2012, 2011, 2010}),
      header + ",Annual\n" + make_year_rows({2010, 2011, 2012, 2013, 2014}, ",600"),
      "year,01,02,03,04,05,06,07,08,09,10,11,12\n" + rows,
      ",JANUARY,Feb.,March,April,May,June,July,Aug.,Sept.,Oct.,Nov.,Dec.\n" + rows,
  };
  for (const auto& text : tables) {
    INFO(text);
    CHECK(read_scalar_series(text).values == values);
    const auto timed = read_groups(text, make_request("", "1"));
    CHECK(timed.time_unit == "months");
    CHECK(timed.time_origin == 12 * (2010 - 1970));
    CHECK(timed.groups[0].values == values);
    CHECK(timed.groups[0].times.back() == 59);
  }
  CHECK(read_scalar_series(header + '\n' + rows, make_request("Feb")).values ==
        Numbers{values[1], values[13], values[25], values[37], values[49]});

  const auto with_gap = header + '\n' + rows + "2015,41,***,42,,,,,,,,,\n";
  const auto timed = read_scalar_series(with_gap, make_request("", "Year"));
  CHECK(timed.values.size() == 62);
  CHECK(timed.times.back() == 62);
  check_notes(read_scalar_series(with_gap), {"one monthly series", "10 months", "--time makes gaps count"});

  const auto stations =
      read_groups("id," + header + "\na," + make_year_rows({2010}) + "b," + make_year_rows({2011}),
                  make_request("", "Year", "id"));
  CHECK(stations.groups[1].values == Numbers(values.begin() + 12, values.begin() + 24));
  CHECK(stations.groups[1].times[0] == 12);
}

TEST_CASE("Names that are not UTF-8 are escaped and stay distinct") {
  const auto request = make_request("x", "", "id");
  const auto latin_1 = read_groups("id,x\ncaf\xE9,5\ncaf\xE8,3\n", request);
  REQUIRE(latin_1.groups.size() == 2);
  CHECK(latin_1.groups[0].name == R"(caf\x{e9})");
  CHECK(latin_1.groups[1].name == R"(caf\x{e8})");
  CHECK(read_scalar_series("Title\nyear,caf\xE9\n2001,5\n2002,3\n").values == Numbers{5, 3});
  CHECK(read_scalar_series("x,caf\xE9\n1.5,5\n2.5,3\n", make_request(R"(caf\x{e9})")).values ==
        Numbers{5, 3});
  check_read_error("year,caf\xE9\n2001,5\n2002,3\n", {"no column", "UTF-8"}, make_request("caf\u00E9"));
  CHECK(read_groups("id,x\ncaf\u00E9,5\ncaf\u00E8,3\n", request).groups[1].name == "caf\u00E8");
  const std::string windows_1252 =
      "Z\xFCrich \x96 flow\r\nyear,x,r\xE9gion\r\n2001,5,\xE9t\xE9\r\n2002,3,\x80\r\n";
  CHECK(read_scalar_series(windows_1252).values == Numbers{5, 3});
}
