// Builds a figure of one or more panels, and renders it with gnuplot.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "memsde/io/atomic_file.hpp"
#include "memsde/io/file_extension.hpp"

/// A grid of panels. Start a panel, optionally limit its axes, and then add its curves; each of those calls
/// applies to the most recent panel. A panel has at most four named curves, which differ in colour.
class Figure {
 public:
  /// Throws `std::invalid_argument` if `save(path)` would fail because of the extension, the location or a
  /// missing gnuplot. Call it before the computation.
  static void validate_output_path(const std::filesystem::path& path) {
    get_terminal(path);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant
    if (std::system("gnuplot --version >/dev/null 2>&1") != 0) {
      throw std::invalid_argument(
          "a plot requires gnuplot (on Debian: apt install gnuplot-nox; on macOS: brew install gnuplot)");
    }
    const memsde::AtomicFile write_test(path);
  }

  /// Starts a panel. `is_logarithmic` applies to both axes.
  void add_panel(const std::string& title, const std::string& x_label, const std::string& y_label,
                 bool is_logarithmic = false) {
    panel_scripts_.push_back(std::format("set title {}\nset xlabel {}\nset ylabel {}\n{}\nplot ",
                                         quote_text(title), quote_text(x_label), quote_text(y_label),
                                         is_logarithmic ? "set logscale xy" : "unset logscale"));
    named_curve_count_ = 0;
  }

  /// Sets the range of the y axis. Call it before the panel's first curve.
  void set_y_range(double y_min, double y_max) {
    panel_scripts_.back() += std::format("[][{}:{}] ", y_min, y_max);
  }

  /// Sets the ranges of both axes. Call it before the panel's first curve.
  void set_axis_ranges(double x_min, double x_max, double y_min, double y_max) {
    panel_scripts_.back() += std::format("[{}:{}][{}:{}] ", x_min, x_max, y_min, y_max);
  }

  /// Adds a panel that shows `pixels`, from 0 for black to 255 for white. It removes the axes of later panels
  /// too, so a figure should not mix images and curves.
  void add_image_panel(const std::string& title, const Eigen::ArrayXXd& pixels) {
    begin_data_block();
    for (Eigen::Index row = pixels.rows() - 1; row >= 0;
         --row) {  // gnuplot draws the first row at the bottom
      for (Eigen::Index column = 0; column < pixels.cols(); ++column) append_number(pixels(row, column));
      data_blocks_ += '\n';
    }
    data_blocks_ += "END\n";
    panel_scripts_.push_back(std::format(
        "set title {}\nunset tics\nunset border\nunset colorbox\nset size ratio -1\nset autoscale fix\n"
        "set palette grey gamma 1\nset cbrange [0:255]\nplot $data{} matrix with image notitle",
        quote_text(title), data_block_count_));
  }

  /// Adds a line. With an empty `name`, it has no legend entry and takes the colour of the preceding curve.
  void add_line(const Eigen::ArrayXd& x, const Eigen::ArrayXd& y, const std::string& name, int width = 2) {
    add_curve({x, y}, std::format("lines lw {}", width), name);
  }

  /// Adds a scatter plot, with smaller markers if there are more than 200.
  void add_points(const Eigen::ArrayXd& x, const Eigen::ArrayXd& y, const std::string& name) {
    add_curve({x, y}, x.size() > 200 ? "points pt 7 ps 0.25" : "points pt 7 ps 0.7", name);
  }

  /// Shades the area between `lower` and `upper`.
  void add_band(const Eigen::ArrayXd& x, const Eigen::ArrayXd& lower, const Eigen::ArrayXd& upper,
                const std::string& name) {
    add_curve({x, lower, upper}, "filledcurves fs transparent solid 0.2 noborder", name);
  }

  /// Renders the figure to a .png or .svg file, atomically and with permissions no wider than those of
  /// `sources`.
  void save(const std::filesystem::path& path, const memsde::SourceFiles& sources = {}) const {
    const std::size_t panel_count = panel_scripts_.size();
    const std::size_t column_count = panel_count == 4 ? 2 : std::min<std::size_t>(panel_count, 3);
    const std::size_t row_count = (panel_count + column_count - 1) / column_count;
    std::string script = std::format(
        "set terminal {} noenhanced background 'white' font ',10' size {},{}\n"
        "set encoding utf8\nset key below height 1\nset autoscale xfix\n{}set multiplot layout {},{}\n",
        get_terminal(path), column_count == 1 ? 800 : 480 * column_count, 360 * row_count, data_blocks_,
        row_count, column_count);
    for (const std::string& panel_script : panel_scripts_) script += panel_script + '\n';
    script += "unset multiplot\n";
    memsde::AtomicFile file(path, sources);
    file.write(run_gnuplot(script));
    file.commit();
  }

 private:
  /// Returns gnuplot's name for the output format that the extension of `path` selects.
  static std::string get_terminal(const std::filesystem::path& path) {
    const std::string extension = memsde::detail::get_lowercase_extension(path);
    memsde::detail::require(extension == ".png" || extension == ".svg", "the plot file", path.string(),
                            "a name that ends in .png or .svg");
    return extension == ".png" ? "pngcairo" : "svg";
  }

  /// Runs `script` and returns the image. Both pass through file descriptors, so the shell never sees a name
  /// that the user supplied.
  static std::string run_gnuplot(const std::string& script) {
    const std::unique_ptr<FILE, int (*)(FILE*)> script_file(std::tmpfile(), std::fclose);
    if (!script_file || std::fputs(script.c_str(), script_file.get()) < 0 ||
        std::fseek(script_file.get(), 0, SEEK_SET) != 0) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot write the temporary script for gnuplot");
    }
    const std::string command = std::format("gnuplot -d </dev/fd/{}", fileno(script_file.get()));
    // NOLINTNEXTLINE(bugprone-command-processor): the only variable part of the command is a number
    FILE* const pipe = popen(command.c_str(), "r");
    std::string image;
    for (int byte = 0; pipe != nullptr && (byte = std::fgetc(pipe)) != EOF;) image += static_cast<char>(byte);
    if (pipe == nullptr || pclose(pipe) != 0) throw std::runtime_error("gnuplot could not draw the figure");
    return image;
  }

  /// Returns `text` as a gnuplot string literal. Every ASCII character becomes an octal escape, so that none
  /// can end the string or start a command or a macro. Control characters become spaces.
  static std::string quote_text(const std::string& text) {
    std::string literal = "\"";
    for (const unsigned char byte : text) {
      if (byte >= 0x80) {
        literal += static_cast<char>(byte);
      } else {
        literal += std::format("\\{:03o}", std::max<unsigned>(byte, ' '));
      }
    }
    return literal + '"';
  }

  void begin_data_block() { data_blocks_ += std::format("$data{} << END\n", ++data_block_count_); }

  void append_number(double value) { std::format_to(std::back_inserter(data_blocks_), "{:.15g} ", value); }

  /// Adds a curve in the gnuplot `style`; `columns` holds x and then one or two y arrays. If x is sorted, the
  /// points are split into at most 2,000 bins, and only each bin's lowest and highest points are drawn.
  void add_curve(const std::vector<Eigen::ArrayXd>& columns, const std::string& style,
                 const std::string& name) {
    const Eigen::Index point_count = columns[0].size();
    const double* const x = columns[0].data();
    const double* const y = columns[1].data();
    const Eigen::Index bin_size = std::is_sorted(x, x + point_count) ? point_count / 2000 + 1 : 1;
    begin_data_block();
    for (Eigen::Index first = 0; first < point_count; first += bin_size) {
      const Eigen::Index end = std::min(first + bin_size, point_count);
      const auto [lowest, highest] = std::minmax_element(y + first, y + end);
      for (Eigen::Index i = first; i < end; ++i) {
        if (y + i != lowest && y + i != highest) continue;
        for (const Eigen::ArrayXd& column : columns) append_number(column[i]);
        data_blocks_ += '\n';
      }
    }
    data_blocks_ += "END\n";
    if (!name.empty()) ++named_curve_count_;
    constexpr std::array colours{"#0072b2", "#e69f00", "#000000", "#cc79a7"};
    panel_scripts_.back() += std::format("$data{} with {} lc rgb '{}' title {}, ", data_block_count_, style,
                                         colours.at(named_curve_count_ - 1), quote_text(name));
  }

  std::vector<std::string> panel_scripts_;  ///< The gnuplot commands of each panel.
  std::string data_blocks_;                 ///< The inline data `$data1`, `$data2`, ... of all panels.
  int data_block_count_ = 0;
  int named_curve_count_ = 0;  ///< In the most recent panel.
};
