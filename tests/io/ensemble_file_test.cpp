// Saving and loading the stages, members, covariates and dates of format 3.
#include <nlohmann/json.hpp>

#include "io/ensemble_models.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/io/model_file.hpp"
#include "support/files.hpp"

using namespace memsde;

namespace {

/// Returns the message with which `load_model` refuses `model` after the value at `pointer` is replaced by
/// the JSON text `value`, or "" if it loads.
std::string get_load_error(const FittedModel& model, const std::string& pointer, const std::string& value) {
  const TemporaryDirectory directory;
  nlohmann::json document = nlohmann::json::parse(to_json(model));
  document.at(nlohmann::json::json_pointer(pointer)) = nlohmann::json::parse(value);
  try {
    load_model(directory.write("edited.json", document.dump()));
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("files of format 3 equal the models that wrote them, and have an exact round trip") {
  for (const auto& [name, model] : {std::pair("weekday_ensemble.json", testing::make_weekday_ensemble()),
                                    std::pair("dated_ensemble.json", testing::make_dated_ensemble())}) {
    CAPTURE(name);
    const std::string path = std::string(MEMSDE_SOURCE_DIR "/tests/io/format3/") + name;
    const FittedModel loaded = load_model(path);
    CHECK(nlohmann::json::parse(to_json(model)) == nlohmann::json::parse(read_file(path)));
    CHECK(to_json(loaded) == to_json(model));
    ForecastOptions options{.horizon = 3, .scenarios = 20, .paths = 200};
    options.covariates.assign(3 * model.data.covariate_names.size(), 1.5);
    const Forecast expected = forecast(model, options);
    const Forecast actual = forecast(loaded, options);
    CHECK(actual.times == expected.times);
    CHECK(actual.quantiles == expected.quantiles);
    CHECK(actual.scenarios == expected.scenarios);
    CHECK(generate(loaded, {.paths = 20}) == generate(model, {.paths = 20}));
  }
}

TEST_CASE("an invalid stage, member or covariate in a model file is refused with its JSON path") {
  struct Edit {
    const char* pointer;
    const char* value;
    const char* expected_message;
  };
  const FittedModel model = testing::make_weekday_ensemble();
  for (const auto& [pointer, value, expected_message] : std::vector<Edit>{
           {"/box_cox", "[{}]", "the length of box_cox is 1"},
           {"/box_cox/0/power", "1.5", "box_cox[0].power is 1.5"},
           {"/box_cox/0/power", "-0.5", "box_cox[0].power is -0.5"},
           {"/box_cox/1/centre", "0", "box_cox[1].centre is 0"},
           {"/box_cox/1/shift", "-1", "box_cox[1].shift is -1"},
           {"/box_cox/1/minimum", "-1", "box_cox[1].minimum is -1"},
           {"/transforms/1/latent/1", "20", "transforms[1]: Transform: latent[2] is 12"},
           {"/regression/has_trend", "false", "the length of regression.standardisations is 2"},
           {"/regression/standardisations/0/scale", "0", "regression.standardisations[0].scale is 0"},
           {"/regression/shift_times", "[]", "the length of regression.coefficients[0] is 3"},
           {"/regression/shift_times", "[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17]",
            "the length of regression.shift_times is 17"},
           {"/regression/coefficients", "[]", "the length of regression.coefficients is 0"},
           {"/filters", "[{}, {}, {}]", "the length of filters is 3"},
           {"/filters/0/lag", "0", "filters[0]: ArmaFilter: lag is 0"},
           {"/filters/1/lag", "401", "filters[1]: ArmaFilter: lag is 401"},
           {"/filters/0/autoregressive/1", "1", "filters[0]: ArmaFilter: a partial autocorrelation is 1"},
           {"/filters/0/initial", "[0.1]", "filters[0]: ArmaFilter: the length of initial is 1"},
           {"/filters/1/moving_average", "[0.1, 0.1]", "filters[1]: ArmaFilter: an order is 2"},
           {"/skew", "1", "skew is 1"},
           {"/degrees_of_freedom", "null", "skew is -0.25"},
           {"/closed_weekdays", "127", "closed_weekdays is 127"},
           {"/closed_weekdays", "-1", "closed_weekdays is -1"},
           {"/closed_weekdays", "4294967392", "closed_weekdays is 4294967392"},
           {"/step", "0.7", "step: the gap after time"},
           {"/trains_drift", "false", "the length of alternatives[0] is"},
           {"/replaces_outliers", "1", "replaces_outliers is 1"},
           {"/other_members/0/weight", "-0.1", "other_members[0].weight is -0.1"},
           {"/other_members/1/scenario_weight", "1.1", "other_members[1].scenario_weight is 1.1"},
           {"/other_members/0/weight", "0.75", "the sum of other_members[].weight is 1.125"},
           {"/other_members/0/scenario_weight", "1", "the sum of other_members[].scenario_weight is 1.125"},
           {"/other_members/0/step", "2", "other_members[0].step is 2"},
           {"/other_members/1/closed_weekdays", "64", "other_members[1].closed_weekdays is 64"},
           {"/other_members/0/scalings", "[{}]", "the length of other_members[0].scalings is 1"},
           {"/other_members/0/regression/standardisations", "[]",
            "the length of other_members[0].regression.standardisations is 0"},
           {"/other_members/0/degrees_of_freedom", "1",
            "other_members[0]: Innovations: degrees_of_freedom is 1"},
           {"/other_members/1/alternatives/2", "[1]", "the length of other_members[1].alternatives[2] is 1"},
           {"/data/covariate_names", "[]", "data: the series' number of covariate values is 10"},
           {"/data/tracks/0/covariates/3", "null", "data.tracks[0].covariates[3] is null"},
           {"/data/tracks/0/dates", R"({"first": 2, "last": 1})", "data.tracks[0].dates.last is 1"}}) {
    CAPTURE(pointer, value);
    CHECK_THAT(get_load_error(model, pointer, value), contains_substring(expected_message));
  }
  // This weight exceeds the remainder only by a rounding error.
  CHECK(get_load_error(model, "/other_members/0/weight", "0.6250000000000004").empty());

  const FittedModel path_model = testing::make_dated_ensemble();
  CHECK_THAT(get_load_error(path_model, "/data/kind", "\"log-path\""),
             contains_substring("the length of other_members[0].box_cox is 1"));
  CHECK_THAT(get_load_error(path_model, "/treats_noise_as_path", "true"),
             contains_substring("treats_noise_as_path is true"));
  CHECK_THAT(get_load_error(path_model, "/regression/coefficients", "[[]]"),
             contains_substring("the length of regression.coefficients is 1"));
}

TEST_CASE("a model file has at most 64 members") {
  const TemporaryDirectory directory;
  FittedModel model = testing::make_weekday_ensemble();
  const EnsembleMember member{model, 1.0 / 63, 1.0 / 63, model.alternatives};
  model.other_members.assign(63, member);
  save_model(directory / "model.json", model);
  CHECK(load_model(directory / "model.json").other_members.size() == 63);
  model.other_members.push_back({model});
  CHECK_THROWS_WITH(to_json(model), contains_substring("the length of other_members is 64"));
}

TEST_CASE("saving refuses a member with a NaN or of another kind, and accepts coefficients without rows") {
  FittedModel model = testing::make_dated_ensemble();
  model.regression.coefficients.resize(0, 1);
  CHECK(to_json(model) == to_json(testing::make_dated_ensemble()));
  model.other_members[0].model.kind = Kind::noise;
  CHECK_THROWS_WITH(to_json(model), contains_substring("other_members[0].model.kind is noise"));
  model.other_members[0].model.box_cox[0].shift = NAN;
  CHECK_THROWS_WITH(to_json(model), contains_substring("other_members[0].box_cox[0].shift is nan"));
}
