// Tests that `fit` obeys each option that requires or excludes a part, and rejects invalid combinations.
#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

/// Returns whether `expected` tells, for every member of `result`, if a part's name starts with `name`.
bool do_all_members_match(const FitResult& result, const std::string& name, bool expected) {
  const auto matches = [&](const SeriesModel& model) {
    return std::ranges::any_of(parts_of(model),
                               [&](const std::string& part) { return part.starts_with(name); }) == expected;
  };
  return matches(result.model) &&
         std::ranges::all_of(result.model.other_members, matches, &EnsembleMember::model);
}

/// Returns an AR(1) series with `transform(index, value)` applied to each value.
Series draw_transformed_series(double (*transform)(Index, double)) {
  Series series = dense::draw_autoregression({0.5}, 96);
  for (Index k = 0; k < series.size(); ++k) series.values[k] = transform(k, series.values[k]);
  return series;
}

}  // namespace

TEST_CASE("each part can be required and excluded, in an ensemble and with a given noise") {
  struct PartCase {
    std::optional<bool> Parts::* option;
    std::string name;
    Series series;
    double period = 0;
  };
  const Series skewed = draw_transformed_series([](Index, double value) { return std::exp(value); });
  const Series seasonal =
      draw_transformed_series([](Index k, double value) { return value + (k % 4 == 0 ? 4 : 0); });
  const Series shifted =
      draw_transformed_series([](Index k, double value) { return value + (k < 50 ? 0 : 10); });
  const Series walk(dense::draw_random_walk(96).values, Kind::noise);
  for (const PartCase& part :
       {PartCase{&Parts::skew, "skew", skewed}, PartCase{&Parts::box_cox, "box-cox", skewed},
        PartCase{&Parts::differencing, "differencing", walk},
        PartCase{&Parts::period_detection, "season", seasonal},
        PartCase{&Parts::stochastic_season, "stochastic-season", seasonal, 4}}) {
    for (const std::optional<NoiseFamily> noise :
         {std::optional<NoiseFamily>(), std::optional(NoiseFamily::fbm)}) {
      for (const bool is_required : {false, true}) {
        CAPTURE(part.name, noise.has_value(), is_required);
        FitOptions options{.noise = noise, .period = part.period};
        options.parts.*part.option = is_required;
        const FitResult result = fit(part.series, options);
        CHECK(do_all_members_match(result, part.name, is_required));
        CHECK(forecast(result, {.horizon = 5, .paths = 100}).quantiles.allFinite());
      }
    }
    CHECK(do_all_members_match(fit(part.series, {.noise = NoiseFamily::fbm, .period = part.period}),
                               part.name, false));
  }

  const Series spiked = draw_transformed_series([](Index k, double value) { return k == 40 ? 50 : value; });
  for (const std::optional<NoiseFamily> noise :
       {std::optional<NoiseFamily>(), std::optional(NoiseFamily::fbm)}) {
    for (const bool is_required : {false, true}) {
      CAPTURE(noise.has_value(), is_required);
      const std::size_t expected_count = is_required ? 1 : 0;
      CHECK(fit(spiked, {.noise = noise, .parts = {.outliers = is_required}}).outliers.size() ==
            expected_count);
      CHECK(fit(shifted, {.noise = noise, .parts = {.level_shifts = is_required}}).level_shifts.size() ==
            expected_count);
    }
  }
}

TEST_CASE("every member has the given orders, trend and differencing") {
  const Series series = dense::draw_autoregression({0.5}, 96);
  for (const std::optional<NoiseFamily> noise :
       {std::optional<NoiseFamily>(), std::optional(NoiseFamily::fbm)}) {
    CAPTURE(noise.has_value());
    CHECK(
        do_all_members_match(fit(series, {.noise = noise, .ar_order = 2, .ma_order = 1}), "arma-2-1", true));
    CHECK(do_all_members_match(fit(series, {.noise = noise, .ar_order = 0, .ma_order = 0}), "arma", false));
    CHECK(do_all_members_match(fit(series, {.noise = noise, .trend = true}), "trend", true));
    const Series path(series.values, Kind::path);
    for (const bool is_differenced : {false, true}) {
      const FittedModel model = fit(path, {.noise = noise, .parts = {.differencing = is_differenced}}).model;
      CHECK(model.is_differenced() == is_differenced);
      for (const EnsembleMember& member : model.other_members)
        CHECK(member.model.is_differenced() == is_differenced);
    }
  }
}

TEST_CASE("invalid orders, parts and covariates are rejected with the cause") {
  const Series series = dense::draw_autoregression({0.5}, 60);
  for (const auto& [options, message] : std::vector<std::pair<FitOptions, std::string>>{
           {{.ar_order = -1}, "ar_order is -1"},
           {{.ar_order = 21}, "ar_order is 21"},
           {{.ma_order = 1000}, "ma_order is 1000"},
           {{.parts = {.student = false, .skew = true}}, "parts.student is false"},
           {{.parts = {.box_cox = true}}, "parts.box_cox is true"},
           {{.parts = {.stochastic_season = true}}, "period is 0"},
           {{.parts = {.stochastic_season = true}, .period = 4.5}, "period is 4.5"},
           {{.dynamics = Dynamics::linear, .parts = {.differencing = true}}, "dynamics is linear"},
           {{.objective = Objective::marginal, .trend = true}, "the likelihood for parts"}}) {
    CHECK_THROWS_WITH(fit(series, options), contains_substring(message));
  }

  const auto add_covariates = [&](auto compute_second) {
    Dataset data(series);
    data.covariate_names = {"a", "b"};
    for (int k = 0; k < 60; ++k)
      data.tracks[0].covariates.insert(data.tracks[0].covariates.end(), {std::sin(k), compute_second(k)});
    return data;
  };
  const auto names_covariate = contains_substring(R"(covariate "b" is collinear)");
  CHECK_THROWS_WITH(fit(add_covariates([](int) { return 0.1; })), names_covariate);
  CHECK_THROWS_WITH(fit(add_covariates([](int k) { return 2 * std::sin(k) + 1; })), names_covariate);
  CHECK_THROWS_WITH(fit(add_covariates([](int k) { return 2.0 * k; }), {.trend = true}), names_covariate);
  CHECK_THROWS_WITH(fit(add_covariates([&](int k) { return series.values[k]; })),
                    contains_substring("one of which repeats it"));
  CHECK_THROWS_WITH(fit(add_covariates([](int k) { return std::log(k); })),
                    contains_substring("covariates[1] is -inf"));
  Dataset incomplete = add_covariates([](int k) { return std::cos(k); });
  incomplete.tracks[0].covariates.pop_back();
  CHECK_THROWS_WITH(fit(incomplete), contains_substring("number of covariate values is 119"));
}
