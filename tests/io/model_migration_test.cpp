// Model files of earlier format versions.
#include <array>
#include <nlohmann/json.hpp>

#include "memsde/fit/forecast.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/io/model_file.hpp"
#include "support/files.hpp"

using namespace memsde;

namespace {

using LastEntries = std::array<double, 3>;

/// The results of the last release that wrote format 2, from the commands
///   memsde forecast FILE --horizon 3 --quantiles 0.1 --seed 7 --paths 2 -o scenarios.npy --json
///   memsde generate FILE --length 12 --paths 2 --seed 7 -o series.npy
struct ReleasedPredictions {
  const char* file;
  double last_time;
  LastEntries mean;
  LastEntries sd;
  LastEntries quantiles;
  LastEntries scenarios;
  LastEntries generated;
};

constexpr auto released_predictions = std::to_array<ReleasedPredictions>({
    {"format1/arma_linear.json",
     16,
     {1172.818885101, 1143.242809593, 1119.000447915},
     {121.6885948273, 132.8880912626, 136.9227142348},
     {1016.863515276, 972.934232625, 943.5211224587},
     {1215.39617987, 1087.515523562, 1155.461428657},
     {1094.56322926, 1126.008249213, 1121.5087152}},
    {"format1/fbm_times.json",
     1889,
     {998.9836368234, 992.2143848508, 985.4735181719},
     {117.9016180864, 117.1430297254, 116.377614722},
     {853.2797786901, 847.4501341986, 841.6567731946},
     {1033.776316175, 953.8829963434, 1009.55328044},
     {1003.966973937, 1019.76260527, 1012.574249397}},
    {"format1/mbm_elbo.json",
     16,
     {1061.074476779, 1056.533564186, 1051.99265051},
     {155.3862877896, 155.3862888146, 155.3862896061},
     {861.9323467182, 857.3914328109, 852.8505181206},
     {1115.4421666, 1011.933715958, 1092.85159858},
     {1025.702279011, 1052.301835759, 1056.697497893}},
    {"format1/na_neural.json",
     16,
     {1188.379081519, 1119.24023219, 1119.659707184},
     {47.06444631747, 147.4819339097, 146.8352554082},
     {1127.92317812, 931.5739568572, 930.6823451236},
     {1204.695631935, 1056.893417112, 1173.920000715},
     {1157.221597805, 1129.625462902, 1134.358447828}},
    {"format2/all_parts.json",
     18278,
     {0.9984565866876, 1.293825, 0.7332403820829},
     {1.698394426287, 3.616530156016, 1.705610373555},
     {-0.61316210679, 0.1, -0.9520006257697},
     {-1.182126626799, 0.1, 2.325121056723},
     {-0.04470226450202, 2.3, -1.490333882123}},
    {"format2/increment_transform.json",
     78,
     {17.54942410211, 17.66104964782, 17.78780227714},
     {0.7950068819837, 1.05741169444, 1.253838540695},
     {16.882663923, 16.66655331697, 16.57066114595},
     {17.36063767754, 17.37942877089, 17.13359425992},
     {8.648330512669, 8.743095073403, 8.85720373125}},
    {"format2/mean_model.json",
     122,
     {2.64302699531, 2.306684200745, 2.15110368969},
     {2.466889694024, 2.658462514162, 2.611534992846},
     {0.91, 0.62, 0.5},
     {2.18, 1.08, 1.49},
     {0.79, 0.89, 1.12}},
    {"format2/stationary.json",
     32,
     {960.1470326878, 968.5171064474, 971.035673086},
     {185.8511680205, 213.0932060923, 236.1776311081},
     {740.5412402126, 721.3220454992, 702.0995470373},
     {783.0556316427, 939.2420484836, 618.6693000873},
     {1008.954521653, 1029.214285432, 1034.990289752}},
});

/// Checks the last entries of `actual`, in storage order.
template <class Matrix>
void check_last_entries(const char* name, const Matrix& actual, const LastEntries& expected) {
  for (Index i = 0; i < std::ssize(expected); ++i) {
    CAPTURE(name, i);
    CHECK(actual(actual.size() - std::ssize(expected) + i) == Approx(expected[i]).epsilon(1e-9).margin(1e-9));
  }
}

}  // namespace

TEST_CASE(
    "files of formats 1 and 2 predict as in the release that wrote format 2, also after being saved again") {
  const TemporaryDirectory directory;
  const ForecastOptions options{.horizon = 3, .probabilities = {0.1}, .scenarios = 2, .seed = 7};
  for (const ReleasedPredictions& expected : released_predictions) {
    CAPTURE(expected.file);
    const FittedModel model = load_model(std::string(MEMSDE_SOURCE_DIR "/tests/io/") + expected.file);
    save_model(directory / "model.json", model);
    const Forecast result = forecast(model, options);
    CHECK(result.times.back() == expected.last_time);
    check_last_entries("mean", result.mean, expected.mean);
    check_last_entries("sd", result.sd, expected.sd);
    check_last_entries("quantiles", result.quantiles, expected.quantiles);
    check_last_entries("scenarios", result.scenarios, expected.scenarios);
    check_last_entries("generated", generate(model, {.paths = 2, .length = 12, .seed = 7}),
                       expected.generated);
    const Forecast reloaded = forecast(load_model(directory / "model.json"), options);
    CHECK(reloaded.mean == result.mean);
    CHECK(reloaded.quantiles == result.quantiles);
  }
}

TEST_CASE("files of format 1 load without loss") {
  for (const auto& entry : std::filesystem::directory_iterator(MEMSDE_SOURCE_DIR "/tests/io/format1")) {
    CAPTURE(entry.path());
    const FittedModel model = load_model(entry.path());
    const auto original = nlohmann::json::parse(read_file(entry.path()));
    const auto saved = nlohmann::json::parse(to_json(model));
    for (const char* key : {"noise", "drift", "diffusion", "fitted_steps"})
      CHECK(saved[key] == original[key]);
    CHECK(model.scalings[0].centre == original["scaling"]["centre"]);
    CHECK(model.scalings[0].scale == original["scaling"]["scale"]);
    CHECK(model.step == original["scaling"]["step"]);
    CHECK(model.observation_scale.value_or(0) == original["observation_scale"]);
    CHECK(saved["data"]["kind"] == original["series"]["kind"]);
    for (const char* key : {"values", "times"})
      CHECK(saved["data"]["tracks"][0][key] == original["series"][key]);
    CHECK(generate(model).cols() == model.data.size());
  }
}

TEST_CASE("files of format 2 are saved again with every value at its JSON path") {
  for (const auto& entry : std::filesystem::directory_iterator(MEMSDE_SOURCE_DIR "/tests/io/format2")) {
    CAPTURE(entry.path());
    auto expected = nlohmann::json::parse(read_file(entry.path()));
    expected["version"] = 3;
    const auto saved = nlohmann::json::parse(to_json(load_model(entry.path())));
    for (const nlohmann::json& change : nlohmann::json::diff(expected, saved)) {
      CAPTURE(change.dump());
      CHECK(change["op"] == "add");
      // An added array element would have a parent that is an array.
      CHECK(expected.at(nlohmann::json::json_pointer(change["path"].get<std::string>()).parent_pointer())
                .is_object());
    }
  }
}

TEST_CASE("a damaged file of format 2 is refused with the JSON path") {
  const TemporaryDirectory directory;
  const std::string text = read_file(MEMSDE_SOURCE_DIR "/tests/io/format2/mean_model.json");
  const auto load_edited = [&](const std::string& pointer, const nlohmann::json& value) {
    nlohmann::json document = nlohmann::json::parse(text);
    document[nlohmann::json::json_pointer(pointer)] = value;
    return load_model(directory.write("edited.json", document.dump()));
  };
  CHECK_THROWS_WITH(load_edited("/data", 1), contains_substring("data.tracks is missing"));
  CHECK_THROWS_WITH(load_edited("/data/tracks", 1), contains_substring("data.tracks is 1"));
  CHECK_THROWS_WITH(load_edited("/data/tracks/0", 1), contains_substring("data.tracks[0].values is missing"));
  CHECK_THROWS_WITH(load_edited("/mean_model", 1), contains_substring("mean_model.fitted_steps is missing"));
  CHECK_THROWS_WITH(load_edited("/mean_model/step", 0), contains_substring("mean_model.step is 0"));
}
