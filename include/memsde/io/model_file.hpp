// Saves and loads fitted models. docs/model-format.md describes the format.
#pragma once

#include <filesystem>
#include <string>

#include "memsde/io/atomic_file.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde {

/// The version that `save_model` writes. `load_model` also reads all earlier versions.
inline constexpr Index model_format_version = 3;

/// Returns the text of a model file. It contains every number exactly, and the fitted data.
///
/// Throws `InvalidArgument` if the text could not be loaded again. For a NaN or an infinity, the message
/// gives its JSON path.
std::string to_json(const FittedModel& model);

/// Writes `to_json(model)` to `path` atomically: if the model is invalid or a write fails, an existing file
/// is unchanged. Pass the data files as `sources` to keep the model file's permissions no wider than theirs.
void save_model(const std::filesystem::path& path, const FittedModel& model, const SourceFiles& sources = {});

/// Reads a model file. Throws `InvalidArgument` if it is unreadable, invalid or of a newer version.
FittedModel load_model(const std::filesystem::path& path);

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/io/model_file.ipp"
#endif
