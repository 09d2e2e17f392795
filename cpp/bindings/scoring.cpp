#include "bindings/common.hpp"
#include "windows/scoring/forest.hpp"
#include "windows/scoring/quadratic.hpp"

namespace pedcore::bindings {
namespace {

// A cast could wrap an index or a weight into range, so only lossless ones are made.
template <class T>
using Exact = py::array_t<T, py::array::c_style>;

template <class T>
std::vector<T> values_of(const Exact<T>& array) {
  return {array.data(), array.data() + array.size()};
}

}  // namespace

void bind_scoring(py::module_& module) {
  py::class_<QuadraticScorer, Scorer>(module, "QuadraticScorer")
      .def(py::init([](const Hog& hog, const Array<float>& projections, const Array<double>& offsets,
                       const Array<double>& squares, const Array<double>& slopes, double constant) {
             return std::make_unique<QuadraticScorer>(
                 hog, QuadraticForm{to_vector(projections), to_vector(offsets), to_vector(squares), to_vector(slopes),
                                    constant});
           }),
           "hog"_a, "projections"_a, "offsets"_a, "squares"_a, "slopes"_a, "constant"_a);

  py::class_<ForestScorer, Scorer> forest(module, "ForestScorer");
  forest.def(py::init([](const Hog& hog, const Exact<std::int32_t>& roots, const Exact<std::int32_t>& children,
                         const Exact<std::int32_t>& thresholds, const Exact<std::int32_t>& runs,
                         const Exact<std::int8_t>& weights, const Array<float>& leaves) {
               return std::make_unique<ForestScorer>(
                   hog, Forest{values_of(roots), values_of(children), values_of(thresholds), values_of(runs),
                               values_of(weights), to_vector(leaves)});
             }),
             "hog"_a, "roots"_a, "children"_a, "thresholds"_a, "runs"_a, "weights"_a, "leaves"_a);
  forest.attr("RUN_BYTES") = kRunBytes;
  forest.attr("LARGEST_WEIGHT") = ForestScorer::kLargestWeight;
}

}  // namespace pedcore::bindings
