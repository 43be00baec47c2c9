// Figures 1 and 2 of the paper: generated paths and histograms beside those of the data.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "output/figure.hpp"
#include "split_series.hpp"

namespace table1 {

/// Collects a panel for each model on NhemiTemp (Figure 1) and on SPX (Figure 2).
class PaperFigures {
 public:
  /// Throws if the figures cannot be saved in `output_directory`.
  explicit PaperFigures(const std::filesystem::path& output_directory);

  /// Adds the panel of `model_name`, and saves its figure. Does nothing if `series_name` is in neither
  /// figure.
  void add_model(std::string_view series_name, const std::string& model_name, const SplitSeries& data,
                 const memsde::RowMatrix<double>& generated);

 private:
  std::filesystem::path paths_file_;
  std::filesystem::path histograms_file_;
  Figure paths_;
  Figure histograms_;
  bool has_data_panel_ = false;
};

}  // namespace table1
