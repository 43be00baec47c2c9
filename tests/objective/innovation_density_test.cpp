// Tests the density of the innovations against closed forms, and its adjoint against finite differences.
#include "memsde/objective/innovation_density.hpp"

#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Returns every valid combination of the t distribution, skew, volatility and leverage.
std::vector<Innovations> make_innovation_distributions() {
  std::vector<Innovations> distributions;
  for (const auto& volatility : std::vector<std::optional<Volatility>>{
           std::nullopt, Volatility{}, Volatility{0.7, 0.4, 0.2, 0.03, -0.6}}) {
    distributions.push_back({std::nullopt, volatility});
    distributions.push_back({5, volatility});
    for (const double skew : {-0.4, 0.0, 0.8}) distributions.push_back({4.5, volatility, skew});
  }
  return distributions;
}

/// Equations 10 to 13 of Hansen (1994), or the normal density without degrees of freedom.
double compute_closed_form_density(const Innovations& distribution, double z) {
  if (!distribution.degrees_of_freedom) return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  const double nu = *distribution.degrees_of_freedom;
  const double lambda = distribution.skew.value_or(0);
  const double c = std::tgamma((nu + 1) / 2) / (std::sqrt(std::numbers::pi * (nu - 2)) * std::tgamma(nu / 2));
  const double a = 4 * lambda * c * (nu - 2) / (nu - 1);
  const double b = std::sqrt(1 + 3 * lambda * lambda - a * a);
  const double t = (b * z + a) / (z < -a / b ? 1 - lambda : 1 + lambda);
  return b * c * std::pow(1 + t * t / (nu - 2), -(nu + 1) / 2);
}

}  // namespace

TEST_CASE("the innovations' densities, normal scores and moving averages agree with their definitions") {
  const Index step_count = GENERATE(0, 1, 12, 13);
  const Eigen::ArrayXXd values = 1.5 * dense::draw_random_matrix(3, step_count, 1);
  for (const Innovations& distribution : make_innovation_distributions()) {
    CAPTURE(step_count, get_parameters(distribution));
    const detail::InnovationDensity density(distribution, values);
    const Eigen::ArrayXXd log_densities = density.compute_log_densities();
    const Eigen::ArrayXXd scores = density.compute_normal_scores();
    const Volatility volatility = distribution.volatility.value_or(Volatility{0, 0, 0, 0});
    for (Index sequence = 0; sequence < values.rows(); ++sequence) {
      double fast = 0;
      double slow = 0;
      for (Index k = 0; k <= step_count; ++k) {
        REQUIRE(density.get_averages(sequence, k)[0] == within_abs(fast, 1e-13));
        REQUIRE(density.get_averages(sequence, k)[1] == within_abs(slow, 1e-13));
        if (k == step_count) break;
        const double deviation = std::sqrt(volatility.variance(fast, slow));
        const double residual = values(sequence, k) / deviation;
        REQUIRE(density.variance(sequence, k) == within_abs(deviation * deviation, 1e-13));
        REQUIRE(log_densities(sequence, k) ==
                within_abs(std::log(compute_closed_form_density(distribution, residual) / deviation), 1e-12));
        REQUIRE(distribution.from_normal_score(scores(sequence, k)) == within_abs(residual, 1e-8));
        volatility.update_moving_averages(values(sequence, k), fast, slow);
      }
    }
  }
}

TEST_CASE("the t density is accurate at all magnitudes, and propagates infinity and NaN") {
  Eigen::ArrayXXd values = Eigen::ArrayXd::LinSpaced(403, -20, 340).exp().transpose();
  values(0) = INFINITY;
  values(1) = NAN;
  const Eigen::ArrayXXd actual =
      detail::InnovationDensity({.degrees_of_freedom = 3}, values).compute_log_densities();
  CHECK(actual(0) == -INFINITY);
  CHECK(std::isnan(actual(1)));
  for (Index k = 2; k < values.size(); ++k) {
    const double expected = std::log(2 / std::numbers::pi) - 2 * std::log1p(values(k) * values(k));
    REQUIRE(actual(k) == Approx(expected).epsilon(4e-15));
  }
}

TEST_CASE("the innovations' density has the correct gradient in the innovations and in all parameters") {
  const Index sequence_count = GENERATE(1, 3);
  const Index step_count = GENERATE(1, 20, 21);
  const Eigen::ArrayXXd values = 1.5 * dense::draw_random_matrix(sequence_count, step_count, 2);
  const Eigen::ArrayXXd weights = dense::draw_random_matrix(sequence_count, step_count, 3).array().abs();
  for (const Innovations& distribution : make_innovation_distributions()) {
    const Index count = parameter_count(distribution);
    const auto compute_loss = [&](const Eigen::VectorXd& point) {
      Innovations perturbed = distribution;
      set_parameters(perturbed, point.head(count));
      const Eigen::ArrayXXd innovations = point.tail(values.size()).reshaped(sequence_count, step_count);
      return -(weights * detail::InnovationDensity(perturbed, innovations).compute_log_densities()).sum();
    };
    Eigen::VectorXd point(count + values.size());
    point.head(count) = get_parameters(distribution);
    point.tail(values.size()) = values.reshaped();
    Eigen::VectorXd gradient = Eigen::VectorXd::Ones(point.size());  // `backward` must add to it
    gradient.tail(values.size()) = detail::InnovationDensity(distribution, values)
                                       .backward(weights, {gradient.data(), static_cast<std::size_t>(count)})
                                       .reshaped();
    gradient.head(count).array() -= 1;
    const GradientCheck check = check_gradient(compute_loss, point, gradient);
    CAPTURE(sequence_count, step_count, point.head(count).transpose(), check.message);
    CHECK(check.passed);
  }
}
