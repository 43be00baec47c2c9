// A score-based generative model, and the kinds of score that it accepts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/generative/data_transform.hpp"
#include "memsde/generative/forward_process.hpp"
#include "memsde/nn/conv/conv_net.hpp"
#include "memsde/optimise/adam.hpp"

namespace memsde {

/// The number of a score network's leading inputs, which encode the noise level. The noisy state follows
/// them.
inline constexpr Index noise_level_feature_count = 4;

/// A trainable score.
template <class Candidate>
concept ScoreNetwork = std::same_as<Candidate, Mlp> || std::same_as<Candidate, ConvNet>;

/// A score in closed form. `score(signal, noise, y, out)` writes to `out` the gradient at `y` of the
/// log-density of `signal`·data + `noise`·normal. It is a template on the number type, which is lanes or dual
/// numbers. `centre()` and `scale()` give the approximate mean of the data and standard deviation of a
/// component.
template <class Candidate, class V = Lanes<double>>
concept ScoreFormula =
    requires(const Candidate& formula, double level, std::span<const V> y, std::span<V> out) {
      { formula.centre() } -> std::convertible_to<Eigen::VectorXd>;
      { formula.scale() } -> std::convertible_to<double>;
      formula.score(level, level, y, out);
    };

/// Either kind of score.
template <class Candidate>
concept Score = ScoreNetwork<Candidate> || ScoreFormula<Candidate>;

/// The optimiser state that `train_score` needs to resume training.
struct TrainingState {
  /// The parameters after the last step. The model holds their moving average.
  Eigen::VectorXd parameters;
  detail::AdamMoments moments;
  /// The norm of that average. It detects whether the model's parameters have been replaced since.
  double average_norm;

  /// The number of completed training steps.
  Index steps() const { return moments.steps; }
};

/// A forward process, a score, and the transform from data to states. Create it with `make_score_model`.
template <Score Source>
struct ScoreModel {
  ForwardProcess process;
  Source score;
  DataTransform coding;
  /// Present after `train_score`. Reset it to start a new run from the current parameters.
  std::optional<TrainingState> training = std::nullopt;

  Index dimension() const { return coding.dimension(); }
  ParameterBlocks parameters() { return detail::get_parameter_blocks(score); }

  /// Throws unless `score` and `coding` are valid and consistent with each other.
  void validate() const {
    coding.validate();
    if constexpr (ScoreNetwork<Source>) {
      detail::require(score.outputs() == dimension(), "the number of the score network's outputs",
                      score.outputs(), "the number of the data's columns, ", dimension());
      detail::require(score.inputs() == dimension() + noise_level_feature_count,
                      "the number of the score network's inputs", score.inputs(), "the data's ", dimension(),
                      " columns and ", noise_level_feature_count, " noise-level features");
      detail::require_finite_parameters("the score network's ", score);
    } else {
      const bool matches_formula = coding.levels == 0 && score.centre().size() == dimension() &&
                                   coding.centre == score.centre() &&
                                   (coding.scale.array() == score.scale()).all();
      if (!matches_formula)
        detail::throw_invalid_argument(
            "ScoreModel: coding does not match the formula's centre() and scale(); keep the coding that "
            "make_score_model sets");
    }
  }
};

/// Returns a multilayer perceptron for vectors of size `dimension`, with hidden layers of the sizes in
/// `hidden`. It is initialised to the score of a standard normal.
inline Mlp score_mlp(Index dimension, std::vector<Index> hidden = {64, 64, 64}, std::uint64_t seed = 0) {
  detail::require_between("score_mlp: dimension", dimension, 1,
                          limits::dimension - noise_level_feature_count);
  hidden.insert(hidden.begin(), dimension + noise_level_feature_count);
  hidden.push_back(dimension);
  return Mlp(std::move(hidden), {.seed = seed}).start_at(0);
}

namespace detail {

/// Bytes are pixels with 256 levels, and other data are continuous.
template <class Data>
// NOLINTNEXTLINE(readability-redundant-typename): a template argument does need the keyword
inline constexpr Index default_level_count = std::same_as<typename Data::Scalar, std::uint8_t> ? 256 : 0;

}  // namespace detail

/// Returns an untrained model whose `coding` standardises `data`. `levels` is the number of integer levels of
/// the data, or 0 if they are continuous. By default, bytes are pixels with 256 levels.
template <ScoreNetwork Network, SampleRows Data>
ScoreModel<Network> make_score_model(ForwardProcess process, Network network, const Data& data,
                                     Index levels = detail::default_level_count<Data>) {
  detail::require(data.cols() == network.outputs(), "the number of the data's columns", data.cols(),
                  "that of the network's outputs, ", network.outputs(), ", with a sample in each row");
  // Columns of one channel are standardised together. All integer columns of a vector form one channel.
  const Index channels = [&] {
    if constexpr (std::same_as<Network, ConvNet>) {
      return network.image().channels;
    } else {
      return levels > 0 ? 1 : data.cols();
    }
  }();
  ScoreModel<Network> model{std::move(process), std::move(network),
                            DataTransform::from_data(data, levels, channels)};
  model.validate();
  return model;
}

/// Returns a model with a closed-form score, which needs no training.
template <ScoreFormula Formula>
ScoreModel<Formula> make_score_model(ForwardProcess process, const Formula& formula) {
  const Eigen::VectorXd centre = formula.centre();
  ScoreModel<Formula> model{
      std::move(process), formula, {0, centre, Eigen::VectorXd::Constant(centre.size(), formula.scale())}};
  model.validate();
  return model;
}

}  // namespace memsde
