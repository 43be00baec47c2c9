// Saving score models. tests/generative tests loading them and resuming their training.
#include "memsde/io/score_model_file.hpp"

#include "support/files.hpp"

using namespace memsde;

TEST_CASE("a score model is saved as it was loaded, unless it has a NaN or an infinity") {
  const TemporaryDirectory directory;
  const std::filesystem::path fixture = MEMSDE_SOURCE_DIR "/tests/io/score_format1/mlp.json";
  const std::filesystem::path path = directory / "model.json";
  auto model = load_score_model<Mlp>(fixture);
  save_score_model(path, model);
  REQUIRE(read_file(path) == read_file(fixture));

  // Each edit precedes the previous one in the file, and the first non-finite number is reported.
  if (model.training) model.training->parameters[3] = INFINITY;
  CHECK_THROWS_WITH(save_score_model(path, model), contains_substring("training.parameters[3] is inf"));
  Eigen::VectorXd parameters = get_parameters(model.score);
  parameters[2] = NAN;
  set_parameters(model.score, parameters);
  CHECK_THROWS_WITH(save_score_model(path, model), contains_substring("network.parameters[2] is nan"));
  model.coding.centre[1] = NAN;
  CHECK_THROWS_WITH(save_score_model(path, model), contains_substring("coding.centre[1] is nan"));
  CHECK(read_file(path) == read_file(fixture));
  CHECK(directory.count_files() == 1);
}
