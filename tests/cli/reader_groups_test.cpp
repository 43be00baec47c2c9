// Tests the reading of several columns and of several series from delimited text.
#include <algorithm>
#include <map>

#include "cli/reader_checks.hpp"

TEST_CASE("The reader recovers tracks from rows in any order") {
  struct Spot {
    int track, frame, x, y;
  };
  const std::string prefix = GENERATE("", "cell ");
  const std::string order = GENERATE("by track", "by frame", "shuffled");
  std::mt19937 generator(11);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable.
  std::vector<Spot> spots;
  std::map<std::string, memsde::cli::Group> expected;
  for (int track = 0; track < 60; ++track) {
    for (int frame = track % 7; frame < 30; frame += 1 + static_cast<int>(generator() % 3)) {
      const Spot spot{track, frame, static_cast<int>(generator() % 500), static_cast<int>(generator() % 500)};
      spots.push_back(spot);
      auto& group = expected[prefix + std::to_string(track)];
      group.values.insert(group.values.end(), {1.0 * spot.y, 1.0 * spot.x});
      group.times.push_back(frame);
    }
  }
  if (order != "by track") std::shuffle(spots.begin(), spots.end(), generator);
  if (order == "by frame") std::ranges::sort(spots, {}, &Spot::frame);
  std::ostringstream text;
  text << "particle,frame,x,y\n";
  for (const auto& [track, frame, x, y] : spots)
    text << prefix << track << ',' << frame << ',' << x << ',' << y << '\n';

  const auto tracks = read_groups(text.str(), make_request("Y, 3", "frame", "particle"));
  CHECK(tracks.names == std::vector<std::string>{"y", "x"});
  CHECK(tracks.time_unit.empty());
  CHECK(tracks.time_origin == 0);
  REQUIRE(tracks.groups.size() == expected.size());
  CHECK(tracks.groups[0].name == prefix + std::to_string(spots[0].track));
  for (const auto& group : tracks.groups) {
    CHECK(group.values == expected[group.name].values);
    CHECK(group.times == expected[group.name].times);
  }

  const auto untimed = make_request("y,x", "", "particle");
  if (order == "shuffled") {
    check_read_error(text.str(), {"out of order in group", "--time"}, untimed);
    return;
  }
  const auto consecutive = read_groups(text.str(), untimed);
  for (const auto& group : consecutive.groups) CHECK(group.values == expected[group.name].values);
  CHECK(consecutive.groups[0].times.empty());
  check_notes(consecutive, {"in 60 groups", "--time makes gaps count"});
}

TEST_CASE("The reader reads TrackMate's headers and its spots outside tracks") {
  const std::string text =
      "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME\n"
      "Label,Spot ID,Track ID,X,Y,T,Frame\n"
      "Label,Spot ID,Track ID,X,Y,T,Frame\n"
      ",,,(micron),(micron),(sec),\n"
      "ID9,9,,0.5,0.25,0.0,0\nID4,4,0,3.5,4.5,0.5,1\nID2,2,0,1.5,2.5,0.0,0\nID7,7,1,5.5,6.5,1.0,2\n";
  auto request = make_request("POSITION_X,POSITION_Y", "POSITION_T", "TRACK_ID");
  check_read_error(text, {"line 5", "TRACK_ID", R"(--missing "")"}, request);
  request.missing = {""};
  const auto tracks = read_groups(text, request);
  REQUIRE(tracks.groups.size() == 2);
  CHECK(tracks.groups[0].values == Numbers{1.5, 2.5, 3.5, 4.5});
  CHECK(tracks.groups[0].times == Numbers{0, 0.5});
  check_notes(tracks, {"1 row without a group", "sorted the rows of 1 group"});
}

TEST_CASE("The reader treats group cells as names") {
  const auto request = make_request("", "", "id");
  CHECK(read_groups("id,x\n7,5\n2,3\n7,4\n", request).groups[0].values == Numbers{5, 4});
  CHECK(read_groups("id,x\n1,5\n2,3\n3,9\nb,4\n", request).groups.size() == 4);
  CHECK(read_groups("id,x\n1,5\n1.0,3\n1.1,9\n1.10,4\n", request).groups.size() == 3);
  CHECK(read_groups("id,x\na b,5\na\u00A0b,3\na  b ,9\nA b,4\n", request).groups.size() == 2);
  CHECK(read_groups("id,x\n2024-01-02,5\n2024-01-02,3\n2024-01-01,9\n", request).groups.size() == 2);
  const auto cities =
      read_groups("id,year,x\nNA,2001,5\nGrand Rapids,2001,3\nNA,2002,4\nTotal,,12\n", request);
  CHECK(cities.groups.size() == 2);
  check_notes(cities, {R"(--missing "NA")", "1 row of totals"});
  check_read_error("id,x\na,5\n,3\nb,4\n", {"line 3", "every row"}, request);
  check_read_error("id,x\n1,5\n1,3\n", {"--column and --group"}, make_request("id", "", "1"));
  check_read_error("id,x\n1,5\n1,3\n", {"--time and --group"}, make_request("x", "id", "1"));
  check_read_error("id,x\n1,5\n1,3\n", {R"(no column "track")", "--group"}, make_request("x", "", "track"));
}

TEST_CASE("The reader reads a list of columns, and skips rows that lack any of them") {
  const std::string text = "a,b,\"a,b\"\n1.5,7,2\n2.5,NA,9\n4,-999,1\n0.5,3,6\n3,4,5\n";
  CHECK(read_groups(text, make_request("a,b")).groups[0].values == Numbers{2, 9, 1, 6, 5});
  const auto pairs = read_groups(text, make_request("b,a"));
  CHECK(pairs.groups[0].name.empty());
  CHECK(pairs.groups[0].values == Numbers{7, 1.5, 3, 0.5, 4, 3});
  check_notes(pairs, {"1 row with a missing value", R"(code -999 in "b")"});
  check_read_error(text, {"column 1 twice"}, make_request("a,1"));
  check_read_error(",a\n0,1.5\n1,4\n", {R"(no column "")"}, make_request("a,"));
  check_read_error("a,b\n1.5,7\n2.5,4x\n", {"line 3", R"("4x" in "b")"}, make_request("a,b"));

  const TemporaryDirectory directory;
  auto request = make_request("b,a");
  request.file = directory.write("table.csv", text);
  CHECK_THROWS_WITH(read_column(request), contains_substring("one series"));
}

TEST_CASE("The reader notes a skipped row inside a series without times") {
  const auto advice = contains_substring("--time makes gaps count");
  CHECK_THAT(join_notes(read_groups("x\n5\nNA\n3\n")), advice);
  CHECK_THAT(join_notes(read_groups("x\n5\n\n3\n")), advice);
  CHECK_THAT(join_notes(read_groups("x\nNA\n5\n3\nNA\n")), !advice);
  CHECK_THAT(join_notes(read_groups("i,x\n1,5\n2,NA\n3,3\n", make_request("x", "i"))), !advice);
  const auto padded =
      read_groups("id,x\nd,1\nb,NA\na,5\nc,NA\na,3\n\na,NA\nb,4\n", make_request("x", "", "id"));
  CHECK_THAT(join_notes(padded), !advice && contains_substring("left out 1 group"));
  CHECK(padded.groups[1].name == "b");
}

TEST_CASE("The reader checks order within groups, and suggests --group without it") {
  const std::string years = "id,year,x\na,2001,5\nb,2002,1\na,2002,3\nb,2001,8\n";
  const auto panel = read_groups(years, make_request("", "", "id"));
  CHECK(panel.groups[0].values == Numbers{5, 3});
  CHECK(panel.groups[1].values == Numbers{8, 1});
  check_notes(panel, {"reversed the rows of 1 group"});
  check_read_error(years + "a,2001,4\n", {"lines 2 and 6", "twice", R"(group "a")"},
                   make_request("x", "year", "id"));
  check_read_error(years, {"--group"});
  const std::string dates = "id,date,x\na,01/02/2024,5\na,01/03/2024,3\nb,01/02/2024,4\n";
  CHECK(read_groups(dates, make_request("x", "", "id")).groups.size() == 2);
  check_read_error(dates, {"--date-order"}, make_request("x", "date", "id"));

  const std::string frames = "id,frame,x\n1,0,5\n1,1,3\n1,2,9\n2,0,4\n2,1,7\n";
  check_read_error(frames, {"lines 4 and 5", "--group"}, make_request("x", "frame"));
  check_read_error(frames, {"--column", "--group"});
  check_notes(read_groups(frames, make_request("x")), {"line 5", "--group"});
}

TEST_CASE("The reader gives all groups one origin and unit of time") {
  auto request = make_request("x", "date", "id");
  const std::string text = "id,date,x\na,1971-03-01,5\na,1971-02-01,3\nb,1971-01-01,4\nb,1971-02-01,6\n";
  const auto months = read_groups(text, request);
  CHECK(months.time_unit == "months");
  CHECK(months.time_origin == 12);
  CHECK(months.groups[0].times == Numbers{1, 2});
  CHECK(read_groups(text + "b,1971-02-02,1\n", request).time_unit == "days");

  request.time_unit = "days";
  const auto days = read_groups(text, request);
  CHECK(days.time_origin == 365);
  CHECK(days.groups[0].times == Numbers{31, 59});
  CHECK(read_groups("id,date,x\na,1969-12-31 12:00,5\n", request).time_origin == -0.5);
  check_read_error("id,date,x\na,2001,5\n", {"plain numbers", "days"}, request);
  request.time_unit = "months";
  CHECK(read_groups("id,date,x\na,1969-12-01,5\na,1970-02-20,3\n", request).groups[0].times == Numbers{0, 2});
  check_read_error(text + "b,1971-02-02,1\n", {"lines 5 and 6", "same month"}, request);
  request.time_unit = "weeks";
  CHECK_THROWS_WITH(read_groups(text, request), contains_substring("weeks"));
}
