// Appending covariates, dates and weekday times to a model with `observe`.
#include "io/ensemble_models.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/io/model_file.hpp"
#include "support/catch.hpp"

using namespace memsde;

namespace {

/// Returns `row_count` rows of a scalar path.
Dataset make_dated_rows(Index row_count, std::optional<DateRange> dates, const std::string& track_name = "") {
  return {Kind::path, {{.values = std::vector<double>(row_count, 5), .name = track_name, .dates = dates}}};
}

/// Returns two rows without times for `make_weekday_ensemble`.
Dataset make_covariate_rows() {
  Dataset rows(Kind::noise, {{.values = {1, 2, 3, 4}, .covariates = {-7, 8}}}, {"x", "y"});
  rows.covariate_names = {"temperature"};
  return rows;
}

/// Checks that `observe` throws with `expected_message`, and does not change `model`.
void check_observe_refused(FittedModel& model, const Dataset& new_data, const std::string& expected_message) {
  const std::string original = to_json(model);
  CHECK_THROWS_WITH(observe(model, new_data), contains_substring(expected_message));
  CHECK(to_json(model) == original);
}

}  // namespace

TEST_CASE("observe appends covariates, and skips closed weekdays for values without times") {
  FittedModel model = testing::make_weekday_ensemble();
  for (int i = 0; i < 3; ++i) observe(model, make_covariate_rows());
  const Trajectory& track = model.data.tracks[0];
  // Monday 2024-01-15 to Friday, and the next Monday.
  CHECK(std::vector(track.times.begin() + 10, track.times.end()) ==
        std::vector<double>{19737, 19738, 19739, 19740, 19741, 19744});
  CHECK(std::vector(track.covariates.begin() + 9, track.covariates.end()) ==
        std::vector<double>{2, -7, 8, -7, 8, -7, 8});
  CHECK(track.values.size() == 32);
}

TEST_CASE("observe requires the model's covariates, in order") {
  FittedModel model = testing::make_weekday_ensemble();
  Dataset rows = make_covariate_rows();
  rows.covariate_names = {"rain"};
  check_observe_refused(model, rows, R"(names is ["rain"], but must be the model's, ["temperature"])");
  rows.covariate_names.clear();
  rows.tracks[0].covariates.clear();
  check_observe_refused(model, rows, "names is [], but");
  rows.covariate_names = {"temperature"};
  check_observe_refused(model, rows, "number of covariate values is 0");

  model.data.covariate_names = {"temperature", "rain"};
  rows.covariate_names = {"rain", "temperature"};
  CHECK_THROWS_WITH(observe(model, rows), contains_substring(R"(names is ["rain", "temperature"])"));
}

TEST_CASE("observe refuses a value that only another member cannot transform") {
  FittedModel model = testing::make_dated_ensemble();
  check_observe_refused(model, Series({-1}, Kind::path), "is -1, but must be at least 0");
  model.other_members.clear();
  CHECK_NOTHROW(observe(model, Series({-1}, Kind::path)));
}

TEST_CASE("observe never appends a date twice") {
  FittedModel model = testing::make_dated_ensemble();
  check_observe_refused(
      model, make_dated_rows(2, DateRange{19727, 19728}),
      "the first new date is 2024-01-05, but must be after the model's last date, 2024-01-05");
  observe(model, make_dated_rows(2, DateRange{19728, 19729.75}));
  CHECK(model.data.tracks[0].dates->first == 19723);
  CHECK(model.data.tracks[0].dates->last == 19729.75);
  check_observe_refused(
      model, make_dated_rows(1, DateRange{19729 + 3723 / 86'400.0, 19730}),
      "is 2024-01-07T01:02:03, but must be after the model's last date, 2024-01-07T18:00:00");
  check_observe_refused(model, make_dated_rows(1, DateRange{-0.5, 0}), "is 1969-12-31T12:00:00,");
  check_observe_refused(model, make_dated_rows(1, DateRange{-1e300, 0}), "is -1e+300,");
  check_observe_refused(model, make_dated_rows(1, DateRange{NAN, 0}), "the first new date is nan");
  check_observe_refused(model, make_dated_rows(2, DateRange{19741, 19740}),
                        "the last new date is 2024-01-18");
}

TEST_CASE("rows without dates advance the last date, but not beyond the next row's") {
  struct Calendar {
    const char* name;
    Index row_count;
    DateRange dates;
    /// The dates of the third row after the last, and of the fourth.
    double duplicate_date;
    double next_date;
  };
  for (const Calendar& calendar :
       {Calendar{"daily", 5, {19723, 19727}, 19730, 19731},
        Calendar{"weekly", 5, {19723, 19751}, 19772, 19779},
        Calendar{"weekdays to a Monday", 6, {19723, 19730}, 19733, 19734},
        Calendar{"hourly", 5, {19723, 19723 + 4 / 24.0}, 19723 + 7 / 24.0, 19723 + 8 / 24.0}}) {
    CAPTURE(calendar.name);
    FittedModel model = testing::make_dated_ensemble();
    model.data = make_dated_rows(calendar.row_count, calendar.dates);
    observe(model, make_dated_rows(1, std::nullopt));
    observe(model, make_dated_rows(2, std::nullopt));
    check_observe_refused(model,
                          make_dated_rows(1, DateRange{calendar.duplicate_date, calendar.duplicate_date}),
                          "the first new date");
    observe(model, make_dated_rows(1, DateRange{calendar.next_date, calendar.next_date}));
    CHECK(model.data.tracks[0].dates->last == calendar.next_date);
  }
}

TEST_CASE("each track has its own dates, and an error in one leaves the others unchanged") {
  FittedModel model = testing::make_dated_ensemble();
  model.data = make_dated_rows(3, std::nullopt, "a");
  observe(model, make_dated_rows(1, DateRange{19723, 19723}, "a"));
  observe(model, make_dated_rows(2, DateRange{19000, 19001}, "b"));
  Dataset rows = make_dated_rows(1, DateRange{19002, 19002}, "b");
  rows.tracks.push_back(make_dated_rows(1, DateRange{19723, 19723}, "a").tracks[0]);
  check_observe_refused(model, rows, "the first new date of track a is 2024-01-01");
}

TEST_CASE("the dates of rows without times are compared with the model's times in days") {
  FittedModel model = testing::make_weekday_ensemble();
  Dataset rows = make_covariate_rows();
  rows.tracks[0].dates = DateRange{19734, 19737};
  check_observe_refused(model, rows, "the model's last date, 2024-01-12");
  rows.tracks[0].dates = DateRange{19737, 19738};
  observe(model, rows);
  CHECK(model.data.tracks[0].times.back() == 19738);
}
