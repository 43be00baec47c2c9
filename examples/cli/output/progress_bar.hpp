// Shows the progress of a long computation on a terminal.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <format>
#include <string>
#include <string_view>

namespace memsde::cli {

/// A one-line progress bar on standard error, which the destructor erases. It prints nothing unless standard
/// error is a terminal, and ignores write errors.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  ~ProgressBar() {
    if (is_visible_) std::fputs(erase_line, stderr);
  }

  /// Redraws the bar, at most ten times a second. `fraction_done` runs from 0 to 1 within each `stage`; a new
  /// stage or a smaller fraction restarts the estimate of the remaining time.
  void show_progress(std::string_view stage, double fraction_done) {
    const double now = get_seconds();
    if (stage != stage_ || fraction_done < fraction_done_) stage_start_time_ = now;
    stage_ = stage;
    fraction_done_ = fraction_done;
    if (!is_terminal_ || now < next_draw_time_) return;
    constexpr std::size_t width = 24;
    const auto filled_width = static_cast<std::size_t>(std::clamp(fraction_done, 0.0, 1.0) * width);
    std::string text = std::format("{}{} [{:.<{}}] {}%", erase_line, stage, std::string(filled_width, '#'),
                                   width, std::lround(100 * fraction_done));
    if (fraction_done > 0)
      text += format_remaining_time((now - stage_start_time_) * (1 - fraction_done) / fraction_done);
    std::fputs(text.c_str(), stderr);
    is_visible_ = true;
    next_draw_time_ = now + 0.1;
  }

 private:
  static constexpr const char* erase_line = "\r\x1b[K";

  static double get_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  static std::string format_remaining_time(double seconds) {
    return seconds < 120 ? std::format(", about {} s left", std::lround(seconds))
                         : std::format(", about {} min left", std::lround(seconds / 60));
  }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_visible_ = false;
  std::string stage_;
  double fraction_done_ = 0;
  double stage_start_time_ = get_seconds();
  double next_draw_time_ = stage_start_time_ + 0.5;  // a shorter computation shows no bar
};

}  // namespace memsde::cli
