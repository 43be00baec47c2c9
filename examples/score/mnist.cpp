// Trains a score model on MNIST for each kind of noise, at equal budget, and compares them.
#include <chrono>
#include <iostream>
#include <memsde/generative.hpp>
#include <memsde/io/score_model_file.hpp>
#include <print>
#include <set>

#include "commands/interrupts.hpp"
#include "idx_file.hpp"
#include "output/figure.hpp"
#include "output/progress_bar.hpp"
#include "settings.hpp"

namespace mnist {
namespace {

using namespace memsde;
namespace fs = std::filesystem;
using Pixels = RowMatrix<std::uint8_t>;

constexpr std::string_view usage =
    "Usage: memsde_mnist DATA_DIRECTORY OUTPUT_DIRECTORY [STEPS [SETTING...]]\n"
    "DATA_DIRECTORY has t10k-images-idx3-ubyte, gzipped or not. Without train-images-idx3-ubyte beside it, "
    "its\n"
    "last tenth is held out. STEPS is 5000 by default, and a SETTING is brownian, 0.3, 0.8, rising or "
    "falling.\n"
    "OUTPUT_DIRECTORY gets a model for each setting, and samples.png. Run it again to resume after Ctrl-C.\n";

struct Split {
  ImageShape shape;
  Pixels training;
  Pixels held_out;
};

/// Reads the images of `set` ("train" or "t10k") from `directory`, if it has them. Letter case is ignored.
std::optional<idx::Images> find_images(const fs::path& directory, const std::string& set) {
  std::set<fs::path> found;
  std::string misnamed_file;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    std::string name = entry.path().filename().string();
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const bool is_idx = name.ends_with("ubyte") || name.ends_with("ubyte.gz");
    if (!name.starts_with(set + "-images")) continue;
    if (entry.is_regular_file() && is_idx) {
      found.insert(entry.path());
    } else {
      misnamed_file = entry.path().string();
    }
  }
  detail::require(!found.empty() || misnamed_file.empty(), "the " + set + " set", misnamed_file,
                  "a file whose name ends in ubyte or ubyte.gz");
  return found.empty() ? std::nullopt : std::optional(idx::read_images(*found.begin()));
}

Split read_split(const fs::path& directory) {
  detail::require(fs::is_directory(directory), "DATA_DIRECTORY", directory.string(), "a directory");
  const auto test = find_images(directory, "t10k");
  detail::require(test.has_value(), "DATA_DIRECTORY", directory.string(),
                  "a directory with t10k-images-idx3-ubyte or t10k-images-idx3-ubyte.gz");
  const ImageShape shape{test->height, test->width};
  if (const auto train = find_images(directory, "train")) {
    detail::require(train->height == shape.height && train->width == shape.width,
                    "the size of the training images", detail::concat(train->height, " by ", train->width),
                    "that of the test images, ", shape.height, " by ", shape.width);
    return {shape, train->pixels, test->pixels};
  }
  const Index count = test->pixels.rows();
  detail::require(count >= 20, "the number of images", count, "at least 20");
  return {shape, test->pixels.topRows(count - count / 10), test->pixels.bottomRows(count / 10)};
}

/// Returns 96 samples as one image of 12 by 8 tiles.
Eigen::ArrayXXd draw_sample_grid(const ScoreModel<ConvNet>& model) {
  const ImageShape& shape = model.score.image();
  const RowMatrix<double> samples = draw_samples(model, {.count = 96});
  Eigen::ArrayXXd grid(8 * shape.height, 12 * shape.width);
  for (Index i = 0; i < samples.rows(); ++i) {
    grid.block(i / 12 * shape.height, i % 12 * shape.width, shape.height, shape.width) =
        RowMatrix<double>::Map(&samples(i, 0), shape.height, shape.width);
  }
  return grid;
}

/// Trains up to `steps` steps with checkpoints in `file`, and resumes from `file` if it exists.
ScoreModel<ConvNet> train_or_resume(const Split& data, score::Setting setting, Index steps,
                                    const fs::path& file) {
  ScoreModel<ConvNet> model =
      make_score_model(score::make_forward_process(setting), ConvNet(data.shape), data.training);
  if (fs::exists(file)) {
    ScoreModel<ConvNet> saved = load_score_model<ConvNet>(file);
    const bool is_compatible =
        saved.dimension() == model.dimension() && saved.score.image().width == data.shape.width &&
        std::ranges::equal(saved.process.hurst(), model.process.hurst(),
                           [](double a, double b) { return std::abs(a - b) < 1e-12; }) &&
        saved.coding.centre.isApprox(model.coding.centre);
    detail::require(is_compatible, file.string(), "a model of other data or another setting",
                    "a model of this data and setting; choose another OUTPUT_DIRECTORY");
    model = std::move(saved);
  }
  cli::ProgressBar bar;
  cli::defer_interrupts();
  train_score(model, data.training,
              {.steps = steps,
               .batch = 64,
               .learning_rate = 0.006,
               .progress =
                   [&](const Progress& progress) {
                     bar.show_progress(get_enum_name(setting), progress.done);
                     return !cli::is_stop_requested();
                   },
               .checkpoint = [&] { save_score_model(file, model); }});
  cli::raise_deferred_interrupt();
  cli::install_signal_handlers();
  return model;
}

void run(const std::vector<std::string>& arguments) {
  Index steps = 5000;
  if (arguments.size() > 2) {
    const std::string& text = arguments[2];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), steps);
    detail::require(error == std::errc() && *end == '\0' && steps > 0, "STEPS", text, "a positive integer");
  }
  std::vector<score::Setting> settings;
  for (std::size_t i = 3; i < arguments.size(); ++i)
    settings.push_back(parse_enum_name<score::Setting>("SETTING", arguments[i]));
  if (settings.empty()) settings.assign(score::all_settings.begin(), score::all_settings.end());
  const Split data = read_split(arguments[0]);
  const fs::path output = arguments[1];
  fs::create_directories(output);
  Figure::validate_output_path(output / "samples.png");

  std::cout << data.training.rows() << " images for training, " << data.held_out.rows() << " held out\n";
  Figure figure;
  for (const score::Setting setting : settings) {
    const std::string name(get_enum_name(setting));
    const auto start = std::chrono::steady_clock::now();
    const ScoreModel<ConvNet> model = train_or_resume(data, setting, steps, output / (name + ".json"));
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    const Density held_out = density(model, data.held_out, {.steps = 16});
    std::println("{}: {:.3f} ± {:.3f} bits per dimension after {} steps; {:.0f} s of training in this run",
                 name, held_out.bits_per_dimension, held_out.standard_error, model.training->steps(),
                 seconds.count());
    std::fflush(stdout);
    figure.add_image_panel(name, draw_sample_grid(model));
    figure.save(output / "samples.png");
  }
}

}  // namespace
}  // namespace mnist

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << mnist::usage;
    return 2;
  }
  mnist::run({argv + 1, argv + argc});
  return 0;
} catch (const std::invalid_argument& error) {
  std::cerr << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
