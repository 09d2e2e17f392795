// Planes of floats, and the linear operations that the saliency map is made of.
// Ensures: every instruction set gives the same bits.
#pragma once
#include <array>
#include <vector>

#include "filters/plane_kernels.hpp"
#include "image/image.hpp"

namespace pedcore {

class Plane {
 public:
  // All zeros. Requires: a size of at least 1x1.
  explicit Plane(Size size);

  Size size() const { return {view_.width, view_.height}; }
  const PlaneView& view() const { return view_; }
  float* row(int y) const { return view_.values + y * view_.pitch; }

 private:
  Buffer<float> storage_;
  PlaneView view_;
};

struct Summary {
  float lowest, highest, mean;
};
Summary summarise(const Plane& plane);

// A few hundred values, spread evenly over a plane.
class Sample {
 public:
  explicit Sample(const Plane& plane);
  // The value that the share `share` of them lies under. Requires: a share from 0 to under 1.
  float quantile(double share);

 private:
  std::vector<float> values_;
};

// Each value is the mean of the area of `grey` that it covers.
Plane average_areas(const Image& grey, Size size);
// A Gaussian, cut off at 3 sigma rounded up, with the border mirrored.
Plane blur(const Plane& plane, double sigma);

// A plane at another size, row by row: bilinear, with the centres of the pixels aligned and the border repeated.
class Interpolated {
 public:
  Interpolated(const Plane& plane, Size size);

  // The result holds until the next call.
  const float* row(int y);
  float mean() const { return mean_; }

 private:
  Plane stretched_;  // Along x only.
  int height_;
  float mean_;
  Buffer<float> row_;
};

// The product of 2, 3 and 5 that is nearest to `length`; of two, the smaller.
int nearest_fourier_length(double length);

// The two-dimensional discrete Fourier transform, without scaling. A complex plane is its real and imaginary parts.
class Fourier {
 public:
  using Complex = std::array<Plane, 2>;

  // Throws std::invalid_argument unless both sides are products of 2, 3 and 5.
  explicit Fourier(Size size);
  // Both work in place. Requires: planes of that size.
  void forward(Complex& planes) { transform(planes[0], planes[1]); }
  void inverse(Complex& planes) { transform(planes[1], planes[0]); }

 private:
  void transform(Plane& real, Plane& imaginary);

  Complex transposed_;
  Buffer<float> roots_across_, roots_down_, scratch_;
};

}  // namespace pedcore
