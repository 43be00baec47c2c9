// Tests score matching, training, checkpoints and score-model files.
#include "memsde/io/score_model_file.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "support/files.hpp"
#include "support/score_models.hpp"

using namespace memsde;

TEST_CASE("Score matching has exact gradients") {
  const RowMatrix<double> points = make_three_mode_mixture().draw(100);
  const auto mlp_model =
      make_score_model(ForwardProcess(0.3), perturb_parameters(score_mlp(2, {5, 4})), points);
  const GradientCheck mlp_check =
      check_gradient(mlp_model, score_matching<double>(mlp_model, points, {.batch = 75}));
  INFO(mlp_check.message);
  CHECK(mlp_check);

  const auto pixels = draw_random_pixels(30, 30);
  const auto conv_model = make_score_model(
      ForwardProcess(), perturb_parameters(ConvNet({3, 5, 2}, {.widths = {2, 3}, .middle_blocks = 1})),
      pixels);
  const GradientCheck conv_check =
      check_gradient(conv_model, score_matching<double>(conv_model, pixels, {.batch = 5}));
  INFO(conv_check.message);
  CHECK(conv_check);
}

TEST_CASE(
    "A convolutional network's gradient is correct over several bands, for any thread count and in float") {
  const auto pixels = draw_random_pixels(30, Index{14} * 18);
  auto model = make_score_model(ForwardProcess(),
                                perturb_parameters(ConvNet({14, 18}, {.widths = {4, 5, 7}})), pixels);
  auto objective = score_matching<double>(model, pixels, {.batch = 40, .threads = 1});
  const Eigen::VectorXd gradient = objective(model).parameters;
  CHECK(score_matching<double>(model, pixels, {.batch = 40, .threads = 3})(model).parameters == gradient);
  CHECK(score_matching(model, pixels, {.batch = 40})(model).parameters.isApprox(gradient, 1e-4));
  const Eigen::VectorXd initial_parameters = get_parameters(model);
  const Eigen::VectorXd direction = draw_normal_matrix(initial_parameters.size(), 1, 6);
  const auto loss = [&](double distance) {
    set_parameters(model, initial_parameters + distance * direction);
    return objective(model).value;
  };
  CHECK(gradient.dot(direction) == Approx((loss(1e-6) - loss(-1e-6)) / 2e-6).epsilon(1e-6));
}

TEST_CASE("Training learns a mixture's density, in any units") {
  const Eigen::RowVector2d units(1e-6, 1e3);
  const auto apply_units = [&](const RowMatrix<double>& rows) {
    return Eigen::MatrixXd((rows * units.asDiagonal()).array() + 1e3);
  };
  const Eigen::MatrixXd points = apply_units(make_three_mode_mixture().draw(5000));
  auto model = make_score_model(ForwardProcess([](double t) { return 0.8 - 0.5 * t; }),
                                score_mlp(2, {32, 32, 32}), points);
  const TrainSummary summary =
      train_score(model, points, {.steps = 12'000, .learning_rate = 0.01, .threads = 1});
  CHECK(summary.iterations == 12'000);
  const RowMatrix<double> held_out = make_three_mode_mixture().draw(1000, 1);
  double excess_bits = density(model, apply_units(held_out)).bits_per_dimension - std::log2(units.prod()) / 2;
  for (const auto& x : held_out.rowwise())
    excess_bits += make_three_mode_mixture().log_density(x) / std::numbers::ln2 / 2000;
  CHECK(excess_bits == within_abs(0, 0.06));
}

TEST_CASE("Each channel of an image is standardised separately") {
  RowMatrix<double> images = draw_normal_matrix(200, 8, 1);
  for (Index j = 1; j < 8; j += 2) images.col(j) = 1e-6 * images.col(j).array() + 3;
  const DataTransform coding = make_score_model(ForwardProcess(), ConvNet({2, 2, 2}), images).coding;
  CHECK(coding.scale[6] == within_abs(1, 0.1));
  CHECK(coding.scale[7] == within_abs(1e-6, 1e-7));
  CHECK(coding.centre[7] == within_abs(3, 1e-6));
}

TEST_CASE("Training that is stopped, saved and loaded ends with the same bits") {
  const auto pixels = draw_random_pixels(30, 16);
  const TemporaryDirectory directory;
  auto uninterrupted = make_score_model(ForwardProcess([](double t) { return 0.3 + 0.5 * t; }),
                                        ConvNet({4, 4}, {.widths = {2, 3}}), pixels);
  auto interrupted = uninterrupted;
  train_score(uninterrupted, pixels, {.steps = 30, .batch = 20});
  std::vector<Index> checkpoint_steps;
  const TrainSummary stopped = train_score(
      interrupted, pixels,
      {.steps = 30,
       .batch = 20,
       .progress = [](const Progress& progress) { return progress.iteration < 17; },
       .checkpoint =
           [&] {
             checkpoint_steps.push_back(interrupted.training.transform(&TrainingState::steps).value_or(0));
             save_score_model(directory / "model.json", interrupted);
           },
       .checkpoint_steps = 7});
  CHECK(stopped.reason == StopReason::cancelled);
  CHECK(checkpoint_steps == std::vector<Index>{7, 14, 17});
  auto resumed = load_score_model<ConvNet>(directory / "model.json");
  CHECK(train_score(resumed, pixels, {.steps = 30, .batch = 20}).iterations == 13);
  CHECK(get_parameters(resumed) == get_parameters(uninterrupted));
  CHECK((uninterrupted.training && get_parameters(uninterrupted) != uninterrupted.training->parameters));
  CHECK(draw_samples(resumed, {.count = 3}) == draw_samples(uninterrupted, {.count = 3}));

  const std::string text = read_file(directory / "model.json");
  const auto load_edited = [&](const std::string& old_text, const std::string& new_text) {
    return load_score_model<ConvNet>(directory.write(
        "edited.json", std::string(text).replace(text.find(old_text), old_text.size(), new_text)));
  };
  CHECK_THROWS_WITH(load_score_model<ConvNet>(directory.write("cut.json", text.substr(0, 900))),
                    contains_substring("not a whole JSON"));
  CHECK_THROWS_WITH(load_score_model<Mlp>(directory / "model.json"),
                    contains_substring("network_type is ConvNet"));
  CHECK_THROWS_WITH(load_edited("\"version\":1", "\"version\":2"), contains_substring("a newer memsde"));
  CHECK_THROWS_WITH(load_edited("\"height\":4", "\"height\":5"), contains_substring("outputs is 20"));
  CHECK_THROWS_WITH(load_edited("\"mean\":[", "\"mean\":[0,"), contains_substring("training state"));
}

TEST_CASE("Score-model files of format version 1 load correctly") {
  const std::filesystem::path directory = MEMSDE_SOURCE_DIR "/tests/io/score_format1";
  const auto mlp_model = load_score_model<Mlp>(directory / "mlp.json");
  CHECK(mlp_model.training.transform(&TrainingState::steps) == 300);
  CHECK(mlp_model.process.noise(0.5) == within_abs(0.768187116, 1e-9));
  CHECK(density(mlp_model, RowMatrix<double>{{2, 2}}).bits_per_dimension == within_abs(2.937755, 1e-4));
  const auto conv_model = load_score_model<ConvNet>(directory / "conv.json");
  CHECK(density(conv_model, draw_random_pixels(2, 6)).bits_per_dimension == within_abs(7.205283, 1e-4));
}

TEST_CASE("Training names the invalid argument and leaves the model unchanged") {
  RowMatrix<double> points = make_three_mode_mixture().draw(100);
  auto model = make_score_model(ForwardProcess(), score_mlp(2), points);
  const Eigen::VectorXd initial_parameters = get_parameters(model);
  CHECK_THROWS_WITH(train_score(model, points, {.batch = 0}), contains_substring("batch is 0"));
  CHECK_THROWS_WITH(train_score(model, points, {.averaging = 1}), contains_substring("averaging is 1"));
  CHECK_THROWS_WITH(train_score(model, points, {.learning_rate = 0}),
                    contains_substring("learning_rate is 0"));
  CHECK_THROWS_WITH(train_score(model, points, {.clip_norm = 0}), contains_substring("clip_norm is 0"));
  CHECK_THROWS_AS(train_score(model, points, {.learning_rate = 1e30}), Diverged);
  CHECK(get_parameters(model) == initial_parameters);
  CHECK_THROWS_WITH(make_score_model(ForwardProcess(), Mlp({2, 2}), points),
                    contains_substring("inputs is 2"));
  CHECK_THROWS_WITH(make_score_model(ForwardProcess(), score_mlp(3), points),
                    contains_substring("columns is 2"));
  CHECK_THROWS_WITH(make_score_model(ForwardProcess(), score_mlp(2), points, 256),
                    contains_substring("an integer from 0 to 255"));
  train_score(model, points, {.steps = 5});
  CHECK_THROWS_WITH(train_score(model, points, {.steps = 4}), contains_substring("at least the 5"));
  model.score = score_mlp(2, {64, 64, 64}, 1);
  CHECK_THROWS_WITH(train_score(model, points), contains_substring("training.reset()"));
  points.col(1).setConstant(0.1);
  CHECK_THROWS_WITH(make_score_model(ForwardProcess(), score_mlp(2), points),
                    contains_substring("column 1 is 0"));
}
