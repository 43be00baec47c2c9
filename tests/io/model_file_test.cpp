// Saving and loading series models.
#include "memsde/io/model_file.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "memsde/fit/generate.hpp"
#include "support/files.hpp"

using namespace memsde;

namespace {

/// Returns a neural model of a short log-path with uneven times, driven by `noise`.
FittedModel make_example_model(AnyNoise noise) {
  const Mlp drift({1, 3, 1}, {.activation = Activation::softplus, .input_scale = 0.3, .seed = 1});
  const Mlp diffusion({1, 2, 1}, {.output = Activation::exp, .seed = 2});
  return {{Kind::log_path,
           {drift, diffusion, std::move(noise), 0, {1, 3}},
           0.5,
           {{.centre = 0.1, .scale = 1.0 / 300}},
           {},
           {},
           {},
           0.25},
          Series({1, 2, 1.5, 3, 2, 1, 4, 5, 3, 2, 1.0 / 3}, Kind::log_path,
                 {0, 0.5, 1, 2.5, 3, 3.5, 4, 4.5, 5, 6, 6.5})};
}

}  // namespace

TEST_CASE("a saved model generates the same bits") {
  const TemporaryDirectory directory;
  const NeuralNaNoise na(0.5, Mlp({1, 2, 2}), Mlp({1, 2}, {.output = Activation::exp}), 7);
  for (const AnyNoise& noise : std::vector<AnyNoise>{
           {BrownianNoise{}},
           {FractionalNoise(0.3, 1.5)},
           {ArmaNoise(3, 2)},
           {na},
           {StationaryNoise(1, 2, 0.3, {0.1, -0.2, 0.3})},
           {MultifractionalNoise(Mlp({1, 2, 1}, {.output = Activation::sigmoid}), 7, 0.5)}}) {
    const FittedModel model = make_example_model(noise);
    save_model(directory / "model.json", model);
    const FittedModel loaded = load_model(directory / "model.json");
    CHECK(generate(loaded, {.paths = 5}) == generate(model, {.paths = 5}));
    CHECK(to_json(loaded) == to_json(model));
  }
  CHECK(directory.count_files() == 1);
}

TEST_CASE(
    "neural scenarios have the same bits in a large run, which advances pairs of blocks, as in a small one") {
  const FittedModel model = load_model(MEMSDE_SOURCE_DIR "/tests/io/format1/na_neural.json");
  const RowMatrix<double> large_run = generate(model, {.paths = 1027, .length = 150});
  CHECK(large_run.bottomRows(50) == generate(model, {.paths = 50, .length = 150, .first_path = 977}));
}

TEST_CASE("a damaged, foreign or newer model file is refused with the cause") {
  const TemporaryDirectory directory;
  const std::string text = to_json(make_example_model({FractionalNoise(0.3)}));
  const auto load_edited = [&](const std::string& pointer, const nlohmann::json& value) {
    nlohmann::json document = nlohmann::json::parse(text);
    document[nlohmann::json::json_pointer(pointer)] = value;
    return load_model(directory.write("edited.json", document.dump()));
  };
  CHECK_THROWS_WITH(load_edited("/version", 4), contains_substring("a newer memsde wrote this file"));
  CHECK_THROWS_WITH(load_edited("/format", "other"), contains_substring("format is other"));
  CHECK_THROWS_WITH(load_edited("/noise/hurst", 1.2), contains_substring("hurst is 1.2"));
  CHECK_THROWS_WITH(load_edited("/noise/family", "pink"), contains_substring("noise.family is \"pink\""));
  CHECK_THROWS_WITH(load_edited("/scalings/0", 1), contains_substring("scalings[0].centre is missing"));
  CHECK_THROWS_WITH(load_edited("/scalings/0/scale", 0), contains_substring("scalings[0].scale is 0"));
  CHECK_THROWS_WITH(load_edited("/alternatives/0", {1, 2}),
                    contains_substring("the length of alternatives[0] is 2"));
  CHECK_THROWS_WITH(load_edited("/degrees_of_freedom", 1), contains_substring("degrees_of_freedom is 1"));
  CHECK_THROWS_WITH(load_edited("/drift/sizes/1", 60'000), contains_substring("drift.parameters is 10"));
  CHECK_THROWS_WITH(load_edited("/drift/parameters/2", nullptr),
                    contains_substring("drift.parameters[2] is null"));
  CHECK_THROWS_WITH(load_edited("/data/tracks/0/times/3", 0), contains_substring("times[3] is 0"));
  for (std::size_t length = 0; length + 2 < text.size(); length += 97) {
    CHECK_THROWS_AS(load_model(directory.write("truncated.json", text.substr(0, length))), InvalidArgument);
  }
  CHECK_THROWS_WITH(load_model(directory.write("deep.json", std::string(100'000, '['))),
                    contains_substring("nesting"));
  CHECK_THROWS_WITH(load_model(directory / "absent.json"), contains_substring("cannot read the model"));
}

TEST_CASE("a model that could not be loaded again does not replace an existing file") {
  const TemporaryDirectory directory;
  FittedModel model = make_example_model({BrownianNoise{}});
  model.sde.drift.start_at(NAN);
  CHECK_THROWS_AS(save_model(directory.write("model.json", "old"), model), InvalidArgument);
  CHECK(read_file(directory / "model.json") == "old");
  CHECK(directory.count_files() == 1);
}

TEST_CASE("saving a NaN or an infinity is refused with its JSON path, and keeps the old file") {
  const TemporaryDirectory directory;
  const auto path = directory.write("model.json", "old");
  const FittedModel valid_model = load_model(MEMSDE_SOURCE_DIR "/tests/io/format2/all_parts.json");
  const double value = GENERATE(as<double>{}, NAN, INFINITY, -INFINITY);
  const auto check_refused_at = [&](const std::string& json_path,
                                    const std::function<void(FittedModel&)>& edit_model) {
    FittedModel model = valid_model;
    edit_model(model);
    CHECK_THROWS_WITH(save_model(path, model),
                      contains_substring("cannot save the model: " + json_path + " is "));
  };
  check_refused_at("scalings[0].centre", [&](FittedModel& model) { model.scalings[0].centre = value; });
  check_refused_at("scalings[0].trend", [&](FittedModel& model) { model.scalings[0].trend = value; });
  check_refused_at("fitted_steps.longest",
                   [&](FittedModel& model) { model.sde.fitted_steps.longest = value; });
  check_refused_at("season.period", [&](FittedModel& model) { model.season.period = value; });
  check_refused_at("observation_scale", [&](FittedModel& model) { model.observation_scale = value; });
  check_refused_at("alternatives[2][1]", [&](FittedModel& model) { model.alternatives(1, 2) = value; });
  check_refused_at("data.tracks[0].values[3]",
                   [&](FittedModel& model) { model.data.tracks[0].values[3] = value; });
  check_refused_at("mean_model.step", [&](FittedModel& model) {
    model.mean_model = static_cast<const SeriesModel&>(valid_model);
    model.mean_model->step = value;
  });
  CHECK(read_file(path) == "old");
  CHECK(directory.count_files() == 1);
}

TEST_CASE("absent values are saved as null, and are absent after loading") {
  const TemporaryDirectory directory;
  FittedModel model = make_example_model({BrownianNoise{}});
  model.observation_scale.reset();
  save_model(directory / "model.json", model);
  const auto document = nlohmann::json::parse(read_file(directory / "model.json"));
  for (const char* key :
       {"observation_scale", "degrees_of_freedom", "skew", "volatility", "season", "mean_model"})
    CHECK(document.at(key).is_null());
  CHECK_FALSE(load_model(directory / "model.json").observation_scale.has_value());
}

TEST_CASE("a model of 80,000 tracks loads with every value") {
  const TemporaryDirectory directory;
  FittedModel model = make_example_model({BrownianNoise{}});
  model.data.tracks.clear();
  for (int i = 0; i < 80'000; ++i)
    model.data.tracks.push_back({{1.0 + i, 1.0 / (i + 3)}, {}, std::to_string(i)});
  save_model(directory / "model.json", model);
  const FittedModel loaded = load_model(directory / "model.json");
  CHECK(
      std::ranges::equal(loaded.data.tracks, model.data.tracks, [](const Trajectory& a, const Trajectory& b) {
        return a.name == b.name && a.values == b.values && a.times == b.times;
      }));
}

TEST_CASE("the parser accepts 16 levels of nesting and no more, and refuses invalid JSON") {
  const TemporaryDirectory directory;
  const std::string text = to_json(make_example_model({BrownianNoise{}}));
  const auto load_with_extra_value = [&](const std::string& value) {
    return load_model(directory.write("model.json", "{\"extra\": " + value + ',' + text.substr(1)));
  };
  const auto make_nested_arrays = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(to_json(load_with_extra_value(make_nested_arrays(16))) == text);
  CHECK(to_json(load_with_extra_value('"' + std::string(100, '[') + '"')) == text);
  CHECK_THROWS_WITH(load_with_extra_value(make_nested_arrays(17)), contains_substring("nesting depth is 17"));
  CHECK_THROWS_WITH(load_with_extra_value(make_nested_arrays(1'000'000)),
                    contains_substring("nesting depth is 17"));
  for (const char* value : {"NaN", "1e999", "[1,]", "\"\xff\""})
    CHECK_THROWS_WITH(load_with_extra_value(value), contains_substring("not a whole JSON document"));
  CHECK_THROWS_WITH(load_model(directory.write("model.json", text + "{}")),
                    contains_substring("not a whole JSON document"));
  CHECK_THROWS_WITH(load_model(directory / ""), contains_substring("cannot read the model"));
}
