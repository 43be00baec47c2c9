// Checks that the options of `fit` and `fit_latent` are consistent with each other and with the data.
#pragma once

#include <string_view>

#include "memsde/series/estimate/fit_options.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` unless `data` is one scalar track and `options` requests no part and no season.
/// The marginal objective and the ELBO support nothing more. The message names `objective_name`.
void require_single_gaussian_series(const Dataset& data, const FitOptions& options,
                                    std::string_view objective_name);

/// Throws `InvalidArgument` if `options` is invalid for `data`, whose nominal step and calendar `model` has.
void validate_fit_options(const Dataset& data, const FitOptions& options, const SeriesModel& model);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/estimate/fit_validation.ipp"
#endif
