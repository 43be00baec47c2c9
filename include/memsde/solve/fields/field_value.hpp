// Flattens the value of a constant field or a lambda: a number, a tuple or array, rows of those, or a matrix.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

template <class Value>
concept TupleLike = requires { typename std::tuple_size<Value>::type; };

template <class Value>
concept EigenDense = std::is_base_of_v<Eigen::DenseBase<Value>, Value>;

/// The shape of a field's value.
struct ValueShape {
  Index size = 1;     ///< The number of entries.
  Index columns = 0;  ///< The column count of a matrix, and 0 for a number or a vector.
  bool depends_on_state = false;
};

/// Returns the shape of the type `Value`. An entry depends on the state if its type is not arithmetic,
/// because only expressions of the state yield lanes.
template <class Value>
constexpr ValueShape get_type_shape() {
  if constexpr (TupleLike<Value>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      using First = std::remove_cvref_t<std::tuple_element_t<0, Value>>;
      constexpr std::array element_shapes{
          get_type_shape<std::remove_cvref_t<std::tuple_element_t<I, Value>>>()...};
      static_assert(((element_shapes[I].size == element_shapes[0].size) && ...),
                    "a field's rows must have equal sizes");
      return ValueShape{(element_shapes[I].size + ...), TupleLike<First> ? element_shapes[0].size : 0,
                        (element_shapes[I].depends_on_state || ...)};
    }(std::make_index_sequence<std::tuple_size_v<Value>>{});
  } else if constexpr (EigenDense<Value>) {
    static_assert(Value::SizeAtCompileTime > 0, "a lambda may return only fixed-size Eigen matrices");
    return {Value::SizeAtCompileTime, Value::ColsAtCompileTime > 1 ? Value::ColsAtCompileTime : 0, false};
  } else {
    return {1, 0, !std::is_arithmetic_v<Value>};
  }
}

/// Returns the shape of `value`, which may be an Eigen matrix of dynamic size.
template <class Value>
ValueShape get_constant_shape(const Value& value) {
  if constexpr (EigenDense<Value>) {
    return {value.size(), Value::ColsAtCompileTime == 1 ? 0 : value.cols(), false};
  } else {
    return get_type_shape<Value>();
  }
}

/// Writes the entries of `value` to `out` in row-major order, and returns the end of the written range. For a
/// tuple it recurses on the element index `First`, because GCC does not inline std::apply for nested tuples.
MEMSDE_MAY_CALL_HOST
template <std::size_t First = 0, class Value, class Out>
MEMSDE_PORTABLE_INLINE Out* flatten_value(const Value& value, Out* out) {
  if constexpr (TupleLike<Value>) {
    if constexpr (First < std::tuple_size_v<Value>) {
      out = flatten_value<First + 1>(value, flatten_value(std::get<First>(value), out));
    }
  } else if constexpr (EigenDense<Value>) {
    for (Index i = 0; i < value.rows(); ++i) {
      for (Index j = 0; j < value.cols(); ++j) *out++ = value(i, j);
    }
  } else {
    *out++ = value;
  }
  return out;
}

}  // namespace memsde::detail
