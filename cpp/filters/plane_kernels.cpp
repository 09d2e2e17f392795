#include "filters/plane_kernels.hpp"

#include "filters/vector_math.hpp"
#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

PEDCORE_INLINE float* at(const PlaneView& plane, int x, int y) { return plane.values + y * plane.pitch + x; }
PEDCORE_INLINE F32 load_floats(const std::uint8_t* source) { return to_float(load_bytes_as_i32(source)); }
PEDCORE_INLINE F32 load_floats(const float* source) { return load<F32>(source); }

template <class T>
void mix_rows(const T* source, std::ptrdiff_t pitch, RowMix mix, PlaneView target) {
  for (int row = 0; row < target.width; row += 4) {
    for (int x = 0; x < target.height; x += kLanes) {
      F32 sums[4] = {};
      for (int k = 0; k < mix.count; ++k) {
        PEDCORE_UNROLL
        for (int i = 0; i < 4; ++i) {
          const std::ptrdiff_t tap = std::ptrdiff_t{row + i} * mix.count + k;
          sums[i] += mix.weights[tap] * load_floats(source + mix.rows[tap] * pitch + x);
        }
      }
      store_transposed(sums, at(target, row, x), target.pitch);
    }
  }
}

struct Complex {
  F32 re, im;
};
PEDCORE_INLINE Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
PEDCORE_INLINE Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
PEDCORE_INLINE Complex operator*(float a, const Complex& b) { return {a * b.re, a * b.im}; }
PEDCORE_INLINE Complex turned(const Complex& a, const float* root) {
  return {a.re * root[0] - a.im * root[1], a.re * root[1] + a.im * root[0]};
}
// a - ib and a + ib.
PEDCORE_INLINE void conjugate_pair(const Complex a, const Complex b, Complex& minus, Complex& plus) {
  minus = {a.re + b.im, a.im - b.re};
  plus = {a.re - b.im, a.im + b.re};
}

template <int Radix>
PEDCORE_INLINE void butterfly(Complex (&v)[Radix]) {
  if constexpr (Radix == 2) {
    const Complex difference = v[0] - v[1];
    v[0] = v[0] + v[1];
    v[1] = difference;
  } else if constexpr (Radix == 3) {
    constexpr float kSin60 = 0.86602540f;
    const Complex sum = v[1] + v[2];
    conjugate_pair(v[0] - 0.5f * sum, kSin60 * (v[1] - v[2]), v[1], v[2]);
    v[0] = v[0] + sum;
  } else if constexpr (Radix == 4) {
    const Complex even = v[0] + v[2], odd = v[1] + v[3];
    conjugate_pair(v[0] - v[2], v[1] - v[3], v[1], v[3]);
    v[0] = even + odd;
    v[2] = even - odd;
  } else {
    constexpr float kCos72 = 0.30901699f, kCos144 = -0.80901699f, kSin72 = 0.95105652f, kSin144 = 0.58778525f;
    const Complex outer = v[1] + v[4], inner = v[2] + v[3], outer_gap = v[1] - v[4], inner_gap = v[2] - v[3];
    conjugate_pair(v[0] + kCos72 * outer + kCos144 * inner, kSin72 * outer_gap + kSin144 * inner_gap, v[1], v[4]);
    conjugate_pair(v[0] + kCos144 * outer + kCos72 * inner, kSin144 * outer_gap - kSin72 * inner_gap, v[2], v[3]);
    v[0] = v[0] + outer + inner;
  }
}

// One stage of Stockham's transform, which needs no reordering. `done` is the product of the earlier radices.
template <int Radix>
int stage(const Complex* __restrict from, int length, int done, const float* roots, Complex* __restrict to) {
  const int step = length / Radix;
  for (int group = 0; group < step; group += done) {
    for (int i = 0; i < done; ++i) {
      Complex v[Radix];
      PEDCORE_UNROLL
      for (int k = 0; k < Radix; ++k) v[k] = from[group + i + k * step];
      butterfly(v);
      PEDCORE_UNROLL
      for (int k = 0; k < Radix; ++k) {
        to[Radix * group + i + k * done] = k && group ? turned(v[k], roots + 2 * group * k) : v[k];
      }
    }
  }
  return done * Radix;
}

void transform(const PlaneView* from, const float* roots, void* scratch, const PlaneView* to) {
  const int length = from[0].height;
  for (int x = 0; x < from[0].width; x += kLanes) {
    Complex *now = static_cast<Complex*>(scratch), *next = now + length + 3;
    for (int y = 0; y < length; ++y) now[y] = {load<F32>(at(from[0], x, y)), load<F32>(at(from[1], x, y))};
    for (int done = 1; done < length;) {
      const int rest = length / done;
      const auto run = rest % 4 == 0 ? stage<4> : rest % 2 == 0 ? stage<2> : rest % 3 == 0 ? stage<3> : stage<5>;
      done = run(now, length, done, roots, next);
      Complex* const spent = now;
      now = next, next = spent;
    }
    for (int y = 0; y < length; y += 4) {
      store_transposed({now[y].re, now[y + 1].re, now[y + 2].re, now[y + 3].re}, at(to[0], y, x), to[0].pitch);
      store_transposed({now[y].im, now[y + 1].im, now[y + 2].im, now[y + 3].im}, at(to[1], y, x), to[1].pitch);
    }
  }
}

PEDCORE_INLINE F32 power(const PlaneView* planes, int x, int y) {
  const F32 re = load<F32>(at(planes[0], x, y)), im = load<F32>(at(planes[1], x, y));
  return re * re + im * im;
}

// Writes the sum of the rows round `y` to line[-1] to line[width]. Both axes wrap round.
PEDCORE_INLINE void sum_three_rows(const PlaneView& plane, int y, float* line) {
  const int above = y ? y - 1 : plane.height - 1, below = y + 1 < plane.height ? y + 1 : 0;
  for (int x = 0; x < plane.width; x += kLanes) {
    store(line + x, load<F32>(at(plane, x, above)) + load<F32>(at(plane, x, y)) + load<F32>(at(plane, x, below)));
  }
  line[-1] = line[plane.width - 1];
  line[plane.width] = line[0];
}

void flatten_spectrum(const PlaneView* spectrum, float floor, float gain, PlaneView logs, float* line) {
  const int width = logs.width, height = logs.height;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; x += kLanes) store(at(logs, x, y), natural_log(power(spectrum, x, y) + floor));
  }
  for (int y = 0; y < height; ++y) {
    sum_three_rows(logs, y, line);
    for (int x = 0; x < width; x += kLanes) {
      const F32 nine = load<F32>(line + x - 1) + load<F32>(line + x) + load<F32>(line + x + 1);
      const F32 factor = gain * exponential(nine * (-0.5f / 9));
      for (int part = 0; part < 2; ++part) {
        store(at(spectrum[part], x, y), load<F32>(at(spectrum[part], x, y)) * factor);
      }
    }
  }
}

void square(const PlaneView* planes) {
  for (int y = 0; y < planes[0].height; ++y) {
    for (int x = 0; x < planes[0].width; x += kLanes) store(at(planes[0], x, y), power(planes, x, y));
  }
}

void square_upright_edges(PlaneView source, float* line, PlaneView target) {
  for (int y = 0; y < source.height; ++y) {
    sum_three_rows(source, y, line);
    for (int x = 0; x < source.width; x += kLanes) {
      const F32 edge = load<F32>(line + x + 1) - load<F32>(line + x - 1);
      store(at(target, x, y), edge * edge);
    }
  }
}

void clip(PlaneView plane, float least, float most) {
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; x += kLanes) {
      store(at(plane, x, y), min(max(load<F32>(at(plane, x, y)), splat<F32>(least)), splat<F32>(most)));
    }
  }
}

void normalise(PlaneView plane, float offset, float range) {
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; x += kLanes) store(at(plane, x, y), (load<F32>(at(plane, x, y)) - offset) / range);
  }
}

void blend(const float* upper, const float* lower, float weight, int count, float* target) {
  for (int x = 0; x < count; x += kLanes) {
    store(target + x, load<F32>(upper + x) * (1 - weight) + load<F32>(lower + x) * weight);
  }
}

void summarise_columns(PlaneView plane, float* lowest, float* highest, float* sums) {
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; x += kLanes) {
      const F32 value = load<F32>(at(plane, x, y));
      store(lowest + x, y ? min(value, load<F32>(lowest + x)) : value);
      store(highest + x, y ? max(value, load<F32>(highest + x)) : value);
      store(sums + x, y ? value + load<F32>(sums + x) : value);
    }
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(PlaneKernels, plane_kernels){mix_rows<std::uint8_t>,
                                                    mix_rows<float>,
                                                    transform,
                                                    flatten_spectrum,
                                                    square,
                                                    square_upright_edges,
                                                    clip,
                                                    normalise,
                                                    blend,
                                                    summarise_columns};

}  // namespace pedcore::PEDCORE_TARGET
