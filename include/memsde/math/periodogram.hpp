// The periodogram, in O(n log n) time at every length.
#pragma once

#include <complex>
#include <numbers>
#include <vector>

#include "memsde/core/config.hpp"
// After Eigen's core, which config.hpp must be the first to include.
#include <unsupported/Eigen/FFT>

namespace memsde::detail {

/// Returns `length` with all its prime factors up to `max_factor` divided out.
inline Index remove_small_factors(Index length, Index max_factor) {
  for (Index factor = 2; factor <= max_factor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length;
}

/// Computes |Σ values[k]·exp(−2πi·jk/n)|²/n for j from 1 to (n − 1)/2, and reuses its tables for all series
/// of length n. Eigen's FFT plans are not thread-safe, so each thread needs its own copy.
template <class T>
class Periodogram {
 public:
  explicit Periodogram(Index length) : length_(length) {
    fft_.SetFlag(Eigen::FFT<T>::HalfSpectrum);
    // The cost of Eigen's FFT is proportional to each prime factor, so large ones use Bluestein's algorithm.
    if (remove_small_factors(length, 31) > 1) prepare_chirp();
  }

  /// The number of frequencies in the result.
  Index size() const { return (length_ - 1) / 2; }

  /// Returns the periodogram of `values`, which must have the length given to the constructor.
  Eigen::ArrayX<T> operator()(const Eigen::ArrayX<T>& values) {
    if (chirp_.empty()) {
      terms_.resize(length_ / 2 + 1);
      fft_.fwd(terms_.data(), values.data(), length_);
    } else {
      convolve_with_chirp(values);
    }
    Eigen::ArrayX<T> power(size());
    for (Index j = 0; j < size(); ++j) power[j] = std::norm(terms_[j + 1]) / static_cast<T>(length_);
    return power;
  }

 private:
  /// Precomputes the chirp and its transform for Bluestein's algorithm. The identity 2jk = j² + k² − (j − k)²
  /// makes the Fourier coefficients a convolution, up to a phase, and a convolution can be padded to a length
  /// with small prime factors.
  void prepare_chirp() {
    Index padded_length = length_ + size() + 1;
    while (remove_small_factors(padded_length, 5) > 1) ++padded_length;
    chirp_.resize(length_);
    for (auto* buffer : {&kernel_, &terms_, &product_}) buffer->resize(padded_length);
    for (Index k = 0; k < length_; ++k) {
      const T angle_over_pi = static_cast<T>(k * k % (2 * length_)) / static_cast<T>(length_);
      chirp_[k] = std::polar<T>(1, std::numbers::pi_v<T> * angle_over_pi);
      terms_[(padded_length - k) % padded_length] = chirp_[k] / static_cast<T>(padded_length);
      if (k <= size()) terms_[k] = chirp_[k] / static_cast<T>(padded_length);
    }
    fft_.fwd(kernel_.data(), terms_.data(), padded_length);
  }

  /// Writes the Fourier coefficients of `values`, each up to a phase, to `terms_`.
  void convolve_with_chirp(const Eigen::ArrayX<T>& values) {
    const Index padded_length = std::ssize(kernel_);
    for (Index k = 0; k < padded_length; ++k)
      terms_[k] = k < length_ ? values[k] * std::conj(chirp_[k]) : T{0};
    fft_.fwd(product_.data(), terms_.data(), padded_length);
    // Conjugating lets the forward plan serve as the inverse.
    for (Index k = 0; k < padded_length; ++k) product_[k] = std::conj(product_[k] * kernel_[k]);
    fft_.fwd(terms_.data(), product_.data(), padded_length);
  }

  Index length_;
  Eigen::FFT<T> fft_;
  std::vector<std::complex<T>> chirp_;
  std::vector<std::complex<T>> kernel_;
  std::vector<std::complex<T>> terms_;
  std::vector<std::complex<T>> product_;
};

/// Returns the periodogram of one series. For many series of one length, reuse a `Periodogram`.
template <class T>
Eigen::ArrayX<T> periodogram(const Eigen::ArrayX<T>& values) {
  return Periodogram<T>(values.size())(values);
}

}  // namespace memsde::detail
