// Brownian noise, and the four Hurst settings of section 5.4 of Tong et al.
#pragma once

#include <array>
#include <memsde/generative/forward_process.hpp>
#include <string_view>

#include "memsde/core/enum_names.hpp"

namespace score {

enum class Setting { brownian, rough, smooth, rising, falling };

constexpr auto get_enum_names(Setting) {
  return std::array<std::string_view, 5>{"brownian", "0.3", "0.8", "rising", "falling"};
}

inline constexpr std::array all_settings{Setting::brownian, Setting::rough, Setting::smooth, Setting::rising,
                                         Setting::falling};

inline memsde::ForwardProcess make_forward_process(Setting setting) {
  if (setting == Setting::brownian) return memsde::ForwardProcess();
  const double first = setting == Setting::rough || setting == Setting::rising ? 0.3 : 0.8;
  const double last = setting == Setting::rough || setting == Setting::falling ? 0.3 : 0.8;
  return memsde::ForwardProcess([=](double t) { return std::lerp(first, last, t); });
}

}  // namespace score
