// The interface through which learnable objects expose their parameters.
#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde {

/// The open interval within which training keeps a parameter.
struct Range {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  /// If true, the upper bound is the preceding parameter, which must be positive, and `upper` is ignored.
  bool below_previous = false;
};

/// A named, non-owning view of contiguous parameters.
struct ParameterBlock {
  std::string name;
  std::span<double> values;
  Range range = {};
  /// True for the internal weights of a network, which are regularised in training and have no individual
  /// interpretation.
  bool hidden = false;
};

using ParameterBlocks = std::vector<ParameterBlock>;

/// An object whose `parameters()` returns a span of the doubles that it owns, or `ParameterBlocks` if they
/// have names or ranges.
template <class Object>
concept Learnable = requires(std::remove_cvref_t<Object>& object) { object.parameters(); };

namespace detail {

/// Returns the parameters of `object` as blocks: none unless it is `Learnable`, and one block called
/// "parameters" if it returns a span.
template <class Object>
ParameterBlocks get_parameter_blocks(Object& object) {
  if constexpr (!Learnable<Object>) {
    return {};
  } else if constexpr (std::same_as<decltype(object.parameters()), ParameterBlocks>) {
    return object.parameters();
  } else {
    return {{.name = "parameters", .values = object.parameters()}};
  }
}

/// The caller must not write through the result. The cast saves each learnable type a const overload of
/// `parameters()`.
template <class Object>
ParameterBlocks get_parameter_blocks(const Object& object) {
  return get_parameter_blocks(const_cast<Object&>(object));
}

/// Appends the blocks of `component` to `blocks`, with `prefix` before each name.
template <class Component>
void append_parameters(ParameterBlocks& blocks, const std::string& prefix, Component& component) {
  for (ParameterBlock& block : get_parameter_blocks(component)) {
    block.name = prefix + block.name;
    blocks.push_back(std::move(block));
  }
}

/// Throws `InvalidArgument` if a parameter is not finite. The message has `prefix` before its name.
template <class Object>
void require_finite_parameters(const std::string& prefix, const Object& object) {
  for (const ParameterBlock& block : get_parameter_blocks(object)) {
    require_all_finite(prefix + block.name, block.values);
  }
}

}  // namespace detail

/// Returns the number of scalar parameters of `object`.
template <class Object>
Index parameter_count(const Object& object) {
  Index count = 0;
  for (const ParameterBlock& block : detail::get_parameter_blocks(object)) count += std::ssize(block.values);
  return count;
}

/// Returns all parameters of `object` in one vector, in the order that gradients use.
template <class Object>
Eigen::VectorXd get_parameters(const Object& object) {
  Eigen::VectorXd values(parameter_count(object));
  double* cursor = values.data();
  for (const ParameterBlock& block : detail::get_parameter_blocks(object)) {
    cursor = std::ranges::copy(block.values, cursor).out;
  }
  return values;
}

/// Overwrites all parameters of `object` with `values`, in the order of `get_parameters`.
template <class Object>
void set_parameters(Object& object, const Eigen::VectorXd& values) {
  const Index count = parameter_count(object);
  detail::require(values.size() == count, "set_parameters: the number of values", values.size(), count);
  const double* cursor = values.data();
  for (const ParameterBlock& block : detail::get_parameter_blocks(object)) {
    std::copy_n(cursor, block.values.size(), block.values.begin());
    cursor += block.values.size();
  }
}

/// Returns a name for each entry of `get_parameters`, such as "noise.hurst" or "drift.layer0.weights[3]".
template <class Object>
std::vector<std::string> parameter_names(const Object& object) {
  std::vector<std::string> names;
  for (const ParameterBlock& block : detail::get_parameter_blocks(object)) {
    for (std::size_t i = 0; i < block.values.size(); ++i) {
      names.push_back(block.values.size() == 1 ? block.name : detail::concat(block.name, "[", i, "]"));
    }
  }
  return names;
}

}  // namespace memsde
