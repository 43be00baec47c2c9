// The definitions for figures.hpp.
#include "figures.hpp"

#include <cmath>

namespace table1 {
namespace {

/// The y axis of Figure 1 and the x axis of Figure 2 span this many standard deviations on each side of the
/// mean.
constexpr double axis_limit = 5;

void add_path_panel(Figure& figure, const std::string& title, const SplitSeries& data,
                    const Eigen::ArrayXd& increments) {
  figure.add_panel(title, "month", "temperature anomaly (°C)");
  figure.set_y_range(data.mean - axis_limit * data.deviation, data.mean + axis_limit * data.deviation);
  figure.add_line(Eigen::ArrayXd::LinSpaced(data.steps(), 1, static_cast<double>(data.steps())),
                  data.mean + data.deviation * increments, "values", 1);
}

/// Draws the density of `values` as a step function. Values beyond `axis_limit` count only in the total.
void add_histogram(Figure& figure, const std::string& name, const Eigen::Ref<const Eigen::ArrayXd>& values) {
  constexpr Index bin_count = 50;
  constexpr double bin_width = 2 * axis_limit / bin_count;
  Eigen::ArrayXd densities = Eigen::ArrayXd::Zero(bin_count);
  for (const double value : values) {
    const double bin = std::floor((value + axis_limit) / bin_width);
    if (bin >= 0 && bin < bin_count) ++densities[static_cast<Index>(bin)];
  }
  densities /= bin_width * static_cast<double>(values.size());
  const Eigen::ArrayXd edges = Eigen::ArrayXd::LinSpaced(bin_count + 1, -axis_limit, axis_limit);
  figure.add_line(edges.transpose().replicate(2, 1).reshaped().segment(1, 2 * bin_count),
                  densities.transpose().replicate(2, 1).reshaped(), name);
}

}  // namespace

PaperFigures::PaperFigures(const std::filesystem::path& output_directory)
    : paths_file_(output_directory / "table1_paths.png"),
      histograms_file_(output_directory / "table1_histograms.png") {
  Figure::validate_output_path(paths_file_);
  Figure::validate_output_path(histograms_file_);
}

void PaperFigures::add_model(std::string_view series_name, const std::string& model_name,
                             const SplitSeries& data, const memsde::RowMatrix<double>& generated) {
  if (series_name == "NhemiTemp") {
    if (!has_data_panel_) add_path_panel(paths_, "data", data, data.increments);
    has_data_panel_ = true;
    add_path_panel(paths_, model_name, data, generated.row(0));
    paths_.save(paths_file_);
  } else if (series_name == "SPX") {
    histograms_.add_panel(model_name, "standardised log return", "density");
    histograms_.set_y_range(0, 0.8);
    add_histogram(histograms_, "data", data.increments);
    add_histogram(histograms_, "generated", Eigen::ArrayXd::Map(generated.data(), generated.size()));
    histograms_.save(histograms_file_);
  }
}

}  // namespace table1
