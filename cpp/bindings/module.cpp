#include <pybind11/pybind11.h>

namespace pedcore::bindings {

void bind_image(pybind11::module_& module);
void bind_yuv(pybind11::module_& module);
void bind_scan(pybind11::module_& module);
void bind_filters(pybind11::module_& module);
void bind_features(pybind11::module_& module);
void bind_scoring(pybind11::module_& module);
void bind_cascade(pybind11::module_& module);
void bind_evaluation(pybind11::module_& module);
void bind_clustering(pybind11::module_& module);
void bind_network(pybind11::module_& module);
void bind_opencv(pybind11::module_& module);
void bind_tracking(pybind11::module_& module);

}  // namespace pedcore::bindings

PYBIND11_MODULE(_core, module) {
  using namespace pedcore::bindings;
  module.attr("__version__") = PEDCORE_VERSION;
  bind_image(module);
  bind_yuv(module);
  bind_scan(module);
  bind_filters(module);
  bind_features(module);
  bind_scoring(module);
  bind_cascade(module);
  bind_evaluation(module);
  bind_clustering(module);
  bind_network(module);
  bind_opencv(module);
  bind_tracking(module);
}
